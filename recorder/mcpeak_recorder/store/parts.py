"""A recording as a sequence of parts, each of which can be kept or replaced without the others."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import batched, count
from math import inf
from typing import Literal

from mcpeak_recorder.model import STARTUP, Exchange, Interaction, RecordedCase
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.store.tables import Tables

_PARTS_AT_ONCE = 32

Kind = Literal["startup", "case", "calls", "shutdown"]
"""`calls` is an interaction outside any case, or several that overlapped."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Part:
    """An HTTP call that began between two interactions belongs to the part before it."""

    kind: Kind
    case: RecordedCase | None = None
    interactions: list[tuple[Interaction, list[Hidden]]]
    http_calls: list[tuple[Exchange, list[Hidden]]]


@dataclass(kw_only=True, slots=True)
class Outline:
    """The ids of a part's rows."""

    kind: Kind
    case: RecordedCase | None = None
    started_at: float = 0.0
    interactions: list[int] = field(default_factory=list)
    running: int = 0
    """How many of the interactions have not ended."""
    http_calls: list[int] = field(default_factory=list)


def outlines_of(tables: Tables) -> list[Outline]:
    caused: dict[int, list[int]] = {}
    for id, cause in tables.database.execute("SELECT id, tool_call FROM http_calls ORDER BY id"):
        caused.setdefault(cause, []).append(id)
    outlines = _of_interactions(tables, caused)
    outside = sorted(id for ids in caused.values() for id in ids)
    return _with_outside_calls(tables, outlines, outside)


def load_part(tables: Tables, outline: Outline) -> Part:
    interactions = filter(None, map(tables.interaction, outline.interactions))
    exchanges = filter(None, map(tables.exchange, sorted(outline.http_calls)))
    return Part(
        kind=outline.kind,
        case=outline.case,
        interactions=[(each, tables.notes("tool_calls", each.id)) for each in interactions],
        http_calls=[(each, tables.notes("http_calls", each.id)) for each in exchanges],
    )


def add_parts(tables: Tables, parts: Iterable[Part]) -> None:
    """Append them, with new ids."""
    interaction_ids, call_ids = (count(last + 1) for last in tables.last_ids())
    for batch in batched(parts, _PARTS_AT_ONCE, strict=False):
        interactions, http_calls = [], []
        for part in batch:
            ids = {each.id: next(interaction_ids) for each, _ in part.interactions}
            for each, notes in part.interactions:
                interactions.append((replace(each, id=ids[each.id]), notes))
            for call, notes in part.http_calls:
                cause = ids.get(call.interaction, STARTUP)
                http_calls.append((call._replace(id=next(call_ids), interaction=cause), notes))
        tables.add([part.case for part in batch if part.case], interactions, http_calls)


def _of_interactions(tables: Tables, caused: dict[int, list[int]]) -> list[Outline]:
    """Takes from `caused` the HTTP calls that it places."""
    cases = {
        (case.suite, case.id): Outline(kind="case", case=case, started_at=case.started_at)
        for case in tables.cases()
    }
    unplaced = deque(cases.values())
    query = "SELECT id, suite, case_id, started_at, duration IS NULL FROM tool_calls ORDER BY id"
    stored = tables.database.execute(query).fetchall()
    called = {(suite, case) for _, suite, case, *_ in stored}
    outlines: list[Outline] = []
    last_call = 0
    for id, suite, case, started_at, is_running in stored:
        http_calls = caused.pop(id, [])
        outline = cases.get((suite, case)) or Outline(kind="calls", started_at=started_at)
        if outline.case and not outline.interactions:
            outlines += _cases_without_calls(unplaced, outline, called)
        if not outline.interactions:
            outlines.append(outline)
        outline.interactions.append(id)
        outline.running += is_running
        outline.http_calls += http_calls
        if http_calls and not outline.case and http_calls[0] < last_call:
            _join_overlapping(outlines, http_calls[0])
        last_call = max(last_call, http_calls[-1] if http_calls else 0)
    return outlines + [outline for outline in unplaced if not outline.interactions]


def _cases_without_calls(
    unplaced: deque[Outline], following: Outline, called: set[tuple[str, str]]
) -> Iterator[Outline]:
    """Those that were run before `following`."""
    while unplaced and (case := unplaced[0].case):
        if (case.suite, case.id) not in called:
            yield unplaced[0]
        elif not unplaced[0].interactions and unplaced[0] is not following:
            return
        if unplaced.popleft() is following:
            return


def _join_overlapping(outlines: list[Outline], first_call: int) -> None:
    """Make one part of the last and those before it that sent HTTP calls after `first_call`."""
    start = len(outlines) - 1
    for index in range(start - 1, -1, -1):
        calls = outlines[index].http_calls
        if outlines[index].case or (calls and max(calls) < first_call):
            break
        if calls:
            start = index
    joined = outlines[start]
    for later in outlines[start + 1 :]:
        joined.interactions += later.interactions
        joined.running += later.running
        joined.http_calls += later.http_calls
    del outlines[start + 1 :]


def _with_outside_calls(tables: Tables, outlines: list[Outline], ids: list[int]) -> list[Outline]:
    query = "SELECT started_at FROM http_calls WHERE id = ?"
    outside = deque((id, tables.database.execute(query, [id]).fetchone()[0]) for id in ids)
    next_calls = [inf]
    for outline in reversed(outlines):
        next_calls.append(min([next_calls[-1], *outline.http_calls]))
    startup = previous = Outline(kind="startup")
    for outline, next_call in zip(outlines, reversed(next_calls), strict=False):
        while outside and outside[0][0] < next_call:
            if not outline.http_calls and outside[0][1] >= outline.started_at:
                break
            previous.http_calls.append(outside.popleft()[0])
        previous = outline
    # What follows the last case would follow any other that came last.
    shutdown, last_call = Outline(kind="shutdown"), max(previous.http_calls, default=0)
    for id, _ in outside:
        (shutdown if previous.case and id > last_call else previous).http_calls.append(id)
    return [each for each in (startup, *outlines, shutdown) if _has_rows(each)]


def _has_rows(outline: Outline) -> bool:
    return bool(outline.case or outline.interactions or outline.http_calls)
