"""Reading OpenAPI 3.x descriptions."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urljoin

from mcpeak.bridge import urls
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
    bearer,
)
from mcpeak.bridge.variables import as_text

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_MODES = {
    "application/x-www-form-urlencoded": "urlencoded",
    "multipart/form-data": "formdata",
}
_BINARY_TYPE = re.compile(r"(image|audio|video)/.*|application/(octet-stream|pdf|g?zip)")
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_MAX_REFERENCE_CHAIN = 32


def read_description(document: dict[str, Any], address: str) -> Collection:
    """`address` is the URL that the document came from, if any: relative servers start there."""
    base = _server(document.get("servers") or [{"url": "/"}], address)
    return Collection(
        as_text(document.get("info", {}).get("title")),
        "openapi",
        tuple(_requests(document, address)),
        Values({"baseUrl": base} if urls.origin_of(base) else {}),
        (document.get("components") or {}).get("schemas") or {},
    )


def _server(servers: list[dict[str, Any]], address: str) -> str:
    variables = servers[0].get("variables") or {}
    url = re.sub(r"\{([^{}]+)\}", lambda m: as_text(variables[m[1]]["default"]), servers[0]["url"])
    return urljoin(urls.split_login(address)[0].partition("?")[0], url).rstrip("/")


def _requests(document: dict[str, Any], address: str) -> Iterator[Request]:
    for path, item in (document.get("paths") or {}).items():
        item = _follow(document, item) if path.startswith("/") else {}
        operations = {key.upper(): item[key] for key in item if key in _METHODS}
        for method, operation in (operations | item.get("additionalOperations", {})).items():
            servers = operation.get("servers") or item.get("servers")
            base = _server(servers, address) if servers else ""
            url = (base if urls.origin_of(base) else BASE) + path
            declared = [*(item.get("parameters") or ()), *(operation.get("parameters") or ())]
            followed = (_follow(document, parameter) for parameter in declared)
            parameters = list({(p["in"], p["name"]): p for p in followed if "in" in p}.values())
            yield _request(document, method, url, operation, parameters)


def _request(
    document: dict[str, Any],
    method: str,
    url: str,
    operation: dict[str, Any],
    parameters: list[dict[str, Any]],
) -> Request:
    body = _follow(document, operation.get("requestBody") or {})
    security = operation.get("security", document.get("security"))
    responses = (operation.get("responses") or {}).items()
    in_path = dict(_defaults(document, parameters, "path"))
    return Request(
        as_text(operation.get("operationId") or operation.get("summary"))
        or f"{method} {urls.split_root(url)[1]}",
        tuple(map(as_text, operation.get("tags") or ()))[:1],
        method,
        url,
        _defaults(document, parameters, "query"),
        tuple(
            (name, in_path.get(name)) for name in urls.path_parameters(url) if f"{{{name}}}" in url
        ),
        _defaults(document, parameters, "header"),
        _body(list(body.get("content") or ())),
        None if security is None else tuple(_schemes(document, way) for way in security if way),
        auth_is_optional=True,
        parameters=(
            *map(_parameter, parameters),
            Parameter("body", "", bool(body.get("required"))),
        ),
        description="\n\n".join(
            as_text(operation[key]) for key in ("summary", "description") if operation.get(key)
        ),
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


def _schemes(document: dict[str, Any], names: dict[str, Any]) -> tuple[Auth, ...]:
    known = (document.get("components") or {}).get("securitySchemes") or {}
    return tuple(_scheme(name, _follow(document, known.get(name))) for name in names)


def _scheme(name: str, scheme: dict[str, Any]) -> Auth:
    kind = as_text(scheme.get("scheme") or scheme.get("type") or name).lower()
    if kind in ("bearer", "oauth2", "openidconnect"):
        return bearer(TOKEN)
    if kind == "basic":
        return Auth("basic", "{{username}}", "{{password}}")
    if kind != "apikey":
        return Auth("unsupported", kind)
    key, secret = as_text(scheme["name"]), f"{{{{{name}}}}}"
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
