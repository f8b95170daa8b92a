"""A schema seen as plain alternatives, with references and combinators taken apart."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, Protocol

from mcpeak.generate.budget import Budget
from mcpeak.schema import Schema
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical

Part = dict[str, Any]

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_TYPE_OF_CLASS: dict[type, str] = {
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}
# The keywords that give away the kind of a schema without a type.
_TELLTALES = {
    "object": {"properties", "required", "additionalProperties", "patternProperties"},
    "array": {"items", "prefixItems", "minItems", "maxItems", "contains"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
_STRUCTURAL = _TELLTALES["object"] | _TELLTALES["array"]
_OWN_RULES = {
    *_TELLTALES["number"],
    *(side + count for side in ("min", "max") for count in ("Length", "Items", "Properties")),
    *("type", "enum", "const", "pattern", "uniqueItems"),
}
_LARGEST_COUNT = 2**53


class WholeSchema(Protocol):
    """What a part needs of the `Document` around it."""

    budget: Budget

    def node(self, schemas: list[Any], name: str) -> Node: ...

    def fits(self, schemas: list[Any], value: Any) -> bool: ...

    def alternatives(self, schema: Part) -> Iterator[list[Part]]: ...


class Node:
    """The schemas that all apply to one place in a value."""

    def __init__(self, document: WholeSchema, schemas: list[Any], name: str) -> None:
        self.document, self.schemas, self.name = document, schemas, name
        self.joined = {"allOf": schemas}

    @cached_property
    def shapes(self) -> list[Shape]:
        return [
            Shape(self, parts, kind)
            for parts in self.document.alternatives(self.joined)
            for kind in _kinds(parts)
        ]


class Shape:
    """One alternative of a node: a JSON type or "enum", and the parts that constrain it."""

    def __init__(self, node: Node, parts: list[Part], kind: str) -> None:
        self.node, self.document, self.parts, self.kind = node, node.document, parts, kind
        self.json_type = "number" if kind == "integer" else kind
        self._rules: dict[str, list[Any]] = {}
        for part in parts:
            for keyword, rule in _without_flags(part).items():
                self._rules.setdefault(keyword, []).append(rule)
        self._fields: dict[str, Node] = {}
        self.document.budget.spend(10 + len(parts))

    def accepts(self, value: Any) -> bool:
        is_of_kind = self.kind == "enum" or type_of(value) == self.json_type
        return is_of_kind and self.document.fits(self.parts, value)

    def breaks_several_rules(self, value: Any) -> bool:
        """Of its own: explaining a whole input takes exponential time in a recursive union."""
        broken = sum(not rule.is_valid(value) for rule in self._own_rules)
        if isinstance(value, dict):
            needed = [*self.every("required"), *map(self.needed_with, value)]
            broken += len({name for names in needed for name in names if name not in value})
        return broken > 1

    @cached_property
    def _own_rules(self) -> list[Schema]:
        rules = ({key: rule} for key in _OWN_RULES & self._rules.keys() for rule in self.every(key))
        return list(map(_compiled, set(map(canonical, rules))))

    @cached_property
    def definition(self) -> tuple[int, ...]:
        """The same wherever one object or array schema is used."""
        return tuple(id(part) for part in self.parts if _STRUCTURAL & part.keys())

    def every(self, keyword: str) -> list[Any]:
        return self._rules.get(keyword, [])

    def least(self, keyword: str) -> int:
        counts = self.every(keyword)
        return int(min(max(counts), _LARGEST_COUNT)) if counts else 0

    def most(self, keyword: str) -> int | None:
        counts = self.every(keyword)
        return int(min(*counts, _LARGEST_COUNT)) if counts else None

    @cached_property
    def members(self) -> list[Any]:
        listed = self.every("const") or next(iter(self.every("enum")), [False, True])
        return [member for member in listed if self.accepts(member)]

    @cached_property
    def declared(self) -> dict[str, None]:
        return dict.fromkeys(name for names in self.every("properties") for name in names)

    @cached_property
    def required(self) -> dict[str, None]:
        """With a union's tag, which Pydantic demands even when it has a default."""
        tags = [d.get("propertyName") for d in self.every("discriminator") if isinstance(d, dict)]
        lists = [[name for name in self.declared if name in tags], *self.every("required")]
        return dict.fromkeys(name for names in lists for name in names)

    @cached_property
    def named(self) -> dict[str, None]:
        return self.declared | self.required

    def needed_with(self, name: str) -> list[str]:
        rules = self.every("dependentRequired") + self.every("dependencies")
        lists = (rule.get(name) for rule in rules if isinstance(rule, dict))
        return [other for others in lists if isinstance(others, list) for other in others]

    @property
    def is_closed(self) -> bool:
        return False in self.every("additionalProperties") + self.every("unevaluatedProperties")

    def field(self, name: str) -> Node:
        if name not in self._fields:
            patterns = sum(map(len, self.every("patternProperties")))
            self.document.budget.spend(10 + len(self.parts) + patterns)
            schemas = [schema for part in self.parts for schema in _field_schemas(part, name)]
            self._fields[name] = self.document.node(schemas, name)
        return self._fields[name]

    @cached_property
    def tuple_length(self) -> int:
        return max(len(_positions(part)) for part in self.parts)

    @cached_property
    def alike_from(self) -> int:
        """The index from which all items have one schema: past a tuple, and what it `contains`."""
        contained = (self.least("minContains") or 1) if self.every("contains") else 0
        return self.tuple_length + contained

    def item(self, index: int) -> Node:
        self.document.budget.spend(1 + len(self.parts))
        schemas = [_item_schema(part, index) for part in self.parts]
        if self.tuple_length <= index < self.alike_from:
            schemas += self.every("contains")
        return self.document.node([s for s in schemas if s is not True], self.node.name)


def type_of(value: Any) -> str:
    """Numbers that keep their spelling have classes of their own."""
    return _TYPE_OF_CLASS.get(type(value), "number")


def _without_flags(part: Part) -> Part:
    """In draft 4, an exclusive keyword is a flag on the plain one."""
    for plain, strict in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(part.get(strict), bool):
            part = dict(part)
            if part.pop(strict) and plain in part:
                part[strict] = part.pop(plain)
    return part


@lru_cache(maxsize=1024)
def _compiled(schema: str) -> Schema:
    """Most fields have the same few rules."""
    return Schema(jsontext.parse(schema))


def _kinds(parts: list[Part]) -> list[str]:
    if any("enum" in part or "const" in part for part in parts):
        return ["enum"]
    stated = [[t] if isinstance(t := part["type"], str) else t for part in parts if "type" in part]
    if not stated:
        keywords = {keyword for part in parts for keyword in part}
        return [next((kind for kind in _TELLTALES if _TELLTALES[kind] & keywords), "string")]
    kinds = [
        kind
        for kind in _TYPES
        if all(kind in types or (kind == "integer" and "number" in types) for types in stated)
    ]
    return [kind for kind in kinds if kind != "integer" or "number" not in kinds]


def _field_schemas(part: Part, name: str) -> list[Any]:
    schemas = [
        schema
        for pattern, schema in part.get("patternProperties", {}).items()
        if _compiled(canonical({"pattern": pattern})).is_valid(name)
    ]
    if name in part.get("properties", ()):
        return [part["properties"][name], *schemas]
    return schemas or ([part["additionalProperties"]] if "additionalProperties" in part else [])


def _positions(part: Part) -> list[Any]:
    positions = part.get("prefixItems", part.get("items"))
    return positions if isinstance(positions, list) else []


def _item_schema(part: Part, index: int) -> Any:
    if index < len(positions := _positions(part)):
        return positions[index]
    return part.get("additionalItems" if isinstance(part.get("items"), list) else "items", True)
