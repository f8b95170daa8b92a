"""The client's side of Streamable HTTP."""

import socket
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Any

import httpx

from mcpeak import __version__, jsontext
from mcpeak.protocol.garbled import describe_garbled, is_garbled_reply
from mcpeak.protocol.headers import VERSION_HEADER, mirrored_headers
from mcpeak.protocol.revisions import VERSION_KEY, Json
from mcpeak.protocol.sse import EventReader
from mcpeak.protocol.target import HttpTarget
from mcpeak.protocol.transport import (
    ClientError,
    ConnectionLost,
    Inbox,
    MalformedReply,
    Messages,
    Transport,
    refuse_oversized,
    rpc_messages,
)
from mcpeak_recorder.errors import UserError

_SESSION_HEADER = "Mcp-Session-Id"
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
        self._url = _parse_url(target.url)
        self._session_id: str | None = None
        self._ends_streams = True
        self._http = _http_client(self._url, _checked(_HEADERS | target.headers))

    def exchange(self, request: Json, deadline: float, schema: Any = None) -> Messages:
        modern = VERSION_KEY in request["params"].get("_meta", ())
        headers = mirrored_headers(request, schema) if modern else self._legacy_headers()
        events = EventReader()
        with self._open("POST", headers, deadline, request) as response:
            if request["method"] == "initialize":
                self._session_id = response.headers.get(_SESSION_HEADER)
            yield from self._read(response, request, events)
        while events.last_id and not modern and monotonic() < deadline:
            sleep(max(0, min(events.retry_seconds, deadline - monotonic())))
            resuming = {**headers, "Last-Event-ID": events.last_id}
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
        self._http.close()

    def _tell(self, method: str, message: Json | None = None) -> None:
        deadline = monotonic() + _ONE_WAY_SECONDS
        # If the server is in trouble, the next request says so.
        headers = self._legacy_headers()
        with (
            suppress(ClientError, TimeoutError),
            self._open(method, headers, deadline, message) as response,
        ):
            self._await_end(response, response.iter_raw())

    def _legacy_headers(self) -> dict[str, str]:
        headers = {VERSION_HEADER: self.version, _SESSION_HEADER: self._session_id}
        return {name: value for name, value in headers.items() if value}

    @contextmanager
    def _open(
        self, method: str, headers: Mapping[str, Any], deadline: float, body: Json | None = None
    ) -> Iterator[httpx.Response]:
        content = None if body is None else jsontext.encode(body)
        try:
            response = self._follow(method, headers, deadline, content)
            with _cut_off(response, deadline):
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            if monotonic() >= deadline:
                raise TimeoutError from None
            raise ConnectionLost(
                f"The connection to {self._url.netloc.decode()} failed: {error}", _URL_HINT
            ) from None

    def _follow(
        self, method: str, headers: Mapping[str, Any], deadline: float, content: bytes | None
    ) -> httpx.Response:
        """Redirects are followed within the origin only, since headers carry credentials."""
        timeout = max(deadline - monotonic(), 0.001)
        request = self._http.build_request(
            method, self._url, headers=headers, content=content, timeout=timeout
        )
        response = self._http.send(request, stream=True)
        for _ in range(_MAX_REDIRECTS):
            moved = response.next_request
            if not moved or moved.method != method or _origin(moved.url) != _origin(self._url):
                break
            response.close()
            response = self._http.send(moved, stream=True)
        return response

    def _read(self, response: httpx.Response, request: Json, events: EventReader) -> Iterator[Json]:
        if (encoding := response.headers.get("Content-Encoding", "").lower()) not in _UNENCODED:
            raise MalformedReply(
                f"it has the Content-Encoding {encoding}, which was not asked for."
            )
        kind = response.headers.get("Content-Type", "").lower()
        if response.is_success and kind.startswith("text/event-stream"):
            return self._read_stream(response, request, events)
        body = bytearray()
        for chunk in response.iter_raw():
            body += chunk
            refuse_oversized(len(body))
        self.bytes_received += len(body)
        if response.status_code == 404 and self._session_id:
            self._session_id = None
            raise ConnectionLost("The server has ended the session.", "Look in its log for why.")
        return iter(_messages_of_body(response, bytes(body), request))

    def _read_stream(
        self, response: httpx.Response, request: Json, events: EventReader
    ) -> Iterator[Json]:
        chunks = response.iter_raw()
        with Inbox(self, request) as inbox:
            try:
                for data in events.messages(chunks):
                    yield from inbox.messages_in(data)
            except (httpx.RemoteProtocolError, httpx.ReadError):
                if not events.last_id:
                    raise
            except GeneratorExit:
                self._await_end(response, chunks)
                raise
            if not events.last_id:
                inbox.refuse_garbled()

    def _await_end(self, response: httpx.Response, chunks: Iterator[bytes]) -> None:
        """A stream that is read to its end leaves the connection open for the next request."""
        if self._ends_streams:
            deadline = monotonic() + _STREAM_END_SECONDS
            with suppress(httpx.HTTPError), _cut_off(response, deadline):
                deque(chunks, maxlen=0)
            self._ends_streams = monotonic() < deadline


def _http_client(url: httpx.URL, headers: dict[str, str]) -> httpx.Client:
    # Loading the trust store is slow, and a redirect never leaves the origin.
    verify = httpx.create_ssl_context() if url.scheme == "https" else False
    try:
        return httpx.Client(headers=headers, verify=verify, trust_env=url.host not in _UNPROXIED)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise UserError(
            "The proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not an HTTP proxy.",
            "Correct that variable, or unset it.",
        ) from None


def _messages_of_body(response: httpx.Response, body: bytes, request: Json) -> list[Json]:
    refused = response.status_code in (401, 403)
    if not refused and (messages := rpc_messages(body)):
        # An error about the HTTP request itself comes without an id.
        return [one | {"id": request["id"]} if "error" in one else one for one in messages]
    if response.is_success and is_garbled_reply(body, [], request["id"]):
        raise MalformedReply(describe_garbled(body, request["id"]))
    status = f"HTTP {response.status_code} {response.reason_phrase}"
    is_page = "html" in response.headers.get("Content-Type", "") and len(body) > _MAX_PAGE_BYTES
    said = "a web page" if is_page else body.decode(errors="replace").strip()
    said = response.headers.get("Location") or said
    raise ClientError(
        f"The server answered {request['method']} with {status} and no JSON-RPC message"
        + (f": {said}" if said else "."),
        _CREDENTIALS_HINT if refused else _URL_HINT,
    )


@contextmanager
def _cut_off(response: httpx.Response, deadline: float) -> Iterator[None]:
    """Read timeouts start again with each byte, so a trickling response needs a timer."""

    def hang_up() -> None:
        # A TLS socket's own method would take its state away from under the reader.
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)

    connection = response.extensions["network_stream"].get_extra_info("socket")
    timer = threading.Timer(deadline - monotonic(), hang_up)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()  # Or it might hang up on the next request.
        response.close()


def _origin(url: httpx.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


def _parse_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536:
            return url
    raise UserError("The server's URL is not valid.", "Write it as http://127.0.0.1:8000/mcp.")


def _checked(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (text := name + value.strip()).isascii() or not text.isprintable():
            raise UserError(
                f"The header {name} holds a character that HTTP does not allow.",
                "Look for a line break or a non-ASCII character in its value.",
            )
    return {name: value.strip() for name, value in headers.items()}
