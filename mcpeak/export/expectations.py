"""Assertions that hold for every answer a call is known to get, and name nothing redacted."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mcpeak.generate.shapes import type_of
from mcpeak.protocol.revisions import Json
from mcpeak.runner.body import NoBody, body_of
from mcpeak_recorder.base.jsondiff import ABSENT, differences
from mcpeak_recorder.base.jsonpath import JsonPath, format_path
from mcpeak_recorder.redaction import PLACEHOLDER, holds_placeholder

MAX_PASSAGES = 20
MAX_SCHEMA_DEPTH = 16

# A date and its time are one word, since runs a moment apart differ only in the seconds.
_CALENDAR = (
    r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*,?"
)
_FIGURE = rf"(?:[^\s\d]*+\d\S*+|(?:{_CALENDAR}|[AP]M)(?!\S))"
_WORD = re.compile(rf"{_FIGURE}(?: +{_FIGURE})*|\S+")


def content_assertions(answer: Json, others: list[Json]) -> list[Json]:
    try:
        body, *other_bodies = map(body_of, (answer, *others))
    except NoBody:
        return _on_structured_content(answer, others)
    if isinstance(body, str) and all(isinstance(other, str) for other in other_bodies):
        return [_on_text(body, other_bodies)]
    return [_on_json(body, other_bodies)]


def _on_json(body: Any, others: list[Any]) -> Json:
    loose: list[JsonPath] = []
    assertion = {"type": "bodyEquals", "expected": _without_redacted(body, (), loose)}
    for other in others:
        for path, *sides in differences(body, other):
            loose.append(path[:-1] if ABSENT in sides else path)
    if () in loose:
        types = dict.fromkeys(map(type_of, (body, *others)))
        return {"type": "bodyMatchesSchema", "schema": {"type": list(types)}}
    return assertion | {"ignore": _patterns(loose)} if loose else assertion


def _on_structured_content(answer: Json, others: list[Json]) -> list[Json]:
    values = [one.get("structuredContent") for one in (answer, *others)]
    schema = None if values[0] is None else _common_schema(values, MAX_SCHEMA_DEPTH)
    return [{"type": "structuredContentMatchesSchema", "schema": schema}] if schema else []


def _common_schema(values: list[Any], depth: int) -> Json:
    """What the values share. An assertion on structured content has no `ignore`."""
    first, *rest = values
    if not holds_placeholder(first) and not any(differences(first, other) for other in rest):
        return {"const": first}
    if not depth or any(type_of(other) != type_of(first) for other in rest):
        return {}
    if isinstance(first, dict):
        keys = [k for k in first if not holds_placeholder(k) and all(k in one for one in rest)]
        fields = {k: _common_schema([one[k] for one in values], depth - 1) for k in keys}
        return {"type": "object", "required": keys, "properties": fields}
    if isinstance(first, list) and all(len(other) == len(first) for other in rest):
        items = [_common_schema(list(column), depth - 1) for column in zip(*values, strict=True)]
        return {"type": "array", "minItems": len(items), "prefixItems": items, "items": False}
    return {} if holds_placeholder(first) else {"type": type_of(first)}


def _on_text(text: str, others: list[str]) -> Json:
    if all(other == text for other in others) and not holds_placeholder(text):
        return {"type": "bodyEquals", "expected": text}
    passages = dict.fromkeys(filter(None, map(str.strip, _steady_passages(text, others))))
    longest = set(sorted(passages, key=len)[-MAX_PASSAGES:])
    rules = [
        {"stringContains": passage}
        for passage in passages
        if passage in longest and all(passage in other for other in others)
    ]
    schema = {"type": "string"} | ({"allOf": rules} if rules else {})
    return {"type": "bodyMatchesSchema", "schema": schema}


def _steady_passages(text: str, others: list[str]) -> Iterator[str]:
    vocabularies = [set(_WORD.findall(other)) for other in others]
    start = 0
    for word in _WORD.finditer(text):
        if PLACEHOLDER.search(word[0]) or any(word[0] not in known for known in vocabularies):
            yield text[start : word.start()]
            start = word.end()
    yield text[start:]


def _without_redacted(value: Any, path: JsonPath, found: list[JsonPath]) -> Any:
    if not holds_placeholder(value):
        return value
    if isinstance(value, list):
        return [_without_redacted(item, (*path, n), found) for n, item in enumerate(value)]
    if isinstance(value, dict) and not holds_placeholder(list(value)):
        return {key: _without_redacted(item, (*path, key), found) for key, item in value.items()}
    found.append(path)
    return None


def _patterns(paths: list[JsonPath]) -> list[str]:
    """What varies in several items of a list is taken to vary in all of them."""
    general = {path: _with_wildcards(path) for path in paths}
    uses = Counter(general.values())
    chosen = (wild if uses[wild] > 1 else format_path(path) for path, wild in general.items())
    return list(dict.fromkeys(chosen))


def _with_wildcards(path: JsonPath) -> str:
    steps = ("[*]" if isinstance(step, int) else format_path(("_", step))[1:] for step in path)
    return "".join(steps).removeprefix(".")
