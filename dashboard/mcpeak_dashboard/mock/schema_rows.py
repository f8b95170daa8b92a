"""An input schema shown as rows. Edits lie over the schema, so its other keywords stay."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mcpeak.problems import Problem, preview
from mcpeak_dashboard.forms.text import is_line

FIELD = re.compile(r"row\.([0-9]{1,4})\.(name|type|required|description|removed)")
TYPES = ("string", "number", "integer", "boolean", "array", "object")
MAX_ROWS = 100


class Row(NamedTuple):
    """Its form fields are named `row.NUMBER.ATTRIBUTE`."""

    number: int
    origin: str | None = None
    name: str = ""
    type: str = "string"
    required: str = ""
    description: str = ""
    removed: str = ""
    rules: Mapping[str, Any] = {}

    @property
    def types(self) -> tuple[str, ...]:
        """The empty type leaves the schema to say what it takes."""
        return *TYPES, ""

    @property
    def other_rules(self) -> dict[str, Any]:
        shown = _shown(self.rules)
        return {key: rule for key, rule in self.rules.items() if not shown.get(key)}


def fits_rows(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    properties, required = schema.get("properties", {}), schema.get("required", [])
    return (
        isinstance(properties, dict)
        and isinstance(required, list)
        and len(properties) <= MAX_ROWS
        and all(map(is_line, [*properties, *required]))
        and all(name and isinstance(rules, dict) for name, rules in properties.items())
    )


def read_rows(schema: dict[str, Any], fields: Mapping[str, str]) -> list[Row]:
    required = schema.get("required", [])
    rows = {
        number: Row(
            number,
            name,
            name,
            required="on" if name in required else "",
            rules=rules,
            **_shown(rules),
        )
        for number, (name, rules) in enumerate(schema.get("properties", {}).items())
    }
    for field, text in fields.items():
        if match := FIELD.fullmatch(field):
            digits, attribute = match.groups()
            edit: dict[str, Any] = {attribute: str(text)}
            rows[int(digits)] = rows.get(int(digits), Row(int(digits)))._replace(**edit)
    return sorted(rows.values())


def row_problems(rows: list[Row]) -> Iterator[Problem]:
    names = set()
    for row in _in_use(rows):
        if not row.name:
            yield Problem(("inputSchema",), "A field has no name.")
        elif row.name in names:
            yield Problem(("inputSchema",), f"Two fields are named {preview(row.name)}.")
        names.add(row.name)


def write_rows(schema: dict[str, Any], rows: list[Row]) -> dict[str, Any]:
    used = _in_use(rows)
    renamed = {row.origin: None for row in rows} | {r.origin: r.name for r in used if r.required}
    before = (renamed.get(name, name) for name in schema.get("required", []))
    required = dict.fromkeys([*filter(None, before), *(row.name for row in used if row.required)])
    parts = {"properties": {row.name: _rules(row) for row in used}, "required": list(required)}
    return schema | {key: part for key, part in parts.items() if part or key in schema}


def _in_use(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.removed and (row.origin or row.name or row.description)]


def _shown(rules: Mapping[str, Any]) -> dict[str, Any]:
    kind, description = rules.get("type"), rules.get("description")
    return {
        "type": kind if kind in TYPES else "",
        "description": description if is_line(description) else "",
    }


def _rules(row: Row) -> dict[str, Any]:
    rules = dict(row.rules)
    for key, before in _shown(row.rules).items():
        if text := getattr(row, key):
            rules[key] = text
        elif before:
            del rules[key]
    return rules
