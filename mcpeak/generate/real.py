"""Values that are known to work: fixtures, recorded calls and a mock's registered arguments."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mcpeak.files import FilePath, load_json
from mcpeak.generate.cases import objects_in
from mcpeak.mock.arguments import includes
from mcpeak.protocol.revisions import OFFER_KEY
from mcpeak.validation import OBJECT, mapping_of, record, whole_number
from mcpeak_recorder import CALL_TOOL, holds_placeholder
from mcpeak_recorder.base.canonical import canonical
lazy from mcpeak_recorder import Recording

Arguments = dict[str, Any]
Fixtures = Mapping[str, Arguments]
"""By the name of a tool, or under `ALL_TOOLS`."""
ALL_TOOLS = "*"
DEFAULT_FIXTURES = "mcpeak.fixtures.json"
MAX_RECORDED_CALLS = 50

_FIXTURES = record(
    {"schemaVersion": whole_number(1, 1, "1"), "tools": mapping_of(OBJECT)}, other_keys=True
)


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
    for call in recording.all_interactions(results=False, method=CALL_TOOL, name=tool):
        succeeded = call.duration is not None and not call.is_error and not call.error
        arguments = call.operation.params
        if succeeded and isinstance(arguments, dict):
            kept = dict(field for field in arguments.items() if not holds_placeholder(field))
            found.setdefault(canonical(kept), kept)
        if len(found) == MAX_RECORDED_CALLS:
            break
    return list(found.values())


def load_fixtures(path: FilePath) -> dict[str, Arguments]:
    document = load_json(path, "fixtures file")
    _FIXTURES.require(document, f"The fixtures file {path}")
    return dict(document["tools"])
