"""Between MCP's messages and the model's operations and exchanges."""

from typing import Any

from mcpeak.protocol.revisions import LISTINGS, NAME_KEYS, Json
from mcpeak_recorder import ClientExchange, Operation

REPORTS = ("notifications/progress", "notifications/message")
"""The notifications that count as exchanges."""
MAX_NOTIFICATIONS = 1000
"""Of one operation. Further ones are read, and left out of its exchanges."""

_TAKE_ARGUMENTS = ("tools/call", "prompts/get")
# These differ from one run or round to the next, and say nothing of what is asked.
_ENVELOPE = ("_meta", "progressToken", "inputResponses", "requestState")


def params_of(operation: Operation) -> Json:
    """The `params` of the request that asks for it."""
    if operation.method in _TAKE_ARGUMENTS:
        return {"name": operation.name, "arguments": operation.params}
    if operation.method in NAME_KEYS:
        return {**operation.params, NAME_KEYS[operation.method]: operation.name}
    return dict(operation.params)


def operation_of(method: str, params: Json) -> Operation:
    name = str(params.get(NAME_KEYS[method], "")) if method in NAME_KEYS else ""
    if method in _TAKE_ARGUMENTS:
        return Operation(method=method, name=name, params=params.get("arguments") or {})
    return Operation(method=method, name=name, params={} if method in LISTINGS else _bare(params))


def exchange_of(message: Json, result: Any = None) -> ClientExchange:
    """A server's request or notification, with the client's result."""
    params = _bare(message.get("params"))
    return ClientExchange(method=str(message.get("method")), params=params, result=result)


def _bare(params: object) -> Json:
    members = params.items() if isinstance(params, dict) else ()
    return {key: value for key, value in members if key not in _ENVELOPE}
