"""Judging a server's replies."""

from typing import Any

from mcpeak.protocol import revisions
from mcpeak.protocol.client.transport import ClientError, MalformedReply
from mcpeak.protocol.revisions import Json, RpcError, member
from mcpeak_recorder.base import jsontext

_TYPE_NAMES = {dict: "an object", list: "a list", str: "a string", int: "an integer"}


def result_of(response: Json) -> Json:
    if response["jsonrpc"] != "2.0":
        raise MalformedReply(f'jsonrpc must be "2.0", got {jsontext.compact(response["jsonrpc"])}')
    if (error := response.get("error")) is None:
        result: Json = _typed(response.get("result"), dict, "result")
        return result
    _typed(error, dict, "error")
    code = _typed(error.get("code"), int, "error.code")
    raise RpcError(code, _typed(error.get("message"), str, "error.message"), error.get("data"))


def refusal(what: str, error: RpcError) -> ClientError:
    return ClientError(
        f"The server refused {what} with JSON-RPC error {error.code}: {error.message}",
        "Check that this is an MCP server that offers tools.",
    )


def invites_retry(error: RpcError, version: str) -> bool:
    supported = member(error.data, "supported")
    is_listed = isinstance(supported, list) and version in supported
    return error.code == revisions.UNSUPPORTED_VERSION and is_listed


def server_info_of(opening: Json) -> Json:
    info = member(opening, "_meta", revisions.SERVER_INFO_KEY) or opening.get("serverInfo")
    return info if isinstance(info, dict) else {}


def items_of(page: Json, key: str) -> list[Json]:
    items: list[Json] = _typed(page.get(key), list, key)
    for item in items:
        _typed(_typed(item, dict, f"each of {key}").get("name"), str, f"each name in {key}")
    return items


def checked_tool_result(result: Json) -> Json:
    if not isinstance(is_error := result.get("isError", False), bool):
        raise MalformedReply(f"isError must be true or false, got {jsontext.compact(is_error)}")
    content = result.get("content", [] if "structuredContent" in result else None)
    for block in _typed(content, list, "content"):
        kind = _typed(block, dict, "each content block").get("type")
        if _typed(kind, str, "each content block's type") == "text":
            _typed(block.get("text"), str, "a text block's text")
    return result


def input_requests_of(result: Json) -> dict[str, Json]:
    requests = _typed(result.get("inputRequests", {}), dict, "inputRequests")
    return {key: _typed(request, dict, "each input request") for key, request in requests.items()}


def _typed(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        got = "none" if value is None else jsontext.compact(value)
        raise MalformedReply(f"{name} must be {_TYPE_NAMES[kind]}, got {got}")
    return value
