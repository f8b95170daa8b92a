"""Saying what is wrong in a document, and where."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
lazy from difflib import get_close_matches

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import JsonPath, format_path
from mcpeak_recorder.base.plural import plural


class Problem(NamedTuple):
    path: JsonPath
    message: str

    def __str__(self) -> str:
        return f"{format_path(self.path)}: {self.message}" if self.path else self.message


class InvalidFile(UserError):
    """Every problem of a document at once. `subject` reads like "The suite a.json"."""

    def __init__(self, subject: str, problems: Sequence[Problem]) -> None:
        listing = "".join(f"\n  - {problem}" for problem in problems)
        super().__init__(
            f"{subject} has {plural(len(problems), 'problem')}:{listing}", "Fix it and try again."
        )
        self.problems = problems


def preview(value: Any, width: int = 80) -> str:
    text = jsontext.compact(value)
    return text if len(text) <= width else text[: width - 1] + "…"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append, naming the nearest spelling, or nothing."""
    nearest = get_close_matches(word[:200], list(choices), n=1)
    return f" Did you mean {preview(nearest[0])}?" if nearest else ""
