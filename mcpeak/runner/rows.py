"""Differences and schema violations as redacted rows of path, expected and actual."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any
from unicodedata import normalize

from mcpeak.output_redaction import OutputRedactor
from mcpeak.problems import preview
from mcpeak.runner.events import Row
from mcpeak.schema import Violation
from mcpeak.terminal import shorten
from mcpeak_recorder.base.jsondiff import ABSENT, Difference
from mcpeak_recorder.base.jsonpath import format_path

MAX_ROWS = 20
_WIDTH = 120
_CONTEXT = 30


def difference_rows(found: Sequence[Difference], output: OutputRedactor) -> list[Row]:
    return [_difference_row(difference, output) for difference in found[:MAX_ROWS]]


def violation_rows(found: Sequence[Violation], value: Any, output: OutputRedactor) -> list[Row]:
    return [_violation_row(violation, value, output) for violation in found[:MAX_ROWS]]


def left_out(found: Sequence[object]) -> list[str]:
    return ["… and more"] if len(found) > MAX_ROWS else []


def _difference_row(difference: Difference, output: OutputRedactor) -> Row:
    path, *values = difference
    sides = [value if value is ABSENT else output.value(value, path) for value in values]
    if all(isinstance(side, str) for side in sides):
        words = _contrast(sides)
    else:
        words = ["nothing" if side is ABSENT else preview(side, _WIDTH) for side in sides]
    return Row(output.line(format_path(path)), *words)


def _contrast(texts: list[str]) -> list[str]:
    """Two strings, shown from where they part, and spelt out if they would look the same."""
    pairs = enumerate(zip(*texts, strict=False))
    shared = next((at for at, (one, other) in pairs if one != other), min(map(len, texts)))
    start = shared - _CONTEXT
    if start > _CONTEXT:
        texts = ["…" + text[start:] for text in texts]
    if len({normalize("NFKC", text) for text in texts}) == 1:
        return [shorten(json.dumps(text), 4 * _WIDTH) for text in texts]
    return [preview(text, _WIDTH) for text in texts]


def _violation_row(violation: Violation, value: Any, output: OutputRedactor) -> Row:
    path, keyword, expected, actual = violation
    with suppress(LookupError, TypeError):
        actual = preview(output.value(reduce(getitem, path, value), path), _WIDTH)
    if keyword in ("const", "enum"):
        expected = output.value(expected, path)
    return Row(output.line(format_path(path)), output.text(expected), actual)
