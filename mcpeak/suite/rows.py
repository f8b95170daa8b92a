"""Differences and schema violations as redacted rows of path, expected and actual."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from mcpeak.problems import format_path, preview
from mcpeak.schema import Violation
from mcpeak.shown import Shown
from mcpeak.suite.diff import ABSENT, Difference
from mcpeak.suite.events import Row

MAX_ROWS = 20
_WIDTH = 120
_CONTEXT = 30


def difference_rows(found: Sequence[Difference], shown: Shown) -> list[Row]:
    return [_difference_row(difference, shown) for difference in found[:MAX_ROWS]]


def violation_rows(found: Sequence[Violation], value: Any, shown: Shown) -> list[Row]:
    return [_violation_row(violation, value, shown) for violation in found[:MAX_ROWS]]


def left_out(found: Sequence[object]) -> list[str]:
    return [f"… and {len(found) - MAX_ROWS:,} more"] if len(found) > MAX_ROWS else []


def _difference_row(difference: Difference, shown: Shown) -> Row:
    path, *values = difference
    sides = [value if value is ABSENT else shown.value(value, path) for value in values]
    if all(isinstance(side, str) for side in sides) and max(map(len, sides)) > _WIDTH // 2:
        start = len(os.path.commonprefix(sides)) - _CONTEXT  # noqa: RUF071
        sides = ["…" + side[start:] for side in sides] if start > 0 else sides
    expected, actual = ("nothing" if side is ABSENT else preview(side, _WIDTH) for side in sides)
    return Row(shown.line(format_path(path)), expected, actual)


def _violation_row(violation: Violation, value: Any, shown: Shown) -> Row:
    path, keyword, expected, actual = violation
    with suppress(LookupError, TypeError):
        actual = preview(shown.value(reduce(getitem, path, value), path), _WIDTH)
    if keyword in ("const", "enum"):
        expected = shown.value(expected, path)
    return Row(shown.line(format_path(path)), shown.text(expected), actual)
