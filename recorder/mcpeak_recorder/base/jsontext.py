"""JSON text that keeps key order, and the spelling and exact value of numbers."""

import json
import marshal
import os
import re
from functools import lru_cache, partial
from typing import Any, NoReturn

MAX_DEPTH = 128

NEGATIVE_ZERO = re.compile(r"-0(?![\w.])")
_UNSTRUCTURED = bytes(set(range(256)) - set(b'"[]{}:'))
_MARK = os.urandom(12).hex()


class _Spelled:
    text: str


class _SpelledFloat(_Spelled, float):
    """A number such as `1.10` or `1e3`, which could be written back another way.

    It equals another number by its written digits, of which a float holds only the first 17.
    """

    def __eq__(self, other: object) -> bool:
        if isinstance(other, bool) or not isinstance(other, int | float):
            return False
        return normal_number(self) == normal_number(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


class _NegativeZero(_Spelled, int):
    text = "-0"


def parse(text: str | bytes, *, unique_keys: bool = False, max_depth: int = MAX_DEPTH) -> Any:
    """Raise ValueError, with a message for users, on anything but strict JSON."""
    if isinstance(text, bytes):
        text = decode(text)
    outline = _outline(text) if unique_keys or _opens_more_than(text, max_depth) else b""
    sizes: list[int] = []

    def measure(members: dict[str, Any]) -> dict[str, Any]:
        sizes.append(len(members))
        return members

    hooks: dict[str, Any] = {"object_hook": measure} if unique_keys else {}
    if NEGATIVE_ZERO.search(text):
        hooks["parse_int"] = _integer
    try:
        value = (_decoder(**hooks) if hooks else _USUAL_DECODER).decode(text)
        too_deep = len(outline) > max_depth and _nests_past(outline, max_depth)
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"it is nested more than {max_depth} levels deep")
    # Counting is much quicker than looking at the pairs of every object.
    if unique_keys and sum(sizes) < outline.count(b":"):
        json.loads(text, object_pairs_hook=_refuse_repeats)
    return value


def is_deeper_than(text: str, levels: int) -> bool:
    """Whether valid JSON nests past this, without parsing it."""
    return _opens_more_than(text, levels) and _nests_past(_outline(text), levels)


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32, with or without a BOM, as `json.loads` does."""
    return data.decode(json.detect_encoding(data))


def compact(value: Any) -> str:
    return _text(_COMPACT, value)


def pretty(value: Any) -> str:
    return _text(_PRETTY, value)


def laid_out(value: Any, indent: str | None, space: str) -> str:
    """On one line when there is no `indent`. `space` follows each colon and comma in a line."""
    separators = ("," if indent else f",{space}", f":{space}")
    return _text(_encoder(indent=indent, separators=separators), value)


def normal_number(number: float) -> str:
    """One spelling for all numbers of exactly this value, such as `11e-1` for `1.10`."""
    text = number.text if isinstance(number, _Spelled) else repr(number)
    mantissa, _, power = text.lower().partition("e")
    whole, _, fraction = mantissa.removeprefix("-").partition(".")
    digits = (whole + fraction).lstrip("0")
    significant = digits.rstrip("0")
    exponent = int(power or 0) - len(fraction) + len(digits) - len(significant)
    sign = "-" if text.startswith("-") else ""
    return f"{sign}{significant}e{exponent}" if significant else "0"


def encode(value: Any) -> bytes:
    return to_bytes(compact(value))


def to_bytes(text: str) -> bytes:
    # A lone surrogate becomes the JSON escape that it was read from.
    return text.encode(errors="backslashreplace")


def _text(encoder: json.JSONEncoder, value: Any) -> str:
    try:
        marshal.dumps(value)  # It refuses subclasses, so it finds spelled numbers without a walk.
    except ValueError:
        return encoder.encode(_marked(value)).replace(f'"{_MARK}<', "").replace(f'>{_MARK}"', "")
    return encoder.encode(value)


def _marked(value: Any) -> Any:
    """The encoder would respell a number, so it passes through as a marked string."""
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_marked(item) for item in value]
    return f"{_MARK}<{value.text}>{_MARK}" if isinstance(value, _Spelled) else value


@lru_cache(maxsize=4096)
def parse_float(text: str) -> float:
    number = float(text)
    if repr(number) == text and "e" not in text:  # Each library has its way with exponents.
        return number
    spelled = _SpelledFloat(number)
    spelled.text = text
    return spelled


def _integer(text: str) -> int:
    return _NegativeZero() if text == "-0" else int(text)


def _refuse(value: object) -> NoReturn:
    raise ValueError(f"{value!s:.80} is not a JSON value")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    members = dict(pairs)
    for key, _ in pairs:
        if members.pop(key, pairs) is pairs:
            raise ValueError(f"the key {compact(key)} appears twice in one object")


def _outline(text: str) -> bytes:
    """The brackets and colons that are outside strings, with braces turned into brackets."""
    data = to_bytes(text)
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(bytes.maketrans(b"{}", b"[]"), _UNSTRUCTURED)
    return b"".join(marks.replace(b'""', b"").split(b'"')[::2])


def _opens_more_than(text: str, brackets: int) -> bool:
    return text.count("[") + text.count("{") > brackets


def _nests_past(outline: bytes, levels: int) -> bool:
    brackets = outline.replace(b":", b"")
    for _ in range(levels):
        brackets = brackets.replace(b"[]", b"")
        if not brackets:
            return False
    return bool(brackets)


# Making one of these costs as much as handling a short message.
_decoder = partial(json.JSONDecoder, parse_float=parse_float, parse_constant=_refuse)
_encoder = partial(json.JSONEncoder, ensure_ascii=False, allow_nan=False, default=_refuse)
_USUAL_DECODER = _decoder()
_COMPACT = _encoder(separators=(",", ":"))
_PRETTY = _encoder(indent=2)
