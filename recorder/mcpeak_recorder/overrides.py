"""Answers that a suite scripts for an HTTP request, in place of the recording's or the API's."""

import http
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
lazy from urllib.parse import quote, unquote

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import Headers, Request, Response, header
from mcpeak_recorder.proxy.reply import Reply

_JSON = ("Content-Type", "application/json")
_HTML = ("Content-Type", "text/html; charset=utf-8")


def _response(status: int, headers: Headers, body: bytes) -> Response:
    reason = http.HTTPStatus(status).phrase if status in http.HTTPStatus else ""
    return Response(status, reason, headers, body)


def _error(status: int, *headers: tuple[str, str]) -> Reply:
    body = jsontext.compact({"message": http.HTTPStatus(status).phrase}).encode()
    return Reply(_response(status, [_JSON, *headers], body))


def _page(status: int, title: bytes) -> Reply:
    page = b"<html><head><title>%s</title></head><body><h1>%s</h1></body></html>" % (title, title)
    return Reply(_response(status, [_HTML], page))


FAULTS = {
    "401": _error(401, ("WWW-Authenticate", 'Bearer error="invalid_token"')),
    "429": _error(429, ("Retry-After", "1")),
    "500": _error(500),
    "502-html": _page(502, b"502 Bad Gateway"),
    "200-html": _page(200, b"Down for maintenance"),
    "cut": Reply(_response(200, [_JSON], b'{"items": [{"id": 1, "na'), "broken"),
    "reset": Reply(None, "broken"),
    "silence": Reply(None, "open"),
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Override:
    """What some requests of an operation get. The recorded answer stays for a retry."""

    call: int | None = None
    """Only the request with this number, from 1. With a `route`, only that route's are counted."""
    route: str = ""
    """Such as `GET /v1/users/*`. The method may be left out, and a host may precede the path."""
    times: int | None = None
    """Without a `call`, how many requests it answers at most."""
    reply: Reply | None = None
    """None leaves the answer to the recording or the API."""
    delay: float = 0.0
    """Seconds to wait first."""

    @classmethod
    def from_json(cls, item: Mapping[str, Any]) -> Self:
        """From a valid item of a suite's `api`."""
        reply = None
        if "fault" in item:
            reply = FAULTS[item["fault"]]
        elif item.keys() & {"status", "headers", "body"}:
            reply = Reply(_scripted_response(item))
        return cls(
            call=int(item["call"]) if "call" in item else None,
            route=item.get("route", ""),
            times=item.get("times"),
            reply=reply,
            delay=int(item.get("delayMs", 0)) / 1000,
        )

    @property
    def outcome(self) -> str:
        """How a report names what the request got."""
        assert self.reply
        for name, fault in FAULTS.items():
            if self.reply is fault:
                return name
        return str(self.reply.response.status) if self.reply.response else self.reply.ending

    def covers(self, request: Request) -> bool:
        if not self.route:
            return True
        method, _, place = self.route.strip().partition(" ")
        if "/" in method or not place:
            method, place = "*", self.route
        place = place.strip()
        wanted, url = split_url(place if "://" in place else f"//{place}"), split_url(request.url)
        return (
            method.upper() in ("*", request.method)
            and wanted.host in ("", url.host, url.hostname)
            and path_fits(wanted.path or "/", url.path)
        )


def path_fits(pattern: str, path: str) -> bool:
    """`*` stands for one segment. Percent escapes make no difference."""
    wanted, segments = pattern.split("/"), path.split("/")
    return len(wanted) == len(segments) and all(
        each == "*" or unquote(each) == unquote(segment)
        for each, segment in zip(wanted, segments, strict=True)
    )


def _scripted_response(item: Mapping[str, Any]) -> Response:
    headers = [
        (quote(name, safe="!#$%&'*+^`|"), _on_one_line(str(value)))
        for name, value in item.get("headers", {}).items()
    ]
    body = item.get("body", "")
    if not isinstance(body, str):
        body = jsontext.compact(body)
        if not header(headers, "content-type"):
            headers.append(_JSON)
    return _response(int(item.get("status", 200)), headers, body.encode(errors="replace"))


def _on_one_line(value: str) -> str:
    """As the bytes of its UTF-8, which is how headers are held."""
    return " ".join(value.splitlines()).encode(errors="replace").decode("latin-1")
