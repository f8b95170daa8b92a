"""What a mock remembers between calls."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

START = "start"
MAIN_FLOW = ""
EMPTY: Mapping[Any, Any] = MappingProxyType({})

Flows = Mapping[str, str]
"""The state of each flow, by the flow's name. Flows move apart from one another."""


class State(NamedTuple):
    """`State()` is where a mock begins. A call gives a new one, and never changes the old."""

    flows: Flows = EMPTY
    uses: Mapping[int, int] = EMPTY
    """How often a response with `sequence` or `times` has answered, by its index."""
    aliases: Mapping[str, str] = EMPTY
    """The live text that each recorded one stands for."""

    def of(self, flow: str = MAIN_FLOW) -> str:
        return self.flows.get(flow, START)

    def fits(self, wanted: Flows) -> bool:
        return all(self.of(flow) == name for flow, name in wanted.items())

    def __str__(self) -> str:
        moved = {flow: name for flow, name in self.flows.items() if name != START}
        return describe(moved) or START


def is_state(value: Any) -> bool:
    if isinstance(value, dict):
        return all(name and isinstance(name, str) for name in value.values())
    return isinstance(value, str) and value != ""


def flows_in(value: Any) -> Flows:
    """A `state` or `nextState` as it is written: one name, or a name for each flow."""
    return {MAIN_FLOW: value} if isinstance(value, str) else value or {}


def pairs_in(value: Any) -> Iterable[tuple[str, str]]:
    """The items of `flows_in(value)`."""
    return ((MAIN_FLOW, value),) if isinstance(value, str) else (value or {}).items()


def flows_as_json(flows: Flows) -> str | dict[str, str]:
    return flows[MAIN_FLOW] if flows.keys() == {MAIN_FLOW} else dict(flows)


def describe(flows: Flows) -> str:
    return ", ".join(f"{flow}: {name}" if flow else name for flow, name in flows.items())
