"""Accepting the server's connections, and sorting HTTP from everything else."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcpeak_recorder.exchange import header
from mcpeak_recorder.proxy.guard import Guard
from mcpeak_recorder.proxy.messages import HEAD_LIMIT, Address, looks_like_http, parse_head
from mcpeak_recorder.summary import Notes

_TLS_HANDSHAKE = b"\x16\x03"
_SECONDS_BEFORE_LISTENING_FOR_A_GREETING = 0.2
_SECONDS_BEFORE_REFUSING_SILENCE = 5
_LOCKED = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic\r\n"
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)


class Client(NamedTuple):
    """A connection that carries HTTP: through a tunnel, or as requests for absolute URLs."""

    socket: socket.socket
    tunnel: Address | None = None
    tls: bool = False
    already_read: bytes = b""


class Gate:
    """`serve` runs in the connection's own thread. Only with `relays` can anything pass through."""

    def __init__(self, serve: Callable[[Client], None], notes: Notes, *, relays: bool) -> None:
        self.guard = Guard()
        self._serve, self._notes, self._relays = serve, notes, relays
        self._listeners = [socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)]
        self.port: int = self._listeners[0].getsockname()[1]
        _in_background(self._accept, self._listeners[0], True)

    def add_private_listener(self, listener: socket.socket) -> None:
        """Serve a listener inside the server's own network, where no other user can be."""
        self._listeners.append(listener)
        _in_background(self._accept, listener, False)

    def close(self) -> None:
        for listener in self._listeners:
            with listener, contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket, guarded: bool) -> None:
        while listener.fileno() != -1:
            with contextlib.suppress(OSError):
                _in_background(self._receive, listener.accept()[0], guarded)

    def _receive(self, connection: socket.socket, guarded: bool) -> None:
        with connection, self._contained():
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            head = _read_head(connection)
            method, target, headers = parse_head(head)
            if guarded and not self.guard.admits(
                connection, header(headers, "proxy-authorization")
            ):
                connection.sendall(_LOCKED)
            elif method == "CONNECT":
                self._tunnel(connection, Address.parse(target), header(headers, "mcpeak-tunnel"))
            else:
                self._serve(Client(connection, already_read=head))

    @contextlib.contextmanager
    def _contained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError):
            pass  # The client left, or sent something that is no request.
        except Exception as error:
            # Once closed, a connection may find the recording gone from under it.
            if self._listeners[0].fileno() != -1:
                self._notes.dropped(error)

    def _tunnel(self, connection: socket.socket, address: Address, kind: str) -> None:
        """Our preloads say what `kind` of traffic follows; their clients must see no reply."""
        if not kind:
            connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        elif kind == "unknown" and self._waits_for_greeting(connection, address):
            return
        if not (first := connection.recv(4096, socket.MSG_PEEK)):
            return
        tls = first.startswith(_TLS_HANDSHAKE)
        if kind != "opaque" and (tls or looks_like_http(first)):
            self._serve(Client(connection, address, tls))
        else:
            self._pass_on(connection, address)

    def _waits_for_greeting(self, connection: socket.socket, address: Address) -> bool:
        if self._relays:
            if _speaks_within(connection, _SECONDS_BEFORE_LISTENING_FOR_A_GREETING):
                return False
            from mcpeak_recorder.proxy.relay import greeted_by

            if not (server := greeted_by(connection, address)):
                return False
        elif _speaks_within(connection, _SECONDS_BEFORE_REFUSING_SILENCE):
            return False
        else:
            server = None
        self._pass_on(connection, address, server)
        return True

    def _pass_on(
        self, connection: socket.socket, address: Address, server: socket.socket | None = None
    ) -> None:
        if not self._relays:
            self._notes.blocked.add(str(address))
            return
        from mcpeak_recorder.proxy.relay import relay

        self._notes.not_http.add(str(address))
        relay(connection, address, server)


def _in_background(target: Callable[..., None], *args: object) -> None:
    threading.Thread(target=target, args=args, daemon=True).start()


def _speaks_within(connection: socket.socket, seconds: float) -> bool:
    connection.settimeout(seconds)
    try:
        connection.recv(1, socket.MSG_PEEK)
    except TimeoutError:
        return False
    finally:
        connection.settimeout(None)
    return True


def _read_head(connection: socket.socket) -> bytes:
    """Up to the blank line and no further, since TLS may follow in the same packet."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        waiting = connection.recv(4096, socket.MSG_PEEK)
        if not waiting or len(head) > HEAD_LIMIT:
            raise ValueError("The request's head is cut short or too long.")
        before, blank_line, _ = (head + waiting).partition(b"\r\n\r\n")
        head += connection.recv(len(before + blank_line) - len(head))
    return head
