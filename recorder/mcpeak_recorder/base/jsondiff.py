"""Where two JSON values differ."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from mcpeak_recorder.base.jsonpath import JsonPath, Pattern, parse_pattern

_SCALARS = {str, int, float, bool, type(None)}

ABSENT: Any = object()
"""Stands for the side of a difference that has no such field or item."""


class Difference(NamedTuple):
    path: JsonPath
    expected: Any
    actual: Any


def differences(
    expected: Any, actual: Any, ignore: Iterable[str] = (), limit: int | None = None
) -> list[Difference]:
    """Key order is free, array order counts, `1.0` is `1`, and `true` is not `1`."""
    ignored = [parse_pattern(text) for text in ignore]
    return list(islice(_compare(expected, actual, (), ignored), limit))


def _compare(
    expected: Any, actual: Any, path: JsonPath, ignored: list[Pattern]
) -> Iterator[Difference]:
    if () in ignored:
        return
    if isinstance(expected, list) and isinstance(actual, list):
        expected, actual = dict(enumerate(expected)), dict(enumerate(actual))
    elif not (isinstance(expected, dict) and isinstance(actual, dict)):
        if expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
            yield Difference(path, expected, actual)
        return
    below: dict[object, list[Pattern]] = {}
    for pattern in ignored:
        below.setdefault(pattern[0], []).append(pattern[1:])
    for step in expected | actual:
        left, right = expected.get(step, ABSENT), actual.get(step, ABSENT)
        # Most values are equal strings and numbers, which need no closer look.
        if not (type(left) is type(right) and type(left) in _SCALARS and left == right):
            rest = [*below.get(step, ()), *below.get(None, ())] if below else []
            yield from _compare(left, right, (*path, step), rest)
