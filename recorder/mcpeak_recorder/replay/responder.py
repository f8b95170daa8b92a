"""Serving one of the server's connections from the recording."""

import socket
from collections.abc import Callable
from typing import TYPE_CHECKING

from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import HTTP2_PREFACE, looks_like_http
from mcpeak_recorder.replay.http1 import serve_http1
from mcpeak_recorder.replay.reply import Answer
from mcpeak_recorder.summary import Notes

if TYPE_CHECKING:
    from ssl import SSLContext


def respond(
    client: Client, context_for: Callable[[str], "SSLContext"], answer: Answer, notes: Notes
) -> None:
    connection: socket.socket = client.socket
    if client.tunnel and client.tls:
        try:
            connection = context_for(client.tunnel.host).wrap_socket(connection, server_side=True)
        except OSError:
            notes.refused.add(str(client.tunnel))
            return
    scheme = "https" if client.tls else "http"
    with connection:
        first = client.already_read or connection.recv(2**16)
        if first.startswith(HTTP2_PREFACE):
            from mcpeak_recorder.replay.http2 import serve_http2

            serve_http2(connection, first, scheme, answer)
        elif looks_like_http(first):
            serve_http1(connection, first, scheme, str(client.tunnel), answer)
        elif first:
            notes.blocked.add(str(client.tunnel))
