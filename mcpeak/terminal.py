"""Text on its way to a terminal."""

import os
from collections.abc import Iterable
from typing import TextIO
lazy import shlex
lazy import subprocess

LINE_WIDTH = 300
PASSAGE_WIDTH = 2000
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: f"\\u{code:04x}" for code in _CONTROLS if chr(code) not in "\n\t"}
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def printable(text: str) -> str:
    """Spell out the characters that would move the cursor, recolour or reorder a line."""
    return text if text.isprintable() else text.translate(_ESCAPES)


def shorten(text: str, width: int) -> str:
    """Redact first: half a secret goes unrecognised."""
    if len(text) <= width:
        return text
    return f"{text[:width]}… ({len(text) - width:,} more characters)"


def first_lines(text: str, count: int) -> list[str]:
    lines = text.split("\n")[:count] if text else []
    return [shorten(line.strip(), LINE_WIDTH) for line in lines]


def last_lines(text: str, count: int) -> list[str]:
    lines = text.rstrip().splitlines()[-count:] if count else []
    return [shorten(line, LINE_WIDTH) for line in lines]


def paint(text: str, style: str, stream: TextIO) -> str:
    if not stream.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def shell_join(argv: Iterable[str]) -> str:
    """A command line that can be pasted into this system's shell."""
    return subprocess.list2cmdline(argv) if os.name == "nt" else shlex.join(argv)
