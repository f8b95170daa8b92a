"""Compares a recorded value with a live one, where credentials, times and ids may differ."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.matching.times import TIME, Period, Time, find_times, read_time
from mcpeak_recorder.matching.variation import Reason, Variation, label_around
from mcpeak_recorder.redaction import Redactor, placeholders
from mcpeak_recorder.redaction.vocabulary import could_be_credential

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

_ABSENT = ("undefined", "null", "None", "NaN", "nil")
_LONG_CREDENTIAL = 16
_SHORTEST_VARYING = len("20270108")
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"


class Pair(NamedTuple):
    """A live value that stands where the recording has another."""

    field: JsonPath
    reason: Reason
    recorded: str
    """Its label, where the field is hidden."""
    length: int
    """Of the recorded value."""
    live: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Circumstances:
    """What is known of a recorded call, beside its request."""

    period: Period
    variations: Sequence[Variation]
    arguments: str
    """The JSON of its operation's arguments. A time among them is a fixed one."""
    hidden_arguments: str = ""
    """The JSON of live arguments that the recording took for credentials, as format 1 did."""


class _Slot(NamedTuple):
    """A part of a recorded value that may differ. With neither time nor reason, a credential."""

    start: int
    end: int
    reason: Reason | None = None
    time: Time | None = None


def may_vary(field: JsonPath, value: str) -> bool:
    """Labels in a path are compared as they are, since every live path gets them too."""
    if len(value) < _SHORTEST_VARYING:
        return False
    return placeholders.in_text(value, labels=field[0] != "path") or bool(TIME.search(value))


def in_clear(field: JsonPath, value: str, redactor: Redactor) -> str:
    """A value that this run has sent, with its labels put back."""
    revealed = redactor.reveal(value)
    return unquote(revealed) if field[0] == "path" else revealed


class ValueComparer:
    """`explains` says whether a live time is to this run what a recorded one was to its own."""

    def __init__(self, redactor: Redactor, explains: Callable[[Time, Period, Time], bool]) -> None:
        self._redactor, self._explains = redactor, explains

    def compare(
        self, field: JsonPath, recorded: str, live: str, known: Circumstances
    ) -> list[Pair] | None:
        """None when the values differ in a way that counts."""
        if _without_credentials(recorded) == _without_credentials(live):
            return []
        if field == ("header", "authorization") and _have_one_scheme(recorded, live):
            return []
        variations = [each for each in known.variations if each.field == field]
        live = in_clear(field, live, self._redactor)
        if variations and variations[0].lengths:
            return self._compare_hidden(variations[0], recorded, live, known)
        # A label that was generated stays, since it marks the part that may differ.
        if not any(placeholders.LABEL.search(each.text) for each in variations):
            recorded = self._redactor.reveal(recorded, seen_in=live)
        return self._compare_parts(field, recorded, live, variations, known)

    def _compare_hidden(
        self, part: Variation, whole: str, live: str, known: Circumstances
    ) -> list[Pair] | None:
        before, length, after = part.lengths
        end = len(live) - after
        filling = live[before:end]
        if end <= before or label_around(live[:before], live[end:], self._redactor) != part.around:
            return None
        if part.time:
            offset, form, has_zone = part.time
            recorded = Time(round(known.period.end + offset, 6), form, has_zone)
            if not self._is_same_time(recorded, filling, known):
                return None
        elif not _is_like_hidden(length, filling):
            return None
        pairs = [Pair(part.field, part.reason, part.text, length, filling)]
        if whole != part.text and placeholders.LABEL.fullmatch(whole):
            # Answers may hold the label of the whole field.
            pairs.append(Pair(part.field, part.reason, whole, sum(part.lengths), live))
        return pairs

    def _compare_parts(
        self,
        field: JsonPath,
        recorded: str,
        live: str,
        variations: list[Variation],
        known: Circumstances,
    ) -> list[Pair] | None:
        slots = _slots(recorded, variations)
        ends = [0, *(slot.end for slot in slots)]
        starts = [*(slot.start for slot in slots), len(recorded)]
        first, *literals = (recorded[a:b] for a, b in zip(ends, starts, strict=True))
        if not live.startswith(first):
            return None
        pairs, position = [], len(first)
        for slot, literal in zip(slots, literals, strict=True):
            end = _end_of(slot, live, position, literal, is_last=slot is slots[-1])
            old, new = recorded[slot.start : slot.end], live[position:end]
            if end <= position or not live.startswith(literal, end):
                return None
            if old != new and not self._fills(slot, old, new, known):
                return None
            if old != new and slot.reason:
                pairs.append(Pair(field, slot.reason, old, len(old), new))
            position = end + len(literal)
        return pairs if position == len(live) else None

    def _fills(self, slot: _Slot, recorded: str, live: str, known: Circumstances) -> bool:
        if slot.time:
            return recorded not in known.arguments and self._is_same_time(slot.time, live, known)
        if slot.reason:
            return _is_like(recorded, live)
        return live.strip('"') in known.hidden_arguments or self._is_credential(live)

    def _is_same_time(self, recorded: Time, text: str, known: Circumstances) -> bool:
        match = TIME.fullmatch(text)
        live = read_time(match) if match else None
        return live is not None and self._explains(recorded, known.period, live)

    def _is_credential(self, text: str) -> bool:
        """This run need not know it as one: the recording may have learnt it from a later call."""
        if self._redactor.was_given(text) or placeholders.PLACEHOLDER.fullmatch(text):
            return True
        return " " not in text and (len(text) >= _LONG_CREDENTIAL or could_be_credential(text))


def _without_credentials(text: str) -> str:
    return placeholders.SECRET.sub("\0", text)


def _have_one_scheme(recorded: str, live: str) -> bool:
    """What follows the scheme may be a signature, with its date and nonce."""
    (scheme, _, old), (live_scheme, _, new) = recorded.partition(" "), live.partition(" ")
    return scheme.lower() == live_scheme.lower() and all(
        map(placeholders.holds_credential, (old, new))
    )


def _slots(recorded: str, variations: list[Variation]) -> list[_Slot]:
    """In order, and with those that overlap or touch joined."""
    slots: list[_Slot] = []
    for slot in sorted(_all_slots(recorded, variations), key=lambda s: (s.start, -s.end)):
        if not slots or slot.start > slots[-1].end:
            slots.append(slot)
        elif slot.end > slots[-1].end:
            slots[-1] = slots[-1]._replace(end=slot.end, time=None)
    return slots


def _all_slots(recorded: str, variations: list[Variation]) -> Iterator[_Slot]:
    for each in variations:
        start, end = ("(?<![0-9])", "(?![0-9])") if each.text.isdigit() else ("", "")
        for match in re.finditer(start + re.escape(each.text) + end, recorded):
            yield _Slot(*match.span(), each.reason)
    for match in placeholders.SECRET.finditer(recorded):
        yield _Slot(*match.span())
    for match, time in find_times(recorded):
        yield _Slot(*match.span(), "time", time)


def _end_of(slot: _Slot, live: str, start: int, literal: str, *, is_last: bool) -> int:
    """Where the live text for a slot ends, given the literal text that must follow it."""
    if is_last:
        return len(live) - len(literal)
    if slot.time and (time := TIME.match(live, start)):
        return time.end()
    same_length = start + slot.end - slot.start
    if slot.reason and live.startswith(literal, same_length):
        return same_length
    return live.find(literal, start + 1)


def _is_like(recorded: str, live: str) -> bool:
    """A generated value keeps its kind, so that `undefined` never passes for an id."""
    if placeholders.LABEL.fullmatch(recorded):
        return live not in _ABSENT
    if re.fullmatch(UUID, recorded):
        return bool(re.fullmatch(UUID, live))
    if re.fullmatch(_NUMBER, recorded) and re.fullmatch(_NUMBER, live):
        return True
    return (" " in recorded or " " not in live) and _is_like_hidden(len(recorded), live)


def _is_like_hidden(length: int, live: str) -> bool:
    return live not in _ABSENT and abs(len(live) - length) <= 2 + length // 4
