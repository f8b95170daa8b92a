"""The ways to change one value: to the edge of each rule, and just across it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from math import inf
from typing import Any, NamedTuple

from mcpeak.generate.costs import fewest_items
from mcpeak.generate.numbers import Numbers
from mcpeak.generate.samples import Sample, Sampler
from mcpeak.generate.shapes import Node, Shape, type_of
from mcpeak.generate.strings import strings
from mcpeak.problems import preview

MAX_ENUM_CASES = 10
# The largest count that is tried, for each kind that has one.
MAX_COUNTS = {"string": 10_000, "array": 1_000, "object": 1_000}
VALID_RULES = ("success", "example", "branch", "bound")

_UNDECLARED = {"undeclaredField": 1}
_COUNTS = {
    "string": ("Length", "length", "characters"),
    "array": ("Items", "items", "items"),
    "object": ("Properties", "fields", "fields"),
}


class Change(NamedTuple):
    """In `label` and `words`, `{}` stands for the field. The first value that works is taken."""

    label: str
    words: str
    values: Iterable[Any]

    @property
    def rule(self) -> str:
        return self.label.partition("-")[0]


def wrong_type(node: Node, current: Any) -> Iterator[Change]:
    """With values that lenient validators refuse too: they read "1" as 1, and 1 as a date."""
    if not all(shape.every("type") and shape.kind != "enum" for shape in node.shapes):
        return
    options: list[Any] = ["wrong-type", ["wrong-type"], {"wrong": "type"}, True]
    if isinstance(current, str) and not any(shape.every("format") for shape in node.shapes):
        # Most code reads ["a"] as "a", so a server without the check succeeds and is found out.
        options[1] = [current]
    allowed = {shape.json_type for shape in node.shapes}
    if values := [value for value in options if type_of(value) not in allowed]:
        yield Change("type-{}", "{} of the wrong type", values)


def changes(shape: Shape, current: Sample, sampler: Sampler) -> Iterator[Change]:
    match shape.kind:
        case "enum" | "boolean":
            yield from _of_choices(shape)
        case "integer" | "number":
            yield from _of_number(shape, current.value)
        case "string":
            yield from _of_string(shape, current)
        case "array":
            yield from _of_array(shape, current, sampler)
        case "object":
            yield from _of_object(shape, current, sampler)


def _of_choices(shape: Shape) -> Iterator[Change]:
    members = shape.members
    ends = {0: "first", len(members) - 1: "last"} if shape.kind == "enum" else {}
    for index, member in enumerate(members if len(members) > 1 else ()):
        if index in ends or len(members) <= MAX_ENUM_CASES:
            shown = preview(member, 40)
            label = f"branch-{shape.kind}-{{}}-{ends.get(index, shown)}"
            yield Change(label, f"{{}} set to {shown}", [member])
    if shape.kind == "enum":
        numbers = [member for member in members if type_of(member) == "number"]
        others = [max(numbers) + 2] if numbers and abs(max(numbers)) != inf else []
        others += [not member for member in members if isinstance(member, bool)]
        yield Change("enum-{}", "{} outside its listed values", [*others, "not-in-enum", "?"])


def _of_number(shape: Shape, value: float) -> Iterator[Change]:
    numbers = Numbers(shape)
    for side, limit in (("lower", numbers.lower), ("upper", numbers.upper)):
        if limit:
            yield Change(f"bound-{side}-{{}}", f"{{}} at its {side} limit", numbers.at(limit))
            yield Change(f"range-{side}-{{}}", f"{{}} past its {side} limit", numbers.beyond(limit))
    if shape.every("multipleOf"):
        yield Change("multiple-{}", "{} between two multiples", numbers.between_multiples(value))
    elif shape.kind == "integer" and abs(value) < 2**52:
        yield Change("type-{}-fraction", "{} with a fraction", [value + 0.5, value - 0.5])


def _of_string(shape: Shape, current: Sample) -> Iterator[Change]:
    def sized(length: int, valid: bool) -> Iterator[str]:
        # A server may know only certain texts, so a real one is not cut or padded to pass.
        is_free = current.made_up and not shape.every("format")
        if is_free or not valid or len(current.value) == length:
            texts = [current.value.ljust(length, "a")[:length]], strings(shape, length)
            yield from (text for source in texts for text in islice(source, 40))

    yield from _of_count(shape, sized)
    if shape.every("format"):
        # JSON Schema lets a server ignore a format, so no value is sure to be refused.
        yield Change("format-{}", "{} in another format", ())
    if shape.every("pattern"):
        text = current.value
        spoiled = [f"!{text[1:]}", f"{text[:-1]}!", *(mark * (len(text) or 1) for mark in "!a0")]
        yield Change(
            "pattern-{}", "{} not matching its pattern", [*spoiled, *islice(strings(shape), 2), ""]
        )


def _of_array(shape: Shape, current: Sample, sampler: Sampler) -> Iterator[Change]:
    def sized(length: int, valid: bool = True) -> Iterator[list[Any]]:
        if length < shape.tuple_length and valid:
            return
        if sample := sampler.with_length(shape, current, length):
            yield sample.value
        elif not valid and not shape.item(length - 1).shapes:
            yield from ([*items, "surplus"] for items in sized(length - 1))

    yield from _of_count(shape, sized)
    if True in shape.every("uniqueItems"):
        repeated = ([*items[:-1], items[0]] for items in sized(max(fewest_items(shape), 2), False))
        yield Change("unique-{}", "{} with a repeated item", repeated)


def _of_object(shape: Shape, current: Sample, sampler: Sampler) -> Iterator[Change]:
    def sized(size: int, valid: bool) -> Iterator[dict[str, Any]]:
        if (sample := sampler.with_size(shape, current, size)) and len(sample.value) == size:
            yield sample.value

    yield from _of_count(shape, sized)
    if shape.is_closed:
        yield Change("undeclared-{}", "an undeclared field in {}", [current.value | _UNDECLARED])


def _of_count(shape: Shape, sized: Callable[[int, bool], Iterable[Any]]) -> Iterator[Change]:
    keyword, rule, units = _COUNTS[shape.kind]
    sides = (
        ("lower", "few", shape.least(f"min{keyword}") or None, -1),
        ("upper", "many", shape.most(f"max{keyword}"), 1),
    )
    for side, amount, limit, outward in sides:
        if limit is not None:
            small = limit <= MAX_COUNTS[shape.kind]
            words = f"{{}} at its {side} limit of {units}"
            yield Change(f"bound-{side}-{{}}", words, sized(limit, True) if small else ())
            words = f"{{}} with too {amount} {units}"
            yield Change(
                f"{rule}-{side}-{{}}", words, sized(limit + outward, False) if small else ()
            )
