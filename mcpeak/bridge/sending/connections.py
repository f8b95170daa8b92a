"""Kept-alive connections to one origin, through the user's proxy if there is one.

These are http.client's: with httpx's, the transport is most of a call's cost.
"""

import io
import selectors
import socket
import ssl
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.request import getproxies, proxy_bypass

from mcpeak import jsontext
from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.model import Headers, header_values

# The default selector would cost three more system calls.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Connections:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._scheme, _, self._host = origin.partition("://")
        self._proxy, self._proxy_headers = _proxy_for(self._scheme, self._host)
        self._idle: deque[HTTPConnection] = deque()

    @contextmanager
    def take(self, deadline: float) -> Iterator[HTTPConnection]:
        """An open connection, which is kept for later unless something goes wrong."""
        connection = self._reused() or self._new()
        try:
            connection.response_class = partial(_Response, deadline=deadline)  # type: ignore[assignment]
            connection.timeout = _time_left(deadline)
            if connection.sock:
                connection.sock.settimeout(connection.timeout)
            else:
                connection.connect()
            yield connection
        except BaseException:
            connection.close()
            raise
        if connection.sock:
            self._idle.append(connection)

    def send(
        self, connection: HTTPConnection, method: str, target: str, headers: Headers, body: bytes
    ) -> HTTPResponse:
        if self._proxy and self._scheme == "http":
            # Plain HTTP is not tunnelled: each request names its origin to the proxy.
            target, headers = self._origin + target, [*headers, *self._proxy_headers.items()]
        has_host = bool(header_values(headers, "host"))
        connection.putrequest(method, target, skip_host=has_host, skip_accept_encoding=True)
        for name, value in headers:
            connection.putheader(name, jsontext.to_bytes(value))
        connection.endheaders(body or None)
        return connection.getresponse()

    def _reused(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while _was_closed(connection := self._idle.pop()):
                connection.close()
            return connection
        return None

    def _new(self) -> HTTPConnection:
        if self._scheme == "http":
            return HTTPConnection(self._proxy or self._host)
        connection = HTTPSConnection(self._proxy or self._host, context=_trust())
        if self._proxy:
            connection.set_tunnel(self._host, headers=self._proxy_headers)
        return connection


class _Response(HTTPResponse):
    def __init__(self, sock: socket.socket, method: str, deadline: float) -> None:
        super().__init__(sock, method=method)
        self.fp = io.BufferedReader(_TimedReader(self.fp.detach(), sock, deadline))

    def begin(self) -> None:
        """http.client skips only 100. After a 103, the real answer would go to the next call."""
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]
            super().begin()


class _TimedReader(io.RawIOBase):
    """A socket's timeout is for one read, so an API that keeps dripping would never meet it."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket, deadline: float) -> None:
        self._raw, self._sock, self._deadline = raw, sock, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._sock.settimeout(_time_left(self._deadline))
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


def _time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError("timed out")
    return seconds


def _proxy_for(scheme: str, host: str) -> tuple[str, dict[str, str]]:
    """Its host and port, and the headers that it wants."""
    if proxy_bypass(host) or not (setting := getproxies().get(scheme)):
        return "", {}
    url, login = urls.split_login(urls.with_scheme(setting))
    proxy_scheme, _, address = urls.origin_of(url).partition("://")
    if proxy_scheme != "http":
        cause = f"The proxy in {scheme.upper()}_PROXY has no http:// address, so nothing was sent."
        raise Failure("NETWORK_ERROR", cause, "The operator must name a plain HTTP proxy.")
    address += "" if address.rpartition(":")[2].isdigit() else ":80"
    return address, {"Proxy-Authorization": login.authorization} if login else {}


def _was_closed(connection: HTTPConnection) -> bool:
    """An idle connection has nothing to read but its end."""
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


@cache
def _trust() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()
