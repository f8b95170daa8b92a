"""Values that are known to work: fixtures, recorded calls and a mock's registered arguments."""

from typing import Any, NamedTuple

from mcpeak.files import FilePath, load_json
from mcpeak.generate.cases import objects_in
from mcpeak.mock.answers import OFFER_KEY
from mcpeak.mock.arguments import includes
from mcpeak.problems import InvalidFile, Problem
from mcpeak.schema import Schema
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.redaction import holds_placeholder
from mcpeak_recorder.store.reader import Recording

Arguments = dict[str, Any]
DEFAULT_FIXTURES = "mcpeak.fixtures.json"
MAX_RECORDED_CALLS = 50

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

    def passes(self, arguments: Arguments, is_valid: bool) -> bool:
        """Whether the mock is sure to accept a valid input, or to reject an invalid one."""
        if canonical(arguments) in map(canonical, self.accepted):
            return is_valid
        # A rejection may have been registered for part of the arguments.
        refused = (includes(arguments, part) if part else not arguments for part in self.rejected)
        return not is_valid or (self.catch_all and not any(refused))


def registered_in(tool: dict[str, Any]) -> Registered | None:
    meta = tool.get("_meta")
    offer = meta.get(OFFER_KEY) if isinstance(meta, dict) else None
    if not isinstance(offer, dict):
        return None
    accepted, rejected = (objects_in(offer.get(key)) for key in ("accepted", "rejected"))
    return Registered(accepted, rejected, offer.get("catchAll") is True)


def recorded_arguments(recording: Recording, tool: str) -> list[Arguments]:
    """Of the first calls that succeeded, without the fields that were redacted."""
    found: dict[str, Arguments] = {}
    for call in recording.all_tool_calls(tool=tool):
        succeeded = call.duration is not None and not call.is_error and not call.error
        if succeeded and isinstance(call.arguments, dict):
            kept = dict(field for field in call.arguments.items() if not holds_placeholder(field))
            found.setdefault(canonical(kept), kept)
        if len(found) == MAX_RECORDED_CALLS:
            break
    return list(found.values())


def load_fixtures(path: FilePath) -> dict[str, Arguments]:
    document = load_json(path, "fixtures file")
    if violations := Schema(_FIXTURES).violations(document):
        problems = [Problem(violation.path, violation.message) for violation in violations]
        raise InvalidFile(f"The fixtures file {path}", problems)
    return dict(document["tools"])
