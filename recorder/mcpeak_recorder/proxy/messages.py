"""Requests as they arrive at the proxy, and their one conversion for recording and replay."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import DEFAULT_PORTS
from mcpeak_recorder.model import Headers, Request, header
from mcpeak_recorder.proxy.bodies import BodyBuffer

HEAD_LIMIT = 2**20
HTTP2_PREFACE = b"PRI * HTTP/2.0"
_REQUEST_LINE = re.compile(rb"[A-Za-z_-]+ (?:/|\*|https?://)[^ \r\n]*(?: HTTP/|\Z)")
_ABSOLUTE = re.compile(r"(https?)://([^/?]*)(.*)", re.IGNORECASE | re.DOTALL)
PROXY_HEADERS = ("proxy-authorization", "proxy-connection")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Address:
        host, _, port = text.rpartition(":")
        return cls(host.strip("[]").lower(), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Head(NamedTuple):
    method: str
    target: str
    version: str
    headers: Headers
    by_name: dict[str, str]
    """The last value of each header, under its name in lower case."""


def looks_like_http(data: bytes) -> bool:
    return _REQUEST_LINE.match(data) is not None


def limit_head(size: int) -> None:
    if size > HEAD_LIMIT:
        raise UserError(f"its headers went on past {HEAD_LIMIT // 2**20} MiB")


def parse_head(head: bytes) -> Head:
    """Raises ValueError on anything but the head of an HTTP/1 request."""
    first, _, lines = head.decode("latin-1").strip("\r\n").partition("\r\n")
    method, target, version = first.split(" ")
    return Head(method, target, version, *_parse_fields(lines))


# A client sends the same headers again and again.
@functools.lru_cache(maxsize=16)
def _parse_fields(lines: str) -> tuple[Headers, dict[str, str]]:
    fields = (line.partition(":") for line in lines.split("\r\n") if line)
    headers = [(name, value.strip(" \t")) for name, _, value in fields]
    return headers, {name.lower(): value for name, value in headers}


def as_text(fields: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in fields]


def as_bytes(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def is_launcher(headers: Headers) -> bool:
    """npx and uvx fetch the server's own code, which is no part of its traffic."""
    return header(headers, "user-agent").startswith(("npm/", "uv/"))


def request_url(scheme: str, authority: str, target: str, headers: Headers) -> str:
    """Host comes first, because a server that pins an address gets another on each run."""
    if absolute := _ABSOLUTE.match(target):
        scheme, authority, target = absolute[1].lower(), absolute[2], absolute[3]
    host = (header(headers, "host") or authority).lower().removesuffix(DEFAULT_PORTS[scheme])
    return f"{scheme}://{host}{target if target.startswith('/') else '/' + target}"


def build_request(method: str, url: str, headers: Headers, body: BodyBuffer) -> tuple[Request, str]:
    """The request, and why its body was not kept, if so."""
    content, not_kept = body.decode(headers)
    end_to_end = [field for field in headers if field[0].lower() not in PROXY_HEADERS]
    return Request(method, url, end_to_end, content), not_kept
