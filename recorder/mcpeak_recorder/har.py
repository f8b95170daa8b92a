"""A recording as HTTP Archive 1.2."""

import json
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
lazy from email.utils import parsedate_to_datetime

from mcpeak_recorder.base.urls import query_pairs, split_url
from mcpeak_recorder.model import Exchange, Headers, Request, Response, header
from mcpeak_recorder.store.models import HttpCall
from mcpeak_recorder.store.reader import Recording

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def har_chunks(recording: Recording) -> Iterator[bytes]:
    """One entry at a time, so that memory does not grow with the recording."""
    creator = json.dumps({"name": "MCPeak", "version": version("mcpeak")})
    yield b'{"log": {"version": "1.2", "creator": %s, "entries": [' % creator.encode()
    for index, (call, exchange) in enumerate(recording.all_exchanges()):
        entry = _ENCODER.encode(_entry(call, exchange))
        yield (b",\n" if index else b"\n") + entry.encode(errors="backslashreplace")
    yield b"\n]}}\n"


def _entry(call: HttpCall, exchange: Exchange) -> dict[str, Any]:
    milliseconds = round(exchange.duration * 1000, 3)
    started = datetime.fromtimestamp(exchange.started_at, UTC)
    entry = {
        "startedDateTime": started.isoformat(timespec="milliseconds"),
        "time": milliseconds,
        "request": _request(exchange),
        "response": _response(exchange),
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
    }
    if exchange.address:
        entry["serverIPAddress"] = exchange.address
    if call.tool:
        entry["_toolCall"] = {"case": call.case, "tool": call.tool, "arguments": call.arguments}
    return entry


def _request(exchange: Exchange) -> dict[str, Any]:
    request = exchange.request
    fields = _message(request, exchange, exchange.request_not_kept) | {
        "method": request.method,
        "url": request.url,
        "queryString": _pairs(query_pairs(split_url(request.url).query)),
    }
    # The format has `encoding` for responses only, and other keys must start with an underscore.
    return fields | {"postData": _content(request, "_encoding")} if request.body else fields


def _response(exchange: Exchange) -> dict[str, Any]:
    response = exchange.response or Response(0, "", [])
    fields = _message(response, exchange, exchange.response_not_kept) | {
        "status": response.status,
        "statusText": response.reason,
        "content": {"size": len(response.body)} | _content(response, "encoding"),
        "redirectURL": header(response.headers, "location"),
    }
    if exchange.state != "answered":
        fields["_error"] = exchange.failure or exchange.state
    return fields


def _message(message: Request | Response, exchange: Exchange, not_kept: str) -> dict[str, Any]:
    is_size_on_wire = not (not_kept or header(message.headers, "content-encoding"))
    fields = {
        "httpVersion": exchange.http_version,
        "cookies": _cookies(message),
        "headers": _pairs(message.headers),
        "headersSize": -1,
        "bodySize": len(message.body) if is_size_on_wire else -1,
    }
    return fields | {"comment": f"Body not kept: {not_kept}"} if not_kept else fields


def _cookies(message: Request | Response) -> list[dict[str, Any]]:
    """Their values are hidden as the headers' are."""
    if isinstance(message, Response):
        return [_set_cookie(line) for name, line in message.headers if name.lower() == "set-cookie"]
    lines = (line for name, line in message.headers if name.lower() == "cookie")
    return [_cookie(pair) for line in lines for pair in line.split(";") if pair.strip()]


def _cookie(pair: str) -> dict[str, Any]:
    name, _, value = pair.partition("=") if "=" in pair else ("", "", pair)
    return {"name": name.strip(), "value": value.strip()}


def _set_cookie(line: str) -> dict[str, Any]:
    pair, *rest = line.split(";")
    parts = (attribute.partition("=") for attribute in rest)
    attributes = {name.strip().lower(): value.strip() for name, _, value in parts}
    cookie = _cookie(pair) | {
        key: attributes[key] for key in ("path", "domain") if key in attributes
    }
    with suppress(KeyError, ValueError):
        cookie["expires"] = parsedate_to_datetime(attributes["expires"]).isoformat()
    return cookie | {"httpOnly": "httponly" in attributes, "secure": "secure" in attributes}


def _content(message: Request | Response, encoding_key: str) -> dict[str, Any]:
    content = {"mimeType": header(message.headers, "content-type")}
    try:
        return content | {"text": message.body.decode()}
    except UnicodeDecodeError:
        return content | {"text": b64encode(message.body).decode(), encoding_key: "base64"}


def _pairs(pairs: Headers) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]
