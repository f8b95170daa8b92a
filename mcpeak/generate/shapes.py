"""A schema seen as plain alternatives, with references and combinators taken apart."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from mcpeak.schema import Schema, subschema_checks

Part = dict[str, Any]
MAX_ALTERNATIVES = 64

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_CLASSES: dict[str, Any] = {
    "boolean": bool,
    "number": int | float,
    "string": str,
    "array": list,
    "object": dict,
}
_TELLTALES = {
    "object": {"properties", "required", "additionalProperties", "patternProperties"},
    "array": {"items", "prefixItems", "minItems", "maxItems", "contains"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
_STRUCTURAL = _TELLTALES["object"] | _TELLTALES["array"]
_OWN_RULE = re.compile(
    r"type|enum|const|pattern|multipleOf|uniqueItems|required|dependentRequired"
    r"|(min|max|exclusiveMin|exclusiveMax)(imum|Length|Items|Properties)"
)
_AN_OBJECT = {"type": "object"}


class _Unchecked:
    def __init__(self, *_: object) -> None:
        pass

    def validate(self, _: object) -> None:
        pass


class Document:
    """A tool's input schema. Raises InvalidSchema."""

    def __init__(self, schema: Any) -> None:
        self.schema, self.validator = schema, Schema(schema)
        self._fits = subschema_checks(schema)
        self._pointers: dict[int, str] = {}
        self._targets: dict[str, Any] = {}
        self._nodes: dict[tuple[object, ...], Node] = {}
        self._index(schema, "#")
        self.root = self.node([schema, _AN_OBJECT], "")
        has_formats = any(pointer.endswith("/format") for pointer in self._targets)
        self._lenient = Schema(schema, {"format": _Unchecked}) if has_formats else None

    def verdict(self, value: Any) -> bool | None:
        """Whether a value is valid; None if that depends on whether a server checks formats."""
        is_valid = self.validator.is_valid(value)
        return None if self._lenient and self._lenient.is_valid(value) != is_valid else is_valid

    def node(self, schemas: list[Any], name: str) -> "Node":
        return self._nodes.setdefault((name, *map(id, schemas)), Node(self, schemas, name))

    def fits(self, schemas: Iterable[Any], value: Any) -> bool:
        return all(
            self._fits(self._pointers[id(schema)], value)
            if id(schema) in self._pointers
            else schema is not False
            for schema in schemas
        )

    def alternatives(self, schema: Part) -> Iterator[list[Part]]:
        """Each way to choose among the unions. A tuple in `pending` is a choice still open."""
        ways: list[tuple[list[Any], dict[int, Part]]] = [([schema], {})]
        for _ in range(MAX_ALTERNATIVES):
            pending, parts = ways.pop()
            while pending and pending[-1] is not False:
                if isinstance(step := pending.pop(), tuple):
                    ways += [([*pending, one], dict(parts)) for one in step[MAX_ALTERNATIVES:0:-1]]
                    pending += step[:1]
                elif isinstance(step, dict) and id(step) not in parts:
                    parts[id(step)] = step
                    pending += reversed(self._applied(step))
            if not pending:
                yield list(parts.values())
            if not ways:
                return

    def _applied(self, schema: Part) -> list[Any]:
        references = [schema[key] for key in ("$ref", "$dynamicRef") if key in schema]
        applied = [self._targets.get(unquote(str(reference))) for reference in references]
        applied += schema.get("allOf", ())
        applied += [tuple(schema[key]) for key in ("anyOf", "oneOf") if key in schema]
        if "if" in schema:
            met = self.node([schema["if"], schema.get("then", True)], "if").joined
            applied.append((schema.get("else", True), met))
        return applied

    def _index(self, value: Any, pointer: str) -> None:
        self._targets[pointer] = value
        if isinstance(value, list):
            for index, item in enumerate(value):
                self._index(item, f"{pointer}/{index}")
        elif isinstance(value, dict):
            self._pointers[id(value)] = pointer
            for key, item in value.items():
                if key in ("$id", "$anchor", "$dynamicAnchor") and isinstance(item, str):
                    self._targets[item if key == "$id" else f"#{item}"] = value
                self._index(item, f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}")


class Node:
    """The schemas that all apply to one place in a value."""

    def __init__(self, document: Document, schemas: list[Any], name: str) -> None:
        self.document, self.schemas, self.name = document, schemas, name
        self.joined = {"allOf": schemas}

    @cached_property
    def shapes(self) -> list["Shape"]:
        return [
            Shape(self, parts, kind)
            for parts in self.document.alternatives(self.joined)
            for kind in _kinds(parts)
        ]


class Shape:
    """One alternative of a node: a JSON type or "enum", and the parts that constrain it."""

    def __init__(self, node: Node, parts: list[Part], kind: str) -> None:
        self.node, self.parts, self.kind = node, parts, kind

    def accepts(self, value: Any) -> bool:
        return is_of_kind(value, self.kind) and self.node.document.fits(self.parts, value)

    def rules_broken_by(self, value: Any) -> int:
        """Of its own: explaining a whole input takes exponential time in a recursive union."""
        return len({(one.path, one.expected) for one in self._own_rules.violations(value)})

    @cached_property
    def _own_rules(self) -> Schema:
        rules = [
            {key: part[key] for key in part if _OWN_RULE.fullmatch(key)} for part in self.parts
        ]
        root = self.node.document.schema
        return Schema({key: root[key] for key in root if key == "$schema"} | {"allOf": rules})

    @cached_property
    def definition(self) -> tuple[int, ...]:
        """The same wherever one object or array schema is used."""
        return tuple(id(part) for part in self.parts if _STRUCTURAL & part.keys())

    def every(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self.parts if keyword in part]

    def least(self, keyword: str) -> int:
        return int(max(self.every(keyword), default=0))

    def most(self, keyword: str) -> int | None:
        return min(map(int, self.every(keyword)), default=None)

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
        schemas = [schema for part in self.parts for schema in _field_schemas(part, name)]
        return self.node.document.node(schemas, name)

    @cached_property
    def tuple_length(self) -> int:
        return max(len(_positions(part)) for part in self.parts)

    def item(self, index: int) -> Node:
        schemas = [_item_schema(part, index) for part in self.parts]
        if 0 <= index - self.tuple_length < (self.least("minContains") or 1):
            schemas += self.every("contains")
        return self.node.document.node([s for s in schemas if s is not True], self.node.name)


def is_of_kind(value: Any, kind: str) -> bool:
    return kind == "enum" or type_of(value) == ("number" if kind == "integer" else kind)


def type_of(value: Any) -> str:
    return next((name for name, kind in _CLASSES.items() if isinstance(value, kind)), "null")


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
        if Schema({"pattern": pattern}).is_valid(name)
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
