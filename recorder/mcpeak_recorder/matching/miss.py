"""How a replay differs from its recording, in words. All of it is redacted, and small."""

from dataclasses import dataclass
from typing import NamedTuple

from mcpeak_recorder.base.jsonpath import JsonPath, format_path
from mcpeak_recorder.model import Request

SHOWN_DIFFERENCES = 8

_SHOWN_CHARACTERS = 80
_CONTEXT_CHARACTERS = 20
_URL_CHARACTERS = 300


class Difference(NamedTuple):
    """Both sides are excerpts. A side that lacks the field has None."""

    field: str
    recorded: str | None
    sent: str | None

    @classmethod
    def of(cls, field: JsonPath, recorded: str | None, sent: str | None) -> Difference:
        common = common_length(recorded or "", sent or "")
        is_far = common > _SHOWN_CHARACTERS - _CONTEXT_CHARACTERS
        start = common - _CONTEXT_CHARACTERS if is_far else 0
        old, new = (None if text is None else _excerpt(text, start) for text in (recorded, sent))
        return cls(_excerpt(format_path(field)), old, new)

    def __str__(self) -> str:
        return f"{self.field}: recorded {self.recorded or 'nothing'}, sent {self.sent or 'nothing'}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Miss:
    """Each fails the run."""

    cannot_replay: bool = False
    """The recording is at fault. Otherwise the server asked something else, or less."""
    request: Request
    """Without headers and body."""
    headline: str
    details: tuple[str, ...] = ()
    next_steps: tuple[str, ...] = ()
    closest: int | None = None
    """The id of the recorded call that is most like it."""
    differences: tuple[Difference, ...] = ()
    rule: str = ""
    """The line of mcpeak.toml that would make the closest call match, if one would."""

    def lines(self) -> list[str]:
        return [self.headline, *self.details, *self.next_steps]


def common_length(one: str, other: str) -> int:
    """Of what both texts start with."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def title(method: str, url: str) -> str:
    return f"{method} {_excerpt(url, 0, _URL_CHARACTERS)}"


def _excerpt(value: str, start: int = 0, length: int = _SHOWN_CHARACTERS) -> str:
    text = value[start : start + length]
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text) or '""'
    return ("…" if start else "") + shown + ("…" if start + length < len(value) else "")
