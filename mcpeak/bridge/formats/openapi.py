"""Reading OpenAPI 3.x descriptions."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from mcpeak.adapter import Failure
from mcpeak.bridge import styles, urls
from mcpeak.bridge.formats.faults import well_formed
from mcpeak.bridge.formats.references import BrokenReference, References
from mcpeak.bridge.model import (
    BASE,
    FORM_TYPES,
    TOKEN,
    Auth,
    Body,
    Collection,
    Parameter,
    Request,
    Style,
    Values,
    as_text,
    bearer,
)
from mcpeak.net.addresses import origin_of, split_login
from mcpeak.problems import preview

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_BINARY_TYPE = re.compile(r"(image|audio|video)/.*|application/(octet-stream|pdf|g?zip)")
_SERVER_VARIABLE = re.compile(r"(?<!\{)\{([^{}]+)\}")
# The styles that each place allows, its default first.
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form", "cookie"),
}

Node = dict[str, Any]


def read_description(document: Node, address: str, references: References) -> Collection:
    """`address` is the URL that the document came from, if any: relative servers start there."""
    return _Description(document, address, references).collection()


class _Description:
    def __init__(self, document: Node, address: str, references: References) -> None:
        self._document = document
        self._address = split_login(address)[0].partition("?")[0] or "/"
        self._references = references
        self._unread: list[str] = []
        self._operations = list(self._find_operations())
        self._base = self._main_server()

    def collection(self) -> Collection:
        requests = []
        for method, path, operation in self._operations:
            with well_formed(f"The path {preview(path)}"):
                requests.append(self._request(method, path, operation))
        return Collection(
            as_text((self._document.get("info") or {}).get("title")),
            "openapi",
            tuple(requests),
            Values({"baseUrl": self._base} if origin_of(self._base) else {}),
            schemas=self._components("schemas"),
            referenced=self._references.outside(),
            unread=tuple(self._unread),
        )

    def _components(self, kind: str) -> Node:
        components = self._references.follow_if_possible(self._document.get("components") or {})
        return {**self._references.follow_if_possible(components.get(kind) or {})}

    def _find_operations(self) -> Iterator[tuple[str, str, Node]]:
        """Each with the servers and parameters that its path hands down."""
        paths = self._follow_path("paths", self._document.get("paths"))
        for path in (path for path in paths if path.startswith("/")):
            with well_formed(f"The path {preview(path)}"):
                item = self._follow_path(path, paths[path])
                usual = {key.upper(): item[key] for key in item if key in _METHODS}
                for method, written in (usual | item.get("additionalOperations", {})).items():
                    operation = self._references.follow_if_possible(written)
                    own = operation.get("parameters") or ()
                    inherited = {
                        "servers": operation.get("servers") or item.get("servers"),
                        "parameters": [*(item.get("parameters") or ()), *own],
                    }
                    yield method, path, operation | inherited

    def _follow_path(self, path: str, node: Any) -> Node:
        try:
            return self._references.follow(node)
        except BrokenReference as reason:
            self._unread.append(f"{path}: {reason}.")
            return {}

    def _main_server(self) -> str:
        """Some descriptions name no server at the top, and repeat one for each operation."""
        if self._document.get("servers") or not self._operations:
            return self._server(self._document.get("servers"))
        servers = Counter(
            self._server(operation["servers"]) for _, _, operation in self._operations
        )
        return servers.most_common(1)[0][0]

    def _server(self, servers: list[Node] | None) -> str:
        """A variable of the first server that has no default is left to the user, as `{{name}}`."""
        server: Node = servers[0] if servers else {"url": "/"}
        variables = server.get("variables") or {}

        def default(match: re.Match[str]) -> str:
            return as_text((variables.get(match[1]) or {}).get("default", "{" + match[0] + "}"))

        return urljoin(self._address, _SERVER_VARIABLE.sub(default, server["url"])).rstrip("/")

    def _request(self, method: str, path: str, operation: Node) -> Request:
        texts = [as_text(operation[k]) for k in ("summary", "description") if operation.get(k)]
        url, is_beside_base = self._url(operation["servers"], path)
        request = Request(
            name=as_text(operation.get("operationId") or operation.get("summary"))
            or f"{method} {urls.split_root(url)[1]}",
            folder=tuple(map(as_text, operation.get("tags") or ()))[:1],
            method=method,
            url=url,
            is_beside_base=is_beside_base,
            auth_is_optional=True,
            description="\n\n".join(texts),
        )
        try:
            return self._with_declarations(request, self._references.follow(operation))
        except BrokenReference as reason:
            return request._replace(refusal=f"Its description is incomplete: {reason}.")
        except Failure as failure:
            return request._replace(refusal=failure.message)

    def _url(self, servers: list[Node] | None, path: str) -> tuple[str, bool]:
        """A server on the host of the base moves with the base, whatever its path."""
        server = self._server(servers) if servers else self._base
        if f"{server}/".startswith(f"{self._base}/"):
            return BASE + server.removeprefix(self._base) + path, False
        root, own_path = urls.split_root(server)
        if not root or root.lower() == urls.split_root(self._base)[0].lower():
            return BASE + own_path + path, True
        return server + path, False

    def _with_declarations(self, request: Request, operation: Node) -> Request:
        follow = self._references.follow
        # An operation's parameter replaces that of its path.
        by_name = {(p["in"], p["name"]): p for p in map(follow, operation["parameters"]) if p}
        declared = list(by_name.values())
        body = follow(operation.get("requestBody"))
        content = body.get("content") or {}
        for parameter in declared:
            if parameter["in"] == "querystring":
                content = content | {"querystring": next(iter(parameter["content"].values()))}
        modes = {FORM_TYPES.get(kind.partition(";")[0], kind): kind for kind in content}
        responses = self._references.follow_if_possible(operation.get("responses") or {})
        return self._with_defaults(request, declared)._replace(
            body=_body(list(body.get("content") or ())),
            auth=self._security(operation.get("security", self._document.get("security"))),
            parameters=(
                *map(self._parameter, declared),
                Parameter("body", "", bool(body.get("required"))),
            ),
            field_styles={
                mode: self._field_styles(follow(content[modes[mode]]), mode)
                for mode in ("urlencoded", "formdata", "querystring")
                if mode in modes
            },
            documentation={
                "parameters": declared,
                "request_body": body,
                "responses": {
                    code: self._references.follow_if_possible(response)
                    for code, response in responses.items()
                },
            },
        )

    def _parameter(self, declared: Node) -> Parameter:
        place, name = declared["in"], as_text(declared["name"])
        if declared.get("content"):
            style = Style(media_type=next(iter(declared["content"])))
        else:
            style = _style(declared, place, name)
        is_needed = bool(declared.get("required")) and self._default(declared) is None
        return Parameter(place, name, is_needed, style)

    def _default(self, declared: Node) -> Any:
        """Examples are never sent: a forgotten id must not delete the example's record."""
        if not declared.get("required") or declared["in"] not in _STYLES:
            return None
        holder = next(iter(declared["content"].values())) if declared.get("content") else declared
        schema = self._references.follow_if_possible(holder.get("schema"))
        return schema.get("default") if isinstance(schema, dict) else None

    def _with_defaults(self, request: Request, declared: list[Node]) -> Request:
        query, headers, cookies, in_path = [], [], [], {}
        for node in declared:
            if (default := self._default(node)) is None:
                continue
            place, name, _, style = self._parameter(node)
            if place == "query":
                query += styles.in_query(name, default, style)
            elif place == "header":
                headers.append((name, styles.in_header(name, default, style)))
            elif place == "cookie":
                cookies += styles.in_cookie(name, default, style)
            else:
                in_path[name] = styles.in_path(name, default, style)
        if cookies:
            headers.append(("Cookie", "; ".join(map("=".join, cookies))))
        path_params = ((key, in_path.get(key)) for key in urls.braced_parameters(request.url))
        return request._replace(
            query=tuple(query), headers=tuple(headers), path_params=tuple(path_params)
        )

    def _field_styles(self, media: Node, mode: str) -> dict[str, Style]:
        found = {}
        for name, encoding in (media.get("encoding") or {}).items():
            if encoding.keys() & {"style", "explode", "allowReserved"}:
                style = _style(encoding, "query", name)
            else:
                style = Style(media_type=as_text(encoding.get("contentType")))
            headers = (encoding.get("headers") or {}) if mode == "formdata" else {}
            needed = (
                key for key in headers if self._references.follow(headers[key]).get("required")
            )
            found[name] = style._replace(needs_header=next(needed, ""))
        return found

    def _security(self, ways: Any) -> tuple[tuple[Auth, ...], ...] | None:
        if ways is None:
            return None
        known = self._components("securitySchemes")
        return tuple(
            tuple(_scheme(name, self._references.follow(known.get(name))) for name in way)
            for way in ways
            if way
        )


def _style(declared: Node, place: str, name: str) -> Style:
    allowed = _STYLES.get(place, _STYLES["query"])
    style = declared.get("style", allowed[0])
    # Generators write `form` on headers and `simple` on queries, where both mean a plain list.
    if style not in (*allowed, "form", "simple"):
        cause = f"OpenAPI has no style {preview(style)} for the {place} value {preview(name)}."
        raise Failure("INVALID_REQUEST", cause)
    explode = declared.get("explode", style in ("form", "cookie"))
    return Style(style, bool(explode), bool(declared.get("allowReserved")))


def _body(media_types: list[str]) -> Body:
    """Of several media types, one that an agent's JSON can be written in."""
    chosen = min(
        media_types,
        key=lambda kind: ("json" not in kind, kind.partition(";")[0] not in FORM_TYPES),
        default="",
    )
    media_type = chosen.partition(";")[0]
    mode = "file" if _BINARY_TYPE.fullmatch(media_type) else FORM_TYPES.get(media_type, "raw")
    return Body(mode, content_type="" if "*" in chosen else chosen)


def _scheme(name: str, scheme: Node) -> Auth:
    kind = as_text(scheme.get("scheme") or scheme.get("type") or name).lower()
    if kind in ("bearer", "oauth2", "openidconnect"):
        return bearer(TOKEN)
    if kind == "basic":
        return Auth("basic", "{{username}}", "{{password}}")
    if kind != "apikey":
        return Auth("unsupported", kind)
    if scheme["in"] not in ("header", "query", "cookie"):
        return Auth("unsupported", kind)
    return Auth(scheme["in"], as_text(scheme["name"]), "{{" + name + "}}")
