"""A mock definition from a server's real tools and answers."""

from collections.abc import Collection

from mcpeak.export.calls import Exported, answered_calls, name_of, unredacted
from mcpeak.generate.cases import named_tools
from mcpeak.mock.answers import OFFER_KEY
from mcpeak.mock.cards import Tool, check_response, slot
from mcpeak.protocol.revisions import Json
from mcpeak.suite.body import body_of
from mcpeak_recorder.canonical import canonical
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.redaction import holds_placeholder
from mcpeak_recorder.store.models import ToolCall
from mcpeak_recorder.store.reader import Recording

_OPEN_SCHEMA = {"type": "object"}


def mock_from_recording(recording: Recording, call_ids: Collection[int] | None = None) -> Exported:
    """Always a valid definition. The notes say what that took."""
    notes: list[str] = []
    tools = {name: _mended(one, notes) for name, one in named_tools(recording.origin.tools).items()}
    firsts: dict[tuple[str, str], tuple[int, Json]] = {}
    for call in answered_calls(recording, notes, call_ids):
        if call.tool not in tools:
            notes.append(f"{call.tool} was called but never listed, so it has an open schema.")
            tools[call.tool] = Tool({"name": call.tool, "inputSchema": dict(_OPEN_SCHEMA)})
        response = _fitted(call, tools, notes)
        first_id, first = firsts.setdefault((call.tool, slot(response)), (call.id, response))
        if first is not response:
            verdict = "the same answer" if first == response else "another answer"
            notes.append(f"Left out {name_of(call)}: it repeats call {first_id}, with {verdict}.")
    if not tools:
        raise UserError("The recording holds no tools.", "Record a run that lists or calls some.")
    responses = [_without_repetition(response, tools) for _, response in firsts.values()]
    # Of partial matches the first that fits answers, so the fuller ones go first.
    responses.sort(
        key=lambda one: -len(canonical(one["argsInclude"])) if "argsInclude" in one else 0
    )
    return Exported(
        {"tools": [t.declaration for t in tools.values()], "responses": responses}, notes
    )


def _response_for(call: ToolCall) -> Json:
    answer = call.answer
    assert answer
    response: Json = {"tool": call.tool, "args": call.arguments}
    if [block.keys() - {"type"} for block in answer["content"]] == [{"text"}]:
        response["result"] = body_of(answer)
    else:
        response["content"] = answer["content"]
    if "structuredContent" in answer:
        response["structuredContent"] = answer["structuredContent"]
    return response | {"isError": True} if answer["isError"] else response


def declaration_of(listed: Json) -> Json:
    """A tool as a definition declares it: without nulls, or what a mock adds when it lists it."""
    if isinstance(meta := listed.get("_meta"), dict):
        listed = listed | {"_meta": {key: meta[key] for key in meta if key != OFFER_KEY} or None}
    return {key: value for key, value in listed.items() if value is not None}


def _mended(listed: Json, notes: list[str]) -> Tool:
    declaration = declaration_of(listed)
    for problem in (tool := Tool(declaration)).problems:
        notes.append(f"{tool.name} goes without its {problem.path[0]}, which is invalid: {problem}")
        declaration.pop(str(problem.path[0]), None)
    declaration.setdefault("inputSchema", dict(_OPEN_SCHEMA))
    return Tool(declaration) if tool.problems else tool


def _fitted(call: ToolCall, tools: dict[str, Tool], notes: list[str]) -> Json:
    response, tool = _response_for(call), tools[call.tool]
    lacks_output = tool.output and not call.is_error and "structuredContent" not in response
    if lacks_output or check_response(response, tools):
        notes.append(f"{tool.name} goes without its outputSchema, which call {call.id} breaks.")
        tools[call.tool] = Tool({k: v for k, v in tool.declaration.items() if k != "outputSchema"})
    if holds_placeholder(call.arguments) and tool.input and tool.input.is_valid(call.arguments):
        # No client will send a placeholder, so any value may stand in its place.
        shown = unredacted(response.pop("args"))
        return {"tool": call.tool} | ({"argsInclude": shown} if shown else {}) | response
    return response


def _without_repetition(response: Json, tools: dict[str, Tool]) -> Json:
    """For a tool with an output schema, the mock sends a result as structured content too."""
    is_implied = (
        tools[response["tool"]].output and "result" in response and "isError" not in response
    )
    if is_implied and canonical(response["structuredContent"]) == canonical(response["result"]):
        del response["structuredContent"]
    return response
