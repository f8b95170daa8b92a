"""The client's side of Streamable HTTP."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Any
from urllib.parse import urlsplit

from mcpeak import __version__
from mcpeak.model.target import HttpTarget
from mcpeak.net.addresses import origin_of, request_target, resolve, split_login
from mcpeak.net.connections import NETWORK_ERRORS, Connections, Response, describe
from mcpeak.net.cookies import Jar
from mcpeak.protocol.client.garbled import describe_garbled, is_garbled_reply
from mcpeak.protocol.client.transport import (
    ClientError,
    ConnectionLost,
    Inbox,
    MalformedReply,
    Messages,
    Transport,
    refuse_oversized,
    rpc_messages,
)
from mcpeak.protocol.headers import SESSION_HEADER, VERSION_HEADER, mirrored_headers
from mcpeak.protocol.revisions import VERSION_KEY, Json
from mcpeak.protocol.sse import EventReader
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

_HEADERS = {
    "Accept": "application/json, text/event-stream",
    # A few compressed bytes could grow past any limit before they are counted.
    "Accept-Encoding": "identity",
    "Content-Type": "application/json",
    "User-Agent": f"mcpeak/{__version__}",
}
_UNPROXIED = ("localhost", "127.0.0.1", "::1")
_UNENCODED = ("", "identity")
_ONE_WAY_SECONDS = 2.0
_STREAM_END_SECONDS = 0.1
_MAX_REDIRECTS = 3
_MAX_PAGE_BYTES = 300
_CREDENTIALS_HINT = "Send credentials with --header-env HEADER=VARIABLE."
_URL_HINT = "Check that the server is running and that the URL is its endpoint, often /mcp."


class HttpTransport(Transport):
    def __init__(self, target: HttpTarget) -> None:
        super().__init__()
        self._url, login = split_login(target.url)
        self._origin = origin_of(self._url)
        if not self._origin:
            hint = "Write it as http://127.0.0.1:8000/mcp."
            raise UserError("The server's URL is not valid.", hint)
        basic = {"Authorization": login.authorization} if login else {}
        self._headers = _checked(_HEADERS | target.headers | basic)
        is_local = urlsplit(self._origin).hostname in _UNPROXIED
        self._connections = Connections(self._origin, direct=is_local)
        # A load balancer may tie a session to one server with a cookie.
        self._jar = Jar()
        self._session_id: str | None = None
        self._ends_streams = True

    def exchange(self, request: Json, deadline: float, schema: Any = None) -> Messages:
        modern = VERSION_KEY in request["params"].get("_meta", ())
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
        raise MalformedReply(f"its HTTP response holds no answer to {request['method']}.")

    def send(self, message: Json) -> None:
        self._tell("POST", message)

    def close(self) -> None:
        if self._session_id:
            self._tell("DELETE")
            self._session_id = None
        self._connections.close()

    def _tell(self, method: str, message: Json | None = None) -> None:
        deadline = monotonic() + _ONE_WAY_SECONDS
        # If the server is in trouble, the next request says so.
        headers = self._legacy_headers()
        with (
            suppress(ClientError, TimeoutError),
            self._open(method, headers, deadline, message) as response,
        ):
            self._await_end(response, response.chunks())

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
                        yield response
                        return
        except NETWORK_ERRORS as error:
            # With an errno, it is the system that gave up, ahead of the deadline.
            if isinstance(error, TimeoutError) and not error.errno:
                raise
            host = self._origin.partition("://")[2]
            raise ConnectionLost(
                f"The connection to {host} failed: {describe(error)}.", _URL_HINT
            ) from None

    def _read(self, response: Response, request: Json, events: EventReader) -> Iterator[Json]:
        if (encoding := response.headers.get("Content-Encoding", "").lower()) not in _UNENCODED:
            raise MalformedReply(
                f"it has the Content-Encoding {encoding}, which was not asked for."
            )
        kind = response.headers.get("Content-Type", "").lower()
        if response.status < 300 and kind.startswith("text/event-stream"):
            return self._read_stream(response, request, events)
        body = bytearray()
        for chunk in response.chunks():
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
        chunks = response.chunks()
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
    status = f"HTTP {response.status} {response.reason}"
    is_page = "html" in response.headers.get("Content-Type", "") and len(body) > _MAX_PAGE_BYTES
    said = "a web page" if is_page else body.decode(errors="replace").strip()
    said = response.headers.get("Location") or said
    raise ClientError(
        f"The server answered {request['method']} with {status} and no JSON-RPC message"
        + (f": {said}" if said else "."),
        _CREDENTIALS_HINT if refused else _URL_HINT,
    )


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
