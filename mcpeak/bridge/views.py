"""What agents are shown: templates and names, never a credential's value."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from mcpeak.adapter import Verbatim, listing
from mcpeak.adapter.results import MAX_RESULT_BYTES, JsonText, is_text
from mcpeak.bridge.base import base_of
from mcpeak.bridge.credentials.recognition import HIDDEN, without_credentials
from mcpeak.bridge.model import Auth, Body, Collection, Pairs, Request
from mcpeak.bridge.sending.caller import Answer, Outgoing
from mcpeak.bridge.variables import REFERENCE, Layer
from mcpeak.bridge.workspace import Loaded, Workspace
from mcpeak_recorder.base import jsontext

SCRIPT_NOTE = "This request has scripts, which the bridge does not run."


def status(workspace: Workspace) -> dict[str, Any]:
    loaded = workspace.loaded
    layers = workspace.layers(loaded)
    names = {name for layer in layers for name in layer if not name.startswith("$")}
    token = "set_config" if workspace.token else "operator" if workspace.settings.token else None
    return {
        "collection": loaded and _collection(loaded),
        "base_url": without_credentials(base_of(layers)) or None,
        "token_set_by": token,
        "variables": sorted(names),
        "trusted_origins": sorted(workspace.operator.origins),
        "upload_folders": [str(folder) for folder in workspace.files.folders],
    }


def _collection(loaded: Loaded) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "name": loaded.collection.name,
        "format": loaded.collection.format,
        "source": without_credentials(loaded.source),
        "requests": len(loaded.collection.requests),
    }
    if loaded.collection.unread:
        summary["paths_left_out"] = listing(loaded.collection.unread)
    return summary


def folder_tree(collection: Collection) -> dict[str, Any]:
    """Each node counts the requests in and below it."""
    counts = Counter(dict.fromkeys(collection.folders, 0))
    counts.update(request.folder for request in collection.requests)
    nodes: dict[tuple[str, ...], dict[str, Any]] = {(): {"requests": 0, "folders": []}}
    for folder, count in counts.items():
        for depth in range(len(folder) + 1):
            path = folder[:depth]
            if path not in nodes:
                nodes[path] = {"name": path[-1], "requests": 0, "folders": []}
                nodes[path[:-1]]["folders"].append(nodes[path])
            nodes[path]["requests"] += count
    return nodes[()]


def request_details(request: Request, layers: Sequence[Layer]) -> dict[str, Any]:
    templates = {
        "url": request.url,
        "path_params": dict(request.path_params),
        "query_params": _grouped(request.query),
        "headers": _grouped(request.headers),
        "body": _body(request.body),
        "auth": [_auth(auth, request.auth_is_optional) for auth in request.auths],
    }
    names = REFERENCE.findall(jsontext.compact(templates))
    details = {
        "description": without_credentials(request.description),
        **templates,
        "variables": {name: _value(name, layers) for name in names},
        **request.documentation,
        "note": " ".join(_request_notes(request)),
    }
    return {name: Verbatim(value) for name, value in details.items() if value}


def _request_notes(request: Request) -> Iterator[str]:
    if request.has_script:
        yield SCRIPT_NOTE
    if request.is_beside_base:
        yield "This request's path starts at the host of the base URL."
    if request.refusal:
        yield f"This request cannot be sent. {request.refusal}"


def _grouped(pairs: Pairs) -> dict[str, Any]:
    groups: dict[str, list[str]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value or "")
    return {name: values[0] if len(values) == 1 else values for name, values in groups.items()}


def _body(body: Body) -> dict[str, Any] | None:
    if body == Body():
        return None
    fields = [{"name": f.name, "file" if f.is_file else "value": f.value} for f in body.fields]
    parts = body._asdict() | {"fields": fields}
    return {name: part for name, part in parts.items() if part}


def _auth(auth: Auth, is_optional: bool) -> str:
    if auth.place == "unsupported":
        return f"{auth.name}: not supported; pass an Authorization header of your own"
    separator = {"header": ": ", "query": "=", "cookie": "=", "basic": ":"}[auth.place]
    condition = ", if it has a value" if is_optional else ""
    return f"{auth.place} {auth.name}{separator}{auth.prefix}{auth.secret}{condition}"


def _value(name: str, layers: Sequence[Layer]) -> str | None:
    variable = next((layer[name] for layer in layers if name in layer), None)
    return variable and (variable.value if variable.origins is None else HIDDEN)


def answer_details(
    request: Request, outgoing: Outgoing, answer: Answer, filled_in: set[str]
) -> dict[str, Any]:
    headers = _headers(answer)
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    details = {"status": answer.status, "headers": headers, "body": _content(answer, media_type)}
    notes = [SCRIPT_NOTE] if request.has_script else []
    if filled_in:
        names = ", ".join("{{" + name + "}}" for name in sorted(filled_in))
        notes.append(f"Filled into your values: {names}. `literal`: true sends them as written.")
    if answer.status == 401 and outgoing.origins is None:
        notes.append("No stored credential was sent: none is set for this request and origin.")
    if answer.not_followed:
        notes.append(f"The redirect was not followed: {answer.not_followed}.")
    return details | ({"note": " ".join(notes)} if notes else {})


def _headers(answer: Answer) -> dict[str, str]:
    headers: dict[str, str] = {}
    for spelling, raw in answer.headers.raw_items():
        name, value = spelling.lower(), raw.encode("latin-1").decode(errors="replace")
        value = f"{value.partition('=')[0]}={HIDDEN}" if name == "set-cookie" else value
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _content(answer: Answer, media_type: str) -> Verbatim | JsonText:
    if answer.body and media_type and not is_text(media_type):
        return Verbatim(answer.body, media_type)
    try:
        charset = answer.headers.get_content_charset() or "utf-8"
        text = answer.body.decode(charset).removeprefix("\ufeff")
    except ValueError, LookupError:
        return Verbatim(answer.body, media_type)
    if len(answer.body) > 4 * MAX_RESULT_BYTES:
        # It would become a file anyway, so it is not parsed.
        return Verbatim(jsontext.to_bytes(text), media_type)
    if "json" in media_type:
        with suppress(ValueError):
            value, text = jsontext.parse(text), text.strip()
            # Indentation is worth removing, since an agent pays for it.
            return JsonText(jsontext.to_bytes(jsontext.compact(value) if "\n" in text else text))
    return Verbatim(text)
