"""A redacted request as the fields that decide its answer, named as rules name them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.base.urls import Url, query_pairs, split_url
from mcpeak_recorder.matching.bodies import Fields, body_fields, named
from mcpeak_recorder.matching.headers import header_fields
from mcpeak_recorder.matching.rules import Rule
from mcpeak_recorder.model import Request, header
from mcpeak_recorder.redaction import Redactor, placeholders

METHOD, ORIGIN = ("method",), ("origin",)

_SIGNATURE_NOISE: set[JsonPath] = {
    (place, name)
    for place in ("query", "body")
    for name in (
        *("oauth_nonce", "oauth_timestamp", "oauth_signature", "oauth_body_hash"),
        *("X-Amz-Date", "X-Amz-Credential", "X-Amz-Signature", "X-Amz-Security-Token"),
    )
}


class FieldReader:
    def __init__(self, redactor: Redactor, ignore: Iterable[str] = ()) -> None:
        self._redactor = redactor
        self.rules = [Rule(text) for text in ignore]

    def read(self, request: Request) -> Fields:
        url = split_url(request.url)
        # A path that was kept readable has the same fields as a hidden one.
        route = _route(request.method, url.origin, self._redactor.label_path(url.path[1:]))
        fields = route | header_fields(request.headers)
        if url.rest:
            fields.update(named(("query",), query_pairs(url.query)))
        if request.body:
            fields |= body_fields(request.body, header(request.headers, "content-type"))
        if b"redacted-" in request.body or "redacted-" in url.rest:
            fields = _with_stable_names(fields)
        for field in _SIGNATURE_NOISE.intersection(fields):
            del fields[field]
        for rule in self.rules_for(request.method, url):
            fields = {name: value for name, value in fields.items() if not rule.covers_field(name)}
        return fields

    def rules_for(self, method: str, url: Url) -> list[Rule]:
        label_path = self._redactor.label_path
        return [rule for rule in self.rules if rule.covers_route(method, url, label_path)]


def is_loopback(url: Url) -> bool:
    return url.hostname in ("localhost", "127.0.0.1", "::1")


def _with_stable_names(fields: Fields) -> Fields:
    """A secret can be a JSON key too, and its number differs between runs."""
    steps = {step for field in fields for step in field if isinstance(step, str)}
    stable: dict[str | int, str] = {
        step: placeholders.SECRET.sub("*", step)
        for step in steps
        if placeholders.holds_credential(step)
    }
    if not stable:
        return fields
    grouped = defaultdict(list)
    for field, value in fields.items():
        grouped[tuple(stable.get(step, step) for step in field)].append(value)
    return {field: ",".join(values) for field, values in grouped.items()}


@lru_cache(maxsize=256)
def _route(method: str, origin: str, path: str) -> Fields:
    """A port on loopback is left out, since local APIs often take any that is free."""
    url = split_url(origin)
    fields: Fields = {METHOD: method}
    fields[ORIGIN] = f"{url.scheme}://localhost" if is_loopback(url) else url.base
    return fields | {("path", index): segment for index, segment in enumerate(path.split("/"))}
