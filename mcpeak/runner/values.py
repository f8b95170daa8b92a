"""What the references of a flow stand for while it runs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcpeak.model.assertion_schemas import compiled
from mcpeak.model.references import ENVIRONMENT, UNIQUE, as_text, escaped, fill, reference
from mcpeak.model.suite import Json
from mcpeak.runner.body import NoBody, body_of, texts_of
from mcpeak.schema import InvalidSchema
from mcpeak_recorder import CALL_TOOL, Operation
from mcpeak_recorder.base.jsonpath import JsonPath, find, members, parse_pattern, value_at

# A JavaScript server would round a longer number.
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,14}")
_SHORTEST_TELLING_TEXT = 6


class Unsaved(LookupError):
    """The value is not there, since the step that saves it failed."""


class _Digits(int):
    """A number that was found in prose, which does not say whether it is a number or text."""

    def __eq__(self, other: object) -> bool:
        return other == str(self) or other == int(self)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


class Values:
    def __init__(self, unique: str, environment: Mapping[str, str]) -> None:
        self._values: dict[str, Any] = {UNIQUE: unique}
        self._values |= {ENVIRONMENT + name: value for name, value in environment.items()}
        self._saved_from: dict[object, str] = {}

    def fill(self, value: Any) -> Any:
        """Raises Unsaved."""
        return fill(value, self._lookup)

    def fill_operation(self, operation: Operation, tools: Mapping[str, Json]) -> Operation:
        name, params = as_text(self.fill(operation.name)), self.fill(operation.params)
        places = dict(_filled_in(operation.params, params, ()))
        if operation.method != CALL_TOOL:
            # MCP has only text in a URI, in a prompt's arguments and in a completion.
            for path, value in places.items():
                _put(params, path, as_text(value))
        elif places:
            _fit_types(params, places, tools.get(name, {}).get("inputSchema", True))
        return replace(operation, name=name, params=params)

    def save(self, name: str, source: str | Mapping[str, str], answer: Json) -> bool:
        """Whether the answer has the value."""
        if isinstance(source, str):
            found = _at_path(source, answer)
            self._saved_from[parse_pattern(source)[-1]] = name
        else:
            found = _in_text(source["pattern"], answer)
        if found:
            self._values[name] = found[0]
        return bool(found)

    def with_references(self, value: Any, path: JsonPath) -> Any:
        """A string or number of an answer, written so that it holds in the next run too."""
        name = self._saved_from.get(path[-1]) if path else None
        if name in self._values and self._values[name] == value:
            return reference(name)
        if not isinstance(value, str):
            return value
        names = {
            text: name
            for name, text in self._values.items()
            if isinstance(text, str) and len(text) >= _SHORTEST_TELLING_TEXT
        }
        if not names:
            return escaped(value)
        any_of_them = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(any_of_them, lambda match: reference(names[match[0]]), escaped(value))

    def _lookup(self, name: str) -> Any:
        if name not in self._values:
            raise Unsaved(name)
        return self._values[name]


def _at_path(path: str, answer: Json) -> list[Any]:
    """The value in a list of its own, or no value. A path with `*` gives all that it names."""
    pattern = parse_pattern(path)
    places = [answer.get("structuredContent")]
    with suppress(NoBody):
        places.insert(0, body_of(answer))
    for place in places:
        if found := [value for _, value in find(place, pattern)]:
            return [found] if None in pattern else found
    return []


def _in_text(pattern: str, answer: Json) -> list[Any]:
    for text in texts_of(answer):
        if match := re.search(pattern, text):
            captured = next((group for group in match.groups() if group is not None), match[0])
            return [_Digits(captured) if _WHOLE_NUMBER.fullmatch(captured) else captured]
    return []


def _filled_in(written: Any, filled: Any, at: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    """Each place where a reference stood, with its value."""
    if isinstance(written, str) and written != filled:
        yield at, filled
    for (_, old), (step, new) in zip(members(written), members(filled), strict=False):
        yield from _filled_in(old, new, (*at, step))


def _fit_types(arguments: Json, places: Mapping[JsonPath, Any], schema: Any) -> None:
    """One tool may give an id as 17 and the next one take it as "17", or the other way round."""
    others: dict[JsonPath, str | int] = {}
    for path, value in places.items():
        if isinstance(value, int) and not isinstance(value, bool):
            _put(arguments, path, int(value))
            others[path] = str(value)
        elif isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value):
            others[path] = int(value)
    # `mcpeak lint` reports a schema that is invalid.
    with suppress(InvalidSchema):
        for violation in compiled(schema).violations(arguments) if others else ():
            if violation.path in others and violation.keyword in ("type", "enum", "anyOf", "oneOf"):
                _put(arguments, violation.path, others[violation.path])


def _put(container: Any, path: JsonPath, value: Any) -> None:
    value_at(container, path[:-1])[path[-1]] = value
