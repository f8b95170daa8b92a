"""How large the smallest value of a schema is, which tells the way out of a recursion."""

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
            costs = [self.of_node(child, room - 1) for child in _children(shape)]
            depth = 1 + max((cost.depth for cost in costs), default=0)
            size += sum(cost.size for cost in costs) + shape.least("minProperties")
        fits = depth <= MAX_VALUE_DEPTH and size <= MAX_VALUE_SIZE
        return Cost(depth, size) if fits else BEYOND_LIMITS


def fewest_items(shape: Shape) -> int:
    """A tuple counts in full: Zod demands all of it without saying so."""
    contained = (shape.least("minContains") or 1) if shape.every("contains") else 0
    wanted = max(shape.least("minItems"), shape.tuple_length + contained)
    return min([wanted, *map(int, shape.every("maxItems"))])


def _children(shape: Shape) -> list[Node]:
    if shape.kind == "object":
        return [shape.field(name) for name in shape.required]
    return [shape.item(index) for index in range(min(fewest_items(shape), MAX_VALUE_SIZE))]
