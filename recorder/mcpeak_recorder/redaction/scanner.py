"""Applies names, shapes and known values to bytes, bodies and JSON values."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.fields import Syntax
from mcpeak_recorder.redaction.findings import Finding
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.placeholders import Hidden
from mcpeak_recorder.redaction.rules import Rules
from mcpeak_recorder.redaction.secrets import Edit, Secrets, splice
from mcpeak_recorder.redaction.text import json_bytes, parse_json, to_bytes, to_text
from mcpeak_recorder.redaction.vocabulary import CERTAIN

Notes = list[Hidden]

_MAX_READINGS = 5
_TOKEN_STRING = lazy(rb'"([\w.+/=~-]*+)\\*+"[,}\]\r\n]')


class Scanner:
    """Without a syntax, only known values and the given findings are replaced."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.names = rules, rules.names
        self.secrets = Secrets()
        self._last_clean = (0, b"")

    def hide(
        self,
        data: bytes,
        syntax: Syntax | None,
        place: str = "",
        notes: Notes | None = None,
        findings: Iterable[Finding] = (),
    ) -> bytes:
        # A placeholder can change how its neighbours read, so unclear text is read again.
        for _ in range(_MAX_READINGS):
            views = layers(data)
            if syntax:
                findings = [*findings, *self.rules.find(views, syntax)]
            if not (edits := self.secrets.edits(views, findings)):
                break
            if notes is not None:
                notes += self._notes(place, edits)
            is_settled = not syntax or all(_stands_alone(data, each[0], each[1]) for each in edits)
            data, findings = splice(data, edits), ()
            if is_settled:
                break
        return data

    def text(
        self, text: str, syntax: Syntax | None, place: str = "", notes: Notes | None = None
    ) -> str:
        data = to_bytes(text)
        hidden = self.hide(data, syntax, place, notes)
        return text if hidden is data else to_text(hidden)

    def body(self, body: bytes, syntax: Syntax | None, place: str, notes: Notes) -> bytes:
        # A body that revealed a secret is the first to be asked about it again.
        if not body or (not syntax and (self.secrets.chased, body) == self._last_clean):
            return body
        encoding = json.detect_encoding(body)
        if not encoding.startswith("utf-8"):
            with suppress(UnicodeError):
                data = body.decode(encoding).encode()
                if (hidden := self.hide(data, syntax, place, notes)) != data:
                    body = hidden.decode(errors="replace").encode(encoding)
        body = self.hide(body, syntax, place, notes)
        if syntax:
            self._last_clean = (self.secrets.chased, body)
        return body

    def value(self, value: Any, syntax: Syntax | None, place: str, notes: Notes | None) -> Any:
        data = json_bytes(value)
        hidden = self.hide(data, syntax, place, notes)
        try:
            return value if hidden is data else parse_json(to_text(hidden))
        except ValueError:
            # A user's pattern ran across the JSON itself.
            return self._piecemeal(value, syntax)

    def _piecemeal(self, value: Any, syntax: Syntax | None, name: str = "") -> Any:
        if isinstance(value, dict):
            members = value.items()
            return {self.text(k, syntax): self._piecemeal(v, syntax, k) for k, v in members}
        if isinstance(value, list):
            return [self._piecemeal(item, syntax, name) for item in value]
        if self.names.sense(name) in CERTAIN:
            return self.secrets.placeholder(to_bytes(str(value))).decode()
        hidden = self.text(str(value), syntax)
        return value if hidden == str(value) else hidden

    def _notes(self, place: str, edits: list[Edit]) -> Notes:
        """A name can hold a secret too."""
        names = {edit[3] for edit in edits}
        safe = {name: self.text(name, None) if len(name) > 12 else name for name in names}
        distinct = dict.fromkeys(edit[2:] for edit in edits)
        return [Hidden(place, safe[name], rule, text.decode()) for rule, name, text in distinct]


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    """Whether it is the whole text, or a token that fills a JSON string."""
    if not start:
        return end == len(data)
    string = _TOKEN_STRING.match(data, start - 1)
    return string is not None and string.end(1) == end
