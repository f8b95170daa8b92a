"""Judging a server's replies, and answering its questions."""

from typing import Any

from mcpeak.protocol import revisions
from mcpeak.protocol.client.transport import ClientError, MalformedReply
from mcpeak.protocol.revisions import Json, RpcError, member
from mcpeak_recorder.base import jsontext

# Nobody is there to ask, and a test must never agree to something on a person's behalf.
_ANSWERS: dict[str, Json] = {
    "ping": {},
    "roots/list": {"roots": []},
    "elicitation/create": {"action": "decline"},
}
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


def tools_of(page: Json) -> list[Json]:
    tools: list[Json] = _typed(page.get("tools"), list, "tools")
    for tool in tools:
        _typed(_typed(tool, dict, "each tool").get("name"), str, "each tool's name")
    return tools


def checked_tool_result(result: Json) -> Json:
    if not isinstance(is_error := result.get("isError", False), bool):
        raise MalformedReply(f"isError must be true or false, got {jsontext.compact(is_error)}")
    content = result.get("content", [] if "structuredContent" in result else None)
    for block in _typed(content, list, "content"):
        kind = _typed(block, dict, "each content block").get("type")
        if _typed(kind, str, "each content block's type") == "text":
            _typed(block.get("text"), str, "a text block's text")
    return result


def response_to(request: Json) -> Json:
    if (answer := _answer(request)) is None:
        return RpcError(revisions.METHOD_NOT_FOUND, "Method not found").response(request["id"])
    return {"jsonrpc": "2.0", "id": request["id"], "result": answer}


def inputs_for(result: Json) -> Json:
    """The parameters to add when calling again after an `input_required` result."""
    inputs = {key: result[key] for key in ("requestState",) if key in result}
    for key, request in _typed(result.get("inputRequests", {}), dict, "inputRequests").items():
        if (answer := _answer(_typed(request, dict, "each input request"))) is None:
            raise ClientError(
                f"The tool needs {request.get('method')} from its client.",
                "MCPeak does not offer that. Make the tool work without it, or drop the case.",
            )
        inputs.setdefault("inputResponses", {})[key] = answer
    return inputs


def _answer(request: Json) -> Json | None:
    return _ANSWERS.get(str(request.get("method")))


def _typed(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        got = "none" if value is None else jsontext.compact(value)
        raise MalformedReply(f"{name} must be {_TYPE_NAMES[kind]}, got {got}")
    return value
