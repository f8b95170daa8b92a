"""How large the smallest value of a schema is, which tells the way out of a recursion."""

from itertools import pairwise
from typing import NamedTuple

from mcpeak.generate.shapes import Node, Shape

MAX_VALUE_DEPTH = 64
MAX_VALUE_SIZE = 20_000


class Cost(NamedTuple):
    """Levels of nesting; values plus characters."""

    depth: int
    size: int


BEYOND_LIMITS = Cost(MAX_VALUE_DEPTH + 1, MAX_VALUE_SIZE + 1)


class Costs:
    def __init__(self) -> None:
        self._known: dict[Node, Cost] = {}
        self._too_deep_for: dict[Node, int] = {}

    def of_node(self, node: Node, room: int = MAX_VALUE_DEPTH) -> Cost:
        if node not in self._known and room > self._too_deep_for.get(node, -1):
            cost = min([BEYOND_LIMITS, *[self.of_shape(shape, room) for shape in node.shapes]])
            if cost == BEYOND_LIMITS:
                self._too_deep_for[node] = room
            else:
                self._known[node] = cost
        return self._known.get(node, BEYOND_LIMITS)

    def of_shape(self, shape: Shape, room: int = MAX_VALUE_DEPTH) -> Cost:
        depth, size = 0, 1 + (shape.least("minLength") if shape.kind == "string" else 0)
        if shape.kind in ("object", "array"):
            depth, size = 1, 1 + shape.least("minProperties")
            for child, times in _children(shape):
                cost = self.of_node(child, room - 1)
                depth, size = max(depth, 1 + cost.depth), size + times * cost.size
        fits = depth <= MAX_VALUE_DEPTH and size <= MAX_VALUE_SIZE
        return Cost(depth, size) if fits else BEYOND_LIMITS


def fewest_items(shape: Shape) -> int:
    """A tuple counts in full: Zod demands all of it without saying so."""
    wanted, most = max(shape.least("minItems"), shape.alike_from), shape.most("maxItems")
    return wanted if most is None else min(wanted, most)


def _children(shape: Shape) -> list[tuple[Node, int]]:
    """What the smallest value holds, and how many times."""
    if shape.kind == "object":
        return [(shape.field(name), 1) for name in shape.required]
    fewest = fewest_items(shape)
    edges = sorted({*range(shape.tuple_length + 1), shape.alike_from, fewest})
    return [(shape.item(start), end - start) for start, end in pairwise(edges) if end <= fewest]
