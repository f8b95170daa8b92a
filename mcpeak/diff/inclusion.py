"""Proves that one schema takes every value of another, or says where the proof fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import count, islice
from typing import Any

from mcpeak.diff import witnesses
from mcpeak.diff.expansion import RULES, Expansion, allows_kind, same_rules
from mcpeak.generate.numbers import limit_of
from mcpeak.generate.shapes import Part, Shape, type_of
from mcpeak.schema import Schema
from mcpeak_recorder.base.jsondiff import ABSENT
from mcpeak_recorder.base.jsonpath import Pattern

_MAX_GAPS = 200
_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}
_SELF_CONTAINED = {
    *(side + unit for side in ("min", "max") for unit in _SIZES.values()),
    *("uniqueItems", "pattern", "multipleOf", "required"),
}
_OPAQUE: dict[str, list[tuple[str, ...]]] = {
    "any": [("not",), ("if", "then", "else"), ("$dynamicRef",), ("$recursiveRef",)],
    "string": [("pattern",), ("format",)],
    "array": [("contains", "minContains", "maxContains")],
    "object": [
        ("propertyNames",),
        ("dependentRequired",),
        ("dependentSchemas",),
        ("dependencies",),
    ],
}
"""By kind, groups of keywords that are proven only by standing unchanged in the other schema."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Gap:
    """A rule of the wide schema that a value of the narrow one may break."""

    path: Pattern = ()
    keyword: str
    """Or what is refused: a `value`, a `kind`, a `field`, or the undeclared `others`."""
    narrow: Any = ABSENT
    wide: Any = ABSENT
    values: Callable[[], Iterator[Any]]
    """Whole values that are likely to show it."""


class Inclusion:
    """`narrow` should lie within `wide`.

    A field that only the newer version declares is left out: no older client sends or reads it.
    """

    def __init__(self, narrow: Expansion, wide: Expansion, *, wide_is_newer: bool) -> None:
        self._narrow, self._wide, self._wide_is_newer = narrow, wide, wide_is_newer
        self._known: dict[tuple[object, ...], list[Gap]] = {}

    def gaps(self, schemas: list[Any], wide: Any, name: str = "") -> list[Gap]:
        if any(same_rules(self._narrow, schema, self._wide, wide) for schema in schemas):
            return []
        shapes = self._narrow.shapes(schemas, name)
        return [gap for shape in shapes for gap in self._of_shape(shape, wide)][:_MAX_GAPS]

    def _of_shape(self, shape: Shape, wide: Any) -> list[Gap]:
        """A recursion assumes what it is proving, so a failure undoes what was proven under it."""
        parts = [id(part) for part in shape.parts if part.keys() & RULES != {"$ref"}]
        key, start = (shape.kind, id(wide), *parts), len(self._known)
        if key not in self._known:
            self._narrow.document.budget.spend(5)
            self._known[key] = []
            if gaps := list(islice(self._find(shape, wide), _MAX_GAPS)):
                for assumed in list(islice(reversed(self._known), len(self._known) - start)):
                    if not self._known[assumed]:
                        del self._known[assumed]
                self._known[key] = gaps
        return self._known[key]

    def _find(self, shape: Shape, wide: Any) -> Iterator[Gap]:
        if wide is True:
            return
        if shape.kind in ("enum", "boolean", "null"):
            for member in _members(shape):
                if not self._wide.document.fits([wide], member):
                    yield Gap(keyword="value", narrow=member, values=partial(iter, [member]))
        elif wide is False:
            yield self._gap(shape, False, "kind", shape.kind)
        elif not any(same_rules(self._narrow, part, self._wide, wide) for part in shape.parts):
            yield from self._of_rules(shape, wide)

    def _of_rules(self, shape: Shape, wide: Part) -> Iterator[Gap]:
        rules = self._wide.rules(wide)
        if not allows_kind(rules, shape.kind):
            yield self._gap(shape, wide, "kind", shape.kind)
        elif "enum" in rules or "const" in rules:
            yield self._gap(shape, wide, "enum", wide=rules.get("enum", [rules.get("const")]))
        else:
            yield from self._of_combinators(shape, wide, rules)
            yield from self._of_limits(shape, wide, rules)
            yield from self._of_opaque(shape, wide, rules)
            if shape.kind == "object":
                yield from self._of_fields(shape, wide, rules)
            if shape.kind == "array":
                yield from self._of_items(shape, rules)

    def _of_combinators(self, shape: Shape, wide: Part, rules: Part) -> Iterator[Gap]:
        if "$ref" in rules:
            target = self._wide.target(rules["$ref"])
            if target is None:
                yield self._gap(shape, wide, "$ref")
            else:
                yield from self._of_shape(shape, target)
        for branch in rules.get("allOf", ()):
            yield from self._of_shape(shape, branch)
        for keyword in {"anyOf", "oneOf"} & rules.keys():
            near = [branch for branch in rules[keyword] if not self._is_apart(shape, branch)]
            if not near:
                yield self._gap(shape, wide, "kind", _tag_of(self._narrow, shape) or shape.kind)
            elif gaps := min((self._of_shape(shape, branch) for branch in near), key=len):
                yield from gaps
            elif keyword == "oneOf" and len(near) > 1:
                yield from self._unless_unchanged(shape, wide, rules, (keyword,))

    def _is_apart(self, shape: Shape, branch: Any) -> bool:
        """Whether the branch surely takes no value of the shape: another type, or another tag."""
        tags = {
            name: values
            for name in shape.required
            if shape.kind == "object" and (values := _finite(self._narrow, shape, name))
        }
        for other in self._wide.shapes([branch]):
            if other.kind == "enum":
                if any(type_of(member) == shape.json_type for member in other.members):
                    return False
            elif other.json_type == shape.json_type and all(
                any(other.document.fits(other.field(name).schemas, value) for value in values)
                for name, values in tags.items()
            ):
                return False
        return True

    def _of_limits(self, shape: Shape, wide: Part, rules: Part) -> Iterator[Gap]:
        limits = self._view(rules, shape.kind)
        broken = []
        if unit := _SIZES.get(shape.kind):
            least, most = shape.least(f"min{unit}"), shape.most(f"max{unit}")
            if shape.kind == "object":
                least = max(least, len({n for names in shape.every("required") for n in names}))
            if least < limits.least(f"min{unit}"):
                broken.append(f"min{unit}")
            limit = limits.most(f"max{unit}")
            if limit is not None and (most is None or most > limit):
                broken.append(f"max{unit}")
        if (
            shape.kind == "array"
            and rules.get("uniqueItems")
            and not any(shape.every("uniqueItems"))
        ):
            broken.append("uniqueItems")
        for keyword in broken:
            own = next(iter(shape.every(keyword)), ABSENT)
            yield self._gap(shape, wide, keyword, own, rules[keyword])
        if shape.json_type == "number":
            yield from self._of_numbers(shape, wide, limits)

    def _of_numbers(self, shape: Shape, wide: Part, limits: Shape) -> Iterator[Gap]:
        for keyword, outward in (("minimum", -1), ("maximum", 1)):
            own, limit = (_reach(each, outward) for each in (shape, limits))
            if limit and (not own or own > limit):
                yield self._gap(
                    shape, wide, keyword, _bound(shape, outward), _bound(limits, outward)
                )
        steps = shape.every("multipleOf") + ([1] if shape.kind == "integer" else [])
        for step in limits.every("multipleOf"):
            if all(Fraction(str(own)) % Fraction(str(step)) for own in steps):
                own_step = next(iter(shape.every("multipleOf")), ABSENT)
                yield self._gap(shape, wide, "multipleOf", own_step, step)

    def _of_opaque(self, shape: Shape, wide: Part, rules: Part) -> Iterator[Gap]:
        for group in _OPAQUE["any"] + _OPAQUE.get(shape.kind, []):
            if group[0] in rules:
                yield from self._unless_unchanged(shape, wide, rules, group)
        # What this covers depends on every other keyword, and those are not all the same.
        unevaluated = f"unevaluated{_SIZES.get(shape.kind)}"
        if rules.get(unevaluated, True) is not True:
            yield self._gap(shape, wide, unevaluated)

    def _unless_unchanged(
        self, shape: Shape, wide: Part, rules: Part, group: tuple[str, ...]
    ) -> Iterator[Gap]:
        def only_group(schema: Part) -> Part:
            return {keyword: schema[keyword] for keyword in group if keyword in schema}

        if not any(
            same_rules(self._narrow, only_group(part), self._wide, only_group(rules))
            for part in shape.parts
        ):
            own = next(iter(shape.every(group[0])), ABSENT)
            yield self._gap(shape, wide, group[0], own, rules[group[0]])

    def _of_fields(self, shape: Shape, wide: Part, rules: Part) -> Iterator[Gap]:
        view = self._view(rules, "object")
        required = {name for names in shape.every("required") for name in names}
        for name in rules.get("required", ()):
            if name not in required:
                gap = self._gap(shape, {"required": [name]}, "required")
                yield replace(gap, path=(name,))
        for name in shape.named | view.declared:
            if not self._is_newer_field(shape, view, name):
                for schema in view.field(name).schemas:
                    yield from self._below(shape, name, name, schema)
        others = rules.get("additionalProperties", True)
        if "patternProperties" in rules or shape.every("patternProperties"):
            yield from self._of_patterns(shape, wide, rules)
        elif others is not True:
            names = (f"extra{number or ''}" for number in count())
            free = next(name for name in names if name not in shape.named | view.declared)
            yield from self._below(shape, free, None, others)

    def _of_patterns(self, shape: Shape, wide: Part, rules: Part) -> Iterator[Gap]:
        """The undeclared fields, where either schema chooses among them by a pattern."""
        patterns, others = (
            rules.get("patternProperties", {}),
            rules.get("additionalProperties", True),
        )
        if not patterns and others is True:
            return
        for part in shape.parts:
            own = part.get("patternProperties", {})
            if own and own.keys() == patterns.keys():
                pairs = [(own[pattern], patterns[pattern]) for pattern in own]
                pairs.append((part.get("additionalProperties", True), others))
                if not any(self.gaps([narrow], other) for narrow, other in pairs):
                    return
        yield self._gap(shape, wide, "patternProperties")
        for name in islice(self._narrow.sampler.free_keys(shape), 3):
            for schema in self._view(rules, "object").field(name).schemas:
                yield from self._below(shape, name, None, schema)

    def _is_newer_field(self, shape: Shape, view: Shape, name: str) -> bool:
        older, newer = (shape, view) if self._wide_is_newer else (view, shape)
        is_map = not older.every("properties") or any(
            isinstance(schema, dict) and schema for schema in older.field(name).schemas
        )
        return name in newer.declared and name not in older.named and not is_map

    def _of_items(self, shape: Shape, rules: Part) -> Iterator[Gap]:
        view, most = self._view(rules, "array"), shape.most("maxItems")
        last = max(shape.tuple_length, view.tuple_length)
        for index in range(last + 1 if most is None else min(last + 1, most)):
            for schema in _item_schemas(view, index):
                yield from self._below(shape, index, None if index == last else index, schema)

    def _below(
        self, shape: Shape, step: str | int, shown: str | int | None, wide: Any
    ) -> list[Gap]:
        if isinstance(step, str):
            gaps = self.gaps(shape.field(step).schemas, wide, step)
        else:
            gaps = self.gaps(_item_schemas(shape, step), wide, shape.node.name)

        def whole(*inner: Gap) -> Iterator[Any]:
            values = (value for gap in inner for value in gap.values())
            return witnesses.holding(self._narrow.sampler, shape, step, values)

        if wide is not False or not gaps:
            return [replace(g, path=(shown, *g.path), values=partial(whole, g)) for g in gaps]
        if shown is None:
            return [Gap(keyword="others", narrow=step, values=partial(whole, *gaps))]
        return [Gap(path=(shown,), keyword="field", values=partial(whole, *gaps))]

    def _gap(
        self, shape: Shape, schema: Any, keyword: str, narrow: Any = ABSENT, wide: Any = ABSENT
    ) -> Gap:
        def values() -> Iterator[Any]:
            limits = self._view(schema if isinstance(schema, dict) else {}, shape.kind)
            # Another rule of the same schema must not lend this one its witness.
            if keyword in _SELF_CONTAINED:
                fits = Schema({keyword: schema[keyword]}).is_valid
            else:
                fits = partial(self._wide.document.fits, [schema])
            for value in witnesses.candidates(self._narrow.sampler, shape, limits):
                if not fits(value) and shape.accepts(value):
                    yield value

        return Gap(keyword=keyword, narrow=narrow, wide=wide, values=values)

    def _view(self, rules: Part, kind: str) -> Shape:
        return Shape(self._wide.document.root, [rules], kind)


def _members(shape: Shape) -> list[Any]:
    if shape.kind == "null":
        return [None] if shape.accepts(None) else []
    return shape.members


def _finite(expansion: Expansion, shape: Shape, name: str) -> list[Any]:
    """The values of a field, if it can have only listed ones."""
    shapes = expansion.shapes(shape.field(name).schemas, name)
    is_finite = all(each.kind == "enum" for each in shapes)
    return [member for each in shapes for member in each.members] if is_finite else []


def _tag_of(expansion: Expansion, shape: Shape) -> str:
    for name in shape.required if shape.kind == "object" else ():
        if len(values := _finite(expansion, shape, name)) == 1:
            return f"object whose {name} is {values[0]}"
    return ""


def _item_schemas(shape: Shape, index: int) -> list[Any]:
    """Without what it `contains`, which need not stand at any one index."""
    schemas = shape.item(index).schemas
    return [each for each in schemas if not any(each is rule for rule in shape.every("contains"))]


def _reach(shape: Shape, outward: int) -> tuple[Any, bool] | None:
    """How far the values go. The greater one lets more through."""
    limit = limit_of(shape, outward)
    if limit and shape.kind == "integer":
        whole, rest = divmod(limit.value * outward, 1)
        return whole - (limit.exclusive and not rest), True
    return limit and (limit.value * outward, not limit.exclusive)


def _bound(shape: Shape, outward: int) -> Any:
    if not (limit := limit_of(shape, outward)):
        return ABSENT
    number = limit.value.numerator if limit.value.denominator == 1 else float(limit.value)
    return f"{'below' if outward > 0 else 'above'} {number}" if limit.exclusive else number
