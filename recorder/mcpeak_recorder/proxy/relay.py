"""Passing a connection that is not HTTP on to its destination, untouched."""

import contextlib
import select
import socket
import threading

from mcpeak_recorder.proxy.messages import Address


def greeted_by(client: socket.socket, address: Address) -> socket.socket | None:
    """A connection to `address` if that side speaks first, as MySQL and SMTP do."""
    server = socket.create_connection(address)
    if client in select.select([client, server], [], [])[0]:
        server.close()
        return None
    return server


def relay(client: socket.socket, address: Address, server: socket.socket | None = None) -> None:
    with server or socket.create_connection(address) as upstream:
        upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=_copy, args=(upstream, client), daemon=True)
        replies.start()
        _copy(client, upstream)
        replies.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
