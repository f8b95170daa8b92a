"""Recording over a file: what of it stays, and whether the new run may take its place."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import Exchange, RecordedCase
from mcpeak_recorder.store.parts import Outline, Part, add_parts, load_part, outlines_of
from mcpeak_recorder.store.schema import new_identity
from mcpeak_recorder.store.tables import Tables

Suites = Mapping[str, Sequence[str]]
"""By suite, the ids of all its cases in their order, whether they ran or not."""
Unchanged = Callable[[list[tuple[Part | None, Part]]], list[bool]]
"""For each new part, with the old one that it replaces, whether the old one may stay."""

_REFUSALS = (401, 403, 407, 408, 429)


class Outage(NamedTuple):
    case: str | None
    """None when it hit the calls outside any case."""
    call: Exchange | None
    """None when the server failed without calling at all, as it does without its key."""


@dataclass(kw_only=True, slots=True)
class _Slot:
    """A place in the merged recording. `new` fills it if there is one."""

    old: Outline | None = None
    new: Outline | None = None

    @property
    def outline(self) -> Outline:
        outline = self.new or self.old
        assert outline
        return outline


class Merge:
    """Lines up the parts of an old recording with those of a new run."""

    def __init__(self, old: Tables, new: Tables, suites: Suites) -> None:
        self._old, self._new, self._suites = old, new, suites
        self._places = {
            (suite, case): place for suite in suites for place, case in enumerate(suites[suite])
        }
        self.dropped: list[RecordedCase] = []
        self._slots = self._arrange(outlines_of(old), outlines_of(new))
        self.kept = [slot.outline for slot in self._slots if not slot.new]
        """The parts that the run did not record again."""
        self.unchanged = 0
        """How many cases were recorded again and left alone."""

    def outages(self) -> list[Outage]:
        found = (self._outage(slot.old, slot.new) for slot in self._slots if slot.old and slot.new)
        return list(filter(None, found))

    def _outage(self, old: Outline, new: Outline) -> Outage | None:
        case = new.case.id if new.case else None
        before, now = _ends(self._old, old), _ends(self._new, new)
        lost = [id for route, id in now.failed.items() if route in before.answered]
        has_fewer = len(now.answered) < len(before.answered)
        if now.failed and (lost or has_fewer):
            first = (lost or list(now.failed.values()))[0]
            return Outage(case, self._new.exchange(first, body_limit=0))
        is_silent = before.answered and not new.http_calls
        if is_silent and _errors(self._new, new) > _errors(self._old, old):
            return Outage(case, None)
        return None

    def write(self, merged: Tables, unchanged: Unchanged | None) -> None:
        if unchanged:
            self._leave_alone(unchanged)
        add_parts(merged, self._parts())
        merged.set_meta(self._meta())

    def _arrange(self, old: list[Outline], new: list[Outline]) -> list[_Slot]:
        startup, shutdown = _Slot(), _Slot()
        ends = {"startup": startup, "shutdown": shutdown}
        slots = {index: _Slot(old=each) for index, each in enumerate(old) if each.kind not in ends}
        by_case = {_key(each.case): index for index, each in enumerate(old) if each.case}
        ran = []
        for outline in new:
            if outline.kind in ends:
                ends[outline.kind].new = outline
                continue
            index = _earlier_run(outline.case, by_case) if outline.case else None
            ran.append(_Slot(old=None if index is None else slots.pop(index).old, new=outline))
        replaces_calls = any(outline.kind == "calls" for outline in new)
        kept = [slot for slot in slots.values() if self._stays(slot.outline, replaces_calls)]
        for outline in old:
            # With other cases kept, the server may only have had no cause for these calls.
            if outline.kind in ends and (kept or ends[outline.kind].new):
                ends[outline.kind].old = outline
        middle = self._in_order(kept + ran, old) if kept else ran
        return [slot for slot in (startup, *middle, shutdown) if slot.old or slot.new]

    def _stays(self, outline: Outline, replaces_calls: bool) -> bool:
        if not outline.case:
            return not replaces_calls
        if outline.case.suite in self._suites and _key(outline.case) not in self._places:
            self.dropped.append(outline.case)
            return False
        return True

    def _in_order(self, slots: list[_Slot], old: list[Outline]) -> list[_Slot]:
        """Suites stay where they were. Cases go by their suite's order, or else their old one."""
        old_places = {id(outline): place for place, outline in enumerate(old)}
        suite_of_id = {case: suite for suite, case in reversed(self._places)}

        def suite_and_place(slot: _Slot) -> tuple[str | None, int]:
            case, old_place = slot.outline.case, old_places.get(id(slot.old), len(old))
            if not case:
                return None, old_place
            suite = case.suite or suite_of_id.get(case.id, "")
            return suite, self._places.get((suite, case.id), old_place)

        ranks: dict[str | None, int] = {}
        for slot in sorted(slots, key=lambda slot: old_places.get(id(slot.old), len(old))):
            ranks.setdefault(suite_and_place(slot)[0], len(ranks))

        def rank(slot: _Slot) -> tuple[int, int]:
            suite, place = suite_and_place(slot)
            return ranks[suite], place

        return sorted(slots, key=rank)

    def _leave_alone(self, unchanged: Unchanged) -> None:
        ran = [slot for slot in self._slots if slot.new]
        pairs = [
            (
                load_part(self._old, slot.old) if slot.old else None,
                load_part(self._new, slot.outline),
            )
            for slot in ran
        ]
        for slot, stays in zip(ran, unchanged(pairs), strict=True):
            if stays:
                slot.new = None
                self.unchanged += bool(slot.outline.case)

    def _parts(self) -> Iterator[Part]:
        for slot in self._slots:
            yield load_part(self._new if slot.new else self._old, slot.outline)

    def _meta(self) -> dict[str, Any]:
        old, new = self._old.meta(), self._new.meta()
        if all(slot.new for slot in self._slots):
            return new
        meta = old | new | {"identity": new_identity()}
        # Each person's command has other paths, which would make every branch conflict.
        if self.unchanged or self.kept:
            meta["command"] = old["command"]
        if not new["server_info"] and not new["tools"]:
            meta |= {key: old[key] for key in ("server_info", "tools")}
        if self.kept:
            for key in ("environment", "credentials"):
                meta[key] = sorted({*old[key], *new[key]})
        meta["stand_ins"] = new["stand_ins"] | {
            name: value for name, value in old["stand_ins"].items() if name in meta["credentials"]
        }
        # The start's time and facts go with the calls that were made then.
        first = self._slots[0]
        if not (first.new and first.new.kind == "startup"):
            meta["started_at"] = old["started_at"]
            if facts := new.get("facts", {}) | old.get("facts", {}):
                meta["facts"] = facts
        return meta


def _key(case: RecordedCase) -> tuple[str, str]:
    return case.suite, case.id


def _earlier_run(case: RecordedCase, by_case: dict[tuple[str, str], int]) -> int | None:
    """Takes it out of `by_case`. Version 1 names a suite only in the id of a repeated case."""
    for key in (_key(case), ("", f"{case.suite}/{case.id}"), ("", case.id)):
        if key in by_case:
            return by_case.pop(key)
    return None


class _Ends(NamedTuple):
    """How the last call to each method and path ended."""

    answered: set[tuple[str, str]]
    failed: dict[tuple[str, str], int]


def _ends(tables: Tables, outline: Outline) -> _Ends:
    ends = _Ends(set(), {})
    query = "SELECT method, url, status, state FROM http_calls WHERE id = ?"
    for id in sorted(outline.http_calls):
        method, url, status, state = tables.database.execute(query, [id]).fetchone()
        route = (method, split_url(url).path)
        if status is None or state == "failed" or status in _REFUSALS or status >= 500:
            ends.answered.discard(route)
            ends.failed[route] = id
        else:
            ends.answered.add(route)
            ends.failed.pop(route, None)
    return ends


def _errors(tables: Tables, outline: Outline) -> int:
    query = "SELECT is_error OR error IS NOT NULL FROM tool_calls WHERE id = ?"
    return sum(tables.database.execute(query, [id]).fetchone()[0] for id in outline.interactions)
