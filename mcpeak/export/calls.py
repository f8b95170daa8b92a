"""The tool calls of a recording, as exports take them."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from mcpeak import jsontext
from mcpeak.generate.cases import named_tools
from mcpeak.mock.cards import check_response
from mcpeak.problems import preview
from mcpeak.protocol.revisions import INVALID_PARAMS
from mcpeak.suite.body import NoBody, body_of
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.redaction import holds_placeholder
from mcpeak_recorder.store.models import ToolCall

if TYPE_CHECKING:
    from mcpeak_recorder.store.reader import Recording

_PAGE = 200


class Exported(NamedTuple):
    document: dict[str, Any]
    notes: list[str]


def calls_in(recording: "Recording") -> Iterator[ToolCall]:
    after = 0
    while page := recording.tool_calls(after=after, limit=_PAGE, answers=True):
        yield from page
        after = page[-1].id


def answered_calls(
    recording: "Recording", call_ids: Collection[int] | None, notes: list[str]
) -> Iterator[ToolCall]:
    """Names in `notes` those that it leaves out, and those whose arguments were redacted."""
    if recording.origin.typescript:
        raise UserError(
            "A recording of the TypeScript tool holds no tool calls.",
            "Record again with mcpeak test --record-session, or with mcpeak record.",
        )
    chosen = None if call_ids is None else set(call_ids)
    listed = named_tools(recording.origin.tools)
    for call in calls_in(recording):
        if chosen is not None and call.id not in chosen:
            continue
        call = call._replace(answer=answer_of(call), arguments=call.arguments or {})
        if reason := _why_unusable(call, listed):
            notes.append(f"Left out {name_of(call)}: {reason[:200].rstrip('.')}.")
            continue
        if holds_placeholder(call.arguments):
            notes.append(f"The arguments of {name_of(call)} were redacted.")
        yield call


def answer_of(call: ToolCall) -> dict[str, Any] | None:
    """A finished, well-formed result. A refusal of the arguments counts as an error result."""
    if call.error and call.error.startswith(f"MCP error {INVALID_PARAMS}:"):
        return {"content": [{"type": "text", "text": call.error}], "isError": True}
    parts = {key: (call.answer or {}).get(key) for key in ("content", "structuredContent")}
    parts = {key: value for key, value in parts.items() if value is not None}
    problems = check_response({"tool": call.tool} | parts, {}, hints=False)
    is_sound = all(problem.path == ("tool",) for problem in problems)
    return {"content": []} | parts | {"isError": call.is_error} if is_sound else None


def unredacted(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in arguments.items() if not holds_placeholder({name: value})
    }


def _why_unusable(call: ToolCall, listed: Collection[str]) -> str | None:
    if not call.answer or not isinstance(call.arguments, dict):
        return call.error or "it is unfinished or malformed"
    if listed and call.tool not in listed and call.answer["isError"]:
        return "the server lists no such tool"
    return "it is nested too deeply" if _is_too_deep(call) else None


def _is_too_deep(call: ToolCall) -> bool:
    """Once it sits five levels down in a suite, with its text read as JSON."""
    parts = [call.arguments, call.answer]
    with suppress(NoBody):
        parts.append(body_of(call.answer or {}))
    try:
        return not jsontext.parse(json.dumps([[[[parts]]]]))
    except ValueError:
        return True


def name_of(call: ToolCall) -> str:
    return f"call {call.id}, {call.tool} {preview(call.arguments, 60)}"
