"""A schema with its references followed and its unions taken apart."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from mcpeak.generate.document import Document
from mcpeak.generate.samples import Sampler
from mcpeak.generate.shapes import Part, Shape
from mcpeak_recorder.base.jsondiff import differences

_KINDS = ("string", "integer", "number", "boolean", "array", "object", "null")
_MAX_ALTERNATIVES = 2000
_MAPS_OF_SCHEMAS = {"properties", "patternProperties", "dependentSchemas"}
_OF_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains", "propertyNames"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems"),
    *("additionalProperties", "unevaluatedProperties"),
}
RULES = {
    *_MAPS_OF_SCHEMAS,
    *_OF_SCHEMAS,
    *("$ref", "$dynamicRef", "$recursiveRef", "type", "enum", "const", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"),
    *("minProperties", "maxProperties", "uniqueItems"),
    *("required", "dependentRequired", "dependencies"),
}
"""The keywords that can refuse a value."""


class Expansion:
    """Unlike the shapes that `generate` samples from, these leave out no valid value."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.document = Document(schema)
        self.sampler = Sampler()
        dialect = str(schema.get("$schema")) if isinstance(schema, dict) else ""
        self.is_old_draft = "draft-0" in dialect
        self._shapes: dict[tuple[int, ...], list[Shape]] = {}

    def rules(self, schema: Part) -> Part:
        """Up to draft 7, whatever stands beside a reference is ignored."""
        if self.is_old_draft and "$ref" in schema:
            return {"$ref": schema["$ref"]}
        return {keyword: rule for keyword, rule in schema.items() if keyword in RULES}

    def target(self, reference: str) -> Any:
        """None for a reference that is no JSON pointer into this schema."""
        start, *steps = unquote(reference).split("/")
        found = self.schema if start == "#" else None
        for step in steps:
            if isinstance(found, list):
                found = {str(index): item for index, item in enumerate(found)}
            key = step.replace("~1", "/").replace("~0", "~")
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def shapes(self, schemas: list[Any], name: str = "") -> list[Shape]:
        """Each value that fits all the schemas fits one of these."""
        key = tuple(map(id, schemas))
        if key not in self._shapes:
            node = self.document.node(schemas, name)
            self._shapes[key] = [
                Shape(node, parts, kind)
                for parts in self._alternatives(schemas)
                for kind in _kinds(parts)
            ]
        return self._shapes[key]

    def reachable(self, schemas: list[Any]) -> list[Part]:
        """All that describes one place, in any alternative."""
        found: dict[int, Part] = {}
        pending = schemas[::-1]
        while pending:
            if isinstance(schema := pending.pop(), dict) and id(schema) not in found:
                found[id(schema)] = schema
                for keyword in ("allOf", "anyOf", "oneOf"):
                    pending += reversed(schema.get(keyword, ()))
                if "$ref" in schema:
                    pending.append(self.target(schema["$ref"]))
        return list(found.values())

    def _alternatives(self, schemas: list[Any]) -> Iterator[list[Part]]:
        """A tuple in `pending` is a choice still open. Past the limit, choices are ignored."""
        ways: list[tuple[list[Any], dict[int, Part]]] = [(list(schemas), {})]
        count = 1
        while ways:
            pending, parts = ways.pop()
            while pending and pending[-1] is not False:
                step = pending.pop()
                self.document.budget.spend(1)
                if isinstance(step, tuple) and count + len(step) <= _MAX_ALTERNATIVES:
                    count += len(step) - 1
                    ways += [([*pending, other], dict(parts)) for other in step[:0:-1]]
                    pending += step[:1]
                elif isinstance(step, dict) and id(step) not in parts:
                    rules = self.rules(step)
                    parts[id(step)] = rules if self.is_old_draft and "$ref" in step else step
                    pending += [self.target(rules["$ref"])] if "$ref" in rules else []
                    pending += rules.get("allOf", ())
                    pending += [tuple(rules[key]) for key in ("anyOf", "oneOf") if key in rules]
            if not pending:
                yield list(parts.values()) or [{}]


def _kinds(parts: list[Part]) -> list[str]:
    if any("enum" in part or "const" in part for part in parts):
        return ["enum"]
    kinds = [kind for kind in _KINDS if all(allows_kind(part, kind) for part in parts)]
    return [kind for kind in kinds if kind != "integer" or "number" not in kinds]


def allows_kind(schema: Part, kind: str) -> bool:
    stated = schema.get("type", _KINDS)
    types = [stated] if isinstance(stated, str) else stated
    return kind in types or (kind == "integer" and "number" in types)


def same_rules(one: Expansion, first: Any, other: Expansion, second: Any) -> bool:
    """Whether two schemas say the same, apart from their words and the names of definitions."""
    followed: set[tuple[str, str]] = set()

    def same(left: Any, right: Any) -> bool:
        one.document.budget.spend(1)
        if isinstance(left, list) and isinstance(right, list):
            return len(left) == len(right) and all(map(same, left, right, strict=True))
        if not (isinstance(left, dict) and isinstance(right, dict)):
            return isinstance(left, bool) and left is right
        left, right = one.rules(left), other.rules(right)
        return left.keys() == right.keys() and all(same_rule(k, left[k], right[k]) for k in left)

    def same_rule(keyword: str, left: Any, right: Any) -> bool:
        if keyword == "$ref":
            is_assumed = (left, right) in followed
            followed.add((left, right))
            return is_assumed or same(one.target(left), other.target(right))
        if keyword in _OF_SCHEMAS:
            return same(left, right)
        if keyword in _MAPS_OF_SCHEMAS:
            return left.keys() == right.keys() and all(same(left[k], right[k]) for k in left)
        return not (keyword.endswith("Ref") or differences(left, right, limit=1))

    return same(first, second)
