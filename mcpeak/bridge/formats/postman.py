"""Reading Postman collections (v2.0 and v2.1) and environments."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mcpeak.bridge import urls
from mcpeak.bridge.formats.faults import well_formed
from mcpeak.bridge.model import (
    Auth,
    Body,
    Collection,
    Field,
    Pairs,
    Request,
    Values,
    as_text,
    bearer,
    header_values,
)
from mcpeak.problems import preview

_LANGUAGES = {
    "json": "application/json",
    "xml": "application/xml",
    "html": "text/html",
    "javascript": "application/javascript",
}
_JSON_TYPE = re.compile(r"application/(\S+\+)?json")
_STRING_OR_COMMENT = re.compile(r'("(?>[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_BODILESS_METHODS = {"GET", "HEAD", "COPY", "PURGE", "UNLOCK"}


class _Inherited(NamedTuple):
    """What a folder hands down."""

    folder: tuple[str, ...] = ()
    auth: tuple[tuple[Auth, ...], ...] | None = None
    has_script: bool = False
    behavior: Mapping[str, Any] = {}


def read_collection(document: dict[str, Any]) -> Collection:
    entries = list(_walk(document["item"], _inherit(_Inherited(), document)))
    return Collection(
        as_text((document.get("info") or {}).get("name")),
        "postman",
        tuple(entry for entry in entries if isinstance(entry, Request)),
        read_values(document.get("variable")),
        tuple(entry.folder for entry in entries if isinstance(entry, _Inherited)),
    )


def read_values(entries: Any) -> Values:
    named = {as_text(entry.get("key") or entry.get("id")): entry for entry in _enabled(entries)}
    return Values(
        {name: as_text(entry.get("value")) for name, entry in named.items()},
        frozenset(name for name, entry in named.items() if entry.get("type") == "secret"),
    )


def _walk(items: list[dict[str, Any]], parent: _Inherited) -> Iterator[Request | _Inherited]:
    """Each request and each folder, in the collection's order."""
    for item in items:
        name = as_text(item.get("name"))
        with well_formed(f"The item {preview(name)}"):
            context = _inherit(parent, item)
            if "item" in item:
                folder = context._replace(folder=(*parent.folder, name))
                yield folder
                yield from _walk(item["item"], folder)
            elif item.get("request"):
                yield _request(item, context)


def _inherit(parent: _Inherited, node: dict[str, Any]) -> _Inherited:
    auth = node.get("auth") or {}
    return _Inherited(
        parent.folder,
        parent.auth if auth.get("type") in (None, "inherit") else _auth(auth),
        parent.has_script or any(map(_has_code, _enabled(node.get("event")))),
        {**parent.behavior, **(node.get("protocolProfileBehavior") or {})},
    )


def _has_code(event: dict[str, Any]) -> bool:
    script = event.get("script") or {}
    return bool("".join(script.get("exec") or ()).strip() or script.get("src"))


def _request(item: dict[str, Any], context: _Inherited) -> Request:
    request: Any = {"url": item["request"]} if isinstance(item["request"], str) else item["request"]
    context = _inherit(context, request)
    method = (request.get("method") or "GET").upper()
    url, query, path_params = _url(request.get("url") or "")
    headers = _headers(request.get("header"))
    has_body = method not in _BODILESS_METHODS or context.behavior.get("disableBodyPruning")
    description = request.get("description") or item.get("description")
    return Request(
        as_text(item.get("name")) or f"{method} {urls.split_root(url)[1]}",
        context.folder,
        method,
        url,
        query,
        path_params,
        headers,
        _body(request.get("body") or {}, headers) if has_body else Body(),
        context.auth,
        description=as_text(
            description.get("content") if isinstance(description, dict) else description
        ),
        encodes_url=not context.behavior.get("disableUrlEncoding"),
        has_script=context.has_script,
        follows_redirects=context.behavior.get("followRedirects", True),
    )


def _url(url: str | dict[str, Any]) -> tuple[str, Pairs, Pairs]:
    parts: dict[str, Any] = {"raw": url} if isinstance(url, str) else url
    text, query = urls.split_query(as_text(parts.get("raw")).strip())
    if parts.get("host") or parts.get("path"):
        text, query = _join_url(parts), ()
    if parts.get("query"):
        query = _pairs(parts["query"])
    values = read_values(parts.get("variable")).variables
    names = urls.colon_parameters(text)
    return text, query, tuple((name, values.get(name) or None) for name in names)


def _join_url(parts: dict[str, Any]) -> str:
    host, path, login = parts.get("host") or "", parts.get("path") or "", parts.get("auth") or {}
    if isinstance(path, list):
        path = "/" + "/".join(as_text(s.get("value") if isinstance(s, dict) else s) for s in path)
    return "".join(
        [
            f"{parts['protocol'].removesuffix('://')}://" if parts.get("protocol") else "",
            f"{login.get('user') or ''}:{login.get('password') or ''}@" if login else "",
            host if isinstance(host, str) else ".".join(host),
            f":{parts['port']}" if parts.get("port") else "",
            path and "/" + path.removeprefix("/"),
        ]
    )


def _headers(headers: Any) -> Pairs:
    if isinstance(headers, str):
        lines = [line.partition(":") for line in headers.splitlines() if line[:2] != "//"]
        headers = [{"key": name.strip(), "value": value.strip()} for name, _, value in lines]
    return tuple((name, value or "") for name, value in _pairs(headers) if name)


def _body(body: dict[str, Any], headers: Pairs) -> Body:
    mode = body.get("mode", "")
    content = None if body.get("disabled") else body.get(mode)
    if not content:
        return Body()
    if mode == "file":
        return Body(mode, as_text(content if isinstance(content, str) else content.get("src")))
    if mode == "graphql":
        names = [name for name in ("query", "operationName", "variables") if content.get(name)]
        return Body(mode, fields=tuple(Field(name, as_text(content[name])) for name in names))
    if mode in ("urlencoded", "formdata"):
        return Body(mode, fields=tuple(f for entry in _enabled(content) for f in _fields(entry)))
    language = ((body.get("options") or {}).get("raw") or {}).get("language")
    return _raw_body(as_text(content), language or "", headers)


def _raw_body(text: str, language: str, headers: Pairs) -> Body:
    declared = next(iter(header_values(headers, "content-type")), "")
    is_json = language == "json" or (not language and _JSON_TYPE.match(declared))
    if is_json and ("//" in text or "/*" in text):
        # Postman allows comments in JSON, and sends it without them.
        text = _STRING_OR_COMMENT.sub(r"\1", text)
    return Body("raw", text, content_type=_LANGUAGES.get(language, "text/plain"))


def _fields(entry: dict[str, Any]) -> list[Field]:
    is_file = entry.get("type") == "file"
    content = entry.get("src" if is_file else "value")
    # A file field without a file is sent as an empty part.
    values = (content or [""]) if is_file and isinstance(content, list) else [content]
    name, content_type = as_text(entry.get("key")), as_text(entry.get("contentType"))
    return [Field(name, as_text(value), is_file, content_type) for value in values]


def _auth(auth: dict[str, Any]) -> tuple[tuple[Auth, ...], ...]:
    kind = as_text(auth["type"])
    given = auth.get(kind) or {}
    # v2.0 keeps the settings in an object, and v2.1 in a list.
    entries = given.items() if isinstance(given, dict) else _pairs(given)
    settings = {name: as_text(value) for name, value in entries if value is not None}
    return () if kind == "noauth" else ((_scheme(kind, settings),),)


def _scheme(kind: str, settings: dict[str, str]) -> Auth:
    if kind == "bearer":
        return bearer(settings.get("token", ""))
    if kind == "basic":
        return Auth("basic", settings.get("username", ""), settings.get("password", ""))
    if kind == "apikey":
        name, secret = settings.get("key", ""), settings.get("value", "")
        return Auth("query" if settings.get("in") == "query" else "header", name, secret)
    if kind != "oauth2" or settings.get("tokenType", "").lower() == "mac":
        return Auth("unsupported", kind)
    token = settings.get("accessToken", "")
    if settings.get("addTokenTo") == "queryParams":
        return Auth("query", "access_token", token)
    prefix = settings.get("headerPrefix", "Bearer").strip()
    return bearer(token)._replace(prefix=prefix and f"{prefix} ")


def _pairs(entries: Any) -> Pairs:
    return tuple(
        (as_text(entry.get("key")), None if entry.get("value") is None else as_text(entry["value"]))
        for entry in _enabled(entries)
    )


def _enabled(entries: Any) -> list[dict[str, Any]]:
    return [e for e in entries or () if not e.get("disabled") and e.get("enabled") is not False]
