"""Walking a valid input to find a probe for every rule, each checked by the validator."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from mcpeak.generate.cases import slug
from mcpeak.generate.changes import VALID_RULES, Change, changes, wrong_type
from mcpeak.generate.document import Document
from mcpeak.generate.places import Place, field_name, is_within
from mcpeak.generate.samples import Sample, Sampler
from mcpeak.generate.shapes import Node, Shape
from mcpeak_recorder.base.jsonpath import JsonPath

MAX_FIELD_DEPTH = 10
MAX_USES_OF_A_DEFINITION = 3
_TRIES = 8
# These changes set a limit or a member, which is not made up.
_FROM_THE_SCHEMA = ("bound", "branch-enum", "branch-boolean", "branch-without")


class Probe:
    """The input for one rule, or None when no input tests that rule alone."""

    def __init__(
        self,
        change: Change,
        path: JsonPath,
        input: dict[str, Any] | None,
        made_up: Sequence[JsonPath] = (),
    ) -> None:
        self._label, self._words = change.label, change.words
        self.rule, self.path, self.input = change.rule, path, input
        self.is_valid = self.rule in VALID_RULES
        self.made_up_paths = made_up
        if change.label.startswith(_FROM_THE_SCHEMA):
            made_up = [field for field in made_up if not is_within(field, path)]
        self.made_up = made_up if self.is_valid else ()
        """The fields for which a server may refuse a valid case."""

    @property
    def words(self) -> str:
        return self._words.replace("{}", field_name(self.path), 1)

    def case_id(self, tool: str) -> str:
        return slug(f"{tool}-{self._label.replace('{}', '-'.join(map(str, self.path)), 1)}")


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
            for change in wrong_type(node, place.value):
                yield self._probe(change, place)
        for shape in node.shapes:
            there = place if shape.accepts(place.value) else self._as_variant(shape, place)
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
            yield self._probe(change, place, shape)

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
        child, container = place.step(key), place.value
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
        rest = {key: value for key, value in place.value.items() if key != name}
        label = "missing-{}" if is_needed else "branch-without-{}"
        change = Change(label, "an input without {}", [rest])
        found = self._input_for(change, place, parent)
        return Probe(change, (*place.path, name), found, place.made_up)

    def _additions(
        self, node: Node, parent: Shape, place: Place, key: str | int
    ) -> Iterator[Place]:
        container = Sample(place.value)
        if isinstance(key, int):
            if longer := self._sampler.with_length(parent, container, key + 1):
                yield place.holding(longer.value).step(key).marked(longer.made_up)
            return
        for sample in filter(None, chain([self._sampler.first(node)], self._sampler.of_node(node))):
            start = Sample(container.value | {key: sample.value})
            if not (wider := self._sampler.with_fields(parent, start, [key])):
                return
            yield place.holding(wider.value).step(key).marked(sample.made_up)

    def _as_variant(self, shape: Shape, place: Place) -> Place | None:
        options = (place.holding(s.value).marked(s.made_up) for s in self._sampler.of_shape(shape))
        return self._first_valid(options)

    def _first_valid(self, places: Iterable[Place]) -> Place | None:
        tried = islice(places, _TRIES)
        return next((place for place in tried if self._document.verdict(place.input)), None)

    def _probe(self, change: Change, place: Place, shape: Shape | None = None) -> Probe:
        return Probe(change, place.path, self._input_for(change, place, shape), place.made_up)

    def _input_for(
        self, change: Change, place: Place, shape: Shape | None
    ) -> dict[str, Any] | None:
        is_valid = change.rule in VALID_RULES
        for value in change.values:
            changed = place.input_with(value)
            if self._document.verdict(changed) is is_valid and (
                is_valid or not shape or not shape.breaks_several_rules(value)
            ):
                return changed
        return None


def _branch(label: str, words: str, path: JsonPath, place: Place | None) -> Probe:
    change = Change(f"branch-{label}", words, ())
    return Probe(change, path, place.input, place.made_up) if place else Probe(change, path, None)


def _variant_name(shape: Shape) -> str:
    """Its type or its tag, so that ids hold when alternatives are added or reordered."""
    fields = (shape.field(name) for name in shape.declared if shape.kind == "object")
    for option in chain([shape], (node.shapes[0] for node in fields if len(node.shapes) == 1)):
        if option.kind == "enum" and len(option.members) == 1:
            return str(option.members[0])[:40]
    return shape.kind
