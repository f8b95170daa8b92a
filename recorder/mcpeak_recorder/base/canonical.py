"""One spelling for equal JSON values."""

from collections.abc import Callable
from functools import cache
from typing import Any

from mcpeak_recorder.base.jsontext import normal_number


def canonical(value: object) -> str:
    """Key order is free, array order counts, numbers are exact, and `true` is not `1`."""
    try:
        return _writer()(value)
    except ValueError:
        return _write_piecewise(value)


@cache
def _writer() -> Callable[[object], str]:
    from jsonschema_rs import canonical

    return canonical.json.to_string


def _write_piecewise(value: Any) -> str:
    """The writer takes neither numbers that keep their spelling nor lone surrogates."""
    if isinstance(value, dict):
        fields = (f"{canonical(key)}:{_write_piecewise(value[key])}" for key in sorted(value))
        return "{" + ",".join(fields) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_write_piecewise, value)) + "]"
    if isinstance(value, str):
        return _writer()(value.encode(errors="backslashreplace").decode())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _writer()(value)
    return _write_number(value)


def _write_number(number: float) -> str:
    plain = number + 0
    if plain == number:
        return _writer()(plain)
    # A float cannot hold it. A whole number is written out, to equal the same one read as an int.
    digits, _, exponent = normal_number(number).partition("e")
    return digits + "0" * int(exponent) if 0 <= int(exponent) <= 308 else f"{digits}e{exponent}"
