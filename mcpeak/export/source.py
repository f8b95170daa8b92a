"""What an export is made from: a server's description, and interactions with it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mcpeak.protocol.revisions import Json
from mcpeak_recorder import SAFE_METHODS, Interaction, Recording, ServerDescription, is_write
from mcpeak_recorder.base.errors import UserError


class Exported(NamedTuple):
    document: Json
    notes: list[str]


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    server: ServerDescription
    interactions: Sequence[Interaction]
    wrote: Mapping[int, bool] = field(default_factory=dict)
    """Whether any of an interaction's HTTP calls was a write, by its id; absent without any."""
    uniques: Mapping[tuple[str, str | None], str] = field(default_factory=dict)
    """What `{{unique}}` stood for, by suite and case."""
    salt: bytes = b""


def read_recording(recording: Recording, ids: Collection[int] | None = None) -> Source:
    """All of a recording's interactions, or those with these ids."""
    if recording.origin.typescript:
        raise UserError(
            "A recording of the TypeScript tool holds no tool calls.",
            "Record again with mcpeak test --record-session, or with mcpeak record.",
        )
    if ids is None:
        interactions = list(recording.all_interactions())
        http_calls = (call for _, calls in recording.outline() for call in calls)
    else:
        interactions = [recording.interaction(id) for id in sorted(set(ids))]
        http_calls = (call for id in set(ids) for call in recording.http_calls(interaction=id))
    wrote: dict[int, bool] = {}
    for call in http_calls:
        if wrote.get(call.interaction) or call.method in SAFE_METHODS:
            wrote.setdefault(call.interaction, False)
        else:
            wrote[call.interaction] = is_write(recording.exchange(call.id), recording.salt)
    return Source(
        server=recording.server,
        interactions=interactions,
        wrote=wrote,
        uniques={(case.suite, case.id): case.unique for case in recording.cases()},
        salt=recording.salt,
    )


def nothing_to_export() -> UserError:
    return UserError("The recording holds no tools.", "Record a run that lists or calls some.")
