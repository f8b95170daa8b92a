"""Valid values for a schema: its own examples and defaults first, then small made-up ones."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from mcpeak.generate.costs import BEYOND_LIMITS, MAX_VALUE_SIZE, Costs, fewest_items
from mcpeak.generate.numbers import Numbers
from mcpeak.generate.patterns import matches
from mcpeak.generate.shapes import Node, Shape
from mcpeak.generate.strings import strings
from mcpeak_recorder.base.canonical import canonical

_MISSES_IN_A_ROW = 100
_MISSES_IN_ALL = 20_000
_A_STRING = {"type": "string"}
_EXAMPLE_IN_PROSE = re.compile(
    r"""(?i)(?:e\.g\.|\bfor example|\bexample:|such as)[,: ]{1,3}"""
    r"""(?:(['"`])([^'"`\n]{1,200})\1|([^\s,()]{1,200}?)(?=\.?$|\.\s|[,)]| or ))"""
)


class Sample(NamedTuple):
    value: Any
    made_up: bool = False


class Sampler:
    def __init__(self) -> None:
        self._costs = Costs()
        self._firsts: dict[Node, Sample | None] = {}
        self._misses = 0

    def prefer(self, node: Node, sample: Sample) -> None:
        self._firsts[node] = sample

    def first(self, node: Node) -> Sample | None:
        if node not in self._firsts:
            self._firsts[node] = None  # What a recursion finds here.
            self._firsts[node] = next(self.of_node(node), None)
        return self._firsts[node]

    def of_node(self, node: Node, depth_below: int = BEYOND_LIMITS.depth) -> Iterator[Sample]:
        """Different values, the simplest first and null last among its equals."""
        depths = {shape: self._costs.of_shape(shape).depth for shape in node.shapes}
        shapes = [shape for shape in node.shapes if depths[shape] < depth_below]
        shapes.sort(key=lambda shape: (depths[shape], shape.kind == "null"))
        offered = (sample for shape in node.shapes for sample in _offered(shape))
        return chain(offered, *map(self._built, shapes))

    def of_shape(self, shape: Shape) -> Iterator[Sample]:
        feasible = self._costs.of_shape(shape) != BEYOND_LIMITS
        return chain(_offered(shape), self._built(shape) if feasible else ())

    def with_fields(self, shape: Shape, start: Sample, names: Iterable[str]) -> Sample | None:
        """Add the named fields, and those that they depend on, where `start` lacks them."""
        more = self._lacking(shape, start.value, names)
        return more and Sample(start.value | more.value, start.made_up or more.made_up)

    def with_size(self, shape: Shape, start: Sample, size: int) -> Sample | None:
        """An object with fields added, or optional ones taken out, until it has `size`."""
        optional = [name for name in start.value if name not in shape.required]
        surplus = set(optional[: max(len(start.value) - size, 0)])
        fields = {name: value for name, value in start.value.items() if name not in surplus}
        made_up = start.made_up
        for name in islice(chain(shape.declared, self.free_keys(shape)), size + _MISSES_IN_A_ROW):
            if len(fields) >= size:
                break
            if more := self._lacking(shape, fields, [name]):
                fields |= more.value
                made_up |= more.made_up
        return Sample(fields, made_up) if len(fields) >= size else None

    def free_keys(self, shape: Shape) -> Iterator[str]:
        """Names for the entries of a map."""
        patterns = [pattern for group in shape.every("patternProperties") for pattern in group]
        rules = shape.document.node([*shape.every("propertyNames"), _A_STRING], "key")
        names = chain(
            (
                key
                for pattern in patterns
                for key in islice(matches(pattern, 1, shape.document.budget), 5)
            ),
            () if shape.is_closed else (sample.value for sample in self.of_node(rules)),
        )
        return (name for name in names if isinstance(name, str) and name not in shape.declared)

    def with_length(self, shape: Shape, start: Sample, length: int) -> Sample | None:
        """An array cut or continued to `length`. Where items may repeat, the last one does."""
        added = length - max(shape.tuple_length, len(start.value))
        if added > 1 and added * self._costs.of_node(shape.item(length - 1)).size > MAX_VALUE_SIZE:
            return None
        items, made_up = start.value[:length], start.made_up
        seen = set(map(canonical, items))
        sources: dict[Node, Iterator[Sample]] = {}
        for index in range(len(items), length):
            node = shape.item(index)
            if True in shape.every("uniqueItems"):
                source = sources.get(node) or sources.setdefault(node, self.of_node(node))
                sample = next((s for s in source if canonical(s.value) not in seen), None)
                seen.add(canonical(sample and sample.value))
            elif items and node is shape.item(index - 1):
                sample = Sample(items[-1])
            else:
                sample = self.first(node)
            if not sample:
                return None
            items.append(sample.value)
            made_up = made_up or sample.made_up
        return Sample(items, made_up)

    def _lacking(self, shape: Shape, fields: dict[str, Any], names: Iterable[str]) -> Sample | None:
        """An object of those `names`, and the fields that they depend on, which are not there."""
        added, made_up, pending = {}, False, list(names)
        pending += [other for name in pending for other in shape.needed_with(name)]
        for name in pending:
            if name not in fields and name not in added:
                if not (sample := self.first(shape.field(name))):
                    return None
                added[name], made_up = sample.value, made_up or sample.made_up
                pending += shape.needed_with(name)
        return Sample(added, made_up)

    def _built(self, shape: Shape) -> Iterator[Sample]:
        seen: set[str] = set()
        misses = 0
        for sample in self._attempts(shape):
            if sample and shape.accepts(sample.value) and not _is_repeat(sample.value, seen):
                misses = 0
                yield sample
                seen.add(canonical(sample.value))
                continue
            misses, self._misses = misses + 1, self._misses + 1
            if misses > _MISSES_IN_A_ROW or self._misses > _MISSES_IN_ALL:
                return

    def _attempts(self, shape: Shape) -> Iterable[Sample | None]:
        match shape.kind:
            case "object":
                return self._objects(shape)
            case "array":
                return self._arrays(shape)
            case "string":
                return (Sample(text, True) for text in strings(shape))
            case "integer" | "number":
                return (Sample(number, True) for number in Numbers(shape).inside())
            case "null":
                return [Sample(None)]
        return map(Sample, shape.members)

    def _objects(self, shape: Shape) -> Iterator[Sample | None]:
        base = self.with_fields(shape, Sample({}), shape.required)
        if base and (size := shape.least("minProperties")):
            base = self.with_size(shape, base, size)
        if not base:
            return
        yield base
        optional = [name for name in shape.declared if name not in base.value]
        yield from (self.with_fields(shape, base, [name]) for name in optional)
        fields = {name: self._others(shape, shape.field(name)) for name in base.value}
        for name, other in _in_turns(fields):
            yield Sample(base.value | {name: other.value}, base.made_up or other.made_up)

    def _arrays(self, shape: Shape) -> Iterator[Sample | None]:
        fewest = fewest_items(shape)
        # One plain item makes a more natural input than none.
        if not fewest and self._costs.of_node(shape.item(0)).depth == 0:
            yield self.with_length(shape, Sample([]), 1)
        if not (base := self.with_length(shape, Sample([]), fewest)):
            return
        yield base
        items = {index: self._others(shape, shape.item(index)) for index in range(fewest or 1)}
        for index, other in _in_turns(items):
            value = [*base.value[:index], other.value, *base.value[index + 1 :]]
            yield Sample(value, base.made_up or other.made_up)

    def _others(self, parent: Shape, node: Node) -> Iterator[Sample]:
        """Only values shallower than their parent, so that a recursion ends."""
        yield from self.of_node(node, self._costs.of_shape(parent).depth)


def _is_repeat(value: Any, seen: set[str]) -> bool:
    return bool(seen) and canonical(value) in seen


def _in_turns(sources: dict[Any, Iterator[Sample]]) -> Iterator[tuple[Any, Sample]]:
    while sources:
        for key in list(sources):
            if sample := next(sources[key], None):
                yield key, sample
            else:
                del sources[key]


def _offered(shape: Shape) -> Iterator[Sample]:
    """What the schema's author wrote down, unless it breaks that same schema."""
    listed = [one for some in shape.every("examples") if isinstance(some, list) for one in some]
    prose = _EXAMPLE_IN_PROSE.findall("\n".join(map(str, shape.every("description"))))
    quoted = [in_quotes or bare for _, in_quotes, bare in prose]
    values = [*listed, *shape.every("example"), *shape.every("default"), *quoted]
    return (Sample(value) for value in values if value is not None and shape.accepts(value))
