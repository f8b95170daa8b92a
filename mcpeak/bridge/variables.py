"""Filling in `{{variables}}`, with each credential kept to its origins."""

import random
import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mcpeak.adapter import Failure
from mcpeak.bridge.model import BASE_NAMES
from mcpeak.problems import preview

REFERENCE = re.compile(r"\{\{([^{}]*)\}\}")
MAX_DEPTH = 20
MAX_EXPANSION = 32 * 1024 * 1024

DYNAMIC: dict[str, Callable[[], object]] = {
    "$guid": uuid.uuid4,
    "$randomUUID": uuid.uuid4,
    "$randomInt": lambda: random.randint(0, 1000),
    "$timestamp": lambda: int(time.time()),
    "$isoTimestamp": lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z",
}


class Variable(NamedTuple):
    """A credential may go only to its `origins`. Without a value, `{{name}}` stays as written."""

    value: str | None
    origins: frozenset[str] | None = None


Layer = Mapping[str, Variable]


def layer(variables: Mapping[str, Variable]) -> Layer:
    """Each spelling of the base stands for the others."""
    bases = (variables[name] for name in BASE_NAMES if name in variables)
    base = next((variable for variable in bases if variable.value), None)
    return {**dict.fromkeys(BASE_NAMES, base), **variables} if base else variables


def unbound(variables: Mapping[str, str]) -> Layer:
    return layer({name: Variable(value) for name, value in variables.items()})


class Scope:
    """The variables of one request. Earlier layers win.

    With `literal`, nothing is filled into the values that the call itself gives.
    """

    def __init__(self, layers: Sequence[Layer], *, literal: bool = False) -> None:
        self._layers = layers
        self._literal = literal
        self.filled_in_given: set[str] = set()
        self._destinations: frozenset[str] = frozenset()
        self._budget = MAX_EXPANSION
        self._resolved: dict[str, str] = {}
        # Where every credential used so far may go; None until one is used.
        self.origins: frozenset[str] | None = None

    def send_to(self, destinations: frozenset[str]) -> None:
        """From here on, credentials that are meant for other origins are out of reach."""
        if self.origins is not None and not destinations <= self.origins:
            raise _withheld("A stored credential in the URL or the Host header")
        self._destinations = destinations

    def fill(self, text: str, trail: tuple[str, ...] = ()) -> str:
        """Innermost references first, so that `{{host-{{stage}}}}` works."""
        for depth in range(MAX_DEPTH):
            if "{{" not in text:
                return text
            filled = self._fill_innermost(text, trail, name_is_built=depth > 0)
            if filled == text:
                return text
            text = filled
        raise _too_deep()

    def fill_given(self, value: Any) -> Any:
        """Fill a value that the call gave, and note the variables for its result."""
        if isinstance(value, dict):
            return {self.fill_given(key): self.fill_given(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill_given(item) for item in value]
        if self._literal or not isinstance(value, str) or "{{" not in value:
            return value
        filled = self.fill(value)
        for match in REFERENCE.finditer(value):
            if self._resolved.get(match[1]) != match[0]:
                self.filled_in_given.add(match[1])
        return filled

    def _fill_innermost(self, text: str, trail: tuple[str, ...], name_is_built: bool) -> str:
        def replace(match: re.Match[str]) -> str:
            name = match[1]
            if name not in self._resolved:
                if name in DYNAMIC and not any(name in layer for layer in self._layers):
                    return str(DYNAMIC[name]())
                self._resolved[name] = self._resolve(name, trail, name_is_built)
            self._budget -= len(self._resolved[name]) + 32
            if self._budget < 0:
                raise Failure(
                    "VARIABLE_LIMIT", f"Variables expand to more than {MAX_EXPANSION >> 20} MB."
                )
            return self._resolved[name]

        return REFERENCE.sub(replace, text)

    def _resolve(self, name: str, trail: tuple[str, ...], name_is_built: bool) -> str:
        if name in trail:
            cycle = " → ".join((*trail[trail.index(name) :], name))
            raise Failure("VARIABLE_CYCLE", f"Variables refer to each other in a circle: {cycle}.")
        if len(trail) == MAX_DEPTH:
            raise _too_deep()
        may_hold_credential = name_is_built and self.origins is not None
        variable = self._find(name, "with a built name" if may_hold_credential else preview(name))
        if variable.origins is not None:
            known = variable.origins if self.origins is None else self.origins
            self.origins = known & variable.origins
        if variable.value is None:
            return f"{{{{{name}}}}}"
        return self.fill(variable.value, (*trail, name))

    def _find(self, name: str, label: str) -> Variable:
        candidates = [layer[name] for layer in self._layers if name in layer]
        for variable in candidates:
            if variable.origins is None or self._destinations <= variable.origins:
                return variable
        if candidates:
            raise _withheld(f"The stored credential in the variable {label}")
        raise Failure(
            "VARIABLE_MISSING",
            f"The variable {label} has no value.",
            "Pass it in `variables`, or set it with the set_config tool. If the braces are part "
            "of your own text, pass `literal`: true.",
        )


def _withheld(subject: str) -> Failure:
    return Failure(
        "CREDENTIAL_WITHHELD",
        f"{subject} is not meant for this request's origin, so nothing was sent.",
        "Supply a value of your own, or ask the operator to add the origin with --allow-origin.",
    )


def _too_deep() -> Failure:
    return Failure("VARIABLE_LIMIT", f"Variables are nested more than {MAX_DEPTH} levels deep.")
