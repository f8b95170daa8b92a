"""A request's body as bytes, with a call's own laid over it."""

import mimetypes
import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote

from mcpeak.adapter import Failure
from mcpeak.bridge import styles
from mcpeak.bridge.allowed_files import AllowedFiles
from mcpeak.bridge.model import Body, Field, Overrides, Request, Style, as_text
from mcpeak.bridge.variables import Scope
from mcpeak.problems import preview
from mcpeak_recorder.base import jsontext

Content = tuple[bytes, str]

_PLAIN_FIELD = Style(media_type="")
# As HTML forms write names.
_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


class _Part(NamedTuple):
    name: str
    data: bytes
    content_type: str = ""
    filename: str | None = None


def build_body(
    request: Request, overrides: Overrides, scope: Scope, files: AllowedFiles
) -> Content:
    """The bytes, and their media type unless a header says otherwise."""
    body, given = request.body, overrides.body
    if overrides.body_mode not in (None, body.mode):
        body = Body(overrides.body_mode or "")
    if body.mode == "raw":
        # A description's media type binds, unless the call names its own.
        is_bound = bool(request.parameters) and not overrides.has_header("content-type")
        return _raw(body, given, scope, is_bound)
    if body.mode == "file":
        return _file(body, given, scope, files)
    if body.mode == "graphql":
        return _graphql(body, {"query": given} if isinstance(given, str) else given, scope)
    field_styles = request.field_styles.get(body.mode, {})
    if body.mode == "urlencoded":
        return _form(body, given, field_styles, scope)
    return _multipart(body, _members(given, body.mode), field_styles, scope, files)


def form_pairs(members: Mapping[str, Any], field_styles: Mapping[str, Style]) -> list[styles.Pair]:
    """Percent-encoded. Without a style, each item of a list is a field, and an object is JSON."""
    pairs = []
    for name, value in members.items():
        style = field_styles.get(name, _PLAIN_FIELD)
        for item in [value] if style.media_type is None else styles.items_of(value):
            pairs += styles.in_query(name, item, style)
    return pairs


def _raw(body: Body, given: Any, scope: Scope, is_bound: bool) -> Content:
    if given is not None and not isinstance(given, str):
        keeps_type = "json" in body.content_type or (is_bound and body.content_type)
        media_type = body.content_type if keeps_type else "application/json"
        text = styles.as_media("body", scope.fill_given(given), media_type)
        return jsontext.to_bytes(text), media_type
    text = scope.fill(body.text) if given is None else scope.fill_given(given)
    if not text:
        return b"", ""
    if is_bound and body.content_type.startswith("multipart/"):
        raise Failure(
            "INVALID_REQUEST",
            f"This request takes {body.content_type}, whose boundary only the body's writer knows.",
            "Pass a Content-Type header that names it.",
        )
    guessed = "application/json" if styles.is_json_text(text) else "text/plain"
    return jsontext.to_bytes(text), body.content_type or guessed


def _file(body: Body, given: Any, scope: Scope, files: AllowedFiles) -> Content:
    written = as_text(given.get("file") if isinstance(given, dict) else given)
    path = scope.fill(body.text) if given is None else scope.fill_given(written)
    if not path:
        return b"", ""
    name, data = files.upload(path, written or body.text)
    return data, body.content_type or _type_by_name(name)


def _graphql(body: Body, given: Any, scope: Scope) -> Content:
    own = scope.fill_given(_members(given, "graphql"))
    kept = {field.name: scope.fill(field.value) for field in body.fields if field.name not in own}
    members = {name: value for name, value in (kept | own).items() if value}
    texts = {name: jsontext.compact(value) for name, value in members.items()}
    if isinstance(variables := members.get("variables"), str):
        # Kept as written, as Postman sends it.
        texts["variables"] = variables
        if not variables.strip():
            del texts["variables"]
        elif not (variables.lstrip().startswith("{") and styles.is_json_text(variables)):
            raise Failure("INVALID_REQUEST", "The GraphQL `variables` are not a JSON object.")
    text = ",".join(f"{jsontext.compact(name)}:{value}" for name, value in texts.items())
    return jsontext.to_bytes(f"{{{text}}}"), "application/json"


def _form(body: Body, given: Any, field_styles: Mapping[str, Style], scope: Scope) -> Content:
    if isinstance(given, str):
        written = parse_qsl(given, keep_blank_values=True)
        pairs = [_encoded(*map(scope.fill_given, pair)) for pair in written]
    else:
        members = _members(given, "urlencoded")
        kept = [field for field in body.fields if field.name not in members]
        if any(field.is_file for field in kept) or any(map(_is_file, members.values())):
            raise Failure("INVALID_REQUEST", "A file needs the `body_mode` formdata or file.")
        pairs = [_encoded(scope.fill(field.name), scope.fill(field.value)) for field in kept]
        pairs += _with_plain_brackets(form_pairs(scope.fill_given(members), field_styles))
    # Postman sends the values of a repeated name together.
    grouped: dict[str, list[str]] = {}
    for name, text in pairs:
        grouped.setdefault(name, []).append(f"{name}={text}")
    form = "&".join(field for fields in grouped.values() for field in fields)
    return form.encode(), "application/x-www-form-urlencoded" if form else ""


def _encoded(name: str, text: str) -> styles.Pair:
    return quote(name, ""), quote(text, "")


def _with_plain_brackets(pairs: list[styles.Pair]) -> list[styles.Pair]:
    """Unlike a URL, a form may hold them, and the APIs that use them document it so."""
    return [(name.replace("%5B", "[").replace("%5D", "]"), text) for name, text in pairs]


def _multipart(
    body: Body,
    members: dict[str, Any],
    field_styles: Mapping[str, Style],
    scope: Scope,
    files: AllowedFiles,
) -> Content:
    parts = [_stored_part(f, scope, files) for f in body.fields if f.name not in members]
    replaced = {field.name: Style(media_type=field.content_type) for field in body.fields}
    for name, value in members.items():
        style = field_styles.get(name) or replaced.get(name, _PLAIN_FIELD)
        parts += _given_parts(scope.fill_given(name), value, style, scope, files)
    if not parts:
        return b"", ""
    boundary = os.urandom(16).hex()
    pieces = [f"--{boundary}\r\n".encode() + _written(part) for part in parts]
    content = b"".join([*pieces, f"--{boundary}--\r\n".encode()])
    return content, f"multipart/form-data; boundary={boundary}"


def _written(part: _Part) -> bytes:
    """httpx's encoder cannot write `filename=""`, which stands for a file that was not chosen."""
    head = f'Content-Disposition: form-data; name="{part.name.translate(_ESCAPES)}"'
    if part.filename is not None:
        head += f'; filename="{part.filename.translate(_ESCAPES)}"'
    if not part.content_type.isprintable():
        raise Failure("INVALID_REQUEST", "A part's type holds a character that HTTP forbids.")
    if part.content_type:
        head += f"\r\nContent-Type: {part.content_type}"
    return b"%b\r\n\r\n%b\r\n" % (head.encode(), part.data)


def _stored_part(field: Field, scope: Scope, files: AllowedFiles) -> _Part:
    name, text = scope.fill(field.name), scope.fill(field.value)
    if not field.is_file:
        return _Part(name, jsontext.to_bytes(text), field.content_type)
    if not field.value:
        return _Part(name, b"", field.content_type, "")
    filename, data = files.upload(text, field.value)
    return _Part(name, data, field.content_type or _type_by_name(filename), filename)


def _given_parts(
    name: str, value: Any, style: Style, scope: Scope, files: AllowedFiles
) -> Iterator[_Part]:
    if style.needs_header and value is not None:
        cause = f"The part {preview(name)} needs the header {preview(style.needs_header)}"
        raise Failure("INVALID_REQUEST", f"{cause}, and the bridge cannot give a part headers.")
    if style.media_type is None and not _is_file(value):
        for key, text in styles.in_multipart(name, scope.fill_given(value), style):
            yield _Part(key, jsontext.to_bytes(text))
        return
    allowed = [kind.strip() for kind in (style.media_type or "").split(",") if kind.strip()]
    for item in styles.items_of(value):
        if _is_file(item):
            path = as_text(item["file"])
            filename, data = files.upload(scope.fill_given(path), path)
            media_type = item.get("content_type") or _file_type(name, filename, allowed)
            yield _Part(name, data, as_text(media_type), filename)
        else:
            usual = "application/json" if isinstance(item, dict | list) else ""
            media_type = next((kind for kind in allowed if "*" not in kind), usual)
            text = styles.as_media(name, scope.fill_given(item), media_type)
            yield _Part(name, jsontext.to_bytes(text), media_type)


def _file_type(name: str, filename: str, allowed: list[str]) -> str:
    by_name = _type_by_name(filename)
    if not allowed or any(fnmatch(by_name, kind) for kind in allowed):
        return by_name
    if len(allowed) == 1 and "*" not in allowed[0]:
        return allowed[0]
    raise Failure(
        "INVALID_REQUEST",
        f"The part {preview(name)} takes {', '.join(allowed)}, and the file is {by_name} by name.",
        'Say which it is: {"file": PATH, "content_type": TYPE}.',
    )


def _type_by_name(filename: str) -> str:
    return mimetypes.guess_type(filename)[0] or "application/octet-stream"


def _is_file(value: Any) -> bool:
    """Or a list that holds one."""
    items = styles.items_of(value)
    return any(isinstance(i, dict) and i.keys() - {"content_type"} == {"file"} for i in items)


def _members(given: Any, mode: str) -> dict[str, Any]:
    if not isinstance(given, dict | None):
        raise Failure("INVALID_REQUEST", f"In the mode {mode}, `body` is an object of fields.")
    return given or {}
