"""What an export is made from: a server's description, and interactions with it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import Interaction, ServerDescription
from mcpeak_recorder.store.reader import Recording


class Exported(NamedTuple):
    document: Json
    notes: list[str]


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    server: ServerDescription
    interactions: Sequence[Interaction]
    http_methods: Mapping[int, Collection[str]] = field(default_factory=dict)
    """Those of the requests that each interaction caused, by its id."""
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
    http_methods = defaultdict(set)
    for call in http_calls:
        http_methods[call.interaction].add(call.method)
    return Source(
        server=recording.server,
        interactions=interactions,
        http_methods=dict(http_methods),
        uniques={(case.suite, case.id): case.unique for case in recording.cases()},
        salt=recording.salt,
    )


def nothing_to_export() -> UserError:
    return UserError("The recording holds no tools.", "Record a run that lists or calls some.")
