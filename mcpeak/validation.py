"""Checking a user's file against a declared shape, with every problem named at once.

It needs no JSON Schema validator, which would delay the start of each command.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from mcpeak.problems import InvalidFile, Problem, preview, suggest
from mcpeak_recorder.base.jsonpath import JsonPath, members

Check = Callable[[Any, JsonPath], Iterable[Problem]]


class Shape:
    """What a value must be. `expected` finishes the sentence "expected …".

    `check` looks further into a value that is accepted. Problems quote a wrong value, unless
    it may be a secret.
    """

    def __init__(
        self,
        expected: str,
        accepts: Callable[[Any], object],
        check: Check | None = None,
        *,
        may_be_secret: bool = False,
    ) -> None:
        self.expected = expected
        self._accepts = accepts
        self._check = check
        self._may_be_secret = may_be_secret

    def problems(self, value: Any, path: JsonPath = ()) -> Iterable[Problem]:
        if self._accepts(value):
            return self._check(value, path) if self._check else ()
        given = "" if self._may_be_secret else f", got {preview(value)}"
        return [Problem(path, f"expected {self.expected}{given}.")]

    def then(self, check: Check) -> Shape:
        """The same shape, with a check of its meaning for values that have no other problem."""

        def both(value: Any, path: JsonPath) -> Iterable[Problem]:
            return list(self.problems(value, path)) or check(value, path)

        return Shape(self.expected, self._accepts, both, may_be_secret=self._may_be_secret)

    def require(self, value: Any, subject: str) -> None:
        """`subject` reads like "The suite a.json"."""
        if problems := list(self.problems(value)):
            raise InvalidFile(subject, problems)


ANYTHING = Shape("a value", lambda value: True)
BOOLEAN = Shape("true or false", lambda value: isinstance(value, bool))
OBJECT = Shape("an object", lambda value: isinstance(value, dict))
STRING = Shape("a string", lambda value: isinstance(value, str))
SECRET = Shape("a string", lambda value: isinstance(value, str), may_be_secret=True)
TEXT = Shape("a string that is not empty", lambda value: isinstance(value, str) and value)


def whole_number(low: int, high: int, expected: str = "") -> Shape:
    def accepts(value: Any) -> bool:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return is_number and low <= value <= high and value % 1 == 0

    return Shape(expected or f"a whole number from {low} to {high}", accepts)


def one_of(choices: Iterable[str]) -> Shape:
    words = list(choices)
    expected = f"one of {', '.join(words)}"

    def check(value: Any, path: JsonPath) -> Iterator[Problem]:
        if value not in words:
            hint = suggest(str(value), words)
            yield Problem(path, f"expected {expected}, got {preview(value)}.{hint}")

    return Shape(expected, lambda value: True, check)


def list_of(item: Shape, expected: str = "", *, may_be_empty: bool = True) -> Shape:
    return Shape(
        expected or ("a list" if may_be_empty else "a list that is not empty"),
        lambda value: isinstance(value, list) and (value or may_be_empty),
        _each(item),
        may_be_secret=item is SECRET,
    )


def mapping_of(item: Shape, expected: str = "an object") -> Shape:
    """An object whose keys are the user's to choose."""
    return Shape(
        expected, lambda value: isinstance(value, dict), _each(item), may_be_secret=item is SECRET
    )


def record(
    required: Mapping[str, Shape] | None = None,
    optional: Mapping[str, Shape] | None = None,
    *,
    expected: str = "an object",
    other_keys: bool = False,
) -> Shape:
    """An object with these keys. Any other is a problem, unless `other_keys` allows it."""
    needed = required or {}
    known = {**needed, **(optional or {})}

    def check(value: dict[str, Any], path: JsonPath) -> Iterator[Problem]:
        for key, given in value.items():
            if key in known:
                yield from known[key].problems(given, (*path, key))
            elif not other_keys:
                hint = suggest(key, known) or f" The keys here are {', '.join(known)}."
                yield Problem((*path, key), f"unknown key.{hint}")
        for key, shape in needed.items():
            if key not in value:
                yield Problem((*path, key), f"missing; expected {shape.expected}.")

    return Shape(expected, lambda value: isinstance(value, dict), check)


def variant(shapes: Mapping[str, Shape], key: str = "type") -> Shape:
    """An object whose `key` says which shape the rest of it has."""
    kinds = one_of(shapes)

    def check(value: dict[str, Any], path: JsonPath) -> Iterable[Problem]:
        if problems := list(kinds.problems(value.get(key), (*path, key))):
            return problems
        rest = {name: member for name, member in value.items() if name != key}
        return shapes[value[key]].problems(rest, path)

    return Shape("an object", lambda value: isinstance(value, dict), check)


def _each(item: Shape) -> Check:
    def check(container: Any, path: JsonPath) -> Iterator[Problem]:
        for step, member in members(container):
            yield from item.problems(member, (*path, step))

    return check
