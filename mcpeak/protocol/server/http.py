"""Serving stateless Streamable HTTP on loopback."""

import os
import socket
import socketserver
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from mcpeak.protocol.headers import VERSION_HEADER
from mcpeak.protocol.revisions import INVALID_REQUEST, MODERN_VERSION, Json, RpcError, member
from mcpeak.protocol.server import http_checks, requests
from mcpeak.protocol.server.core import Server, encode_response
from mcpeak.protocol.server.http_checks import PATH, Refusal
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError


class HttpServer:
    """Listens from the moment it is made, in background threads, until `close`."""

    def __init__(self, server: Server, port: int = 0) -> None:
        try:
            self._listener = _Listener(server, port)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", "ports go from 0 to 65535")
            raise UserError(
                f"Cannot listen on port {port}: {cause}.",
                "Choose another port, or 0 for a free one.",
            ) from None
        self.port: int = self._listener.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}{PATH}"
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

    def __init__(self, core: Server, port: int) -> None:
        self.core = core
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    _streaming = False

    def do_POST(self) -> None:
        message = None
        try:
            # Closing with the body unread would reset the connection before a refusal is read.
            body = self._read_body()
            http_checks.check_target(self.path, self.headers)
            if self.command != "POST":
                self._serve_legacy_stream()
                return
            http_checks.check_content_type(self.headers)
            message = requests.parse_message(body)
            modern = http_checks.check_mirrors(message, self.headers, self.server.core)
        except RpcError as error:
            self.close_connection = True
            status = error.status if isinstance(error, Refusal) else HTTPStatus.BAD_REQUEST
            self._reply(status, error.response(requests.request_id(message)))
        else:
            self._answer(message, modern)

    do_GET = do_DELETE = do_PUT = do_PATCH = do_OPTIONS = do_POST

    def _answer(self, message: Any, modern: bool) -> None:
        listens = member(message, "method") == requests.LISTEN
        response = self.server.core.respond(message, self._send_event if listens else None)
        if self._streaming:
            self._hold_stream(message["id"])
        else:
            self._reply(http_checks.status_of(response, modern), response)

    def _serve_legacy_stream(self) -> None:
        legacy = self.headers[VERSION_HEADER] != MODERN_VERSION
        wants_events = "text/event-stream" in self.headers.get("Accept", "")
        if not (self.command == "GET" and legacy and wants_events and self.server.core.changing):
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "This is an MCP endpoint: send a POST.")
        self._open_stream()
        self.server.core.listeners.add((self._send_event, None))
        self._hold_stream(None)

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(_length(self.headers.get("Content-Length", "0"), 10))
        body = bytearray()
        while size := _length(self.rfile.readline(1024).partition(b";")[0], 16):
            requests.check_size(len(body) + size)
            body += self.rfile.read(size)
            self.rfile.readline(2)
        while self.rfile.readline(1024).strip():
            pass
        return bytes(body)

    def _reply(self, status: HTTPStatus, response: Json | list[Json] | None) -> None:
        body = b"" if response is None else encode_response(response)
        headers = {"Content-Length": str(len(body))}
        if body:
            headers["Content-Type"] = "application/json"
        if status == HTTPStatus.METHOD_NOT_ALLOWED:
            headers["Allow"] = "POST"
        self._send(status, headers, body)

    def _open_stream(self) -> None:
        self._streaming = self.close_connection = True
        self._send(
            HTTPStatus.OK, {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
        )

    def _send(self, status: HTTPStatus, headers: dict[str, str], body: bytes = b"") -> None:
        """In one write, so that the client is woken once."""
        if self.close_connection:
            headers["Connection"] = "close"
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {status.value} {status.phrase}\r\n{lines}\r\n".encode() + body)

    def _send_event(self, message: Json) -> None:
        with suppress(OSError):
            if not self._streaming:
                self._open_stream()
            self.wfile.write(b"data: %b\n\n" % jsontext.encode(message))

    def _hold_stream(self, subscription: object) -> None:
        try:
            self.rfile.read(1)  # Returns when either side hangs up.
        finally:
            self.server.core.listeners.discard((self._send_event, subscription))

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error belongs to the command."""


def _length(text: str | bytes, base: int) -> int:
    with suppress(ValueError):
        if (size := int(text, base)) >= 0:
            requests.check_size(size)
            return size
    raise RpcError(INVALID_REQUEST, "The length of the body is not a number.")
