"""Comparing arguments, and what their schema says about their names and defaults."""

from collections.abc import Iterator
from typing import Any

from mcpeak.protocol.revisions import Json, member
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import Pattern

Outline = frozenset[tuple[str, "Outline"]] | None
"""The keys of an object, at every depth. Any other value has none."""


def includes(value: object, part: object) -> bool:
    """Objects may have more fields, at any depth. Everything else, arrays too, must be equal."""
    return canonical(cut(value, outline_of(part))) == canonical(part)


def outline_of(value: object) -> Outline:
    if not isinstance(value, dict):
        return None
    return frozenset((key, outline_of(item)) for key, item in value.items())


def cut(value: object, outline: Outline) -> object:
    """The value without the fields that the outline lacks."""
    if outline is None or not isinstance(value, dict):
        return value
    return {key: cut(value[key], inner) for key, inner in outline if key in value}


def with_defaults(arguments: Json, schema: Json) -> Json:
    """The arguments, with each optional field that was left out at its default, at any depth."""
    filled: Json = _filled(arguments, [schema], schema)
    return filled


def undeclared(path: Pattern, schema: Json) -> tuple[str, list[str]] | None:
    """The first key of a path that the schema lacks, and those that it has there."""
    schemas: list[Any] = [schema]
    for step in path:
        parts = _parts(schemas, schema)
        if not isinstance(step, str):
            schemas = [part.get("items") for part in parts]
            continue
        fields = _fields(parts)
        is_open = any(p.get("additionalProperties") or p.get("patternProperties") for p in parts)
        if step not in fields and not is_open and any("properties" in part for part in parts):
            return step, list(fields)
        schemas = fields.get(step, [])
    return None


def _filled(value: Any, schemas: list[Any], root: Json) -> Any:
    if not schemas or not isinstance(value, dict | list):
        return value
    parts = _parts(schemas, root)
    if isinstance(value, list):
        items = [part["items"] for part in parts if "items" in part]
        return [_filled(item, items, root) for item in value]
    fields = _fields(parts)
    filled = {key: _filled(item, fields.get(key, []), root) for key, item in value.items()}
    for key in fields.keys() - value.keys():
        defaults = [part["default"] for part in _parts(fields[key], root) if "default" in part]
        if defaults and not any(key in _listed(part, "required") for part in parts):
            filled[key] = defaults[0]
    return filled


def _fields(parts: list[Json]) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {}
    for part in parts:
        if isinstance(properties := part.get("properties"), dict):
            for key, schema in properties.items():
                fields.setdefault(key, []).append(schema)
    return fields


def _parts(schemas: list[Any], root: Json) -> list[Json]:
    """The schemas, and all that they refer to or combine."""
    found: dict[int, Json] = {}
    waiting = list(schemas)
    for schema in waiting:
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting.extend(_combined(schema, root))
    return list(found.values())


def _combined(schema: Json, root: Json) -> Iterator[Any]:
    if isinstance(pointer := schema.get("$ref"), str):
        steps = pointer.split("/")[1:]
        yield member(root, *(step.replace("~1", "/").replace("~0", "~") for step in steps))
    for keyword in ("allOf", "anyOf", "oneOf"):
        yield from _listed(schema, keyword)


def _listed(schema: Json, keyword: str) -> list[Any]:
    return items if isinstance(items := schema.get(keyword), list) else []
