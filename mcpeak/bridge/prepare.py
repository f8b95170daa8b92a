"""From a request, a call's overrides and the variables to what goes on the wire."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.bodies import build_body
from mcpeak.bridge.caller import Outgoing
from mcpeak.bridge.folders import Folders
from mcpeak.bridge.model import Auth, Overrides, Parameter, Request
from mcpeak.bridge.variables import Scope, as_text
from mcpeak.problems import preview, suggest

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_FRAMING = {"content-length", "transfer-encoding"}


def prepare(request: Request, overrides: Overrides, scope: Scope, folders: Folders) -> Outgoing:
    """Errors quote templates only, since filled-in text may hold credentials."""
    if not _TOKEN.fullmatch(request.method):
        raise Failure("INVALID_REQUEST", f"{preview(request.method)} is not an HTTP method.")
    _check_required(request, overrides)
    try:
        return _outgoing(request, overrides, scope, folders)
    except UnicodeEncodeError:
        raise Failure("INVALID_REQUEST", "The request holds half of a surrogate pair.") from None


def _outgoing(request: Request, overrides: Overrides, scope: Scope, folders: Folders) -> Outgoing:
    url, login = urls.split_login(_url(request, overrides.path_params, scope))
    url, leading = urls.split_query(url)
    origin = urls.origin_of(url)
    if not origin:
        raise Failure(
            "INVALID_REQUEST",
            f"{preview(request.url)} does not give an HTTP or HTTPS address.",
            "Check the base URL and the variables in it.",
        )
    scope.send_to(frozenset({origin}))
    headers = _headers(request, overrides.headers, scope)
    hosts = [value for name, value in headers if name.lower() == "host"]
    scope.send_to(urls.destinations(origin, hosts))
    query = [urls.written_parameter(*pair) for pair in leading]
    query += _query(request, overrides.query_params, scope)
    content, media_type = build_body(request.body, overrides, scope, folders)
    headers = _with_media_type(headers, media_type)
    for place, name, value in _credentials(request, overrides, scope, login):
        if place == "query":
            query = [part for part in query if part.partition("=")[0] != name]
            query.append(urls.written_parameter(name, value))
        else:
            headers = [header for header in headers if header[0].lower() != name.lower()]
            headers.append(_checked_header(name, value, "of the credential"))
    target = urls.request_target(url) + ("?" + "&".join(query) if query else "")
    return Outgoing(
        request.method, origin, target, headers, content, scope.origins, request.follows_redirects
    )


def _check_required(request: Request, overrides: Overrides) -> None:
    # Descriptions often declare as parameters what auth and the body bring anyway.
    auths = (auth for alternative in request.auth or () for auth in alternative)
    supplied = ["Accept", "Content-Type", *map(_target, auths)]
    for place, name, required, _, _ in request.parameters:
        if required and place == "body" and overrides.body is None:
            raise Failure("PARAMETER_MISSING", "This request needs a `body`.")
        if required and place in ("query", "header"):
            argument = "query_params" if place == "query" else "headers"
            defaults = request.query if place == "query" else request.headers
            given = (*getattr(overrides, argument), *dict(defaults), *supplied)
            if name.lower() not in map(str.lower, given):
                raise _missing(name, argument)


def _missing(name: str, argument: str) -> Failure:
    return Failure("PARAMETER_MISSING", f"This request needs {preview(name)} in `{argument}`.")


def _url(request: Request, given: Mapping[str, Any], scope: Scope) -> str:
    declared = dict(request.path_params)
    if unknown := next((name for name in given if name not in declared), None):
        cause = f"This request has no path parameter {preview(unknown)}."
        raise Failure("INVALID_REQUEST", cause + suggest(unknown, declared))
    values = {name: _segment(name, declared[name], given.get(name), scope) for name in declared}
    root, path = urls.split_root(request.url)
    filled_root, path = scope.fill(root).strip(), scope.fill(path)
    url = urls.with_scheme((filled_root.rstrip("/") if path[:1] == "/" else filled_root) + path)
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
    items = [] if value is None else [*map(as_text, value if isinstance(value, list) else [value])]
    return [(name, item) for item in ([separator.join(items)] if separator and items else items)]


def _headers(request: Request, given: Mapping[str, Any], scope: Scope) -> list[tuple[str, str]]:
    replaced = {name.lower() for name in given}
    kept = [header for header in request.headers if header[0].lower() not in replaced]
    added = [(name, as_text(value)) for name, value in given.items() if value is not None]
    headers = [
        _checked_header(scope.fill(name), scope.fill(value or ""), preview(name))
        for name, value in kept + added
    ]
    return [header for header in headers if header[0].lower() not in _FRAMING]


def _checked_header(name: str, value: str, label: str) -> tuple[str, str]:
    if not _TOKEN.fullmatch(name) or _CONTROL.search(value.strip()):
        raise Failure("INVALID_REQUEST", f"The header {label} holds a character that HTTP forbids.")
    return name, value.strip()


def _with_media_type(headers: list[tuple[str, str]], media_type: str) -> list[tuple[str, str]]:
    others = [header for header in headers if header[0].lower() != "content-type"]
    # A multipart type is of no use without its boundary.
    if media_type and (len(others) == len(headers) or media_type.startswith("multipart/")):
        return [*others, ("Content-Type", media_type)]
    return headers


def _credentials(
    request: Request, overrides: Overrides, scope: Scope, login: tuple[str, str] | None
) -> list[tuple[str, str, str]]:
    """Those of the first alternative that can be met, as place, name and value."""
    given = {name.lower() for name in (*overrides.headers, *overrides.query_params)}
    fallback = [_basic(*map(unquote, login))] if login and "authorization" not in given else []
    for alternative in request.auth or ():
        wanted = [auth for auth in alternative if _target(auth).lower() not in given]
        try:
            return fallback + [found for auth in wanted if (found := _credential(auth, scope))]
        except Failure:
            if not request.auth_is_optional:
                raise
    return fallback


def _target(auth: Auth) -> str:
    return auth.name if auth.place in ("header", "query") else "Authorization"


def _credential(auth: Auth, scope: Scope) -> tuple[str, str, str] | None:
    if auth.place == "unsupported":
        raise Failure(
            "AUTH_UNSUPPORTED",
            f"This request uses {preview(auth.name)} auth, which the bridge cannot produce.",
            "Pass an Authorization header of your own, or null to send none.",
        )
    name, secret = scope.fill(auth.name), scope.fill(auth.secret)
    if auth.place == "basic":
        return _basic(name, secret)
    return (auth.place, name, auth.prefix + secret) if name and secret else None


def _basic(user: str, password: str) -> tuple[str, str, str]:
    return "header", "Authorization", urls.basic_authorization(user, password)
