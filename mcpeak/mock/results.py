"""The MCP result that a reply stands for."""

from mcpeak.mock.cards import Declaration, Tool
from mcpeak.mock.responses import PROMPT, RESOURCE, TOOL, Reply
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import RULE_KEY, Json, member

MAX_COMPLETIONS = 100


def result_of(reply: Reply, kind: str, name: str, declared: Declaration | None) -> Json:
    body = reply.body
    if kind == TOOL:
        assert isinstance(declared, Tool)
        return _tool_result(reply, declared)
    labels = declared.declaration if declared else {}
    if kind == RESOURCE:
        if "contents" in body:
            return {"contents": body["contents"]}
        stored = {"blob": body["blob"]} if "blob" in body else {"text": _block(body)["text"]}
        mime_type = {"mimeType": labels["mimeType"]} if "mimeType" in labels else {}
        return {"contents": [{"uri": name, **mime_type, **stored}]}
    if kind == PROMPT:
        description = member(body, "description")
        labelled = {"description": description} if isinstance(description, str) else {}
        if "messages" in body:
            return labelled | {"messages": body["messages"]}
        return labelled | {"messages": [{"role": "user", "content": _block(body)}]}
    completion = body["result"]
    if len(completion["values"]) > MAX_COMPLETIONS:
        completion = completion | {
            "values": completion["values"][:MAX_COMPLETIONS],
            "hasMore": True,
        }
    return {"completion": completion}


def error_result(rule: str, result: Json) -> Json:
    return {**result, "isError": True, "_meta": {RULE_KEY: rule}}


def _tool_result(reply: Reply, tool: Tool) -> Json:
    body = reply.body
    if "content" in body:
        result = {"content": body["content"]}
    else:
        result = text_result(body.get("result", body.get("structuredContent")))
    if "structuredContent" in body:
        result["structuredContent"] = body["structuredContent"]
    elif tool.output and not reply.is_error:
        result["structuredContent"] = tool.structured(body["result"])
    return error_result("declared", result) if reply.is_error else result


def _block(body: Json) -> Json:
    block: Json = text_result(body["result"])["content"][0]
    return block
