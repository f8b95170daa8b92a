"""The loopback listeners through which a test's client reaches a tapped server."""

import hmac
import logging
import os
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from time import monotonic
from typing import Any

from mcpeak.model.target import Endpoint, Target
from mcpeak.net.addresses import origin_of, request_target
from mcpeak.net.connections import NETWORK_ERRORS, Connections, Response
from mcpeak.protocol.client.http import FOREVER_SECONDS
from mcpeak.protocol.headers import SESSION_HEADER
from mcpeak.protocol.revisions import RpcError
from mcpeak.protocol.server.http import request_body
from mcpeak.protocol.server.http_checks import check_origin
from mcpeak.protocol.sse import EventReader
from mcpeak.tap.conversation import Conversation
from mcpeak.tap.relay import Relay
from mcpeak.tap.servers import open_endpoint, start_server
from mcpeak.terminal import printable
from mcpeak_recorder import Harness
from mcpeak_recorder.base.errors import UserError

_PIPE = os.path.join(os.path.dirname(__file__), "pipe.py")
_NOT_PASSED_ON = {"connection", "keep-alive", "transfer-encoding", "content-length", "host"}
log = logging.getLogger(__name__)


class _Front(socketserver.ThreadingTCPServer):
    request_queue_size = socket.SOMAXCONN

    def __init__(self, handler: Any, conversation: Conversation) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.port: int = self.server_address[1]
        self.conversation = conversation
        self.failure: UserError | None = None

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        if isinstance(error, UserError):
            self.failure = error
        elif isinstance(error, NETWORK_ERRORS):
            log.debug("A connection ended: %s", error)
        else:
            super().handle_error(request, client_address)


class StdioFront(_Front):
    """Each start of `command` gets a server of its own, as it would without us."""

    def __init__(self, target: Target, harness: Harness, conversation: Conversation) -> None:
        super().__init__(_PipeHandler, conversation)
        self.target, self.harness = target, harness
        self.token = os.urandom(16).hex()
        self.relays: list[Relay] = []
        self.is_closed = False
        self.command = [sys.executable, "-I", "-S", _PIPE, str(self.port), self.token]
        self.start()

    def close(self) -> None:
        self.shutdown()
        self.is_closed = True
        for relay in self.relays:
            relay.stop()
        self.server_close()  # Waits for each server to be ended.


class _PipeHandler(socketserver.BaseRequestHandler):
    server: StdioFront

    def handle(self) -> None:
        front, connection = self.server, self.request
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        source = connection.makefile("rb")
        connection.settimeout(10)
        if not hmac.compare_digest(source.readline(100).strip(), front.token.encode()):
            source.close()
            return
        connection.settimeout(None)
        server = start_server(front.target, front.harness, front.conversation)
        relay = Relay(front.conversation, server, source, connection.makefile("wb"))
        front.relays.append(relay)
        if front.is_closed:
            relay.stop()
        try:
            relay.run()
        finally:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class HttpFront(_Front):
    """A reverse proxy, since in replay the server listens where no client can reach it."""

    daemon_threads = True

    def __init__(
        self, endpoint: Endpoint, target: Target, harness: Harness, conversation: Conversation
    ) -> None:
        self._transport = open_endpoint(endpoint, target.launch, harness)
        super().__init__(_ProxyHandler, conversation)
        self.connections = Connections(origin_of(endpoint.url), harness.connect)
        self.url = f"http://127.0.0.1:{self.port}{request_target(endpoint.url)}"
        self.start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self._transport.close()
        self.connections.close()
        print(printable(self._transport.stderr()), end="", file=sys.stderr)


class _ProxyHandler(BaseHTTPRequestHandler):
    server: HttpFront
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.close_connection = True
        try:
            body = request_body(self)
            check_origin(self.headers)
        except RpcError as error:
            self.send_error(HTTPStatus.FORBIDDEN, explain=error.message)
            return
        scope = self.headers.get(SESSION_HEADER) or object()
        self.server.conversation.from_client(body, scope)
        headers = [*_passed_on(self.headers.items()), ("Content-Length", str(len(body)))]
        headers = [pair for pair in headers if pair[0].lower() != "accept-encoding"]
        connections = self.server.connections
        connection = connections.take(monotonic() + FOREVER_SECONDS)
        with connections.send(connection, self.command, self.path, headers, body) as response:
            self.send_response_only(response.status, response.reason)
            for name, value in (*_passed_on(response.getheaders()), ("Connection", "close")):
                self.send_header(name, value)
            self.end_headers()
            self._pass_on_body(response, scope)

    do_GET = do_DELETE = do_OPTIONS = do_POST

    def _pass_on_body(self, response: Response, scope: object) -> None:
        """A message is observed before the client gets it."""
        if response.headers.get_content_type() != "text/event-stream":
            body = b"".join(response.chunks())
            self.server.conversation.from_server(body, scope)
            self.wfile.write(body)
            return
        for data in EventReader().messages(self._written_once_read(response)):
            self.server.conversation.from_server(data, scope)

    def _written_once_read(self, response: Response) -> Iterator[bytes]:
        for chunk in response.chunks():
            yield chunk
            self.wfile.write(chunk)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)


def _passed_on(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _NOT_PASSED_ON]
