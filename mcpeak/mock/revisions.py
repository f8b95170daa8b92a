"""Fitting what a definition says to what this client's revision and capabilities allow."""

from mcpeak.mock.responses import ELICIT
from mcpeak.protocol.revisions import MISSING_CAPABILITY, MODERN_VERSION, Json, RpcError, member
from mcpeak.protocol.server.peer import Peer
from mcpeak_recorder.base import jsontext

_INTRODUCED = {"audio": "2025-03-26", "resource_link": "2025-06-18"}
_HAS_EVERY_BLOCK = max(_INTRODUCED.values())
_HAS_MULTIPLE_CHOICE = "2025-11-25"


def for_revision(result: Json, version: str) -> Json:
    """A kind of block that the revision lacks goes as text."""
    if version >= _HAS_EVERY_BLOCK:
        return result
    if "content" in result:
        return result | {"content": [_block(block, version) for block in result["content"]]}
    if "messages" in result:
        messages = [
            one | {"content": _block(one["content"], version)} for one in result["messages"]
        ]
        return result | {"messages": messages}
    return result


def ask(peer: Peer, key: str, request: Json) -> Json:
    method, params = request["method"], request.get("params", {})
    if method == ELICIT:
        params = _elicitation(params, peer, key)
    return peer.ask(method, params, key)


def _block(block: Json, version: str) -> Json:
    if version >= _INTRODUCED.get(block["type"], ""):
        return block
    labels = {key: value for key, value in block.items() if key != "data"}
    return {"type": "text", "text": jsontext.compact(labels)}


def _elicitation(params: Json, peer: Peer, key: str) -> Json:
    mode, declared = params.get("mode", "form"), member(peer.capabilities, "elicitation")
    # A client that names no mode takes forms.
    if isinstance(declared, dict) and mode not in (declared.keys() & {"form", "url"} or {"form"}):
        raise _lacking(f"The client has not declared elicitation by {mode}.", mode)
    if mode == "url":
        return params if peer.version == MODERN_VERSION else {"elicitationId": key} | params
    fields = params["requestedSchema"]["properties"].values()
    if peer.version < _HAS_MULTIPLE_CHOICE and any(field["type"] == "array" for field in fields):
        raise _lacking(f"Revision {peer.version} has no form fields that take a list.", mode)
    return params


def _lacking(message: str, mode: str) -> RpcError:
    required: Json = {"requiredCapabilities": {"elicitation": {mode: {}}}}
    return RpcError(MISSING_CAPABILITY, message, required)
