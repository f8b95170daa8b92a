"""The tool calls of a recording, as exports take them."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from mcpeak.generate.cases import named_tools
from mcpeak.mock.cards import check_response
from mcpeak.problems import preview
from mcpeak.protocol.revisions import INVALID_PARAMS, Json
from mcpeak.runner.body import body_of
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.store.models import ToolCall
from mcpeak_recorder.store.reader import Recording

# A suite adds up to 24 levels to a value, in its own structure and in a loosened schema.
_MAX_DEPTH = jsontext.MAX_DEPTH - 24
_REFUSAL = f"MCP error {INVALID_PARAMS}:"


class Exported(NamedTuple):
    document: Json
    notes: list[str]


class Answered(NamedTuple):
    """A call with a complete answer. Equal calls have the same `key`."""

    id: int
    case: str | None
    tool: str
    arguments: Json
    answer: Json
    key: tuple[str, str]
    has_redacted_arguments: bool


def answered_calls(
    recording: Recording, notes: list[str], call_ids: Collection[int] | None = None
) -> Iterator[Answered]:
    """Names in `notes` those that it leaves out, and those whose arguments were redacted."""
    if recording.origin.typescript:
        raise UserError(
            "A recording of the TypeScript tool holds no tool calls.",
            "Record again with mcpeak test --record-session, or with mcpeak record.",
        )
    listed = named_tools(recording.origin.tools)
    chosen = map(recording.tool_call, sorted(set(call_ids or ())))
    for call in recording.all_tool_calls(answers=True) if call_ids is None else chosen:
        arguments, answer = call.arguments or {}, _answer_of(call)
        if not answer or not isinstance(arguments, dict):
            notes.append(left_out(call, call.error or "it is unfinished or malformed"))
        elif listed and call.tool not in listed and answer["isError"]:
            notes.append(left_out(call, "the server lists no such tool"))
        elif _is_too_deep(arguments, answer):
            notes.append(left_out(call, "it is nested too deeply"))
        else:
            text = canonical(arguments)
            if is_redacted := placeholders.in_text(text):
                notes.append(f"The arguments of {_name_of(call)} were redacted.")
            key = call.tool, text
            yield Answered(call.id, call.case, call.tool, arguments, answer, key, is_redacted)


def left_out(call: ToolCall | Answered, reason: str) -> str:
    return f"Left out {_name_of(call)}: {reason[:200].rstrip('.')}."


def no_tools() -> UserError:
    return UserError("The recording holds no tools.", "Record a run that lists or calls some.")


def _name_of(call: ToolCall | Answered) -> str:
    return f"call {call.id}, {call.tool} {preview(call.arguments or {}, 60)}"


def _answer_of(call: ToolCall) -> Json | None:
    """A finished, well-formed result. A refusal of the arguments counts as an error result."""
    if call.error and call.error.startswith(_REFUSAL):
        return {"content": [{"type": "text", "text": call.error}], "isError": True}
    result = call.answer or {}
    parts = {k: result[k] for k in ("content", "structuredContent") if result.get(k) is not None}
    is_sound = is_one_text(parts.get("content")) or all(
        problem.path == ("tool",)
        for problem in check_response({"tool": call.tool} | parts, {}, hints=False)
    )
    return {"content": [], **parts, "isError": call.is_error} if is_sound else None


def is_one_text(content: Any) -> bool:
    """One text block and nothing more, as most answers are."""
    match content:
        case [{"type": "text", "text": str()} as block]:
            return len(block) == 2
    return False


def _is_too_deep(arguments: Json, answer: Json) -> bool:
    if jsontext.is_deeper_than(canonical([arguments, answer]), _MAX_DEPTH):
        return True
    # One text that is JSON is exported as its value.
    match answer["content"]:
        case [{"type": "text", "text": text}] if jsontext.is_deeper_than(text, _MAX_DEPTH):
            return not isinstance(body_of(answer), str)
    return False
