"""Filling in `{{args.title}}`, and reading the variables of a URI template."""

import re
from collections.abc import Collection, Iterator
from typing import Any
lazy from urllib.parse import parse_qsl, unquote

from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsondiff import ABSENT
from mcpeak_recorder.base.jsonpath import JsonPath, Pattern, find, leaves, parse_pattern

ARGS = "args"
_REFERENCE = r"\{\{ *([^{} ](?:[^{}]*[^{} ])?) *\}\}"
_EXPRESSION = r"\{([+#./;?&]?)([^{}]*)\}"


def references(value: Any) -> Iterator[tuple[JsonPath, Pattern]]:
    """Where each reference stands in a value, and the path that it names."""
    for place, leaf in leaves(value):
        if isinstance(leaf, str):
            for text in re.findall(_REFERENCE, leaf):
                if path := _path_in(text):
                    yield place, path


def holds_reference(value: Any, roots: Collection[str]) -> bool:
    return any(path[0] in roots for _, path in references(value))


def filled(value: Any, values: Json, *, keep_types: bool = False) -> Any:
    """With `keep_types`, a string that is one reference becomes the value that it names.

    A reference to something that was left out gives no field, a null item, or no text.
    """
    result = _filled(value, values, keep_types)
    return "" if result is ABSENT else result


def _filled(value: Any, values: Json, keep_types: bool) -> Any:
    if isinstance(value, dict):
        fields = {key: _filled(item, values, keep_types) for key, item in value.items()}
        return {key: item for key, item in fields.items() if item is not ABSENT}
    if isinstance(value, list):
        items = (_filled(item, values, keep_types) for item in value)
        return [None if item is ABSENT else item for item in items]
    if not isinstance(value, str) or "{{" not in value:
        return value
    if keep_types and (whole := re.fullmatch(_REFERENCE, value)):
        return _look_up(whole, values)
    return re.sub(_REFERENCE, lambda match: _as_text(_look_up(match, values)), value)


def _look_up(reference: re.Match[str], values: Json) -> Any:
    path = _path_in(reference[1])
    if not path or path[0] not in values:
        return reference[0]
    found = [value for _, value in find(values, path)]
    if None in path:
        return found
    return found[0] if found else ABSENT


def _as_text(value: Any) -> str:
    if value is ABSENT:
        return ""
    return value if isinstance(value, str) else jsontext.compact(value)


def _path_in(text: str) -> Pattern | None:
    try:
        return parse_pattern(text)
    except ValueError:
        return None


class UriTemplate:
    """An RFC 6570 template, read backwards: from a URI to its variables."""

    def __init__(self, template: str) -> None:
        self._in_path: list[str] = []
        self._in_query: list[str] = []
        pieces, end = [], 0
        for expression in re.finditer(_EXPRESSION, template):
            pieces.append(re.escape(template[end : expression.start()]))
            pieces.append(self._pattern_for(*expression.groups()))
            end = expression.end()
        pieces.append(re.escape(template[end:]))
        self._pattern = "".join(pieces) + ("(?:[?&]([^#]*))?" if self._in_query else "()")
        self.variables = self._in_path + self._in_query

    def match(self, uri: str) -> dict[str, str] | None:
        match = re.fullmatch(self._pattern, uri)
        if not match:
            return None
        *values, query = match.groups()
        in_query = {name: value for name, value in parse_qsl(query) if name in self._in_query}
        return dict(zip(self._in_path, map(unquote, values), strict=True)) | in_query

    def _pattern_for(self, operator: str, specs: str) -> str:
        names = [spec.partition(":")[0].rstrip("*") for spec in specs.split(",")]
        if operator in ("?", "&"):
            self._in_query += names
            return ""
        self._in_path += names
        value = "([^?]+)" if operator in ("+", "#") or "*" in specs else "([^/?#]+)"
        if operator == ";":
            return "".join(f";{re.escape(name)}={value}" for name in names)
        separator = re.escape(operator) if operator in (".", "/") else ","
        return re.escape(operator.strip("+")) + separator.join([value] * len(names))
