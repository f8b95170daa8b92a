"""Saying what is wrong in a document, and where."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mcpeak import jsontext
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.plural import plural

JsonPath = tuple[str | int, ...]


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


def format_path(path: Iterable[str | int]) -> str:
    """Spell a path as `cases[0].operation["odd key"]`."""
    steps = (
        f".{step}"
        if isinstance(step, str) and step.replace("-", "_").replace("$", "_").isidentifier()
        else f"[{jsontext.compact(step)}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")


def preview(value: Any, width: int = 80) -> str:
    text = jsontext.compact(value)
    return text if len(text) <= width else text[: width - 1] + "…"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append, naming the nearest spelling, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(word[:200], list(choices), n=1)
    return f" Did you mean {preview(nearest[0])}?" if nearest else ""
