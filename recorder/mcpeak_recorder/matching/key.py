"""The match key: the fields of a redacted request that decide its answer."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from mcpeak_recorder.base.urls import query_pairs, split_url
from mcpeak_recorder.matching.bodies import Fields, body_fields, pair_fields
from mcpeak_recorder.model import Request, header
from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.paths import Paths

_SELECTING_HEADERS = {"accept", "accept-language", "range", "x-amz-target", "soapaction"}
_SIGNATURE_NOISE = {
    f"{place}.{name}"
    for place in ("query", "body")
    for name in (
        *("oauth_nonce", "oauth_timestamp", "oauth_signature", "oauth_body_hash"),
        *("X-Amz-Date", "X-Amz-Credential", "X-Amz-Signature", "X-Amz-Security-Token"),
    )
}


class Keys:
    def __init__(self, paths: Paths, ignore: Iterable[str]) -> None:
        self._paths = paths
        rules = "|".join(map(_rule_pattern, ignore))
        self._ignored = re.compile(rf"(?:{rules})(?:\Z|[.\[])").match if rules else None

    def fields(self, request: Request) -> Fields:
        """Each is named as a rule in mcpeak.toml would name it."""
        url = split_url(request.url)
        # A path that was kept readable has the same key as a hidden one.
        fields = _route(request.method, url.origin, self._paths.labelled(url.path[1:])).copy()
        if url.rest:
            fields |= pair_fields("query", query_pairs(url.query))
        fields |= _selecting(tuple(request.headers))
        if request.body:
            fields |= body_fields(request.body, header(request.headers, "content-type"))
        if placeholders.in_text("".join(fields)):
            fields = _with_stable_names(fields)
        if self._ignored or not _SIGNATURE_NOISE.isdisjoint(fields):
            return {name: value for name, value in fields.items() if self._counts(name)}
        return fields

    def _counts(self, name: str) -> bool:
        return name not in _SIGNATURE_NOISE and not (self._ignored and self._ignored(name))


def _with_stable_names(fields: Fields) -> Fields:
    """A secret can be a JSON key too, and its number differs between runs."""
    grouped = defaultdict(list)
    for name, value in fields.items():
        grouped[placeholders.SECRET.sub("*", name)].append(value)
    return {name: ",".join(values) for name, values in grouped.items()}


@lru_cache(maxsize=256)
def _route(method: str, origin: str, path: str) -> Fields:
    segments = {f"path[{index}]": segment for index, segment in enumerate(path.split("/"))}
    return {"method": method, "origin": split_url(origin).base} | segments


@lru_cache(maxsize=64)
def _selecting(headers: tuple[tuple[str, str], ...]) -> Fields:
    names = _SELECTING_HEADERS.intersection([name.lower() for name, _ in headers])
    return {f"header.{name}": header([*headers], name).replace(" ", "") for name in sorted(names)}


def _rule_pattern(rule: str) -> str:
    rule = rule.lower() if rule.lower().startswith("header.") else rule
    return r"(?:\[\d+\])?".join(map(re.escape, rule.split("[*]")))
