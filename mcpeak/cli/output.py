"""What the commands that write a suite or a definition have in common."""

import os
from collections.abc import Iterable

from mcpeak.generate.cases import slug
from mcpeak.terminal import printable
from mcpeak_recorder.base.errors import UserError


def refuse_to_replace(path: str, force: bool, hint: str = "Use --force to replace it.") -> None:
    if os.path.lexists(path) and not force:
        raise UserError(f"{path} already exists.", hint)


def stem_of(path: str) -> str:
    """`tests/weather.suite.json` gives `weather`."""
    return slug(os.path.basename(path).removesuffix(".json").removesuffix(".suite"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def print_notes(heading: str, notes: Iterable[str]) -> None:
    if lines := list(map(one_line, notes)):
        print(heading, *lines, sep="\n  ", end="\n\n")
