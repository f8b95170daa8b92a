"""The text of a form field, and what can be read from it."""

import re
from functools import cached_property
from typing import Any, Self

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.urls import find_urls

MAX_EDITABLE = 250_000
SHORT_JSON = 50
# A browser would change these on their way through a form.
_UNTYPABLE = re.compile("[\0\r\ud800-\udfff]")


class Text(str):
    """Remembers what was read from it, so that a large field costs nothing while others change."""

    @classmethod
    def of(cls, value: Any, one_line_below: int = 0) -> Self:
        pretty = jsontext.pretty(value)
        text = cls(re.sub("\n *", " ", pretty) if len(pretty) < one_line_below else pretty)
        text.parsed = value, ""
        return text

    @cached_property
    def parsed(self) -> tuple[Any, str]:
        """The JSON value, or why there is none."""
        try:
            return jsontext.parse(self, unique_keys=True), ""
        except ValueError as error:
            return None, f"Not valid JSON: {re.sub(r' [(]char [0-9]+[)]$', '', str(error))}."

    @property
    def error(self) -> str:
        """Why this is not JSON. A field may be left blank."""
        return "" if self.blank else self.parsed[1]

    @cached_property
    def plain(self) -> str:
        return str(self)

    @cached_property
    def blank(self) -> bool:
        return not self or self.isspace()

    @cached_property
    def urls(self) -> list[str]:
        return find_urls(self)

    @cached_property
    def summary(self) -> str:
        start = " ".join(self[:400].split())
        return re.sub(r"(?<=[\[{]) | (?=[\]}])", "", start)[:160]

    @property
    def editable(self) -> bool:
        return len(self) <= MAX_EDITABLE


def is_text(value: Any) -> bool:
    return isinstance(value, str) and not _UNTYPABLE.search(value)


def is_line(value: Any) -> bool:
    return is_text(value) and "\n" not in value
