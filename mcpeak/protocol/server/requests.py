"""Reading what a client sent: its JSON, its shape and its era."""

from typing import Any

from mcpeak.protocol.revisions import (
    CAPABILITIES_KEY,
    INVALID_PARAMS,
    INVALID_REQUEST,
    LISTEN,
    MAX_MESSAGE_BYTES,
    MODERN_VERSION,
    NAME_KEYS,
    PARSE_ERROR,
    UNSUPPORTED_VERSION,
    VERSION_KEY,
    Json,
    RpcError,
    member,
)
from mcpeak_recorder.base import jsontext


def check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise RpcError(INVALID_REQUEST, f"A message may hold {MAX_MESSAGE_BYTES >> 20} MB at most.")


def parse_message(data: bytes) -> Any:
    check_size(len(data))
    try:
        return jsontext.parse(data)
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"The message is not valid JSON: {error}.") from None


def request_id(message: object, *keys: str) -> str | int | float | None:
    value = member(message, *keys or ("id",))
    return value if isinstance(value, str | int | float) and not isinstance(value, bool) else None


def is_response(message: object) -> bool:
    return (
        isinstance(message, dict)
        and "method" not in message
        and ("result" in message or "error" in message)
    )


def check_shape(message: Any) -> None:
    if member(message, "jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        raise RpcError(INVALID_REQUEST, 'A message needs "jsonrpc": "2.0" and a "method".')
    if "id" in message and request_id(message) is None:
        raise RpcError(INVALID_REQUEST, 'The "id" must be a string or a number.')
    if not isinstance(message.get("params"), dict | None):
        raise RpcError(INVALID_REQUEST, 'The "params" must be an object.')


def check_params(method: str, params: Json) -> None:
    if key := NAME_KEYS.get(method):
        if not isinstance(params.get(key), str):
            raise RpcError(INVALID_PARAMS, f'{method} needs "{key}" as a string.')
        if not isinstance(params.get("arguments"), dict | None):
            raise RpcError(INVALID_PARAMS, f'{method} needs "arguments" as an object.')


def is_modern(request: object) -> bool:
    meta = member(request, "params", "_meta")
    enveloped = isinstance(meta, dict) and (VERSION_KEY in meta or CAPABILITIES_KEY in meta)
    return enveloped or member(request, "method") in ("server/discover", LISTEN)


def declared_version(request: Json) -> str:
    """The version in a modern request's `_meta`, which must also hold capabilities."""
    meta = member(request, "params", "_meta")
    version = member(meta, VERSION_KEY)
    if not isinstance(version, str) or not isinstance(meta.get(CAPABILITIES_KEY), dict):
        raise RpcError(INVALID_PARAMS, f"params._meta needs {VERSION_KEY} and {CAPABILITIES_KEY}.")
    return version


def check_version(version: str) -> None:
    if version != MODERN_VERSION:
        versions = {"supported": [MODERN_VERSION], "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version.", versions)
