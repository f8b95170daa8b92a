"""The schemas of assertions: JSON Schema and `stringContains`, with no unknown keywords."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from mcpeak.problems import Problem, preview, suggest
from mcpeak.schema import InvalidSchema, Schema, Violation
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath

_CONTAINS = "stringContains"
_HOLD_SCHEMAS = frozenset(
    """additionalItems additionalProperties allOf anyOf contains contentSchema else if items not
    oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties""".split()  # noqa: SIM905
)
_HOLD_NAMED_SCHEMAS = frozenset(
    "$defs definitions dependencies dependentSchemas patternProperties properties".split()  # noqa: SIM905
)
_KEYWORDS = _HOLD_SCHEMAS | _HOLD_NAMED_SCHEMAS | frozenset(
    f"""$anchor $comment $dynamicAnchor $dynamicRef $id $recursiveAnchor $recursiveRef $ref $schema
    $vocabulary const contentEncoding contentMediaType default dependentRequired deprecated
    description enum examples exclusiveMaximum exclusiveMinimum format maxContains maximum maxItems
    maxLength maxProperties minContains minimum minItems minLength minProperties multipleOf pattern
    readOnly required title type uniqueItems writeOnly {_CONTAINS}""".split()
)  # fmt: skip


def schema_problems(schema: Any, *, keywords_only: bool = False) -> list[Problem]:
    """A misspelt keyword would otherwise make an assertion that always passes."""
    problems = list(_keyword_problems(schema, ()))
    if problems or keywords_only:
        return problems
    try:
        _compiled(jsontext.compact(schema), is_assertion=True)
    except InvalidSchema as error:
        return [Problem(error.path, f"{error.message}.")]
    return []


def violations_of(schema: Any, value: Any) -> list[Violation]:
    return [
        found._replace(expected=found.expected.partition(" (")[2][:-1])
        if found.keyword == _CONTAINS
        else found
        for found in _compiled(jsontext.compact(schema), is_assertion=True).violations(value)
    ]


def compiled(schema: Any) -> Schema:
    """A tool's schema, compiled once however often it is used. Raises InvalidSchema."""
    return _compiled(jsontext.compact(schema), is_assertion=False)


class _StringContains:
    def __init__(self, parent: dict[str, Any], part: str, _path: object) -> None:
        self._part = part
        self._allows_other_types = "type" in parent

    def validate(self, value: object) -> None:
        if not (self._part in value if isinstance(value, str) else self._allows_other_types):
            raise ValueError(f"text that contains {preview(self._part, 160)}")


@lru_cache(maxsize=4096)
def _compiled(text: str, is_assertion: bool) -> Schema:
    return Schema(jsontext.parse(text), {_CONTAINS: _StringContains} if is_assertion else None)


def _keyword_problems(schema: Any, path: JsonPath) -> Iterator[Problem]:
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from _keyword_problems(item, (*path, index))
    for keyword, rule in schema.items() if isinstance(schema, dict) else ():
        at = (*path, keyword)
        if keyword not in _KEYWORDS:
            yield Problem(at, f"unknown schema keyword.{suggest(keyword, _KEYWORDS)}")
        elif keyword == _CONTAINS and not isinstance(rule, str):
            yield Problem(at, f"expected a string, got {preview(rule)}.")
        elif keyword in _HOLD_SCHEMAS:
            yield from _keyword_problems(rule, at)
        elif keyword in _HOLD_NAMED_SCHEMAS and isinstance(rule, dict):
            for name, child in rule.items():
                yield from _keyword_problems(child, (*at, name))
