"""A request's body as bytes, with a call's own laid over it."""

import mimetypes
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from mcpeak.adapter import Failure
from mcpeak.bridge.allowed_files import AllowedFiles
from mcpeak.bridge.model import Body, Field, Overrides, as_text
from mcpeak.bridge.variables import Scope
from mcpeak_recorder.base import jsontext

Content = tuple[bytes, str]


def build_body(body: Body, overrides: Overrides, scope: Scope, files: AllowedFiles) -> Content:
    """The bytes, and their media type unless a header says otherwise."""
    given = overrides.body
    if overrides.body_mode not in (None, body.mode):
        body = Body(overrides.body_mode or "")
    if body.mode == "raw":
        return _raw(body, given, scope)
    if body.mode == "file":
        return _file(body, given, scope, files)
    if body.mode == "graphql":
        return _graphql(body, {"query": given} if isinstance(given, str) else given, scope)
    if body.mode == "urlencoded" and isinstance(given, str):
        pairs = parse_qsl(given, keep_blank_values=True)
        body, given = Body(body.mode, fields=tuple(Field(*pair) for pair in pairs)), None
    fields = _overlay(body.fields, _members(given, body.mode))
    if not fields:
        return b"", ""
    return _form(fields, scope) if body.mode == "urlencoded" else _multipart(fields, scope, files)


def _raw(body: Body, given: Any, scope: Scope) -> Content:
    if given is not None and not isinstance(given, str):
        media_type = body.content_type if "json" in body.content_type else "application/json"
        return jsontext.encode(scope.fill_value(given)), media_type
    text = scope.fill(body.text if given is None else given)
    if not text:
        return b"", ""
    if body.content_type:
        return jsontext.to_bytes(text), body.content_type
    is_json = isinstance(_json_or_none(text), dict | list)
    return jsontext.to_bytes(text), "application/json" if is_json else "text/plain"


def _json_or_none(text: str) -> Any:
    try:
        return jsontext.parse(text)
    except ValueError:
        return None


def _file(body: Body, given: Any, scope: Scope, files: AllowedFiles) -> Content:
    path = body.text if given is None else given
    if isinstance(path, dict):
        path = path.get("file")
    if not path:
        return b"", ""
    name, data = files.upload(scope.fill(as_text(path)), as_text(path))
    return data, body.content_type or mimetypes.guess_type(name)[0] or "application/octet-stream"


def _graphql(body: Body, given: Any, scope: Scope) -> Content:
    members = {field.name: field.value for field in body.fields} | _members(given, "graphql")
    members = {name: value for name, value in scope.fill_value(members).items() if value}
    texts = {name: jsontext.compact(value) for name, value in members.items()}
    if isinstance(variables := members.get("variables"), str):
        # Kept as written, as Postman sends it.
        texts["variables"] = variables
        if not variables.strip():
            del texts["variables"]
        elif not isinstance(_json_or_none(variables), dict):
            raise Failure("INVALID_REQUEST", "The GraphQL `variables` are not a JSON object.")
    text = ",".join(f"{jsontext.compact(name)}:{value}" for name, value in texts.items())
    return jsontext.to_bytes(f"{{{text}}}"), "application/json"


def _form(fields: list[Field], scope: Scope) -> Content:
    if any(field.is_file for field in fields):
        raise Failure("INVALID_REQUEST", "A file needs the `body_mode` formdata or file.")
    # Postman sends the values of a repeated name together.
    grouped: dict[str, list[str]] = {}
    for field in fields:
        grouped.setdefault(scope.fill(field.name), []).append(scope.fill(field.value))
    return urlencode(grouped, True, quote_via=quote).encode(), "application/x-www-form-urlencoded"


def _multipart(fields: list[Field], scope: Scope, files: AllowedFiles) -> Content:
    import httpx

    parts = []
    for name, value, is_file, content_type in fields:
        text = scope.fill(value)
        filename, data = files.upload(text, value) if is_file else (None, jsontext.to_bytes(text))
        parts.append((scope.fill(name), (filename, data, content_type or None)))
    encoded = httpx.Request("POST", "", files=parts)
    return encoded.read(), encoded.headers["Content-Type"]


def _members(given: Any, mode: str) -> dict[str, Any]:
    if not isinstance(given, dict | None):
        raise Failure("INVALID_REQUEST", f"In the mode {mode}, `body` is an object of fields.")
    return given or {}


def _overlay(fields: tuple[Field, ...], given: dict[str, Any]) -> list[Field]:
    kept = [field for field in fields if field.name not in given]
    return kept + [field for name, value in given.items() for field in _given_fields(name, value)]


def _given_fields(name: str, value: Any) -> Iterator[Field]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and list(item) == ["file"]:
            yield Field(name, as_text(item["file"]), is_file=True)
        elif item is not None:
            yield Field(name, as_text(item))
