"""Sending HTTP requests. Credentials never follow a redirect to another origin."""

import re
import ssl
import time
from collections import defaultdict
from functools import lru_cache
from http.client import HTTPMessage
from typing import NamedTuple
from urllib.parse import unquote

from mcpeak import __version__
from mcpeak.adapter import Failure
from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge.credentials.recognition import learn_cookie
from mcpeak.bridge.model import Headers, cookies_in, with_cookies, without_headers
from mcpeak.net.addresses import origin_of, request_target, resolve
from mcpeak.net.connections import NETWORK_ERRORS, Connections, Response, describe
from mcpeak.net.cookies import Jar
from mcpeak_recorder import BODY_LIMIT, BodyBuffer
from mcpeak_recorder.base.errors import UserError

MAX_REDIRECTS = 10
MAX_CONNECTED_ORIGINS = 32

_DEFAULT_HEADERS = [
    ("User-Agent", f"mcpeak-bridge/{__version__}"),
    ("Accept", "*/*"),
    ("Accept-Encoding", "gzip, deflate, br"),
    ("Cache-Control", "no-cache"),
    ("Connection", "keep-alive"),
]
_REDIRECTS = (301, 302, 303, 307, 308)
_READING_METHODS = {"GET", "HEAD", "OPTIONS", "QUERY"}
_METHOD_PARAMETER = re.compile(r"[?&;]_method=")
_METHOD_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override"}


class Outgoing(NamedTuple):
    """`origins` are those that its stored credentials may go to; None if it has none."""

    method: str
    origin: str
    target: str
    headers: Headers
    content: bytes = b""
    origins: frozenset[str] | None = None
    follows_redirects: bool = True

    @property
    def url(self) -> str:
        return self.origin + self.target

    @property
    def writes(self) -> bool:
        """Many frameworks let a header or `_method` stand for the method."""
        return (
            self.method not in _READING_METHODS
            or any(name.lower().replace("_", "-") in _METHOD_OVERRIDES for name, _ in self.headers)
            or bool(_METHOD_PARAMETER.search(unquote(self.target)))
        )


class Answer(NamedTuple):
    """`redirects` led here, and `not_followed` is the reason why one more did not lead on."""

    status: int
    headers: HTTPMessage
    body: bytes
    redirects: int
    not_followed: str = ""


class Caller:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._connections = lru_cache(MAX_CONNECTED_ORIGINS)(_connections_to)
        # A jar for each origin, since by their own rules cookies cross ports and subdomains.
        self._jars: dict[str, Jar] = defaultdict(Jar)

    def send(self, outgoing: Outgoing, timeout: float) -> Answer:
        deadline, has_written = time.monotonic() + timeout, False
        for redirects in range(MAX_REDIRECTS + 1):
            connections = self._connections(outgoing.origin)
            request = outgoing.method, outgoing.target, self.headers_for(outgoing), outgoing.content
            try:
                connection = connections.take(deadline)
                has_written |= outgoing.writes
                with connections.send(connection, *request) as response:
                    self._keep_cookies(response, outgoing)
                    answer = Answer(response.status, response.headers, _body(response), redirects)
            except NETWORK_ERRORS as error:
                raise _network_failure(error, has_written) from None
            location = answer.status in _REDIRECTS and answer.headers["location"]
            if not location or not outgoing.follows_redirects:
                return answer
            if not (following := _redirected(outgoing, answer.status, location)):
                return answer._replace(not_followed="its Location is no HTTP or HTTPS address")
            if self._would_leak(outgoing, following):
                return answer._replace(not_followed="it would send data to another origin")
            outgoing = following
        raise Failure("TOO_MANY_REDIRECTS", f"The API redirected more than {MAX_REDIRECTS} times.")

    def headers_for(self, outgoing: Outgoing) -> Headers:
        added = _DEFAULT_HEADERS.copy()
        if outgoing.content or outgoing.method in ("POST", "PUT", "PATCH"):
            added.append(("Content-Length", str(len(outgoing.content))))
        headers = outgoing.headers + without_headers(added, *dict(outgoing.headers))
        if jar := self._jars[outgoing.origin].headers_for(outgoing.url):
            own = dict(cookies_in(headers))
            kept = [cookie for cookie in cookies_in([*jar.items()]) if cookie[0] not in own]
            return with_cookies(headers, kept)
        return headers

    def _keep_cookies(self, response: Response, outgoing: Outgoing) -> None:
        for cookie in response.headers.get_all("set-cookie", ()):
            learn_cookie(self._credentials, cookie)
        self._jars[outgoing.origin].keep(response, outgoing.url)

    def _would_leak(self, outgoing: Outgoing, following: Outgoing) -> bool:
        if _is_trusted(following.origin, outgoing):
            return False
        return bool(following.content) or self._credentials.found_in(following.url)


def _connections_to(origin: str) -> Connections:
    try:
        return Connections(origin)
    except UserError as error:
        hint = "The operator must name a plain HTTP proxy."
        raise Failure("NETWORK_ERROR", error.message, hint) from None


def _body(response: Response) -> bytes:
    body = BodyBuffer()
    for chunk in response.chunks():
        body.add(chunk)
        if body.size > BODY_LIMIT:
            break
    data, fault = body.decode(response.headers.items())
    if fault:
        cause = f"The API answered {response.status}, but the body is {fault}."
        raise Failure("UNREADABLE_ANSWER", cause)
    return data


def _redirected(outgoing: Outgoing, status: int, location: str) -> Outgoing | None:
    """The next request, or None if `location` leads nowhere."""
    url = resolve(outgoing.url, location)
    if not (origin := origin_of(url)):
        return None
    if status not in (307, 308) and outgoing.method != "HEAD":
        headers = without_headers(outgoing.headers, "content-type")
        outgoing = outgoing._replace(method="GET", headers=headers, content=b"")
    if origin == outgoing.origin:
        headers = [*without_headers(outgoing.headers, "referer"), ("Referer", outgoing.url)]
    elif _is_trusted(origin, outgoing):
        headers = without_headers(outgoing.headers, "referer", "host")
    else:
        headers = [pair for pair in outgoing.headers if pair[0].lower() in ("accept", "range")]
    return outgoing._replace(origin=origin, target=request_target(url), headers=headers)


def _is_trusted(origin: str, outgoing: Outgoing) -> bool:
    return origin == outgoing.origin or origin in (outgoing.origins or ())


def _network_failure(error: Exception, has_written: bool) -> Failure:
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"The API's certificate was refused: {error.verify_message}."
        return Failure("NETWORK_ERROR", cause, "The operator can name a CA file in SSL_CERT_FILE.")
    return Failure(
        "TIMEOUT" if isinstance(error, TimeoutError) else "NETWORK_ERROR",
        f"The API gave no usable answer: {describe(error)}.",
        "Its change may have been made: check before you repeat it." if has_written else "",
        retryable=not has_written,
    )
