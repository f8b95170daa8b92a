"""Kept-alive connections to one origin, through the user's proxy if there is one.

These are http.client's: with httpx's, the transport is most of a call's cost.
"""

import selectors
import ssl
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from mcpeak.bridge.urls import basic_authorization, with_scheme

# The default selector would cost three more system calls.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class _FinalResponse(HTTPResponse):
    def begin(self) -> None:
        """http.client skips only 100. After a 103, the real answer would go to the next call."""
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]
            super().begin()


class Connections:
    def __init__(self, origin: str) -> None:
        self._origin = urlsplit(origin)
        proxy = not proxy_bypass(self._origin.netloc) and getproxies().get(self._origin.scheme)
        self._proxy = urlsplit(with_scheme(proxy)) if proxy else None
        self._proxy_headers = {}
        if self._proxy and self._proxy.username is not None:
            login = unquote(self._proxy.username), unquote(self._proxy.password or "")
            self._proxy_headers["Proxy-Authorization"] = basic_authorization(*login)
        # Plain HTTP is not tunnelled: each request names its origin to the proxy.
        is_forwarded = self._proxy and self._origin.scheme == "http"
        self.prefix = origin if is_forwarded else ""
        self.headers = list(self._proxy_headers.items()) if is_forwarded else []
        self._idle: deque[HTTPConnection] = deque()

    def take(self, timeout: float) -> HTTPConnection:
        """An open connection, on which nothing has been sent yet."""
        with suppress(IndexError):
            while _was_closed(connection := self._idle.pop()):
                connection.close()
            connection.sock.settimeout(timeout)
            return connection
        return self._connect(timeout)

    @contextmanager
    def using(self, connection: HTTPConnection) -> Iterator[None]:
        """Keep the connection for later, unless something goes wrong."""
        try:
            yield
        except BaseException:
            connection.close()
            raise
        if connection.sock:
            self._idle.append(connection)

    def _connect(self, timeout: float) -> HTTPConnection:
        host = (self._proxy or self._origin).netloc.rpartition("@")[2]
        if self._origin.scheme == "http":
            connection = HTTPConnection(host, timeout=timeout)
        else:
            connection = HTTPSConnection(host, timeout=timeout, context=_trust())
            if self._proxy:
                connection.set_tunnel(self._origin.netloc, headers=self._proxy_headers)
        connection.response_class = _FinalResponse
        connection.connect()
        return connection


def _was_closed(connection: HTTPConnection) -> bool:
    """An idle connection has nothing to read but its end."""
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


@cache
def _trust() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()
