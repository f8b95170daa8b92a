"""Why a request has no recorded answer. All of it is redacted."""

import json
from itertools import starmap, takewhile
from operator import eq
from typing import NamedTuple

from mcpeak_recorder.model import Exchange, Request
from mcpeak_recorder.redaction.patterns import lazy

_SHOWN_DIFFERENCES = 8
_SHOWN_CHARACTERS = 80
_INDEX = lazy(r"\[\d+\]")
_IGNORABLE = ("query.", "header.", "body.", "body[", "path[")


class Difference(NamedTuple):
    """A side that lacks the field has None."""

    field: str
    recorded: str | None
    sent: str | None

    def __str__(self) -> str:
        pairs = zip(self.recorded or "", self.sent or "", strict=False)
        common = sum(takewhile(bool, starmap(eq, pairs)))
        start = common - 20 if common > _SHOWN_CHARACTERS - 20 else 0
        recorded, sent = (_excerpt(value, start) for value in (self.recorded, self.sent))
        return f"{_excerpt(self.field, 0)}: recorded {recorded}, sent {sent}"


class Miss(NamedTuple):
    request: Request
    closest: Exchange | None
    differences: list[Difference]
    rule: str
    """The line of mcpeak.toml that would make the closest call match, if one would."""
    has_other_arguments: bool = False
    """The closest call was made for a tool call with other arguments."""

    def lines(self) -> list[str]:
        first = f"No recorded answer for {_title(self.request)}"
        if not self.closest:
            return [first, "The recording has no HTTP calls.", _RECORD]
        if not self.differences:
            used = f"It equals call {self.closest.id}, but each equal call has given its answer."
            return [first, used, _RECORD]
        more = len(self.differences) - _SHOWN_DIFFERENCES
        return [
            first,
            f"Closest is call {self.closest.id}: {_title(self.closest.request)}",
            *(f"  {difference}" for difference in self.differences[:_SHOWN_DIFFERENCES]),
            *([f"  and {more:,} more"] if more > 0 else []),
            *([_IGNORE, f"  {self.rule}"] if self.rule else []),
            *([_OTHER_ARGUMENTS] if self.has_other_arguments else []),
            _RECORD,
        ]


_IGNORE = "If that changes in each run, put this under [matching] in mcpeak.toml:"
_OTHER_ARGUMENTS = "That call was recorded with other tool arguments."
_RECORD = "If the call is new, run again with --record-missing."


def ignore_rule(differences: list[Difference], ignored: tuple[str, ...]) -> str:
    names = [difference.field for difference in differences]
    rules = dict.fromkeys(n if n.startswith("path[") else _INDEX.sub("[*]", n) for n in names)
    if not 0 < len(rules) <= _SHOWN_DIFFERENCES or not all(n.startswith(_IGNORABLE) for n in names):
        return ""
    return f"ignore = {json.dumps([*ignored, *rules], ensure_ascii=False)}"


def _title(request: Request) -> str:
    return f"{request.method} {_excerpt(request.url, 0, 300)}"


def _excerpt(value: str | None, start: int, length: int = _SHOWN_CHARACTERS) -> str:
    if value is None:
        return "nothing"
    text = value[start : start + length]
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text) or '""'
    return ("…" if start else "") + shown + ("…" if start + length < len(value) else "")
