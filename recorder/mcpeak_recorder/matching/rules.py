"""The `ignore` rules of mcpeak.toml: a field, perhaps after the route that the rule covers."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from mcpeak_recorder.base.jsonpath import JsonPath, Pattern, covers, format_path, parse_pattern
from mcpeak_recorder.base.urls import Url

ORDER = ("order",)
"""Not a field: a rule for it lets the route's calls come in any order."""

_PLACES = ("query", "header", "body", "path")
_ROUTE = re.compile(r"(?P<method>[A-Z-]+|\*) +(?P<host>[^/\s]*)(?P<path>/\S*) +(?P<field>.+)")


class Rule:
    """Such as `query.at`, or `POST api.example.com/v1/orders/* body.items[*].at`.

    Raises ValueError for a text that is no rule.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.has_matched = False
        self._route = _ROUTE.fullmatch(text)
        self._patterns = _patterns(self._route["field"] if self._route else text)

    def covers_route(self, method: str, url: Url, label_path: Callable[[str], str]) -> bool:
        if not self._route:
            return True
        if self._route["method"] not in ("*", method):
            return False
        if self._route["host"].lower() not in ("", url.host, url.hostname):
            return False
        wanted, segments = self._route["path"].split("/"), label_path(url.path or "/").split("/")
        return len(wanted) == len(segments) and all(
            each == "*" or label_path(each) == segment
            for each, segment in zip(wanted, segments, strict=True)
        )

    def covers_field(self, field: JsonPath) -> bool:
        is_covered = any(covers(pattern, field) for pattern in self._patterns)
        self.has_matched |= is_covered
        return is_covered


def spell_rules(route: str, fields: Iterable[JsonPath]) -> list[str]:
    """The rules that ignore these fields on one route, in every item of a list."""
    patterns = (
        [None if isinstance(step, int) and field[0] != "path" else step for step in field]
        for field in fields
    )
    return list(dict.fromkeys(f"{route} {format_path(pattern)}" for pattern in patterns))


def _patterns(field: str) -> list[Pattern]:
    if field.lower().startswith("header"):
        field = re.sub(r"(?i)^header(\.[^.]*)?", lambda start: start[0].lower(), field)
    patterns: list[Pattern] = []
    with suppress(ValueError):
        patterns.append(parse_pattern(field))
        # A name that a query or XML has only once is not numbered.
        patterns.append(parse_pattern(field.replace("[*]", "")) if "[*]." in field else patterns[0])
    place, dot, name = field.partition(".")
    if dot and name and place in ("query", "body"):
        patterns.append((place, name))  # As in `query.page[size]`.
    if not patterns or (patterns[0][0] not in _PLACES and patterns[0] != ORDER):
        raise ValueError(field)
    return patterns
