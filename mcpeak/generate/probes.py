"""Walking a valid input to find a probe for every rule, each checked by the validator."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from mcpeak.generate.cases import slug
from mcpeak.generate.changes import VALID_RULES, Change, changes, wrong_type
from mcpeak.generate.samples import Sample, Sampler
from mcpeak.generate.shapes import Document, Node, Shape
from mcpeak.problems import JsonPath, format_path

MAX_FIELD_DEPTH = 10
MAX_USES_OF_A_DEFINITION = 3
_TRIES = 8
_FROM_THE_SCHEMA = ("bound", "branch-enum", "branch-boolean", "branch-without")


class Probe(NamedTuple):
    """`input` is None when no input tests this rule alone."""

    change: Change
    path: JsonPath
    input: dict[str, Any] | None
    made_up: tuple[JsonPath, ...] = ()

    @property
    def is_valid(self) -> bool:
        return self.change.rule in VALID_RULES

    @property
    def words(self) -> str:
        return self.change.words.replace("{}", field_name(self.path), 1)

    def case_id(self, tool: str) -> str:
        return slug(f"{tool}-{self.change.label.replace('{}', '-'.join(map(str, self.path)), 1)}")

    def made_up_fields(self) -> list[JsonPath]:
        """Those for which a server may refuse a valid case. A limit or member is not made up."""
        is_set = self.change.label.startswith(_FROM_THE_SCHEMA)
        paths = self.made_up if self.is_valid else ()
        return [path for path in paths if not (is_set and path[: len(self.path)] == self.path)]


class Place(NamedTuple):
    """A path in a valid input, and the paths there whose values were made up."""

    input: dict[str, Any]
    path: JsonPath = ()
    made_up: tuple[JsonPath, ...] = ()
    above: frozenset[object] = frozenset()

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
        self._uses: Counter[object] = Counter()
        self._visited: set[tuple[Node, JsonPath]] = set()
        self._containers: deque[tuple[Shape, Place]] = deque()
        self.passed_over: dict[JsonPath, None] = {}

    def probes(self, start: Place) -> Iterator[Probe]:
        """Level by level, so that the outer fields come first under any limit."""
        yield from self._of_node(self._document.root, start)
        while self._containers:
            yield from self._of_shape(*self._containers.popleft())

    def _of_node(self, node: Node, place: Place) -> Iterator[Probe]:
        self._visited.add((node, place.path))
        if place.path:
            for change in wrong_type(node, place.sample.value):
                yield self._probe(place, change)
        for shape in node.shapes:
            there = place if shape.accepts(place.sample.value) else self._as(shape, place)
            if len(node.shapes) > 1:
                name = _variant_name(shape)
                yield _branch(f"variant-{{}}-{name}", f"{{}} as {name}", place.path, there)
            if there and shape.kind not in ("object", "array"):
                yield from self._of_shape(shape, there)
            elif there:
                self._look_into(shape, there)

    def _look_into(self, shape: Shape, place: Place) -> None:
        """Shared and recursive definitions would otherwise multiply the cases at every level."""
        if shape.definition and shape.definition in place.above:
            return
        is_worn = shape.definition and self._uses[shape.definition] >= MAX_USES_OF_A_DEFINITION
        if is_worn or len(place.path) >= MAX_FIELD_DEPTH:
            self.passed_over[place.path] = None
            return
        self._uses[shape.definition] += 1
        above = place.above | {alternative.definition for alternative in shape.node.shapes}
        self._containers.append((shape, place._replace(above=above)))

    def _of_shape(self, shape: Shape, place: Place) -> Iterator[Probe]:
        current = place.sample
        if shape.kind == "object":
            entries = self._entries(shape, current)
            for name in shape.named | dict.fromkeys(entries):
                yield from self._of_child(shape.field(name), shape, place, name)
        elif shape.kind == "array":
            for index in range(shape.tuple_length + 1):
                if shape.item(index).schemas and index != shape.most("maxItems"):
                    yield from self._of_child(shape.item(index), shape, place, index)
        for change in changes(shape, current, self._sampler):
            yield self._probe(place, change, shape)

    def _entries(self, shape: Shape, current: Sample) -> Iterator[str]:
        """One key for each rule that a map has about its values."""
        others = shape.every("additionalProperties")
        if not shape.every("patternProperties") and all(r in (True, False, {}) for r in others):
            return
        seen = set()
        for key in chain(current.value, islice(self._sampler.free_keys(shape), 20)):
            rules = tuple(map(id, shape.field(key).schemas))
            if key not in shape.declared and rules and rules not in seen:
                seen.add(rules)
                yield key

    def _of_child(self, node: Node, parent: Shape, place: Place, key: str | int) -> Iterator[Probe]:
        child, container = place.step(key), place.sample.value
        is_present = key in (container if isinstance(container, dict) else range(len(container)))
        if is_present and isinstance(key, str) and key in parent.named:
            yield self._removal(parent, place, key, is_needed=key in parent.required)
        if (node, child.path) in self._visited or not node.shapes:
            return
        if not is_present:
            added = self._first_valid(self._additions(node, parent, place, key))
            yield _branch("with-{}", "an input with {}", child.path, added)
            if not added:
                return
            child, place = added, added._replace(path=place.path)
            for needed in parent.needed_with(str(key)):
                yield self._removal(parent, place, needed, is_needed=True)
        yield from self._of_node(node, child)

    def _removal(self, parent: Shape, place: Place, name: str, *, is_needed: bool) -> Probe:
        label = "missing-{}" if is_needed else "branch-without-{}"
        rest = {key: value for key, value in place.sample.value.items() if key != name}
        probe = self._probe(place, Change(label, "an input without {}", [rest]), parent)
        return probe._replace(path=(*place.path, name))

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
            if not (wider := self._sampler.with_fields(parent, start, [key])):
                return
            yield place.holding(wider.value).step(key).marked(sample.made_up)

    def _as(self, shape: Shape, place: Place) -> Place | None:
        options = (place.holding(s.value).marked(s.made_up) for s in self._sampler.of_shape(shape))
        return self._first_valid(options)

    def _first_valid(self, places: Iterable[Place]) -> Place | None:
        tried = islice(places, _TRIES)
        return next((place for place in tried if self._document.verdict(place.input)), None)

    def _probe(self, place: Place, change: Change, shape: Shape | None = None) -> Probe:
        is_valid = change.rule in VALID_RULES
        values = (v for v in change.values if is_valid or not shape or shape.rules_broken_by(v) < 2)
        inputs = (place.holding(value).input for value in values)
        found = next((one for one in inputs if self._document.verdict(one) is is_valid), None)
        return Probe(change, place.path, found, place.made_up)


def _branch(label: str, words: str, path: JsonPath, place: Place | None) -> Probe:
    change = Change(f"branch-{label}", words, ())
    return Probe(change, path, place.input, place.made_up) if place else Probe(change, path, None)


def field_name(path: JsonPath) -> str:
    return format_path(path) or "the input"


def field_names(paths: Sequence[JsonPath]) -> str:
    return ", ".join(map(field_name, paths[:5])) + ", …" * (len(paths) > 5)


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
