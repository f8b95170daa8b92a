"""JSON text that keeps key order and the spelling of numbers."""

import json
from json.encoder import encode_basestring as quote
from math import isfinite
from typing import Any

MAX_DEPTH = 128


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
    try:
        value = json.loads(
            text,
            parse_float=_float,
            parse_int=_integer if "-0" in text else None,
            parse_constant=_refuse_constant,
            object_pairs_hook=_without_repeats if unique_keys else None,
        )
        too_deep = text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value)
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    return value


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32, with or without a BOM, as `json.loads` does."""
    return data.decode(json.detect_encoding(data))


def compact(value: Any) -> str:
    return _write(value, "", "")


def pretty(value: Any) -> str:
    return _write(value, "\n", "  ")


def encode(value: Any) -> bytes:
    return to_bytes(compact(value))


def to_bytes(text: str) -> bytes:
    # A lone surrogate becomes the JSON escape that it was read from.
    return text.encode(errors="backslashreplace")


def _write(value: Any, margin: str, step: str) -> str:
    if isinstance(value, str):
        return quote(value)
    inner = margin + step
    if isinstance(value, dict):
        colon = ": " if step else ":"
        parts = [quote(str(k)) + colon + _write(v, inner, step) for k, v in value.items()]
        return f"{{{inner}{(',' + inner).join(parts)}{margin}}}" if parts else "{}"
    if isinstance(value, (list, tuple)):
        parts = [_write(item, inner, step) for item in value]
        return f"[{inner}{(',' + inner).join(parts)}{margin}]" if parts else "[]"
    return _scalar(value)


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


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        repeated = next(key for key, _ in pairs if members.pop(key, pairs) is pairs)
        raise ValueError(f"the key {quote(repeated)} appears twice in one object")
    return members


def _is_too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
