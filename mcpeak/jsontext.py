"""JSON text that keeps key order and the spelling of numbers."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from json.encoder import encode_basestring as quote
from math import isfinite
from typing import Any

MAX_DEPTH = 128

_NEGATIVE_ZERO = re.compile(r"-0(?![\w.])")
_UNSTRUCTURED = bytes(set(range(256)) - set(b'"[]{}:'))


class _Spelled:
    text: str


class _SpelledFloat(_Spelled, float):
    """A number such as `1.10` or `1e3`, which Python would write another way."""


class _NegativeZero(_Spelled, int):
    text = "-0"


def parse(text: str | bytes, *, unique_keys: bool = False) -> Any:
    """Raise ValueError, with a message for users, on anything but strict JSON."""
    if isinstance(text, bytes):
        text = decode(text)
    needs_outline = unique_keys or text.count("[") + text.count("{") > MAX_DEPTH
    outline = _outline(text) if needs_outline else b""
    sizes: list[int] = []

    def measure(members: dict[str, Any]) -> dict[str, Any]:
        sizes.append(len(members))
        return members

    has_negative_zero = bool(_NEGATIVE_ZERO.search(text))
    try:
        value = _decoder(has_negative_zero, measure if unique_keys else None).decode(text)
        too_deep = len(outline) > MAX_DEPTH and _is_too_deep(outline)
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    # Counting is much quicker than looking at the pairs of every object.
    if unique_keys and sum(sizes) < outline.count(b":"):
        json.loads(text, object_pairs_hook=_refuse_repeats)
    return value


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32, with or without a BOM, as `json.loads` does."""
    return data.decode(json.detect_encoding(data))


def compact(value: Any) -> str:
    return _text(value, "", "", ":")


def pretty(value: Any) -> str:
    return _text(value, "\n", "  ", ": ")


def encode(value: Any) -> bytes:
    return to_bytes(compact(value))


def to_bytes(text: str) -> bytes:
    # A lone surrogate becomes the JSON escape that it was read from.
    return text.encode(errors="backslashreplace")


def _text(value: Any, margin: str, step: str, colon: str) -> str:
    pieces: list[str] = []
    _write(value, pieces.append, margin, step, colon)
    return "".join(pieces)


def _write(value: Any, out: Callable[[str], None], margin: str, step: str, colon: str) -> None:
    if isinstance(value, str):
        out(quote(value))
    elif isinstance(value, dict):
        lead, inner = "{", margin + step
        for key, item in value.items():
            out(f"{lead}{inner}{quote(str(key))}{colon}")
            _write(item, out, inner, step, colon)
            lead = ","
        out(margin + "}" if value else "{}")
    elif isinstance(value, (list, tuple)):
        lead, inner = "[", margin + step
        for item in value:
            out(lead + inner)
            _write(item, out, inner, step, colon)
            lead = ","
        out(margin + "]" if value else "[]")
    else:
        out(_scalar(value))


def _scalar(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, _Spelled):
        return value.text
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, float) and isfinite(value):
        return float.__repr__(value)
    raise ValueError(f"{value!r:.80} is not a JSON value")


@lru_cache(maxsize=4)
def _decoder(has_negative_zero: bool, object_hook: Any) -> json.JSONDecoder:
    """Making one costs as much as reading a short message."""
    return json.JSONDecoder(
        parse_float=_float,
        parse_int=_integer if has_negative_zero else None,
        parse_constant=_refuse_constant,
        object_hook=object_hook,
    )


def _float(text: str) -> float:
    number = float(text)
    if repr(number) == text:
        return number
    spelled = _SpelledFloat(number)
    spelled.text = text
    return spelled


def _integer(text: str) -> int:
    return _NegativeZero() if text == "-0" else int(text)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    members = dict(pairs)
    for key, _ in pairs:
        if members.pop(key, pairs) is pairs:
            raise ValueError(f"the key {quote(key)} appears twice in one object")


def _outline(text: str) -> bytes:
    """The brackets and colons that are outside strings, with braces turned into brackets."""
    data = to_bytes(text)
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(bytes.maketrans(b"{}", b"[]"), _UNSTRUCTURED)
    return b"".join(marks.replace(b'""', b"").split(b'"')[::2])


def _is_too_deep(outline: bytes) -> bool:
    brackets = outline.replace(b":", b"")
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)
