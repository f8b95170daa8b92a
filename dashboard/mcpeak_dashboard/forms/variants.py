"""The ways in which a form can ask for a value of some schema."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from mcpeak.generate.document import Document
from mcpeak.problems import preview
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.forms.text import is_line, is_text
from mcpeak_recorder.base import jsontext

Kind = Literal[
    "text", "lines", "empty", "number", "choice", "null", "object", "array", "json", "out"
]
MAX_MEMBERS = 100
MAX_UNION = 20

_TEXTS: dict[Kind, str] = {"text": "", "lines": " in several lines", "empty": ", empty"}
_IMPLIED_TYPES = {"properties": "object", "items": "array", "prefixItems": "array"}


@dataclass(frozen=True, kw_only=True)
class Variant:
    """`parts` are the schemas that hold together, with references followed and unions decided."""

    id: str
    kind: Kind
    label: str
    parts: tuple[Json, ...] = ()
    choices: tuple[tuple[str, str], ...] = ()
    """The JSON of each value to choose from, and its label."""

    @property
    def has_members(self) -> bool:
        return self.kind in ("object", "array")

    @property
    def properties(self) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for part in self.parts:
            for name, schema in part.get("properties", {}).items():
                found.setdefault(name, []).append(schema)
        return found

    @property
    def required(self) -> set[str]:
        return {name for part in self.parts for name in part.get("required", ())}

    @property
    def invites_other_keys(self) -> bool:
        others = self.keyword("additionalProperties")
        return others is not False and (bool(others) or not self.properties)

    def item_schemas(self, position: int) -> list[Any]:
        schemas = []
        for part in self.parts:
            items = part.get("items", True)
            # Before 2020-12, a list under `items` gave the schemas by position.
            first, rest = (items, True) if isinstance(items, list) else ([], items)
            first = part.get("prefixItems", first)
            schemas.append(first[position] if position < len(first) else rest)
        return schemas

    def keyword(self, name: str) -> Any:
        return next((part[name] for part in self.parts if name in part), None)

    def can_hold(self, value: Any) -> bool:
        """Whether its controls would give exactly this value back."""
        match self.kind:
            case "text":
                return is_line(value) and value != ""
            case "lines":
                return is_text(value) and value != ""
            case "empty":
                return bool(value == "")
            case "number":
                return is_number(value)
            case "choice":
                return jsontext.compact(value) in dict(self.choices)
            case "null":
                return value is None
            case "object":
                return isinstance(value, dict)
            case "array":
                return isinstance(value, list) and len(value) <= MAX_MEMBERS
        return self.kind == "json"


JSON = Variant(id="json", kind="json", label="JSON")
LEFT_OUT = Variant(id="out", kind="out", label="left out")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def variants_of(document: Document, schemas: list[Any]) -> list[Variant]:
    """The usual one first. JSON, which holds anything, is always among them."""
    alternatives = list(islice(document.alternatives({"allOf": schemas}), MAX_UNION))
    variants: list[Variant] = []
    # Unions of constants are how a schema gives its choices titles.
    if choices := tuple(choice for parts in alternatives for choice in _choices(parts)):
        label = "boolean" if dict(choices).keys() == {"true", "false"} else "choice"
        parts = tuple(alternatives[0])
        variants.append(
            Variant(id="choice", kind="choice", label=label, parts=parts, choices=choices)
        )
    for number, alternative in enumerate(alternatives):
        title = _title(alternative) if len(alternatives) > 1 else ""
        for kind, label in _kinds(alternative):
            label = title if kind == "object" and title else label
            parts = tuple(alternative)
            variants.append(Variant(id=f"{kind}{number}", kind=kind, label=label, parts=parts))
    described = tuple(alternatives[0]) if alternatives else ()
    variants.append(Variant(id=JSON.id, kind=JSON.kind, label=JSON.label, parts=described))
    return sorted(variants, key=lambda variant: variant.kind == "null")


def _types(parts: list[Json]) -> list[str]:
    for part in parts:
        if "type" in part:
            return part["type"] if isinstance(part["type"], list) else [part["type"]]
    return [kind for part in parts for key, kind in _IMPLIED_TYPES.items() if key in part][:1]


def _constants(parts: list[Json]) -> list[Any]:
    for part in parts:
        if "const" in part or "enum" in part:
            return [part["const"]] if "const" in part else part["enum"]
    return []


def _choices(parts: list[Json]) -> Iterator[tuple[str, str]]:
    titles = [part["title"] for part in parts if "const" in part and "title" in part]
    for value in _constants(parts) or ([True, False] if "boolean" in _types(parts) else []):
        spelled = jsontext.compact(value)
        yield spelled, str(titles[0]) if titles else value if is_line(value) and value else spelled


def _kinds(parts: list[Json]) -> Iterator[tuple[Kind, str]]:
    if _constants(parts):
        return
    for name in _types(parts):
        match name:
            case "string":
                yield from ((kind, f"string{how}") for kind, how in _TEXTS.items())
            case "number" | "integer":
                yield "number", name
            case "null":
                yield "null", name
            case "array":
                yield "array", name
            case "object" if sum(len(part.get("properties", ())) for part in parts) <= MAX_MEMBERS:
                yield "object", name


def _title(parts: list[Json]) -> str:
    """What tells one object of a union from the others."""
    for part in reversed(parts):
        properties = part.get("properties", {})
        for name, schema in properties.items():
            if isinstance(schema, dict) and "const" in schema:
                return f"{name}: {preview(schema['const'], 40)}"
        if properties:
            return str(part.get("title") or f"object with {preview(list(properties), 40)}")
    return ""
