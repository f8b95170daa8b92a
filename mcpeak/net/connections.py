"""Kept-alive connections to one origin, through the user's proxy if there is one.

These are http.client's: with httpx's, the transport is most of a call's cost.
"""

import io
import os
import selectors
import socket
import ssl
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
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

lazy import httpx

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.proxies import proxy_for
from mcpeak_recorder.base.urls import split_url

type Dial = Callable[[str, int, float | None], socket.socket]
"""Connects to a host and port within a timeout."""

NETWORK_ERRORS = (OSError, HTTPException, ValueError, zlib.error)
ZLIB_ENCODINGS = ("gzip", "x-gzip", "deflate")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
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

    @property
    def content_encoding(self) -> str:
        return self.headers.get("Content-Encoding", "identity").strip().lower()

    def plain_chunks(self) -> Iterator[bytes]:
        """With any of `ZLIB_ENCODINGS` undone, a little at a time, so that it can be counted."""
        if self.content_encoding not in ZLIB_ENCODINGS:
            yield from self.chunks()
            return
        inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        for chunk in self.chunks():
            while plain := inflater.decompress(chunk, _CHUNK_BYTES):
                yield plain
                chunk = inflater.unconsumed_tail

    def hang_up(self) -> None:
        """Wake a thread that is reading."""
        with suppress(OSError):
            socket.socket.shutdown(self.reader.sock, socket.SHUT_RDWR)


class Connections:
    """With `dial`, it makes each connection, and no proxy is used."""

    def __init__(self, origin: str, dial: Dial | None = None) -> None:
        self._origin, self._dial = origin, dial
        self._scheme, _, self._host = origin.partition("://")
        self._proxy, self._proxy_headers = ("", {}) if dial else _proxy(origin)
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
            connection = HTTPConnection(address, timeout=timeout)
        else:
            connection = HTTPSConnection(address, timeout=timeout, context=self._trust)
            if self._proxy:
                connection.set_tunnel(self._host, headers=self._proxy_headers)
        if dial := self._dial:
            # http.client keeps this attribute so that it can be replaced.
            connection._create_connection = partial(_connect_by, dial)  # type: ignore[attr-defined]
        return connection

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()


def dial_directly(host: str, port: int, timeout: float | None) -> socket.socket:
    return socket.create_connection((host, port), timeout)


def describe(error: Exception) -> str:
    """Why a request failed. The text of some errors would quote the URL, and its credentials."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return "it was cut short" if isinstance(error, IncompleteRead) else "it is not valid HTTP"


class _TimedReader(io.RawIOBase):
    """A socket's timeout is for one read, so a peer that keeps dripping would never meet it."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket, deadline: float) -> None:
        self._raw, self.sock, self.deadline = raw, sock, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self.sock.settimeout(_time_left(self.deadline))
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


def _connect_by(dial: Dial, address: tuple[str, int], timeout: float, _: object) -> socket.socket:
    return dial(*address, timeout)


def _time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError("timed out")
    return seconds


def _proxy(origin: str) -> tuple[str, dict[str, str]]:
    """Its host and port, and the headers that it wants."""
    url = split_url(origin)
    # The recorder is a proxy too, and has to see the bridge's calls to a local API.
    proxy = proxy_for(url.scheme, url.hostname, url.port, os.environ, also_loopback=True)
    if not proxy:
        return "", {}
    if proxy.scheme != "http" or not proxy.host:
        raise UserError(
            f"The proxy in {proxy.variable} has no http:// address, so nothing was sent.",
            "Name a plain HTTP proxy there, or unset it.",
        )
    host = f"[{proxy.host}]" if ":" in proxy.host else proxy.host
    headers = {"Proxy-Authorization": proxy.authorization} if proxy.authorization else {}
    return f"{host}:{proxy.port}", headers


def _was_closed(connection: HTTPConnection) -> bool:
    """An idle connection has nothing to read but its end."""
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))
