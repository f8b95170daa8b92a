"""Accepting the server's connections, and sorting HTTP from everything else."""

import contextlib
import logging
import socket
import threading
import time
from collections.abc import Callable
from typing import NamedTuple
lazy from ssl import SSLContext

from mcpeak_recorder.base.proxies import is_loopback
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.proxy.guard import Guard
from mcpeak_recorder.proxy.messages import Address, limit_head, looks_like_http, parse_head
from mcpeak_recorder.proxy.relay import relay, speaking
from mcpeak_recorder.summary import Notes

_log = logging.getLogger(__name__)

_BLANK_LINE = b"\r\n\r\n"
_TLS_HANDSHAKE = b"\x16\x03"
_SECONDS_BEFORE_LISTENING_FOR_A_GREETING = 0.2
_SECONDS_BEFORE_REFUSING_SILENCE = 5
_LOCKED = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\n"
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)
_NO_DESTINATION = b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Client(NamedTuple):
    """A connection that carries HTTP: through a tunnel, or as requests for absolute URLs.

    Without a tunnel, the first request's `head` has been read already.
    """

    socket: socket.socket
    tunnel: Address | None = None
    tls: SSLContext | None = None
    head: bytes = b""

    @property
    def scheme(self) -> str:
        return "https" if self.tls else "http"


class Gate:
    """The proxy's port. Connections wait until `open`. Only with `relays` can any pass through."""

    def __init__(self, notes: Notes, *, relays: bool) -> None:
        self.guard = Guard()
        self._notes, self._relays = notes, relays
        self._is_open = threading.Event()
        self._closed = False
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self.port: int = self._listener.getsockname()[1]
        self.listen(self._listener, guarded=True)

    def open(self, serve: Callable[[Client], None], tls_for: Callable[[str], SSLContext]) -> None:
        """`serve` runs in the connection's own thread."""
        self._serve, self._tls_for = serve, tls_for
        self._is_open.set()

    def listen(self, listener: socket.socket, *, guarded: bool) -> None:
        """A listener inside the server's own network needs no guard: no other user is there."""
        _in_background(self._accept, listener, guarded)

    def stop_listening(self, listener: socket.socket) -> None:
        with listener, contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._closed = True
        self.stop_listening(self._listener)
        self._is_open.set()

    def _accept(self, listener: socket.socket, guarded: bool) -> None:
        self._is_open.wait()
        while not self._closed and listener.fileno() >= 0:
            try:
                _in_background(self._receive, listener.accept()[0], guarded)
            except OSError, RuntimeError:
                time.sleep(0.01)  # Out of descriptors or threads, until a connection ends.

    def _receive(self, connection: socket.socket, guarded: bool) -> None:
        with connection:
            try:
                self._admit(connection, guarded)
            except (OSError, ValueError) as error:
                _log.debug("A client left, or sent something that is no request: %r", error)
            except Exception as error:
                # Once closed, a connection may find the recording gone from under it.
                if not self._closed:
                    self._notes.dropped(error)

    def _admit(self, connection: socket.socket, guarded: bool) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        head = _read_head(connection)
        method, target, _, _, by_name = parse_head(head)
        if guarded and not self.guard.admits(connection, by_name.get("proxy-authorization", "")):
            connection.sendall(_LOCKED)
        elif self._leads_nowhere(method, target):
            connection.sendall(_NO_DESTINATION)
        elif method == "CONNECT":
            self._tunnel(connection, Address.parse(target), by_name.get("mcpeak-tunnel", ""))
        else:
            self._serve(Client(connection, head=head))

    def _leads_nowhere(self, method: str, target: str) -> bool:
        """A request for the proxy itself would be forwarded to it without end."""
        url = split_url(f"//{target}" if method == "CONNECT" else target)
        return not url.origin or (url.port == self.port and is_loopback(url.hostname))

    def _tunnel(self, connection: socket.socket, address: Address, kind: str) -> None:
        """Our preloads say what `kind` of traffic follows; their clients must see no reply."""
        if not kind:
            connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        server = None
        if kind == "unknown" and self._stays_silent(connection):
            # It may be waiting for the other side to speak first, as MySQL and SMTP do.
            server = socket.create_connection(address) if self._relays else None
            if not server or connection not in speaking([connection, server]):
                self._pass_on(connection, address, server)
                return
        first = connection.recv(4096, socket.MSG_PEEK)
        has_tls = first.startswith(_TLS_HANDSHAKE)
        if first and (kind == "opaque" or not (has_tls or looks_like_http(first))):
            self._pass_on(connection, address, server)
            return
        if server:
            server.close()
        self._serve(Client(connection, address, self._tls_for(address.host) if has_tls else None))

    def _stays_silent(self, connection: socket.socket) -> bool:
        if self._relays:
            return not speaking([connection], _SECONDS_BEFORE_LISTENING_FOR_A_GREETING)
        return not speaking([connection], _SECONDS_BEFORE_REFUSING_SILENCE)

    def _pass_on(
        self, connection: socket.socket, address: Address, server: socket.socket | None
    ) -> None:
        if self._relays:
            self._notes.not_http.add(str(address))
            relay(connection, server or socket.create_connection(address))
        else:
            self._notes.blocked.add(str(address))


def _in_background(target: Callable[..., None], *args: object) -> None:
    threading.Thread(target=target, args=args, daemon=True).start()


def _read_head(connection: socket.socket) -> bytes:
    """Up to the blank line and no further, since TLS may follow in the same packet."""
    head = bytearray()
    while not head.endswith(_BLANK_LINE):
        if not (waiting := connection.recv(4096, socket.MSG_PEEK)):
            raise ConnectionResetError
        seam = head[-len(_BLANK_LINE) :]
        before, blank_line, _ = (seam + waiting).partition(_BLANK_LINE)
        head += connection.recv(len(before + blank_line) - len(seam))
        limit_head(len(head))
    return bytes(head)
