"""One spelling for equal JSON values."""

from typing import Any

lazy import jsonschema_rs

from mcpeak_recorder.base.jsontext import normal_number


def canonical(value: object) -> str:
    """Key order is free, array order counts, numbers are exact, and `true` is not `1`."""
    try:
        return _write(value)
    except ValueError:
        return _write_piecewise(value)


def _write(value: object) -> str:
    return jsonschema_rs.canonical.json.to_string(value)


def _write_piecewise(value: Any) -> str:
    """The writer takes neither numbers that keep their spelling nor lone surrogates."""
    if isinstance(value, dict):
        fields = (f"{canonical(key)}:{_write_piecewise(value[key])}" for key in sorted(value))
        return "{" + ",".join(fields) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_write_piecewise, value)) + "]"
    if isinstance(value, str):
        return _write(value.encode(errors="backslashreplace").decode())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _write(value)
    return _write_number(value)


def _write_number(number: float) -> str:
    plain = number + 0
    if plain == number:
        return _write(plain)
    # A float cannot hold it. A whole number is written out, to equal the same one read as an int.
    digits, _, exponent = normal_number(number).partition("e")
    return digits + "0" * int(exponent) if 0 <= int(exponent) <= 308 else f"{digits}e{exponent}"
