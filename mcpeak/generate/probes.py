"""Walking a valid input to find a probe for every rule, each checked by the validator."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from mcpeak.generate.changes import VALID_RULES, Change, changes, wrong_type
from mcpeak.generate.samples import Sample, Sampler
from mcpeak.generate.shapes import Document, Node, Shape
from mcpeak.problems import JsonPath

MAX_FIELD_DEPTH = 10
MAX_USES_OF_A_DEFINITION = 3
_TRIES = 8


class Probe(NamedTuple):
    """`input` is None when no input tests this rule alone."""

    change: Change
    path: JsonPath
    input: dict[str, Any] | None
    made_up: tuple[JsonPath, ...] = ()

    @property
    def is_valid(self) -> bool:
        return self.change.rule in VALID_RULES


class Place(NamedTuple):
    """A path in a valid input, and the paths there whose values were made up."""

    input: dict[str, Any]
    path: JsonPath = ()
    made_up: tuple[JsonPath, ...] = ()
    above: tuple[Node, ...] = ()

    @property
    def sample(self) -> Sample:
        made_up = any(self.path[: len(path)] == path for path in self.made_up)
        return Sample(value_at(self.input, self.path), made_up)

    def holding(self, value: Any) -> "Place":
        return self._replace(input=_replaced(self.input, self.path, value))

    def step(self, key: str | int) -> "Place":
        return self._replace(path=(*self.path, key))

    def marked(self, made_up: bool) -> "Place":
        others = tuple(path for path in self.made_up if path[: len(self.path)] != self.path)
        return self._replace(made_up=(*others, self.path) if made_up else others)


class Prober:
    def __init__(self, document: Document, sampler: Sampler) -> None:
        self._document, self._sampler = document, sampler
        self._uses: Counter[Node] = Counter()
        self._visited: set[tuple[Node, JsonPath]] = set()

    def probes(self, node: Node, place: Place) -> Iterator[Probe]:
        self._visited.add((node, place.path))
        self._uses[node] += 1
        place = place._replace(above=(*place.above, node))
        if place.path:
            yield from (self._probe(place, change) for change in wrong_type(node))
        for shape in node.shapes:
            there = place if shape.accepts(place.sample.value) else self._as(shape, place)
            if len(node.shapes) > 1 and there:
                name = _variant_name(shape)
                change = Change(f"branch-variant-{{}}-{name}", f"{{}} as {name}", ())
                yield Probe(change, place.path, there.input, there.made_up)
            if there:
                yield from self._of_shape(shape, there)

    def _of_shape(self, shape: Shape, place: Place) -> Iterator[Probe]:
        current = place.sample
        if shape.kind == "object":
            entries = (
                ()
                if shape.is_closed and not shape.every("patternProperties")
                else self._entries(shape, current)
            )
            for name in dict.fromkeys(chain(shape.declared, shape.required, entries)):
                yield from self._of_child(shape.field(name), shape, place, name)
        elif shape.kind == "array":
            for index in range(shape.tuple_length + 1):
                if shape.item(index).schemas and index != shape.most("maxItems"):
                    yield from self._of_child(shape.item(index), shape, place, index)
        yield from (self._probe(place, change) for change in changes(shape, current, self._sampler))

    def _entries(self, shape: Shape, current: Sample) -> Iterator[str]:
        """One key for each rule that a map has about its values."""
        if not (
            shape.every("patternProperties")
            or any(isinstance(rule, dict) and rule for rule in shape.every("additionalProperties"))
        ):
            return
        seen = set()
        for key in chain(current.value, islice(self._sampler.free_keys(shape), 20)):
            rules = tuple(map(id, shape.field(key).schemas))
            if key not in shape.declared and rules and rules not in seen:
                seen.add(rules)
                yield key

    def _of_child(self, node: Node, parent: Shape, place: Place, key: str | int) -> Iterator[Probe]:
        child = place.step(key)
        if self._is_spent(node, child):
            return
        container = place.sample.value
        if key in (container if isinstance(container, dict) else range(len(container))):
            yield from self._without(parent, place, key)
        elif node.shapes:
            added = self._first_valid(self._additions(node, parent, place, key))
            change = Change("branch-with-{}", "an input with {}", ())
            yield Probe(change, child.path, added and added.input, added.made_up if added else ())
            if not added:
                return
            child = added
            yield from self._without_dependencies(parent, added._replace(path=place.path), key)
        if node.shapes:
            yield from self.probes(node, child)

    def _is_spent(self, node: Node, place: Place) -> bool:
        """Shared and recursive definitions would otherwise multiply the cases at every level."""
        return (
            len(place.path) > MAX_FIELD_DEPTH
            or (node, place.path) in self._visited
            or (
                bool(node.schemas)
                and (node in place.above or self._uses[node] >= MAX_USES_OF_A_DEFINITION)
            )
        )

    def _without(self, parent: Shape, place: Place, key: str | int) -> Iterator[Probe]:
        if isinstance(key, str) and (key in parent.required or key in parent.declared):
            rest = {name: value for name, value in place.sample.value.items() if name != key}
            label = "missing-{}" if key in parent.required else "branch-without-{}"
            probe = self._probe(place, Change(label, "an input without {}", [rest]))
            yield probe._replace(path=(*place.path, key))

    def _without_dependencies(self, parent: Shape, place: Place, key: str | int) -> Iterator[Probe]:
        for needed in parent.needed_with(str(key)):
            rest = {name: value for name, value in place.sample.value.items() if name != needed}
            probe = self._probe(place, Change("missing-{}", f"{key} without {{}}", [rest]))
            yield probe._replace(path=(*place.path, needed))

    def _additions(
        self, node: Node, parent: Shape, place: Place, key: str | int
    ) -> Iterator[Place]:
        container = Sample(place.sample.value)
        if isinstance(key, int):
            if longer := self._sampler.with_length(parent, container, key + 1):
                yield place.holding(longer.value).step(key).marked(longer.made_up)
            return
        for sample in filter(None, chain([self._sampler.first(node)], self._sampler.of_node(node))):
            start = Sample(container.value | {key: sample.value})
            if wider := self._sampler.with_fields(parent, start, [key]):
                yield place.holding(wider.value).step(key).marked(sample.made_up)
            else:
                return

    def _as(self, shape: Shape, place: Place) -> Place | None:
        options = (place.holding(s.value).marked(s.made_up) for s in self._sampler.of_shape(shape))
        return self._first_valid(options)

    def _first_valid(self, places: Iterable[Place]) -> Place | None:
        is_valid = self._document.validator.is_valid
        return next((place for place in islice(places, _TRIES) if is_valid(place.input)), None)

    def _probe(self, place: Place, change: Change) -> Probe:
        broken_rules = 0 if change.rule in VALID_RULES else 1
        inputs = (place.holding(value).input for value in change.values)
        violations = self._document.validator.violations
        found = next((one for one in inputs if len(violations(one)) == broken_rules), None)
        return Probe(change, place.path, found, place.made_up)


def value_at(value: Any, path: JsonPath) -> Any:
    for step in path:
        value = value[step]
    return value


def _replaced(whole: Any, path: JsonPath, value: Any) -> Any:
    if not path:
        return value
    copy = whole.copy()
    copy[path[0]] = _replaced(whole[path[0]], path[1:], value)
    return copy


def _variant_name(shape: Shape) -> str:
    """Its type or its tag, so that ids hold when alternatives are added or reordered."""
    fields = (shape.field(name) for name in shape.declared if shape.kind == "object")
    for option in chain([shape], (node.shapes[0] for node in fields if len(node.shapes) == 1)):
        if option.kind == "enum" and len(option.members) == 1:
            return str(option.members[0])[:40]
    return shape.kind
