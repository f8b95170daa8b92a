"""Serving Streamable HTTP on loopback."""

import os
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from mcpeak.protocol.headers import SESSION_HEADER, VERSION_HEADER
from mcpeak.protocol.revisions import (
    INVALID_REQUEST,
    LATEST_LEGACY_VERSION,
    LISTEN,
    MODERN_VERSION,
    Json,
    RpcError,
    member,
)
from mcpeak.protocol.server import http_checks, requests
from mcpeak.protocol.server.core import Server, encode_response, malformed_response
from mcpeak.protocol.server.http_checks import PATH, Refusal
from mcpeak.protocol.server.peer import Channel, Fault, Session
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.http_framing import FramingError, read_body

MAX_SESSIONS = 1000

type Action = Callable[[], object]


class HttpServer:
    """Listens from the moment it is made, in background threads, until `close`.

    `actions` are further paths, each called on a POST. The fault `exit` drops the connection
    and calls `on_exit`, since the process may be the caller's own.
    """

    def __init__(
        self,
        server: Server,
        port: int = 0,
        *,
        token: str | None = None,
        actions: Mapping[str, Action] | None = None,
        on_exit: Action | None = None,
    ) -> None:
        try:
            self._listener = _Listener(server, port, token, actions or {}, on_exit)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", "ports go from 0 to 65535")
            raise UserError(
                f"Cannot listen on port {port}: {cause}.",
                "Choose another port, or 0 for a free one.",
            ) from None
        self.port: int = self._listener.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}{PATH}" + (f"/{token}" if token else "")
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        # Where the system allows it, this wakes the listener before its next poll.
        with suppress(OSError):
            self._listener.socket.shutdown(socket.SHUT_RDWR)
        self._listener.shutdown()
        self._listener.server_close()
        for connection in self._listener.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Listener(socketserver.ThreadingTCPServer):
    # On Windows the option would let two servers share a port.
    allow_reuse_address = os.name != "nt"
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(
        self,
        core: Server,
        port: int,
        token: str | None,
        actions: Mapping[str, Action],
        on_exit: Action | None,
    ) -> None:
        self.core, self.token, self.actions, self.on_exit = core, token, actions, on_exit
        self.connections: set[socket.socket] = set()
        self._sessions: dict[str, Session] = {}
        self._remembering = threading.Lock()
        super().__init__(("127.0.0.1", port), _Handler)

    def session(self, session_id: str, version: str | None) -> Session:
        """An unknown id is taken on, so that a client outlives a restart of the server."""
        with self._remembering:
            session = self._sessions.pop(session_id, None)
            self._sessions[session_id] = session = session or Session()
            if len(self._sessions) > MAX_SESSIONS:
                del self._sessions[next(iter(self._sessions))]
        if session.capabilities is None:
            session.version = version or LATEST_LEGACY_VERSION
        return session

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Stream(Channel):
    """The response to one HTTP request. It becomes a stream of events when one is sent."""

    def __init__(self, handler: _Handler, session: Session) -> None:
        super().__init__(session)
        self._handler = handler
        self.has_begun = False

    def begin(self) -> None:
        if not self.has_begun:
            self.has_begun = self._handler.close_connection = True
            headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
            self._handler.write_response(HTTPStatus.OK, headers)

    def send(self, message: Json) -> None:
        self.write_event(encode_response(message))

    def write_event(self, data: bytes) -> None:
        # A client that has left is noticed by whoever waits for it.
        with suppress(OSError):
            self.begin()
            self._handler.wfile.write(b"data: %b\n\n" % data)

    def is_open(self) -> bool:
        connection = self._handler.connection
        try:
            connection.setblocking(False)
            return bool(connection.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)
        finally:
            connection.setblocking(True)


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        message = None
        try:
            # Closing with the body unread would reset the connection before a refusal is read.
            body = request_body(self)
            http_checks.check_origin(self.headers)
            route = http_checks.route_of(self.path, self.headers, self.server.token)
            if route != PATH:
                self._act(route)
                return
            if self.command != "POST":
                self._serve_legacy_stream()
                return
            http_checks.check_content_type(self.headers)
            message = requests.parse_message(body)
            modern = http_checks.check_mirrors(message, self.headers, self.server.core)
        except RpcError as error:
            self.close_connection = True
            status = error.status if isinstance(error, Refusal) else HTTPStatus.BAD_REQUEST
            self._reply(status, encode_response(error.response(requests.request_id(message))))
        else:
            self._answer(message, modern)

    do_GET = do_DELETE = do_PUT = do_PATCH = do_OPTIONS = do_POST

    def _act(self, route: str) -> None:
        if route not in self.server.actions:
            raise Refusal(HTTPStatus.NOT_FOUND, f"The MCP endpoint is at {PATH}.")
        if self.command != "POST":
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "Send a POST.")
        self.server.actions[route]()
        self.write_response(HTTPStatus.NO_CONTENT, {})

    def _answer(self, message: Any, modern: bool) -> None:
        method = member(message, "method")
        new_id = os.urandom(16).hex() if method == "initialize" else ""
        stream = self._stream(new_id)
        try:
            response = self.server.core.respond(message, stream)
        except Fault as fault:
            self._misbehave(fault.kind, message, stream)
            return
        body = b"" if response is None else encode_response(response)
        if not stream.has_begun:
            self._reply(http_checks.status_of(response, modern), body, new_id)
        elif method == LISTEN:
            self._hold(stream, message["id"])
        else:
            stream.write_event(body)

    def _misbehave(self, kind: str, message: Any, stream: _Stream) -> None:
        self.close_connection = True
        if kind == "hang":
            self._hold(stream, None)
        elif kind == "exit" and self.server.on_exit:
            self.server.on_exit()
        elif kind == "malformed" and stream.has_begun:
            stream.write_event(malformed_response(message))
        elif kind == "malformed":
            self._reply(HTTPStatus.OK, malformed_response(message))

    def _stream(self, new_id: str = "") -> _Stream:
        """Clients that send no session id share one session."""
        session_id = new_id or self.headers.get(SESSION_HEADER, "")
        return _Stream(self, self.server.session(session_id, self.headers[VERSION_HEADER]))

    def _serve_legacy_stream(self) -> None:
        legacy = self.headers[VERSION_HEADER] != MODERN_VERSION
        wants_events = "text/event-stream" in self.headers.get("Accept", "")
        if not (self.command == "GET" and legacy and wants_events and self.server.core.announces):
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "This is an MCP endpoint: send a POST.")
        stream = self._stream()
        stream.begin()
        self.server.core.subscriptions.add_legacy(stream)
        self._hold(stream, None)

    def _hold(self, stream: _Stream, subscription: object) -> None:
        try:
            self.rfile.read(1)  # Returns when either side hangs up.
        finally:
            self.server.core.subscriptions.remove(stream, subscription)

    def _reply(self, status: HTTPStatus, body: bytes, session_id: str = "") -> None:
        headers = {"Content-Length": str(len(body))}
        if body:
            headers["Content-Type"] = "application/json"
        if session_id:
            headers[SESSION_HEADER] = session_id
        if status == HTTPStatus.METHOD_NOT_ALLOWED:
            headers["Allow"] = "POST"
        if status == HTTPStatus.UNAUTHORIZED:
            headers["WWW-Authenticate"] = "Bearer"
        self.write_response(status, headers, body)

    def write_response(
        self, status: HTTPStatus, headers: dict[str, str], body: bytes = b""
    ) -> None:
        """In one write, so that the client is woken once."""
        if self.close_connection:
            headers["Connection"] = "close"
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {status.value} {status.phrase}\r\n{lines}\r\n".encode() + body)

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error belongs to the command."""


def request_body(handler: BaseHTTPRequestHandler) -> bytes:
    encoding = handler.headers.get("Transfer-Encoding", "")
    length = handler.headers.get("Content-Length", "")
    try:
        return b"".join(read_body(handler.rfile, encoding, length, requests.check_size))
    except FramingError as error:
        raise RpcError(INVALID_REQUEST, str(error)) from None
