"""The tool calls of a recording, as exports take them."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from mcpeak import jsontext
from mcpeak.generate.cases import named_tools
from mcpeak.mock.cards import check_response
from mcpeak.problems import preview
from mcpeak.protocol.revisions import INVALID_PARAMS, Json
from mcpeak.suite.body import NoBody, body_of
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.redaction import holds_placeholder
from mcpeak_recorder.store.models import ToolCall
from mcpeak_recorder.store.reader import Recording

CALLS_PER_TOOL = 50
_PAGE = 200
# The most levels that a suite adds to a value, in its own structure and in a loosened schema.
_SUITE_DEPTH = 24


class Exported(NamedTuple):
    document: Json
    notes: list[str]


def calls_in(recording: Recording) -> Iterator[ToolCall]:
    after = 0
    while page := recording.tool_calls(after=after, limit=_PAGE, answers=True):
        yield from page
        after = page[-1].id


def recorded_arguments(recording: Recording) -> dict[str, list[Json]]:
    """Of the calls that succeeded, without the fields that were redacted."""
    by_tool: dict[str, list[Json]] = {}
    for call in recording.all_tool_calls():
        calls = by_tool.setdefault(call.tool, [])
        succeeded = call.duration is not None and not call.is_error and not call.error
        if succeeded and len(calls) < CALLS_PER_TOOL and isinstance(call.arguments, dict):
            kept = unredacted(call.arguments)
            calls += [] if kept in calls else [kept]
    return by_tool


def answered_calls(
    recording: Recording, notes: list[str], call_ids: Collection[int] | None = None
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
        call = call._replace(answer=_answer_of(call), arguments=call.arguments or {})
        if reason := _why_unusable(call, listed):
            notes.append(f"Left out {name_of(call)}: {reason[:200].rstrip('.')}.")
            continue
        if holds_placeholder(call.arguments):
            notes.append(f"The arguments of {name_of(call)} were redacted.")
        yield call


def _answer_of(call: ToolCall) -> Json | None:
    """A finished, well-formed result. A refusal of the arguments counts as an error result."""
    if call.error and call.error.startswith(f"MCP error {INVALID_PARAMS}:"):
        return {"content": [{"type": "text", "text": call.error}], "isError": True}
    parts = {key: (call.answer or {}).get(key) for key in ("content", "structuredContent")}
    parts = {key: value for key, value in parts.items() if value is not None}
    problems = check_response({"tool": call.tool} | parts, {}, hints=False)
    is_sound = all(problem.path == ("tool",) for problem in problems)
    return {"content": []} | parts | {"isError": call.is_error} if is_sound else None


def unredacted(arguments: Json) -> Json:
    return {key: value for key, value in arguments.items() if not holds_placeholder({key: value})}


def _why_unusable(call: ToolCall, listed: Collection[str]) -> str | None:
    if not call.answer or not isinstance(call.arguments, dict):
        return call.error or "it is unfinished or malformed"
    if listed and call.tool not in listed and call.answer["isError"]:
        return "the server lists no such tool"
    return "it is nested too deeply" if _is_too_deep(call) else None


def _is_too_deep(call: ToolCall) -> bool:
    parts = [call.arguments, call.answer]
    if sum(map(json.dumps(parts).count, "[{")) + _SUITE_DEPTH <= jsontext.MAX_DEPTH:
        return False
    with suppress(NoBody):
        parts.append(body_of(call.answer or {}))
    try:
        return not jsontext.parse("[" * _SUITE_DEPTH + json.dumps(parts) + "]" * _SUITE_DEPTH)
    except ValueError:
        return True


def name_of(call: ToolCall) -> str:
    return f"call {call.id}, {call.tool} {preview(call.arguments, 60)}"
