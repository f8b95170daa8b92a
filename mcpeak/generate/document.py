"""A tool's input schema as a whole: its validator, its references and its unions."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any
from urllib.parse import unquote

from mcpeak.generate.budget import Budget
from mcpeak.generate.shapes import Node, Part
from mcpeak.schema import Schema, subschema_checks

MAX_ALTERNATIVES = 64

_AN_OBJECT = {"type": "object"}
_NAMES = {"items": {"type": "string"}}
_FORMS = {
    "minimum maximum minLength maxLength minItems maxItems": {"type": "number"},
    "minProperties maxProperties minContains": {"type": "number"},
    "exclusiveMinimum exclusiveMaximum": {"type": ["number", "boolean"]},
    "multipleOf": {"type": "number", "exclusiveMinimum": 0},
    "pattern format contentEncoding contentMediaType": {"type": "string"},
    "enum allOf anyOf oneOf": {"type": "array"},
    "type": {"type": ["string", "array"]},
    "required": {"type": "array"} | _NAMES,
    "properties patternProperties": _AN_OBJECT,
    "dependencies dependentRequired": {"additionalProperties": _NAMES},
}


@cache
def _form() -> Schema:
    """Where the validator does not look, as beside a `$ref` in draft 7, anything may stand."""
    return Schema({"properties": {key: _FORMS[keys] for keys in _FORMS for key in keys.split()}})


class _Unchecked:
    """A keyword that every value passes."""

    def __init__(self, *_: object) -> None:
        pass

    def validate(self, _: object) -> None:
        pass


class Document:
    """A tool's input schema. Raises InvalidSchema at once, and TooComplex at any time."""

    def __init__(self, schema: Any) -> None:
        self.schema, self.validator = schema, Schema(schema)
        self.budget = Budget()
        self._has_formats = False
        self._pointers: dict[int, str] = {}
        self._targets: dict[str, Any] = {}
        self._nodes: dict[tuple[object, ...], Node] = {}
        self._index(schema, "#")
        self.root = self.node([schema, _AN_OBJECT], "")

    def verdict(self, value: Any) -> bool | None:
        """Whether a value is valid; None if that depends on whether a server checks formats."""
        self.budget.spend_on_checking(value)
        is_valid = self.validator.is_valid(value)
        is_disputed = self._has_formats and self._without_formats.is_valid(value) != is_valid
        return None if is_disputed else is_valid

    def node(self, schemas: list[Any], name: str) -> Node:
        """The same one each time, so that what is known of it is worked out once."""
        key = (name, *map(id, schemas))
        if key not in self._nodes:
            self._nodes[key] = Node(self, schemas, name)
        return self._nodes[key]

    def fits(self, schemas: list[Any], value: Any) -> bool:
        self.budget.spend_on_checking(value)
        self.budget.spend(len(schemas))
        for schema in schemas:
            pointer = self._pointers.get(id(schema))
            if schema is False or (pointer and not self._fits_at(pointer, value)):
                return False
        return True

    def alternatives(self, schema: Part) -> Iterator[list[Part]]:
        """Each way to choose among the unions. A tuple in `pending` is a choice still open."""
        ways: list[tuple[list[Any], dict[int, Part]]] = [([schema], {})]
        for _ in range(MAX_ALTERNATIVES):
            pending, parts = ways.pop()
            while pending and pending[-1] is not False:
                if isinstance(step := pending.pop(), tuple):
                    later = step[MAX_ALTERNATIVES:0:-1]
                    self.budget.spend(len(later) * (len(pending) + len(parts)) // 10)
                    ways += [([*pending, one], dict(parts)) for one in later]
                    pending += step[:1]
                elif isinstance(step, dict) and id(step) not in parts and _form().is_valid(step):
                    parts[id(step)] = step
                    pending += reversed(self._applied(step))
            self.budget.spend(len(parts))
            if not pending:
                yield list(parts.values())
            if not ways:
                return

    @cached_property
    def _fits_at(self) -> Callable[[str, Any], bool]:
        return subschema_checks(self.schema)

    @cached_property
    def _without_formats(self) -> Schema:
        return Schema(self.schema, {"format": _Unchecked})

    def _applied(self, schema: Part) -> list[Any]:
        """The schemas that apply along with this one, and its choices as tuples."""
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
                if isinstance(item, (dict, bool)):
                    self._index(item, f"{pointer}/{index}")
        elif isinstance(value, dict):
            # The validator knows a name with a lone surrogate by this spelling.
            self._pointers[id(value)] = pointer.encode(errors="replace").decode()
            self._has_formats |= "format" in value
            for key, item in value.items():
                if isinstance(item, (dict, list, bool)):
                    self._index(item, f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}")
                elif key in ("$id", "$anchor", "$dynamicAnchor"):
                    self._targets[item if key == "$id" else f"#{item}"] = value
