"""What a recording knows about the parts of a request that are made anew in each run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.model import Facts
from mcpeak_recorder.redaction import Redactor, placeholders

type Reason = Literal["time", "drawn", "changed", "convention"]

REASONS: dict[Reason, str] = {
    "time": "as far from the clock as when recording",
    "drawn": "drawn at random while recording",
    "changed": "new in a second run of the same code",
    "convention": "new in each request by convention",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Variation:
    """One part of a field. Where the field is hidden, only labels and lengths are kept."""

    field: JsonPath
    reason: Reason
    text: str
    """As recorded, or its label."""
    lengths: tuple[int, ...] = ()
    """In a hidden field: of what comes before it, of itself, and of what comes after."""
    around: str = ""
    """In a hidden field: the label of what comes before and after it."""
    time: tuple[float, str, bool] | None = None
    """In a hidden field: its seconds after the call began, its form, and whether it has a zone."""


def label_around(before: str, after: str, redactor: Redactor) -> str:
    return redactor.label(placeholders.SECRET.sub("*", f"{before}\0{after}"))


def variations_in(facts: Facts) -> list[Variation]:
    """A person may have edited them, so what cannot be read is left out and then misses."""
    entries = facts.get("varies")
    return [_read(each) for each in entries if _is_readable(each)] if type(entries) is list else []


def as_facts(variations: Iterable[Variation]) -> Facts:
    return {"varies": list(map(_written, variations))}


def _written(variation: Variation) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "field": list(variation.field),
        "reason": variation.reason,
        "text": variation.text,
    }
    if variation.lengths:
        entry |= {"lengths": list(variation.lengths), "around": variation.around}
    if variation.time:
        entry["time"] = list(variation.time)
    return entry


def _is_readable(entry: Any) -> bool:
    match entry:
        case {"field": [str(), *steps], "reason": str(reason), "text": str(text)} if text:
            is_known = reason in REASONS and all(isinstance(step, str | int) for step in steps)
        case _:
            return False
    match entry.get("lengths"), entry.get("time"):
        case (None, None) | ([int(), int(), int()], None | [int() | float(), str(), bool()]):
            return is_known
    return False


def _read(entry: dict[str, Any]) -> Variation:
    return Variation(
        field=tuple(entry["field"]),
        reason=entry["reason"],
        text=entry["text"],
        lengths=tuple(entry.get("lengths") or ()),
        around=entry.get("around", ""),
        time=tuple(entry["time"]) if entry.get("time") else None,
    )
