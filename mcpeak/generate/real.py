"""Values that are known to work: fixtures, recorded calls and a mock's registered arguments."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from mcpeak.files import FilePath, load_json
from mcpeak.problems import InvalidFile, Problem
from mcpeak.schema import Schema

if TYPE_CHECKING:
    from mcpeak_recorder.store.reader import Recording

Arguments = dict[str, Any]
CALLS_PER_TOOL = 50

_FIXTURES = {
    "type": "object",
    "required": ["schemaVersion", "tools"],
    "properties": {
        "schemaVersion": {"const": 1},
        "tools": {"type": "object", "additionalProperties": {"type": "object"}},
    },
}


class Registered(NamedTuple):
    """What a mock says it has answers for."""

    accepted: list[Arguments]
    rejected: list[Arguments]
    catch_all: bool


def registered_in(tool: dict[str, Any]) -> Registered | None:
    meta = tool.get("_meta")
    offer = meta.get("mcpeak/mock") if isinstance(meta, dict) else None
    if not isinstance(offer, dict):
        return None
    accepted, rejected = (list(_objects(offer.get(key))) for key in ("accepted", "rejected"))
    return Registered(accepted, rejected, offer.get("catchAll") is True)


def load_fixtures(path: FilePath) -> dict[str, Arguments]:
    document = load_json(path, "fixtures file")
    if violations := Schema(_FIXTURES).violations(document):
        problems = [Problem(violation.path, violation.message) for violation in violations]
        raise InvalidFile(f"The fixtures file {path}", problems)
    return dict(document["tools"])


def recorded_arguments(recording: "Recording") -> dict[str, list[Arguments]]:
    """Of the calls that succeeded, without the fields that were redacted."""
    from mcpeak_recorder.redaction import holds_placeholder

    by_tool: dict[str, list[Arguments]] = {}
    for call in recording.tool_calls():
        calls = by_tool.setdefault(call.tool, [])
        succeeded = call.duration is not None and not call.is_error and not call.error
        if succeeded and len(calls) < CALLS_PER_TOOL and isinstance(call.arguments, dict):
            kept = {k: v for k, v in call.arguments.items() if not holds_placeholder({k: v})}
            calls += [] if kept in calls else [kept]
    return by_tool


def _objects(values: Any) -> Iterator[Arguments]:
    return (
        value for value in (values if isinstance(values, list) else ()) if isinstance(value, dict)
    )
