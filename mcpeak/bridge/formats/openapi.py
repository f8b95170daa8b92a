"""Reading OpenAPI 3.x descriptions."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urljoin

from mcpeak.bridge import urls
from mcpeak.bridge.formats.faults import well_formed
from mcpeak.bridge.model import (
    BASE,
    TOKEN,
    Auth,
    Body,
    Collection,
    Pairs,
    Parameter,
    Request,
    Values,
    as_text,
    bearer,
)
from mcpeak.net.addresses import origin_of, split_login
from mcpeak.problems import preview

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_MODES = {
    "application/x-www-form-urlencoded": "urlencoded",
    "multipart/form-data": "formdata",
}
_BINARY_TYPE = re.compile(r"(image|audio|video)/.*|application/(octet-stream|pdf|g?zip)")
_SERVER_VARIABLE = re.compile(r"(?<!\{)\{([^{}]+)\}")
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_MAX_REFERENCE_CHAIN = 32


def read_description(document: dict[str, Any], address: str) -> Collection:
    """`address` is the URL that the document came from, if any: relative servers start there."""
    base = _server(document.get("servers") or [{"url": "/"}], address)
    return Collection(
        as_text((document.get("info") or {}).get("title")),
        "openapi",
        tuple(_requests(document, address)),
        Values({"baseUrl": base} if origin_of(base) else {}),
        schemas={**_components(document, "schemas")},
    )


def _server(servers: list[dict[str, Any]], address: str) -> str:
    """A variable of the first server that has no default is left to the user, as `{{name}}`."""
    variables = servers[0].get("variables") or {}

    def default(match: re.Match[str]) -> str:
        return as_text((variables.get(match[1]) or {}).get("default", "{" + match[0] + "}"))

    url = _SERVER_VARIABLE.sub(default, servers[0]["url"])
    return urljoin(split_login(address)[0].partition("?")[0], url).rstrip("/")


def _components(document: dict[str, Any], kind: str) -> dict[str, Any]:
    return (document.get("components") or {}).get(kind) or {}


def _requests(document: dict[str, Any], address: str) -> Iterator[Request]:
    for path, item in (document.get("paths") or {}).items():
        if path.startswith("/"):
            with well_formed(f"The path {preview(path)}"):
                yield from _operations(document, address, path, _follow(document, item))


def _operations(
    document: dict[str, Any], address: str, path: str, item: dict[str, Any]
) -> Iterator[Request]:
    operations = {key.upper(): item[key] for key in item if key in _METHODS}
    for method, operation in (operations | item.get("additionalOperations", {})).items():
        servers = operation.get("servers") or item.get("servers")
        base = _server(servers, address) if servers else ""
        url = (base if origin_of(base) else BASE) + path
        declared = [*(item.get("parameters") or ()), *(operation.get("parameters") or ())]
        followed = (_follow(document, parameter) for parameter in declared)
        # An operation's parameter replaces that of its path.
        parameters = {(p["in"], p["name"]): p for p in followed if "in" in p}
        yield _request(document, method, url, operation, list(parameters.values()))


def _request(
    document: dict[str, Any],
    method: str,
    url: str,
    operation: dict[str, Any],
    parameters: list[dict[str, Any]],
) -> Request:
    name = as_text(operation.get("operationId") or operation.get("summary"))
    texts = [as_text(operation[key]) for key in ("summary", "description") if operation.get(key)]
    body = _follow(document, operation.get("requestBody"))
    responses = (operation.get("responses") or {}).items()
    in_path = dict(_defaults(document, parameters, "path"))
    return Request(
        name=name or f"{method} {urls.split_root(url)[1]}",
        folder=tuple(map(as_text, operation.get("tags") or ()))[:1],
        method=method,
        url=url,
        query=_defaults(document, parameters, "query"),
        path_params=tuple((key, in_path.get(key)) for key in urls.braced_parameters(url)),
        headers=_defaults(document, parameters, "header"),
        body=_body(list(body.get("content") or ())),
        auth=_security(document, operation.get("security", document.get("security"))),
        auth_is_optional=True,
        parameters=(
            *map(_parameter, parameters),
            Parameter("body", "", bool(body.get("required"))),
        ),
        description="\n\n".join(texts),
        documentation={
            "parameters": parameters,
            "request_body": body,
            "responses": {code: _follow(document, response) for code, response in responses},
        },
    )


def _defaults(document: dict[str, Any], parameters: list[dict[str, Any]], place: str) -> Pairs:
    """Examples are never sent: a forgotten id must not delete the example's record."""
    required = (p for p in parameters if p["in"] == place and p.get("required"))
    schemas = ((as_text(p["name"]), _follow(document, p.get("schema"))) for p in required)
    return tuple((name, as_text(s["default"])) for name, s in schemas if "default" in s)


def _parameter(declared: dict[str, Any]) -> Parameter:
    style = declared.get("style", "form")
    repeats = declared.get("explode", style == "form")
    return Parameter(
        declared["in"],
        as_text(declared["name"]),
        bool(declared.get("required")),
        "" if repeats else _SEPARATORS.get(style, ","),
        style == "deepObject",
    )


def _body(media_types: list[str]) -> Body:
    chosen = min(media_types, key=lambda media_type: "json" not in media_type, default="")
    media_type = chosen.partition(";")[0]
    mode = "file" if _BINARY_TYPE.fullmatch(media_type) else _MODES.get(media_type, "raw")
    return Body(mode, content_type="" if "*" in chosen else chosen)


def _security(document: dict[str, Any], ways: Any) -> tuple[tuple[Auth, ...], ...] | None:
    if ways is None:
        return None
    known = _components(document, "securitySchemes")
    return tuple(
        tuple(_scheme(name, _follow(document, known.get(name))) for name in way)
        for way in ways
        if way
    )


def _scheme(name: str, scheme: dict[str, Any]) -> Auth:
    kind = as_text(scheme.get("scheme") or scheme.get("type") or name).lower()
    if kind in ("bearer", "oauth2", "openidconnect"):
        return bearer(TOKEN)
    if kind == "basic":
        return Auth("basic", "{{username}}", "{{password}}")
    if kind != "apikey":
        return Auth("unsupported", kind)
    key, secret = as_text(scheme["name"]), "{{" + name + "}}"
    if scheme["in"] == "cookie":
        return Auth("header", "Cookie", secret, f"{key}=")
    return Auth("query" if scheme["in"] == "query" else "header", key, secret)


def _follow(document: dict[str, Any], node: Any) -> dict[str, Any]:
    """A reference that leaves the document or leads nowhere stays as written."""
    for _ in range(_MAX_REFERENCE_CHAIN):
        if not isinstance(node, dict) or not as_text(node.get("$ref")).startswith("#/"):
            break
        target: Any = document
        try:
            for step in unquote(node["$ref"]).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            break
        node = target
    return node if isinstance(node, dict) else {}
