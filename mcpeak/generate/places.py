"""A place in an input, from which a case changes one thing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mcpeak.generate.samples import Sample
from mcpeak_recorder.base.jsonpath import JsonPath, format_path, value_at

_NAMES_SHOWN = 5


class Place(NamedTuple):
    """A path in a valid input, and the paths there whose values were made up.

    `above` has the definitions of the containers on the way here.
    """

    input: dict[str, Any]
    path: JsonPath = ()
    made_up: tuple[JsonPath, ...] = ()
    above: frozenset[object] = frozenset()

    @property
    def value(self) -> Any:
        return value_at(self.input, self.path)

    @property
    def sample(self) -> Sample:
        return Sample(self.value, any(is_within(self.path, path) for path in self.made_up))

    def input_with(self, value: Any) -> dict[str, Any]:
        changed: dict[str, Any] = _replaced(self.input, self.path, value)
        return changed

    def holding(self, value: Any) -> Place:
        return Place(self.input_with(value), self.path, self.made_up, self.above)

    def step(self, key: str | int) -> Place:
        return Place(self.input, (*self.path, key), self.made_up, self.above)

    def marked(self, made_up: bool) -> Place:
        others = [path for path in self.made_up if not is_within(path, self.path)]
        return self._replace(made_up=(*others, self.path) if made_up else tuple(others))


def is_within(path: JsonPath, outer: JsonPath) -> bool:
    return path[: len(outer)] == outer


def field_name(path: JsonPath) -> str:
    return format_path(path) or "the input"


def field_names(paths: Sequence[JsonPath]) -> str:
    shown = ", ".join(map(field_name, paths[:_NAMES_SHOWN]))
    return f"{shown}, …" if len(paths) > _NAMES_SHOWN else shown


def _replaced(whole: Any, path: JsonPath, value: Any) -> Any:
    if not path:
        return value
    copy = whole.copy()
    copy[path[0]] = _replaced(whole[path[0]], path[1:], value)
    return copy
