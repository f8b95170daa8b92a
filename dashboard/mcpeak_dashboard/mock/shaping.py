"""Cutting a body down to the fields that were ticked."""

from itertools import takewhile
from typing import Any

from mcpeak_recorder.base.jsonpath import JsonPath, value_at


def ticked_in(value: Any, paths: list[JsonPath]) -> Any:
    """The ticked fields, without the objects that wrap them all."""
    levels = zip(*(path[:-1] for path in paths), strict=False)
    shared = takewhile(lambda steps: len(set(steps)) == 1 and isinstance(steps[0], str), levels)
    wrappers = tuple(steps[0] for steps in shared)
    return _keep(value_at(value, wrappers), [path[len(wrappers) :] for path in paths])


def _keep(value: Any, paths: list[JsonPath]) -> Any:
    """A field ticked in one item of a list is kept in every item. A ticked item is kept whole."""
    if () in paths or not isinstance(value, dict | list):
        return value
    if isinstance(value, dict):
        below = {key: [path[1:] for path in paths if path[0] == key] for key in value}
        return {key: _keep(value[key], inner) for key, inner in below.items() if inner}
    items = {path[0] for path in paths if len(path) == 1}
    fields = [path[1:] for path in paths if len(path) > 1]
    kept = ((index, item) for index, item in enumerate(value) if fields or index in items)
    return [item if index in items else _keep(item, fields) for index, item in kept]
