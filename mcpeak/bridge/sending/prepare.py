"""From a request, a call's overrides and the variables to what goes on the wire."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.allowed_files import AllowedFiles
from mcpeak.bridge.model import (
    Headers,
    Overrides,
    Parameter,
    Request,
    as_text,
    header_values,
    without_headers,
)
from mcpeak.bridge.sending.auth import credentials_for
from mcpeak.bridge.sending.bodies import build_body
from mcpeak.bridge.sending.caller import Outgoing
from mcpeak.bridge.variables import Scope
from mcpeak.net.addresses import origin_of, request_target, split_login
from mcpeak.problems import preview, suggest

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def prepare(request: Request, overrides: Overrides, scope: Scope, files: AllowedFiles) -> Outgoing:
    """Errors quote templates only, since filled-in text may hold credentials."""
    if not _TOKEN.fullmatch(request.method):
        raise Failure("INVALID_REQUEST", f"{preview(request.method)} is not an HTTP method.")
    _check_required(request, overrides)
    try:
        return _outgoing(request, overrides, scope, files)
    except UnicodeEncodeError:
        raise Failure("INVALID_REQUEST", "The request holds half of a surrogate pair.") from None


def _outgoing(
    request: Request, overrides: Overrides, scope: Scope, files: AllowedFiles
) -> Outgoing:
    url, login = split_login(_url(request, overrides.path_params, scope))
    url, leading = urls.split_query(url)
    origin = origin_of(url)
    if not origin:
        raise Failure(
            "INVALID_REQUEST",
            f"{preview(request.url)} does not give an HTTP or HTTPS address.",
            "Check the base URL and the variables in it.",
        )
    scope.send_to(frozenset({origin}))
    headers = _headers(request, overrides.headers, scope)
    scope.send_to(urls.destinations(origin, header_values(headers, "host")))
    query = [urls.written_parameter(*pair) for pair in leading]
    query += _query(request, overrides.query_params, scope)
    content, media_type = build_body(request.body, overrides, scope, files)
    headers = _with_media_type(headers, media_type)
    for place, name, value in credentials_for(request, overrides, scope, login):
        if place == "query":
            query = [part for part in query if part.partition("=")[0] != name]
            query.append(urls.written_parameter(name, value))
        else:
            headers = without_headers(headers, name)
            headers.append(_checked_header(name, value, "of the credential"))
    target = request_target(url) + ("?" + "&".join(query) if query else "")
    return Outgoing(
        request.method, origin, target, headers, content, scope.origins, request.follows_redirects
    )


def _check_required(request: Request, overrides: Overrides) -> None:
    if not (required := [parameter for parameter in request.parameters if parameter.required]):
        return
    # Descriptions often declare as parameters what auth and the body bring anyway.
    supplied = ["Accept", "Content-Type", *(auth.target for auth in request.auths)]
    query = {*map(str.lower, (*overrides.query_params, *dict(request.query), *supplied))}
    headers = {*map(str.lower, (*overrides.headers, *dict(request.headers), *supplied))}
    for place, name, *_ in required:
        if place == "query" and name.lower() not in query:
            raise _missing(name, "query_params")
        if place == "header" and name.lower() not in headers:
            raise _missing(name, "headers")
        if place == "body" and overrides.body is None:
            raise Failure("PARAMETER_MISSING", "This request needs a `body`.")


def _missing(name: str, argument: str) -> Failure:
    return Failure("PARAMETER_MISSING", f"This request needs {preview(name)} in `{argument}`.")


def _url(request: Request, given: Mapping[str, Any], scope: Scope) -> str:
    declared = dict(request.path_params)
    if unknown := next((name for name in given if name not in declared), None):
        cause = f"This request has no path parameter {preview(unknown)}."
        raise Failure("INVALID_REQUEST", cause + suggest(unknown, declared))
    values = {name: _segment(name, declared[name], given.get(name), scope) for name in declared}
    root, path = urls.split_root(request.url)
    root, path = scope.fill(root).strip(), scope.fill(path)
    if path.startswith("/"):
        root = root.rstrip("/")
    url = urls.with_scheme(root + path)
    return urls.fill_path(url, values) if values else url


def _segment(name: str, default: str | None, given: Any, scope: Scope) -> str:
    """A call's value is always one segment, so that it cannot lead to another endpoint."""
    if given is None:
        text = scope.fill(default or "")
    else:
        items = given if isinstance(given, list) else [given]
        text = ",".join(quote(scope.fill(as_text(item)), "@:") for item in items)
    if text in ("", ".", ".."):
        raise _missing(name, "path_params")
    return text


def _query(request: Request, given: Mapping[str, Any], scope: Scope) -> Iterator[str]:
    for name, value in request.query:
        if name not in given:
            yield urls.written_parameter(scope.fill(name), value and scope.fill(value))
    declared = {p.name: p for p in request.parameters if p.place == "query"}
    for name, value in scope.fill_value(dict(given)).items():
        parameter = declared.get(name) or Parameter("query", name, bracketed=True)
        yield from (urls.exact_parameter(*pair) for pair in _spread(parameter, value))


def _spread(parameter: Parameter, value: Any) -> list[tuple[str, str]]:
    name, separator = parameter.name, parameter.separator
    if isinstance(value, dict):
        if parameter.bracketed:
            return [(f"{name}[{key}]", as_text(item)) for key, item in value.items()]
        if not separator:
            return [(key, as_text(item)) for key, item in value.items()]
        value = [part for member in value.items() for part in member]
    if value is None:
        return []
    items = [as_text(item) for item in (value if isinstance(value, list) else [value])]
    if separator and items:
        return [(name, separator.join(items))]
    return [(name, item) for item in items]


def _headers(request: Request, given: Mapping[str, Any], scope: Scope) -> Headers:
    replaced = {name.lower() for name in given}
    kept = [header for header in request.headers if header[0].lower() not in replaced]
    added = [(name, as_text(value)) for name, value in given.items() if value is not None]
    headers = [
        _checked_header(scope.fill(name), scope.fill(value or ""), preview(name))
        for name, value in kept + added
    ]
    return without_headers(headers, "content-length", "transfer-encoding")


def _checked_header(name: str, value: str, label: str) -> tuple[str, str]:
    if not _TOKEN.fullmatch(name) or _CONTROL.search(value.strip()):
        raise Failure("INVALID_REQUEST", f"The header {label} holds a character that HTTP forbids.")
    return name, value.strip()


def _with_media_type(headers: Headers, media_type: str) -> Headers:
    # A multipart type is of no use without its boundary.
    is_wanted = media_type.startswith("multipart/") or not header_values(headers, "content-type")
    if media_type and is_wanted:
        return [*without_headers(headers, "content-type"), ("Content-Type", media_type)]
    return headers
