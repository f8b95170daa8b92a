"""Which writes changed the answer to a call."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mcpeak.export import names
from mcpeak.export.calls import Answered
from mcpeak.mock.responses import RESOURCE
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsondiff import ABSENT, differences
from mcpeak_recorder.base.jsonpath import JsonPath, leaves

# Of the writes between two reads, only the latest that share each value are looked at.
_MAX_SUSPECTS = 20
_MAX_VALUES = 2000
_STEM = re.compile(r'\b([A-Za-z]{4})[A-Za-z]*+(?!":)')
_TOKEN = re.compile(r"\w+(?:[-.]\w+)*")


class _Score(NamedTuple):
    """How well a write explains a read's new answer, with the weightiest reason first."""

    may_be_about_it: bool
    shared: int
    """How many of the read's arguments it names."""
    shows: bool
    """What it was given, or its name, is what changed."""
    is_akin: bool
    """Their tools are named for the same thing."""


class Writes:
    """The writes among some calls, found by position and by the values that they name."""

    def __init__(self, calls: Sequence[Answered]) -> None:
        self._calls = calls
        self._positions = [position for position, call in enumerate(calls) if call.is_write]
        self._values = {position: _values_of(calls[position]) for position in self._positions}
        self._naming: dict[str, list[int]] = defaultdict(list)
        for position, values in self._values.items():
            for value in values:
                self._naming[value].append(position)

    def exist_between(self, before: int, after: int) -> bool:
        return bool(_between(self._positions, before, after))

    def blamed(self, before: int, after: int, changes_alone: bool) -> list[int]:
        """The writes that best explain why equal calls at two positions got different answers."""
        if not self.exist_between(before, after):
            return []
        call = self._calls[after]
        asked = _asked_values(call)
        changed = _changed_values(self._calls[before], call)
        suspects = set(_between(self._positions, before, after))
        for value in asked | changed:
            suspects.update(_between(self._naming.get(value, []), before, after))
        # Small numbers turn up anywhere, so they count only where the call names nothing.
        has_own_flow = any(value in self._naming for value in asked)
        telling = {value for value in changed - asked if len(value) > 2 or not has_own_flow}
        stems = _new_stems(self._calls[before], call)
        scores = {each: self._score(each, call, asked, telling, stems) for each in suspects}
        best = max(scores.values())
        if not best.may_be_about_it and not best.shows:
            return []
        is_unrelated = not (best.shared or best.shows or best.is_akin)
        if is_unrelated and (changes_alone or has_own_flow):
            return []
        return sorted(position for position, score in scores.items() if score == best)

    def _score(
        self, position: int, read: Answered, asked: set[str], changed: set[str], stems: set[str]
    ) -> _Score:
        write, values = self._calls[position], self._values[position]
        return _Score(
            may_be_about_it=not _name_different_things(read, write),
            shared=len(values & asked),
            shows=not values.isdisjoint(changed) or any(s in write.name.lower() for s in stems),
            is_akin=not names.nouns_of(write.name).isdisjoint(names.nouns_of(read.name)),
        )


def _new_stems(earlier: Answered, later: Answered) -> set[str]:
    """`closed` in the later answer alone points to `close_issue`."""
    old, new = (set(_STEM.findall(canonical(call.body))) for call in (earlier, later))
    return {stem.lower() for stem in new - old}


def _between(positions: list[int], before: int, after: int) -> list[int]:
    start, end = bisect_left(positions, before + 1), bisect_left(positions, after)
    return positions[max(start, end - _MAX_SUSPECTS) : end]


def _name_different_things(read: Answered, write: Answered) -> bool:
    return any(
        write.arguments.get(key, value) != value
        for key, value in read.arguments.items()
        if names.ends_with((key,), names.IDENTIFYING)
    )


def _asked_values(call: Answered) -> set[str]:
    if call.kind == RESOURCE:
        return set(_TOKEN.findall(call.name.partition(":")[2]))
    return {text for _, text in _scalars(call.arguments)}


def _values_of(write: Answered) -> set[str]:
    """What it was given, and the ids in its answer."""
    values = _asked_values(write)
    if isinstance(write.body, str):
        return values | {word for word in _TOKEN.findall(write.body[:500]) if not word.isalpha()}
    for path, text in _scalars(write.body):
        if names.is_own_field(write.body, path) and names.ends_with(path, names.IDENTIFYING):
            values.add(text)
    return values


def _changed_values(earlier: Answered, later: Answered) -> set[str]:
    """What one answer has and the other lacks, and the ids of an item that changed."""
    old, new = ({text for _, text in _scalars(call.body)} for call in (earlier, later))
    if isinstance(earlier.body, str) and isinstance(later.body, str):
        lines = set(earlier.body.splitlines()) ^ set(later.body.splitlines())
        return set(_TOKEN.findall("\n".join(lines))[:_MAX_VALUES]) | lines
    changed = old ^ new
    for path, *sides in differences(earlier.body, later.body, limit=_MAX_SUSPECTS):
        if ABSENT not in sides and any(isinstance(step, int) for step in path[:-1]):
            item = later.body
            for step in path[:-1]:
                item = item[step]
            changed.update(
                text for at, text in _scalars(item) if names.ends_with(at, names.IDENTIFYING)
            )
    return changed


def _scalars(value: Any) -> Iterator[tuple[JsonPath, str]]:
    for path, leaf in leaves(value):
        if isinstance(leaf, str | int | float) and not isinstance(leaf, bool) and leaf != "":
            yield path, str(leaf)
