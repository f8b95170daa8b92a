"""The HTTP headers that mirror a request's body in the modern revision."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from mcpeak.protocol.revisions import NAME_KEYS, VERSION_KEY, Json, member

VERSION_HEADER = "MCP-Protocol-Version"
SESSION_HEADER = "Mcp-Session-Id"
_ANNOTATION = "x-mcp-header"
_ENCODED = re.compile(r"=\?base64\?(.*)\?=")
_TOKEN = re.compile(r"[!#$%&'*+\-.^_`|~0-9A-Za-z]+")
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_INSTANCE_DATA = ("const", "default", "enum", "examples")

_Path = tuple[str, ...]


def mirrored_values(request: Json, input_schema: object = None) -> dict[str, Any]:
    """Each mirrored header's name and the body's value for it; None means that it is left out."""
    params = request["params"]
    values = {VERSION_HEADER: params["_meta"][VERSION_KEY], "Mcp-Method": request["method"]}
    if name_key := NAME_KEYS.get(request["method"]):
        values["Mcp-Name"] = params.get(name_key)
    if request["method"] == "tools/call" and not annotation_problem(input_schema):
        for path, schema in _annotated(input_schema, ()):
            value = member(params, "arguments", *path)
            name = f"Mcp-Param-{schema[_ANNOTATION]}"
            values[name] = None if isinstance(value, dict | list) else value
    return values


def mirrored_headers(request: Json, input_schema: object = None) -> dict[str, str]:
    """The headers that a client sends with a modern request."""
    values = mirrored_values(request, input_schema)
    return {name: _encode(_spell(value)) for name, value in values.items() if value is not None}


def mirrors(header: str, value: object) -> bool:
    """Whether a received header stands for this value of the body."""
    if encoded := _ENCODED.fullmatch(header):
        try:
            header = base64.b64decode(encoded[1], validate=True).decode()
        except ValueError:
            return False
    if isinstance(value, int | float) and not isinstance(value, bool):
        header = re.sub(r"\.0+$", "", header)
    return header == _spell(value)


def annotation_problem(input_schema: object) -> str | None:
    """Why modern HTTP clients must drop a tool with this schema, if they must."""
    seen = set()
    for path, schema in _annotated(input_schema, ()):
        name = schema[_ANNOTATION]
        if not path:
            return f"{_ANNOTATION} belongs on a property that is reached through `properties` alone"
        if not isinstance(name, str) or not _TOKEN.fullmatch(name):
            return f"{_ANNOTATION} of {'.'.join(path)} is not a valid header name"
        if schema.get("type") not in ("string", "integer", "boolean"):
            return f"{_ANNOTATION} needs {'.'.join(path)} to be a string, an integer or a boolean"
        if name.lower() in seen:
            return f"{_ANNOTATION} {name} is used twice"
        seen.add(name.lower())
    return None


def _annotated(schema: object, path: _Path | None) -> Iterator[tuple[_Path, Json]]:
    """Annotated subschemas and their paths, which are empty off the chain of `properties`."""
    if isinstance(schema, list):
        for item in schema:
            yield from _annotated(item, None)
    elif isinstance(schema, dict):
        if _ANNOTATION in schema:
            yield path or (), schema
        for keyword, value in schema.items():
            if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
                for name, child in value.items():
                    on_chain = keyword == "properties" and path is not None
                    yield from _annotated(child, (*(path or ()), name) if on_chain else None)
            elif keyword not in _INSTANCE_DATA:
                yield from _annotated(value, None)


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _encode(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    if is_plain and not _ENCODED.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
