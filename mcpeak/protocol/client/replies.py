"""Judging a server's replies."""

from typing import Any

from mcpeak.protocol import revisions
from mcpeak.protocol.client.transport import ClientError, MalformedReply
from mcpeak.protocol.revisions import Json, RpcError, member
from mcpeak.schema import Violation
from mcpeak_recorder.base import jsontext

_SHOWN_VIOLATIONS = 3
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


def capabilities_of(opening: Json) -> Json:
    capabilities = opening.get("capabilities")
    return capabilities if isinstance(capabilities, dict) else {}


def items_of(page: Json, key: str) -> list[Json]:
    items: list[Json] = _typed(page.get(key), list, key)
    for item in items:
        _typed(_typed(item, dict, f"each of {key}").get("name"), str, f"each name in {key}")
    return items


def breach(what: str, violations: list[Violation], version: str) -> MalformedReply:
    said = "; ".join(map(str, violations[:_SHOWN_VIOLATIONS]))
    if len(violations) > _SHOWN_VIOLATIONS:
        said += "; and more"
    return MalformedReply(f"{what} does not fit MCP {version}: {said}")


def _typed(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        got = "none" if value is None else jsontext.compact(value)
        raise MalformedReply(f"{name} must be {_TYPE_NAMES[kind]}, got {got}")
    return value
