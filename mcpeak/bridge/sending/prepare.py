"""From a request, a call's overrides and the variables to what goes on the wire."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from mcpeak.adapter import Failure
from mcpeak.bridge import styles, urls
from mcpeak.bridge.allowed_files import AllowedFiles
from mcpeak.bridge.model import (
    FORM_TYPES,
    Headers,
    Overrides,
    Request,
    Style,
    as_text,
    cookies_in,
    header_values,
    with_cookies,
    without_headers,
)
from mcpeak.bridge.sending.auth import credentials_for
from mcpeak.bridge.sending.bodies import build_body, form_pairs
from mcpeak.bridge.sending.caller import Outgoing
from mcpeak.bridge.variables import Scope
from mcpeak.net.addresses import origin_of, split_login
from mcpeak.problems import preview, suggest

_SIMPLE = Style("simple", explode=False)
_NOT_IN_COOKIES = re.compile(r"[;\x00-\x1f\x7f]")
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def prepare(request: Request, overrides: Overrides, scope: Scope, files: AllowedFiles) -> Outgoing:
    """Errors quote templates only, since filled-in text may hold credentials."""
    if request.refusal:
        raise Failure("INVALID_REQUEST", f"This request cannot be sent. {request.refusal}")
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
    query = [urls.written_parameter(*pair, encodes=request.encodes_url) for pair in leading]
    query += _query(request, overrides.query_params, scope)
    content, media_type = build_body(request, overrides, scope, files)
    headers = _with_media_type(headers, media_type)
    headers = _with_given_cookies(headers, request, overrides.cookies, scope)
    for place, name, value in credentials_for(request, overrides, scope, login):
        if place == "query":
            query = [part for part in query if part.partition("=")[0] != name]
            query.append(urls.written_parameter(name, value, encodes=request.encodes_url))
        elif place == "cookie":
            headers = with_cookies(headers, [_checked_cookie(name, value)], replaced={name})
        else:
            headers = without_headers(headers, name)
            headers.append(_checked_header(name, value, "of the credential"))
    path = urls.written_path(url, encodes=request.encodes_url)
    target = path + ("?" + "&".join(query) if query else "")
    return Outgoing(
        request.method, origin, target, headers, content, scope.origins, request.follows_redirects
    )


def check_cookies(request: Request, overrides: Overrides, headers: Headers) -> None:
    """`headers` are those that will be sent, with the cookies that the API has set."""
    sent = {*overrides.cookies, *dict(cookies_in(headers))}
    for place, name, required, _ in request.parameters:
        if place == "cookie" and required and name not in sent:
            raise _missing(name, "cookies")


def _check_required(request: Request, overrides: Overrides) -> None:
    if not (required := [parameter for parameter in request.parameters if parameter.required]):
        return
    # Descriptions often declare as parameters what auth and the body bring anyway.
    supplied = ["Accept", "Content-Type", *(auth.target for auth in request.auths)]
    query = {*map(str.lower, (*overrides.query_params, *supplied))}
    headers = {*map(str.lower, (*overrides.headers, *supplied))}
    for place, name, *_ in required:
        if place in ("query", "querystring") and name.lower() not in query:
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
    values = {name: _segment(request, name, given.get(name), scope) for name in declared}
    root, path = urls.split_root(request.url)
    root, path = scope.fill(root).strip(), scope.fill(path)
    if request.is_beside_base:
        root = urls.split_root(root)[0]
    if path.startswith("/"):
        root = root.rstrip("/")
    url = urls.with_scheme(root + path)
    return urls.fill_path(url, values) if values else url


def _segment(request: Request, name: str, given: Any, scope: Scope) -> str:
    if given is None:
        text = scope.fill(dict(request.path_params)[name] or "")
    else:
        style = _styles(request, "path").get(name, _SIMPLE)
        text = styles.in_path(name, scope.fill_given(given), style)
    if text in ("", ".", ".."):
        raise _missing(name, "path_params")
    return text


def _styles(request: Request, place: str) -> dict[str, Style]:
    return {p.name: p.style for p in request.parameters if p.place == place}


def _query(request: Request, given: Mapping[str, Any], scope: Scope) -> list[str]:
    declared, whole = _styles(request, "query"), _styles(request, "querystring")
    added = []
    for name, value in scope.fill_given(dict(given)).items():
        if name in whole:
            added += _whole_query(request, name, value, whole[name].media_type or "")
        elif name in declared:
            added += map("=".join, styles.in_query(name, value, declared[name]))
        else:
            added += _undeclared_parameter(name, value)
    replaced = {*given, *(quote(name, "") for name in given), *(p.split("=")[0] for p in added)}
    kept = [
        urls.written_parameter(
            scope.fill(name), value and scope.fill(value), encodes=request.encodes_url
        )
        for name, value in request.query
        if name not in replaced
    ]
    return kept + added


def _whole_query(request: Request, name: str, value: Any, media_type: str) -> list[str]:
    """OpenAPI's `in: querystring`."""
    if value is None:
        return []
    if FORM_TYPES.get(media_type) != "urlencoded":
        return [quote(styles.as_media(name, value, media_type), "")]
    if not isinstance(value, dict):
        raise Failure("INVALID_REQUEST", f"{preview(name)} is an object of query parameters.")
    return [*map("=".join, form_pairs(value, request.field_styles["querystring"]))]


def _undeclared_parameter(name: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        pairs = styles.in_multipart(name, value, Style("deepObject"))
    else:
        pairs = [(name, as_text(item)) for item in styles.items_of(value)]
    return [urls.exact_parameter(*pair) for pair in pairs]


def _headers(request: Request, given: Mapping[str, Any], scope: Scope) -> Headers:
    replaced = {name.lower() for name in given}
    headers = [
        _checked_header(scope.fill(name), scope.fill(value or ""), preview(name))
        for name, value in request.headers
        if name.lower() not in replaced
    ]
    declared = {name.lower(): style for name, style in _styles(request, "header").items()}
    for name, value in given.items():
        if value is not None:
            usual = _SIMPLE if isinstance(value, list) else Style(media_type="")
            style = declared.get(name.lower(), usual)
            text = styles.in_header(name, scope.fill_given(value), style)
            headers.append(_checked_header(scope.fill_given(name), text, preview(name)))
    return without_headers(headers, "content-length", "transfer-encoding")


def _with_given_cookies(
    headers: Headers, request: Request, given: Mapping[str, Any], scope: Scope
) -> Headers:
    if not given:
        return headers
    declared = _styles(request, "cookie")
    cookies = [
        _checked_cookie(*pair)
        for name, value in scope.fill_given(dict(given)).items()
        for pair in styles.in_cookie(name, value, declared.get(name, Style("cookie")))
    ]
    return with_cookies(headers, cookies, replaced={*given, *dict(cookies)})


def _checked_cookie(name: str, value: str) -> tuple[str, str]:
    if not _TOKEN.fullmatch(name) or _NOT_IN_COOKIES.search(value):
        raise Failure("INVALID_REQUEST", "A cookie holds a character that HTTP forbids.")
    return name, value


def _checked_header(name: str, value: str, label: str) -> tuple[str, str]:
    if not _TOKEN.fullmatch(name) or _CONTROL.search(value.strip()):
        raise Failure("INVALID_REQUEST", f"The header {label} holds a character that HTTP forbids.")
    return name, value.strip()


def _with_media_type(headers: Headers, media_type: str) -> Headers:
    # A multipart type is of no use without its boundary.
    is_wanted = "boundary=" in media_type or not header_values(headers, "content-type")
    if media_type and is_wanted:
        return [*without_headers(headers, "content-type"), ("Content-Type", media_type)]
    return headers
