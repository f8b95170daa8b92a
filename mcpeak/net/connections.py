"""Kept-alive connections to one origin, through the user's proxy if there is one.

These are http.client's: with httpx's, the transport is most of a call's cost.
"""

import io
import selectors
import socket
import ssl
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from http.client import (
    HTTPConnection,
    HTTPException,
    HTTPResponse,
    HTTPSConnection,
    IncompleteRead,
)
from typing import Any, cast
from urllib.request import getproxies, proxy_bypass

from mcpeak.net.addresses import origin_of, split_login
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

NETWORK_ERRORS = (OSError, HTTPException, ValueError)
_CHUNK_BYTES = 1 << 18
# The default selector would cost three more system calls.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Response(HTTPResponse):
    """Every read of it ends by `reader.deadline`."""

    has_ended = False

    def __init__(self, sock: socket.socket, method: str, deadline: float) -> None:
        super().__init__(sock, method=method)
        self.reader = _TimedReader(self.fp.detach(), sock, deadline)
        self.fp = io.BufferedReader(self.reader)

    def begin(self) -> None:
        """http.client skips only 100. After a 103, the real answer would go to the next call."""
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]
            super().begin()

    def chunks(self) -> Iterator[bytes]:
        """The body as it arrives, still in its content encoding."""
        while chunk := self.read1(_CHUNK_BYTES):
            yield chunk
        if self.length:
            raise IncompleteRead(b"", self.length)
        self.has_ended = True


class Connections:
    def __init__(self, origin: str, *, direct: bool = False) -> None:
        self._origin = origin
        self._scheme, _, self._host = origin.partition("://")
        self._proxy, self._proxy_headers = ("", {}) if direct else _proxy(self._scheme, self._host)
        self._idle: deque[HTTPConnection] = deque()

    def take(self, deadline: float) -> HTTPConnection:
        """An open connection, for one `send`."""
        timeout = _time_left(deadline)
        connection = self._reused() or self._new(timeout)
        connection.response_class = partial(Response, deadline=deadline)  # type: ignore[assignment]
        if not connection.sock:
            connection.connect()
        connection.sock.settimeout(timeout)
        return connection

    @contextmanager
    def send(
        self,
        connection: HTTPConnection,
        method: str,
        target: str,
        headers: Sequence[tuple[str, str]],
        body: bytes,
    ) -> Iterator[Response]:
        """The connection is kept for later if the response is read to its end."""
        if self._proxy and self._scheme == "http":
            # Plain HTTP is not tunnelled: each request names its origin to the proxy.
            target, headers = self._origin + target, [*headers, *self._proxy_headers.items()]
        has_host = any(name.lower() == "host" for name, _ in headers)
        response = None
        try:
            connection.putrequest(method, target, skip_host=has_host, skip_accept_encoding=True)
            for name, value in headers:
                connection.putheader(name, jsontext.to_bytes(value))
            connection.endheaders(body or None)
            with cast(Response, connection.getresponse()) as response:
                yield response
        finally:
            if response and response.has_ended and connection.sock:
                self._idle.append(connection)
            else:
                connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _reused(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while _was_closed(connection := self._idle.pop()):
                connection.close()
            return connection
        return None

    def _new(self, timeout: float) -> HTTPConnection:
        address = self._proxy or self._host
        if self._scheme == "http":
            return HTTPConnection(address, timeout=timeout)
        connection = HTTPSConnection(address, timeout=timeout, context=self._trust)
        if self._proxy:
            connection.set_tunnel(self._host, headers=self._proxy_headers)
        return connection

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        import httpx

        return httpx.create_ssl_context()


def describe(error: Exception) -> str:
    """Why a request failed. The text of some errors would quote the URL, and its credentials."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return "it was cut short" if isinstance(error, IncompleteRead) else "it is not valid HTTP"


class _TimedReader(io.RawIOBase):
    """A socket's timeout is for one read, so a peer that keeps dripping would never meet it."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket, deadline: float) -> None:
        self._raw, self._sock, self.deadline = raw, sock, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._sock.settimeout(_time_left(self.deadline))
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


def _time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError("timed out")
    return seconds


def _proxy(scheme: str, host: str) -> tuple[str, dict[str, str]]:
    """Its host and port, and the headers that it wants."""
    if proxy_bypass(host) or not (setting := getproxies().get(scheme)):
        return "", {}
    url, login = split_login(setting if "://" in setting else f"http://{setting}")
    proxy_scheme, _, address = origin_of(url).partition("://")
    if proxy_scheme != "http":
        raise UserError(
            f"The proxy in {scheme.upper()}_PROXY has no http:// address, so nothing was sent.",
            "Name a plain HTTP proxy there, or unset it.",
        )
    address += "" if address.rpartition(":")[2].isdigit() else ":80"
    return address, {"Proxy-Authorization": login.authorization} if login else {}


def _was_closed(connection: HTTPConnection) -> bool:
    """An idle connection has nothing to read but its end."""
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))
