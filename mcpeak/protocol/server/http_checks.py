"""What a Streamable HTTP request must satisfy, and the status that its answer gets."""

import hmac
import re
from email.message import Message
from http import HTTPStatus
from typing import Any

from mcpeak.protocol.headers import VERSION_HEADER, mirrored_values, mirrors
from mcpeak.protocol.revisions import (
    HEADER_MISMATCH,
    INVALID_REQUEST,
    LEGACY_VERSIONS,
    METHOD_NOT_FOUND,
    MISSING_CAPABILITY,
    UNSUPPORTED_VERSION,
    Json,
    RpcError,
    member,
)
from mcpeak.protocol.server import requests
from mcpeak.protocol.server.core import Server

PATH = "/mcp"
_LOOPBACK = r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"


class Refusal(RpcError):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(INVALID_REQUEST, message)
        self.status = status


def check_origin(headers: Message) -> None:
    """A web page can point its own name at loopback, but cannot forge these two headers."""
    if not re.fullmatch(_LOOPBACK, _joined(headers, "Host") or "", re.IGNORECASE):
        raise Refusal(HTTPStatus.FORBIDDEN, "The Host must be 127.0.0.1 or localhost.")
    origin = _joined(headers, "Origin")
    if origin is not None and not re.fullmatch(f"https?://{_LOOPBACK}", origin, re.IGNORECASE):
        raise Refusal(HTTPStatus.FORBIDDEN, "The Origin must be on 127.0.0.1 or localhost.")


def route_of(target: str, headers: Message, token: str | None) -> str:
    """The path, less the token. With a token, it must be there or in `Authorization`."""
    path = target.partition("?")[0].rstrip("/")
    if token is None:
        return path
    route, _, last = path.rpartition("/")
    if _is_token(last, token):
        return route
    scheme, _, credential = (_joined(headers, "Authorization") or "").partition(" ")
    if scheme.lower() == "bearer" and _is_token(credential.strip(), token):
        return path
    raise Refusal(HTTPStatus.UNAUTHORIZED, "Use the whole URL, or send its token as a bearer.")


def check_content_type(headers: Message) -> None:
    if headers.get_content_type() != "application/json":
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send Content-Type: application/json.")


def check_mirrors(message: Any, headers: Message, server: Server) -> bool:
    """Say whether this is a modern request, whose headers must then agree with its body."""
    version = _joined(headers, VERSION_HEADER)
    legacy_header = version is None or version in LEGACY_VERSIONS
    if isinstance(message, list):
        if legacy_header and not any(map(requests.is_modern, message)):
            return False
        raise RpcError(INVALID_REQUEST, "Only legacy revisions have batches.")
    if requests.request_id(message) is None or requests.is_response(message):
        return False
    requests.check_shape(message)
    if not requests.is_modern(message):
        if legacy_header:
            return False
        requests.check_version(str(version))
    requests.declared_version(message)
    is_call = message["method"] == "tools/call"
    schema = server.input_schema(message["params"].get("name")) if is_call else None
    for name, value in mirrored_values(message, schema).items():
        _check_mirror(name, _joined(headers, name), value)
    return True


def status_of(response: Json | list[Json] | None, modern: bool) -> HTTPStatus:
    if response is None:
        return HTTPStatus.ACCEPTED
    code = member(response, "error", "code")
    if code in (INVALID_REQUEST, UNSUPPORTED_VERSION) or (modern and code == MISSING_CAPABILITY):
        return HTTPStatus.BAD_REQUEST
    # To a legacy client, 404 would mean that its session has ended.
    return HTTPStatus.NOT_FOUND if modern and code == METHOD_NOT_FOUND else HTTPStatus.OK


def _check_mirror(name: str, header: str | None, value: object) -> None:
    if header is None and value is not None:
        raise RpcError(HEADER_MISMATCH, f"The header {name} is missing.")
    if header is not None and (value is None or not mirrors(header, value)):
        raise RpcError(HEADER_MISMATCH, f"The header {name} does not match the body.")


def _is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def _joined(headers: Message, name: str) -> str | None:
    """Repeated lines count as one list, so that neither copy passes for the whole."""
    values = headers.get_all(name)
    return None if values is None else ", ".join(str(value).strip() for value in values)
