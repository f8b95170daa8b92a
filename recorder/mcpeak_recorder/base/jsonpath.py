"""Paths into JSON, in the one spelling that settings, suites and reports share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mcpeak_recorder.base import jsontext

JsonPath = tuple[str | int, ...]
Pattern = tuple[str | int | None, ...]
"""A path in which None is any one key or index."""

_STEP = r"""(?x)
    (?: ^ | (?<!^) \. ) ( [^.\[\]]+ )                     # name  .name  .*
  | \[ ( \* | [0-9]+ | " (?: [^"\\] | \\. )* " ) \]       # [*]  [3]  ["odd key"]
"""


def format_path(path: Iterable[str | int | None]) -> str:
    """Spell a path or a pattern as `cases[0].operation["odd key"]` or `items[*].at`."""
    return "".join(map(_format_step, path)).removeprefix(".")


def parse_pattern(text: str) -> Pattern:
    """Read `a.b`, `items[*].at`, `*.id` or `["odd key"][0]`. Raise ValueError on anything else."""
    steps: list[str | int | None] = []
    position = 0
    while match := re.compile(_STEP).match(text, position):
        key, bracketed = match.groups()
        steps.append(None if "*" in (key, bracketed) else key or jsontext.parse(bracketed))
        position = match.end()
    if position < len(text) or not steps:
        raise ValueError(text)
    return tuple(steps)


def covers(pattern: Pattern, path: JsonPath) -> bool:
    """Whether the path is one that the pattern names, or lies below one."""
    pairs = zip(pattern, path, strict=False)
    return len(pattern) <= len(path) and all(wanted in (None, step) for wanted, step in pairs)


def find(value: Any, pattern: Pattern, at: JsonPath = ()) -> Iterator[tuple[JsonPath, Any]]:
    """Each part of a value that the pattern names, with its path."""
    if not pattern:
        yield at, value
        return
    for step, member in members(value):
        if pattern[0] in (None, step):
            yield from find(member, pattern[1:], (*at, step))


def value_at(value: Any, path: Iterable[str | int]) -> Any:
    """Raise LookupError where the value has no such part."""
    for step in path:
        is_item = isinstance(step, int) and isinstance(value, list)
        if not is_item and not isinstance(value, dict):
            raise LookupError(step)
        value = value[step]
    return value


def leaves(value: Any, at: JsonPath = ()) -> Iterator[tuple[JsonPath, Any]]:
    """Each string, number, boolean, null and empty container, with its path."""
    if value and isinstance(value, dict | list):
        for step, member in members(value):
            yield from leaves(member, (*at, step))
    else:
        yield at, value


def members(value: Any) -> Iterable[tuple[str | int, Any]]:
    """The fields of an object or the items of a list; nothing for any other value."""
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def _format_step(step: str | int | None) -> str:
    if step is None:
        return "[*]"
    if isinstance(step, str) and re.fullmatch(r"(?![0-9])[\w$@#-]+", step):
        return f".{step}"
    return f"[{jsontext.compact(step)}]"
