"""Rules about resources, their templates, and prompts."""

import re
from collections import Counter
from collections.abc import Iterator

from mcpeak.generate.cases import objects_in
from mcpeak.lint.findings import CREDENTIAL_REASON, Finding
from mcpeak.protocol.revisions import Json
from mcpeak_recorder import ServerDescription, names_credential
from mcpeak_recorder.base.urls import split_url

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
# RFC 6570, as in {id}, {+path}, {?page,tags*} and {name:3}.
_VARIABLE = r"[\w.%-]+(?:\*|:\d{1,4})?"
_EXPRESSION = re.compile(rf"\{{[+#./;?&]?({_VARIABLE}(?:,{_VARIABLE})*)\}}")


def subject_of(kind: str, item: Json) -> str:
    """By name, since a URI may hold a credential."""
    return f"{kind} {item.get('name', '')}".strip()


def named_items(server: ServerDescription) -> Iterator[tuple[str, str, list[Json]]]:
    """For each list: what its items are called, the key that tells them apart, and the items."""
    yield "resource", "uri", objects_in(server.resources)
    yield "template", "uriTemplate", objects_in(server.resource_templates)
    yield "prompt", "name", objects_in(server.prompts)


def resource_findings(server: ServerDescription) -> Iterator[Finding]:
    for kind, key, items in named_items(server):
        counts = Counter(str(item.get(key)) for item in items)
        for item in items:
            subject = subject_of(kind, item)
            if counts[str(item.get(key))] > 1:
                reason = f"Only one of the {kind}s with this {key} can be reached."
                yield Finding("duplicate-name", subject, reason)
            if kind != "resource" and not str(item.get("description") or "").strip():
                reason = f"Its name alone does not say when to use this {kind}."
                yield Finding("missing-description", subject, reason)
            if kind == "prompt":
                names = [str(one.get("name")) for one in objects_in(item.get("arguments"))]
                yield from _of_parameters(subject, names)
            elif isinstance(uri := item.get(key), str):
                yield from _of_uri(subject, key, uri)


def _of_uri(subject: str, key: str, uri: str) -> Iterator[Finding]:
    literal = uri
    if key == "uriTemplate":
        literal = _EXPRESSION.sub("", uri)
        variables = ",".join(_EXPRESSION.findall(uri)).split(",")
        yield from _of_parameters(subject, [re.split("[*:]", name)[0] for name in variables])
        if "{" in literal or "}" in literal:
            yield Finding("invalid-uri", subject, "Clients cannot expand its braces.", key)
    if not _SCHEME.match(uri) and not (key == "uriTemplate" and uri.startswith("{")):
        yield Finding("invalid-uri", subject, "Some clients refuse a URI without a scheme.", key)
    if (login := split_url(literal).login) and login.password:
        yield Finding("credential-parameter", subject, CREDENTIAL_REASON, key)


def _of_parameters(subject: str, names: list[str]) -> Iterator[Finding]:
    for name in filter(names_credential, names):
        yield Finding("credential-parameter", subject, CREDENTIAL_REASON, name)
