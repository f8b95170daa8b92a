"""Assertions that hold for every answer a call is known to get, and name nothing redacted."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from mcpeak.export.calls import body_in, has_one_text
from mcpeak.generate.shapes import type_of
from mcpeak.protocol.revisions import Json
from mcpeak.runner.body import texts_of
from mcpeak_recorder import PLACEHOLDER, holds_placeholder
from mcpeak_recorder.base.jsondiff import ABSENT, differences
from mcpeak_recorder.base.jsonpath import JsonPath, format_path

MAX_PASSAGES = 20
MAX_SCHEMA_DEPTH = 16
VARIES = "\x000"
"""Stands in an imagined answer for a value that would be another. Its digit makes it a figure."""

# A date and its time are one word, since runs a moment apart differ only in the seconds.
_CALENDAR = (
    r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*,?"
)
_FIGURE = rf"(?:[^\s\d]*+\d\S*+|(?:{_CALENDAR}|[AP]M)(?!\S))"
_WORD = re.compile(rf"{_FIGURE}(?: +{_FIGURE})*|\S+")


def content_assertions(answer: Json, others: list[Json], bodies: Sequence[Any] = ()) -> list[Json]:
    """The call may also get the `others`, or an answer with one of the `bodies`."""
    body, other_bodies = body_in(answer), [*map(body_in, others), *bodies]
    if has_one_text(answer) and all(map(has_one_text, others)):
        if isinstance(body, str) and all(isinstance(other, str) for other in other_bodies):
            return [_on_text(body, other_bodies)]
        return [_on_json(body, other_bodies)]
    if "completion" in answer:
        is_steady = all(other.get("completion") == answer["completion"] for other in others)
        is_clear = is_steady and not holds_placeholder(answer)
        return [{"type": "resultIncludes", "expected": answer}] if is_clear else []
    if "structuredContent" not in answer:
        return [{"type": "textContains", "expected": text} for text in _passages_in(answer, others)]
    values = [one.get("structuredContent") for one in (answer, *others)]
    schema = common_schema([*values, *bodies])
    return [{"type": "structuredContentMatchesSchema", "schema": schema}] if schema else []


def _passages_in(answer: Json, others: list[Json]) -> list[str]:
    texts = ["\n".join(texts_of(other)) for other in others]
    return [passage for text in texts_of(answer) for passage in _passages(text, texts)][
        :MAX_PASSAGES
    ]


def _on_json(body: Any, others: list[Any]) -> Json:
    loose: list[JsonPath] = []
    assertion = {"type": "bodyEquals", "expected": _without_redacted(body, (), loose)}
    for other in others:
        for path, *sides in differences(body, other):
            loose.append(path[:-1] if ABSENT in sides else path)
    if () in loose:
        types = dict.fromkeys(map(type_of, (body, *others)))
        return {"type": "bodyMatchesSchema", "schema": {"type": list(types)}}
    return assertion | {"ignore": patterns_for(loose)} if loose else assertion


def common_schema(values: list[Any], depth: int = MAX_SCHEMA_DEPTH) -> Json:
    """What the values share. An assertion on structured content has no `ignore`."""
    first, *rest = values
    if not holds_placeholder(first) and not any(differences(first, other) for other in rest):
        return {"const": first}
    if not depth or any(type_of(other) != type_of(first) for other in rest):
        return {}
    if isinstance(first, dict):
        keys = [k for k in first if not holds_placeholder(k) and all(k in one for one in rest)]
        fields = {k: common_schema([one[k] for one in values], depth - 1) for k in keys}
        return {"type": "object", "required": keys, "properties": fields}
    if isinstance(first, list) and all(len(other) == len(first) for other in rest):
        items = [common_schema(list(column), depth - 1) for column in zip(*values, strict=True)]
        return {"type": "array", "minItems": len(items), "prefixItems": items, "items": False}
    return {} if holds_placeholder(first) else {"type": type_of(first)}


def _on_text(text: str, others: list[str]) -> Json:
    if all(other == text for other in others) and not holds_placeholder(text):
        return {"type": "bodyEquals", "expected": text}
    rules = [{"stringContains": passage} for passage in _passages(text, others)]
    schema = {"type": "string"} | ({"allOf": rules} if rules else {})
    return {"type": "bodyMatchesSchema", "schema": schema}


def _passages(text: str, others: list[str]) -> list[str]:
    """The longest parts of the text that the others have too."""
    passages = dict.fromkeys(filter(None, map(str.strip, _steady_passages(text, others))))
    longest = set(sorted(passages, key=len)[-MAX_PASSAGES:])
    return [each for each in passages if each in longest and all(each in text for text in others)]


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


def patterns_for(paths: list[JsonPath]) -> list[str]:
    """What varies in several items of a list is taken to vary in all of them."""
    general = {
        path: format_path(None if isinstance(step, int) else step for step in path)
        for path in paths
    }
    uses = Counter(general.values())
    chosen = (wild if uses[wild] > 1 else format_path(path) for path, wild in general.items())
    return list(dict.fromkeys(chosen))
