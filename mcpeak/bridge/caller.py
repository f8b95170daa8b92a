"""Sending HTTP requests. Credentials never follow a redirect to another origin."""

import ssl
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx

from mcpeak import __version__, jsontext
from mcpeak.adapter import Failure
from mcpeak.bridge.urls import origin_of, split_root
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
_METHOD_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override"}


class Outgoing(NamedTuple):
    """`origins` are those that its stored credentials may go to; None if it has none."""

    method: str
    url: str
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
            or ("?" in self.url and "_method" in httpx.QueryParams(self.url.partition("?")[2]))
        )


class Answer(NamedTuple):
    response: httpx.Response
    body: bytes


class _Origin(NamedTuple):
    transport: httpx.HTTPTransport
    cookies: httpx.Cookies


class Caller:
    def __init__(self, holds_credential: Callable[[str], bool]) -> None:
        self._holds_credential = holds_credential
        self._origins: dict[str, _Origin] = {}

    def send(self, outgoing: Outgoing, remaining: Callable[[], float]) -> Answer:
        """`remaining` gives the seconds left, and raises when there are none."""
        may_repeat = not outgoing.writes
        for hop in range(MAX_REDIRECTS + 1):
            try:
                answer = self._exchange(outgoing, remaining)
                following = self._redirected(outgoing, answer.response)
            except (httpx.InvalidURL, UnicodeError):
                raise Failure("INVALID_REQUEST", "The URL is not valid, or too long.") from None
            except httpx.HTTPError as error:
                unsent = hop == 0 and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                raise _network_failure(error, may_repeat or unsent) from None
            if following is None:
                return answer
            outgoing = following
        raise Failure("TOO_MANY_REDIRECTS", f"The API redirected more than {MAX_REDIRECTS} times.")

    def _exchange(self, outgoing: Outgoing, remaining: Callable[[], float]) -> Answer:
        transport, cookies = self._origin(origin_of(outgoing.url))
        named = {name.lower() for name, _ in outgoing.headers}
        defaults = [header for header in _DEFAULT_HEADERS.items() if header[0].lower() not in named]
        headers = outgoing.headers + defaults
        request = httpx.Request(
            outgoing.method,
            outgoing.url,
            headers=[(name.encode(), jsontext.to_bytes(value)) for name, value in headers],
            cookies=cookies,
            content=outgoing.content,
            extensions={"timeout": httpx.Timeout(remaining()).as_dict()},
        )
        with closing(transport.handle_request(request)) as response:
            response.request = request
            if "set-cookie" in response.headers:
                cookies.extract_cookies(response)
            return Answer(response, _read(response, remaining))

    def _redirected(self, outgoing: Outgoing, response: httpx.Response) -> Outgoing | None:
        """None where the answer is final, or its redirect cannot be followed safely."""
        if not response.has_redirect_location or not outgoing.follows_redirects:
            return None
        url = str(response.request.url.join(response.headers["location"]))
        origin, is_same = origin_of(url), origin_of(url) == origin_of(outgoing.url)
        dropped = {"referer"} if is_same else {"referer", "host"}
        if response.status_code not in (307, 308) and outgoing.method != "HEAD":
            outgoing = outgoing._replace(method="GET", content=b"")
            dropped.add("content-type")
        if not is_same and origin not in (outgoing.origins or ()):
            if not origin or outgoing.content or self._holds_credential(url):
                return None
            dropped = {name.lower() for name, _ in outgoing.headers} - {"accept", "range"}
        headers = [header for header in outgoing.headers if header[0].lower() not in dropped]
        headers += [("Referer", str(response.request.url))] if is_same else []
        return outgoing._replace(url=origin + split_root(url)[1], headers=headers)

    def _origin(self, origin: str) -> _Origin:
        """A cookie jar for each, since cookies by their own rules cross ports and subdomains."""
        if origin not in self._origins:
            scheme, _, host = origin.partition("://")
            proxies = {} if proxy_bypass(host) else getproxies()
            proxy = proxies.get(scheme) or proxies.get("all")
            transport = httpx.HTTPTransport(
                verify=self._trust
                if scheme == "https"
                else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
            )
            self._origins[origin] = _Origin(transport, httpx.Cookies())
        return self._origins[origin]

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()


def _read(response: httpx.Response, remaining: Callable[[], float]) -> bytes:
    """httpx would unpack a compressed body without any limit."""
    body = Body()
    for chunk in response.iter_raw():
        remaining()
        body.add(chunk)
        if body.size > BODY_LIMIT:
            break
    encodings = response.headers.get("content-encoding", "")
    data, fault = body.decode([("content-encoding", encodings)])
    if fault:
        raise Failure(
            "UNREADABLE_ANSWER",
            f"The API answered {response.status_code}, but the body is {fault}.",
        )
    return data


def _network_failure(error: httpx.HTTPError, retryable: bool) -> Failure:
    code = "TIMEOUT" if isinstance(error, httpx.TimeoutException) else "NETWORK_ERROR"
    cause = f"The API gave no usable answer ({type(error).__name__}: {str(error).rstrip('.')})."
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return Failure(code, cause, "The operator can name a CA file in SSL_CERT_FILE.")
    hint = "" if retryable else "Its change may have been made: check before you repeat it."
    return Failure(code, cause, hint, retryable=retryable)
