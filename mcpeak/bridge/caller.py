"""Sending HTTP requests. Credentials never follow a redirect to another origin."""

import re
import ssl
import time
import urllib.request
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPResponse, IncompleteRead
from http.cookiejar import CookieJar
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin

from mcpeak import __version__, jsontext
from mcpeak.adapter import Failure
from mcpeak.bridge.connections import Connections
from mcpeak.bridge.urls import origin_of, request_target
from mcpeak_recorder.proxy.bodies import BODY_LIMIT, Body

MAX_REDIRECTS = 10

_DEFAULT_HEADERS = {
    "User-Agent": f"mcpeak-bridge/{__version__}",
    "Accept": "*/*",
    "Accept-Encoding": "gzip, deflate, br",
    "Cache-Control": "no-cache",
    "Connection": "keep-alive",
}
_READING_METHODS = {"GET", "HEAD", "OPTIONS", "QUERY"}
_METHOD_PARAMETER = re.compile(r"[?&;]_method=")
_METHOD_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override"}


class Outgoing(NamedTuple):
    """`origins` are those that its stored credentials may go to; None if it has none."""

    method: str
    origin: str
    target: str
    headers: list[tuple[str, str]]
    content: bytes = b""
    origins: frozenset[str] | None = None
    follows_redirects: bool = True

    @property
    def writes(self) -> bool:
        """Many frameworks let a header or `_method` stand for the method."""
        return (
            self.method not in _READING_METHODS
            or any(name.lower().replace("_", "-") in _METHOD_OVERRIDES for name, _ in self.headers)
            or bool(_METHOD_PARAMETER.search(unquote(self.target)))
        )


class Answer(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def location(self) -> str:
        """Empty unless this is a redirect."""
        location = self.status in (301, 302, 303, 307, 308) and self.headers.get("location")
        return quote(location, "!#$%&'()*+,/:;=?@[]", "latin-1") if location else ""


class Caller:
    def __init__(self, holds_credential: Callable[[str], bool]) -> None:
        self._holds_credential = holds_credential
        # A jar for each origin, since by their own rules cookies cross ports and subdomains.
        self._origins: dict[str, tuple[Connections, CookieJar]] = {}

    def send(self, outgoing: Outgoing, timeout: float) -> Answer:
        deadline, has_written = time.monotonic() + timeout, False
        for _ in range(MAX_REDIRECTS + 1):
            try:
                connections, cookies = self._state_of(outgoing.origin)
                connection = connections.take(_time_left(deadline))
                has_written |= outgoing.writes
                with connections.using(connection):
                    _send(connection, connections, outgoing, cookies)
                    answer = _receive(connection.getresponse(), outgoing, cookies, deadline)
                following = self._redirected(outgoing, answer)
            except (OSError, HTTPException, ValueError) as error:
                raise _network_failure(error, has_written) from None
            if following is None:
                return answer
            outgoing = following
        raise Failure("TOO_MANY_REDIRECTS", f"The API redirected more than {MAX_REDIRECTS} times.")

    def _state_of(self, origin: str) -> tuple[Connections, CookieJar]:
        if origin not in self._origins:
            self._origins[origin] = Connections(origin), CookieJar()
        return self._origins[origin]

    def _redirected(self, outgoing: Outgoing, answer: Answer) -> Outgoing | None:
        """None where the answer is final, or its redirect cannot be followed safely."""
        if not answer.location or not outgoing.follows_redirects:
            return None
        url = urljoin(outgoing.origin + outgoing.target, answer.location)
        origin = origin_of(url)
        is_same = origin == outgoing.origin
        dropped = {"referer"} if is_same else {"referer", "host"}
        if answer.status not in (307, 308) and outgoing.method != "HEAD":
            outgoing = outgoing._replace(method="GET", content=b"")
            dropped.add("content-type")
        if not is_same and origin not in (outgoing.origins or ()):
            if not origin or outgoing.content or self._holds_credential(url):
                return None
            dropped = {name.lower() for name, _ in outgoing.headers} - {"accept", "range"}
        headers = [header for header in outgoing.headers if header[0].lower() not in dropped]
        headers += [("Referer", origin + outgoing.target)] if is_same else []
        return outgoing._replace(origin=origin, target=request_target(url), headers=headers)


def _send(connection: HTTPConnection, via: Connections, outgoing: Outgoing, jar: CookieJar) -> None:
    defaults = dict(_DEFAULT_HEADERS)
    if outgoing.content or outgoing.method in ("POST", "PUT", "PATCH"):
        defaults["Content-Length"] = str(len(outgoing.content))
    if len(jar):
        jar.add_cookie_header(request := _for_cookies(outgoing))
        defaults |= request.unredirected_hdrs
    named = {name.lower() for name, _ in outgoing.headers}
    added = [header for header in defaults.items() if header[0].lower() not in named]
    target = via.prefix + outgoing.target
    connection.putrequest(outgoing.method, target, "host" in named, skip_accept_encoding=True)
    for name, value in (*outgoing.headers, *added, *via.headers):
        connection.putheader(name, jsontext.to_bytes(value))
    connection.endheaders(outgoing.content or None)


def _receive(response: HTTPResponse, outgoing: Outgoing, jar: CookieJar, deadline: float) -> Answer:
    body = Body()
    with response:
        while body.size <= BODY_LIMIT and body.add(response.read1(1 << 18)):
            _time_left(deadline)
    if response.length and body.size <= BODY_LIMIT:
        raise IncompleteRead(b"", response.length)
    if "set-cookie" in response.headers:
        jar.extract_cookies(response, _for_cookies(outgoing))
    data, fault = body.decode(response.headers.items())
    if fault:
        cause = f"The API answered {response.status}, but the body is {fault}."
        raise Failure("UNREADABLE_ANSWER", cause)
    return Answer(response.status, response.headers, data)


def _time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _for_cookies(outgoing: Outgoing) -> urllib.request.Request:
    return urllib.request.Request(outgoing.origin + outgoing.target)


def _network_failure(error: Exception, has_written: bool) -> Failure:
    """The full text of an error may quote the URL, and a credential with it."""
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"The API's certificate was refused: {error.verify_message}."
        return Failure("NETWORK_ERROR", cause, "The operator can name a CA file in SSL_CERT_FILE.")
    reason = getattr(error, "strerror", None) or type(error).__name__
    return Failure(
        "TIMEOUT" if isinstance(error, TimeoutError) else "NETWORK_ERROR",
        f"The API gave no usable answer: {reason}.",
        "Its change may have been made: check before you repeat it." if has_written else "",
        retryable=not has_written,
    )
