"""One spelling for equal JSON values."""

from collections.abc import Callable
from functools import cache
from typing import Any


def canonical(value: object) -> str:
    """Key order is free, array order counts, `1.0` is `1`, and `true` is not `1`."""
    try:
        return _writer()(value)
    except ValueError:
        return _writer()(_plain(value))


@cache
def _writer() -> Callable[[object], str]:
    from jsonschema_rs import canonical

    return canonical.json.to_string


def _plain(value: Any) -> Any:
    """The writer takes neither subclasses of numbers nor lone surrogates."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    # Adding zero gives a plain int or float.
    return value + 0 if isinstance(value, int | float) and not isinstance(value, bool) else value
