"""The client's side of Streamable HTTP."""

import logging
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Any

from mcpeak import __version__
from mcpeak.model.target import Endpoint, Launch
from mcpeak.net.addresses import origin_of, request_target, resolve, split_login
from mcpeak.net.connections import (
    NETWORK_ERRORS,
    ZLIB_ENCODINGS,
    Connections,
    Dial,
    Response,
    describe,
    dial_directly,
)
from mcpeak.net.cookies import Jar
from mcpeak.process.tree import Spawn
from mcpeak.protocol.client.garbled import describe_garbled, is_garbled_reply
from mcpeak.protocol.client.launched import LaunchedServer
from mcpeak.protocol.client.refusals import URL_HINT, http_refusal, old_transport
from mcpeak.protocol.client.transport import (
    CRASH_HINT,
    START_HINT,
    Attend,
    ClientError,
    ConnectionLost,
    Inbox,
    MalformedReply,
    Messages,
    Transport,
    oversized,
    refuse_oversized,
    rpc_messages,
)
from mcpeak.protocol.headers import SESSION_HEADER, VERSION_HEADER, mirrored_headers
from mcpeak.protocol.revisions import VERSION_KEY, Json, member
from mcpeak.protocol.sse import EventReader, OversizedEvent, events_in
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.proxies import is_loopback
from mcpeak_recorder.base.urls import split_url

FOREVER_SECONDS = 20 * 86_400
_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Accept-Encoding": "identity",
    "Content-Type": "application/json",
    "User-Agent": f"mcpeak/{__version__}",
}
_ONE_WAY_SECONDS = 2.0
_STREAM_END_SECONDS = 0.1
# Some servers send a stream's headers only with its first event.
_STREAM_START_SECONDS = 0.25
_RETRY_SECONDS = 0.01
_MAX_REDIRECTS = 3
log = logging.getLogger(__name__)


class HttpTransport(Transport):
    """With a `launch` it starts the server, and the first request waits for it to listen."""

    def __init__(
        self,
        endpoint: Endpoint,
        launch: Launch | None = None,
        spawn: Spawn | None = None,
        dial: Dial | None = None,
    ) -> None:
        super().__init__()
        self._url, login = split_login(endpoint.url)
        self._origin = origin_of(self._url)
        if not self._origin:
            hint = "Write it as http://127.0.0.1:8000/mcp."
            raise UserError("The server's URL is not valid.", hint)
        basic = {"Authorization": login.authorization} if login else {}
        self._headers = _checked(_HEADERS | endpoint.headers | basic)
        address, dial = split_url(self._origin), dial or dial_directly
        is_local = launch or is_loopback(address.hostname)
        self._connections = Connections(self._origin, dial if is_local else None)
        # A load balancer may tie a session to one server with a cookie.
        self._jar = Jar()
        self._session_id: str | None = None
        self._ends_streams = True
        self._closed = threading.Event()
        self._responses: set[Response] = set()
        self._server = LaunchedServer(launch, address, self.output, spawn, dial) if launch else None
        self._is_starting = bool(launch)

    def exchange(self, request: Json, deadline: float, schema: Any = None) -> Messages:
        self.await_start(deadline)
        modern = member(request, "params", "_meta", VERSION_KEY)
        headers = mirrored_headers(request, schema) if modern else self._legacy_headers()
        events = EventReader()
        with self._open("POST", headers, deadline, request) as response:
            if request["method"] == "initialize":
                self._session_id = response.headers.get(SESSION_HEADER)
            yield from self._read(response, request, events)
        while events.last_id and not modern and monotonic() < deadline:
            sleep(max(0, min(events.retry_seconds, deadline - monotonic())))
            resuming = {**headers, "Last-Event-ID": events.last_id.decode(errors="replace")}
            with self._open("GET", resuming, deadline) as response:
                yield from self._read(response, request, events)
        if monotonic() >= deadline:
            raise TimeoutError
        if self._server and self._server.ending(_STREAM_END_SECONDS):
            raise self._loss(EOFError())
        raise MalformedReply(f"its HTTP response holds no answer to {request['method']}.")

    def send(self, message: Json) -> None:
        self._tell("POST", message)

    def listen(self, attend: Attend, subscription: Json | None) -> None:
        has_begun = threading.Event()
        arguments = attend, subscription, has_begun
        threading.Thread(target=self._listen, args=arguments, daemon=True).start()
        has_begun.wait(_STREAM_START_SECONDS)

    def explain_refusal(self) -> ClientError | None:
        """The old transport greets a GET with an event that says where to post."""
        deadline = monotonic() + _ONE_WAY_SECONDS
        with suppress(ClientError, TimeoutError), self._open("GET", {}, deadline) as response:
            greeting = ""
            while _is_stream(response) and "data" not in greeting:
                greeting += (next(response.plain_chunks(), b"") or b"data").decode(errors="replace")
            if any(event.get("event") == "endpoint" for event in events_in(greeting)):
                return old_transport()
        return None

    def close(self) -> None:
        self._closed.set()
        try:
            for response in self._responses.copy():
                response.hang_up()
            if self._session_id:
                self._tell("DELETE")
                self._session_id = None
            self._connections.close()
        finally:
            if self._server:
                self._server.close()

    def await_start(self, deadline: float) -> None:
        """Any HTTP response will do. A connection will not: a container's port accepts at once."""
        if not (server := self._server) or not self._is_starting:
            return
        started = monotonic()
        while not (ending := server.ending()):
            try:
                with self._open("OPTIONS", {}, deadline):
                    self._is_starting = False
                    return
            except (ConnectionLost, TimeoutError) as error:
                if monotonic() + _RETRY_SECONDS >= deadline:
                    log.debug("The last try: %s", error)
                    raise server.not_listening(deadline - started) from None
            sleep(_RETRY_SECONDS)
        raise ConnectionLost(f"The server {ending} before it listened.", START_HINT)

    def _listen(self, attend: Attend, subscription: Json | None, begun: threading.Event) -> None:
        events = EventReader()
        try:
            while self._read_standing_stream(attend, subscription, events, begun):
                if self._closed.wait(max(events.retry_seconds, _STREAM_END_SECONDS)):
                    break
        except (ClientError, TimeoutError) as error:
            # If the server is in trouble, the next request says so.
            log.debug("The server's own stream has ended: %s", error)
        finally:
            begun.set()

    def _read_standing_stream(
        self, attend: Attend, subscription: Json | None, events: EventReader, begun: threading.Event
    ) -> bool:
        """Says whether the server offers one."""
        headers = mirrored_headers(subscription) if subscription else self._legacy_headers()
        if events.last_id and not subscription:
            headers["Last-Event-ID"] = events.last_id.decode(errors="replace")
        method, deadline = "POST" if subscription else "GET", monotonic() + FOREVER_SECONDS
        with self._open(method, headers, deadline, subscription) as response:
            if not _is_stream(response):
                self._await_end(response, response.chunks())
                return False
            begun.set()
            if self._closed.is_set():
                return False
            for data in events.messages(response.plain_chunks()):
                for message in rpc_messages(data):
                    if "method" in message:
                        attend(message)
        return True

    def _tell(self, method: str, message: Json | None = None) -> None:
        deadline = monotonic() + _ONE_WAY_SECONDS
        try:
            with self._open(method, self._legacy_headers(), deadline, message) as response:
                self._await_end(response, response.chunks())
        except (ClientError, TimeoutError) as error:
            # If the server is in trouble, the next request says so.
            log.debug("A %s got no response: %s", method, error)

    def _legacy_headers(self) -> dict[str, str]:
        headers = {VERSION_HEADER: self.version, SESSION_HEADER: self._session_id}
        return {name: value for name, value in headers.items() if value}

    @contextmanager
    def _open(
        self, method: str, headers: Mapping[str, str], deadline: float, body: Json | None = None
    ) -> Iterator[Response]:
        """Redirects are followed within the origin only, since headers carry credentials."""
        content = b"" if body is None else jsontext.encode(body)
        length = {"Content-Length": str(len(content))} if content else {}
        url = self._url
        try:
            for redirects_left in range(_MAX_REDIRECTS, -1, -1):
                fields = _merged(self._jar.headers_for(url), self._headers, headers, length)
                request = method, request_target(url), fields, content
                with self._connections.send(self._connections.take(deadline), *request) as response:
                    self._jar.keep(response, url)
                    url = _moved_to(url, response)
                    if origin_of(url) != self._origin or not redirects_left:
                        self._responses.add(response)
                        try:
                            yield response
                        finally:
                            self._responses.discard(response)
                        return
        except OversizedEvent:
            raise oversized() from None
        except NETWORK_ERRORS as error:
            # With an errno, it is the system that gave up, ahead of the deadline.
            if isinstance(error, TimeoutError) and not error.errno:
                raise
            raise self._loss(error) from None

    def _loss(self, error: Exception) -> ConnectionLost:
        is_running = self._server and not self._is_starting
        if self._server and is_running and (ending := self._server.ending(_STREAM_START_SECONDS)):
            return ConnectionLost(f"The server {ending} before it answered.", CRASH_HINT)
        host = self._origin.partition("://")[2]
        return ConnectionLost(f"The connection to {host} failed: {describe(error)}.", URL_HINT)

    def _read(self, response: Response, request: Json, events: EventReader) -> Iterator[Json]:
        if (encoding := response.content_encoding) not in ("", "identity", *ZLIB_ENCODINGS):
            raise MalformedReply(
                f"it has the Content-Encoding {encoding}, which was not asked for."
            )
        if _is_stream(response):
            return self._read_stream(response, request, events)
        body = bytearray()
        for chunk in response.plain_chunks():
            body += chunk
            refuse_oversized(len(body))
        self.bytes_received += len(body)
        if response.status == 404 and self._session_id:
            self._session_id = None
            raise ConnectionLost("The server has ended the session.", "Look in its log for why.")
        return iter(_messages_of_body(response, bytes(body), request))

    def _read_stream(
        self, response: Response, request: Json, events: EventReader
    ) -> Iterator[Json]:
        chunks = response.plain_chunks()
        with Inbox(self, request) as inbox:
            try:
                for data in events.messages(chunks):
                    yield from inbox.messages_in(data)
            except NETWORK_ERRORS:
                if not events.last_id:
                    raise
            except GeneratorExit:
                self._await_end(response, chunks)
                raise
            if not events.last_id:
                inbox.refuse_garbled()

    def _await_end(self, response: Response, chunks: Iterator[bytes]) -> None:
        """A stream that is read to its end leaves the connection open for the next request."""
        if self._ends_streams:
            response.reader.deadline = monotonic() + _STREAM_END_SECONDS
            with suppress(*NETWORK_ERRORS):
                deque(chunks, maxlen=0)
            self._ends_streams = response.has_ended


def _messages_of_body(response: Response, body: bytes, request: Json) -> list[Json]:
    refused = response.status in (401, 403)
    if not refused and (messages := rpc_messages(body)):
        # An error about the HTTP request itself comes without an id.
        return [one | {"id": request["id"]} if "error" in one else one for one in messages]
    if response.status < 300 and is_garbled_reply(body, [], request["id"]):
        raise MalformedReply(describe_garbled(body, request["id"]))
    raise http_refusal(response, body, request["method"])


def _is_stream(response: Response) -> bool:
    return response.status < 300 and response.headers.get_content_type() == "text/event-stream"


def _moved_to(url: str, response: Response) -> str:
    """Empty unless it is a redirect that keeps the method."""
    location = response.headers.get("Location") if response.status in (307, 308) else None
    return resolve(url, location) if location else ""


def _merged(*layers: Mapping[str, str]) -> list[tuple[str, str]]:
    """Of names that differ only in case, the last stays."""
    return list({pair[0].lower(): pair for layer in layers for pair in layer.items()}.values())


def _checked(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (text := name + value.strip()).isascii() or not text.isprintable():
            raise UserError(
                f"The header {name} holds a character that HTTP does not allow.",
                "Look for a line break or a non-ASCII character in its value.",
            )
    return {name: value.strip() for name, value in headers.items()}
