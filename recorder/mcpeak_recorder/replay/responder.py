"""Serving one of the server's connections from the recording."""

from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import HTTP2_PREFACE, looks_like_http
from mcpeak_recorder.proxy.reply import Answer
from mcpeak_recorder.replay.http1 import serve_http1
from mcpeak_recorder.summary import Notes
lazy from mcpeak_recorder.replay.http2 import serve_http2


def respond(client: Client, answer: Answer, notes: Notes) -> None:
    if client.tls:
        try:
            client = client._replace(socket=client.tls.wrap_socket(client.socket, server_side=True))
        except OSError:
            notes.refused.add(str(client.tunnel))
            return
    with client.socket, client.socket.makefile("rb") as incoming:
        first = client.head or incoming.peek()
        if client.tunnel and first.startswith(HTTP2_PREFACE):
            serve_http2(client, incoming, answer)
        elif client.head or looks_like_http(first):
            serve_http1(client, incoming, answer)
        elif first:
            notes.blocked.add(str(client.tunnel))
