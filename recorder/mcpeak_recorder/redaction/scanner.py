"""Applies names, shapes and known values to bytes, bodies and JSON values."""

import json
from binascii import a2b_base64
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mcpeak_recorder.redaction import stand_ins
from mcpeak_recorder.redaction.escapes import layers, unescaped
from mcpeak_recorder.redaction.fields import Syntax
from mcpeak_recorder.redaction.findings import Finding
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.placeholders import Hidden
from mcpeak_recorder.redaction.rules import Rules
from mcpeak_recorder.redaction.secrets import Edit, Secrets, splice
from mcpeak_recorder.redaction.stand_ins import is_encoded_stand_in
from mcpeak_recorder.redaction.text import json_bytes, parse_json, to_bytes, to_text
from mcpeak_recorder.redaction.vocabulary import identifies, marks

type Notes = list[Hidden]

_READ_BY_SERVER = ("response body", "response header", "variable")
_MAX_READINGS = 5
_ENCODED_FILE = lazy(rb'"(?:content|data)":\s*+"([A-Za-z0-9+/=\\]{24,}+)"')
_TOKEN_STRING = lazy(rb'"([\w.+/=~-]*+)\\*+"[,}\]\r\n]')


class Scanner:
    """Finds secrets and replaces them. Without a syntax, it looks only for those that it knows."""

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
        keeps_form = place in _READ_BY_SERVER
        if keeps_form:
            data = stand_ins.with_claims(data, self._claims)
        # A placeholder can change how its neighbours read, so unclear text is read again.
        for _ in range(_MAX_READINGS):
            views = layers(data)
            if syntax:
                findings = [*findings, *self.rules.find(views, syntax)]
            if keeps_form:
                findings = [each for each in findings if not is_encoded_stand_in(each.value)]
            edits = self.secrets.edits(views, findings)
            if keeps_form:
                edits = [
                    edit for edit in edits if not is_encoded_stand_in(data[edit.start : edit.end])
                ]
            if not edits:
                break
            if notes is not None:
                notes += self._notes(place, edits)
            is_settled = not syntax or all(_stands_alone(data, edit) for edit in edits)
            if keeps_form:
                edits = [self._keeping_form(data, edit) for edit in edits]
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

    def body(
        self, body: bytes, syntax: Syntax | None, place: str, notes: Notes, container: str = ""
    ) -> bytes:
        """`container` is a sensitive name that the whole body stands under."""
        # A body that revealed a secret is the first to be asked about it again.
        if not body or (not syntax and (self.secrets.generation, body) == self._last_clean):
            return body
        encoding = json.detect_encoding(body)
        if not encoding.startswith("utf-8"):
            with suppress(UnicodeError):
                data = body.decode(encoding).encode()
                if (hidden := self.hide(data, syntax, place, notes)) != data:
                    body = hidden.decode(errors="replace").encode(encoding)
        inside = self.rules.find_inside(body, container) if container else ()
        body = self.hide(body, syntax, place, notes, inside)
        if syntax:
            self._last_clean = (self.secrets.generation, body)
        return body

    def learn_from_base64(self, body: bytes) -> None:
        """Code hosts send a file so, and it may be an `.env` file."""
        for encoded in _ENCODED_FILE.findall(body) if b"base64" in body else ():
            with suppress(ValueError):
                if b"\0" not in (file := a2b_base64(unescaped(encoded))):
                    self.hide(file, "any")

    def value(self, value: Any, syntax: Syntax | None, place: str, notes: Notes | None) -> Any:
        data = json_bytes(value)
        hidden = self.hide(data, syntax, place, notes)
        try:
            return value if hidden is data else parse_json(to_text(hidden))
        except ValueError:
            # A user's pattern ran across the JSON itself.
            return self._piecemeal(value, syntax)

    def in_form_of(self, secret: bytes, placeholder: bytes) -> bytes:
        value = unescaped(secret)
        is_jwt = value.count(b".") == 2
        return stand_ins.in_form_of(
            value, placeholder, self._claims if is_jwt else self.secret_document
        )

    def secret_document(self, document: bytes) -> bytes:
        """JSON that is a credential as a whole keeps only its ids, addresses and other facts."""
        with self.secrets.overlooking(document):
            hidden = self.hide(document, "any", "variable")
        return json_bytes(self._only_facts(parse_json(to_text(hidden)), ""))

    def _only_facts(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self._only_facts(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._only_facts(item, name) for item in value]
        if not isinstance(value, str) or identifies(name) or "redacted-secret-" in value:
            return value
        data = to_bytes(value)
        return value if is_encoded_stand_in(data) else self.secrets.placeholder(data).decode()

    def _keeping_form(self, data: bytes, edit: Edit) -> Edit:
        if not edit.placeholder.startswith((b"redacted-secret-", b"eyJ")):
            return edit
        formed = self.in_form_of(data[edit.start : edit.end], edit.placeholder)
        return edit._replace(placeholder=formed)

    def _claims(self, claims: bytes) -> bytes:
        return self.hide(claims, "any")

    def _piecemeal(self, value: Any, syntax: Syntax | None, name: str = "") -> Any:
        if isinstance(value, dict):
            members = value.items()
            return {self.text(k, syntax): self._piecemeal(v, syntax, k) for k, v in members}
        if isinstance(value, list):
            return [self._piecemeal(item, syntax, name) for item in value]
        if marks(self.names.sense(name), data := to_bytes(str(value))):
            return self.secrets.placeholder(data).decode()
        hidden = self.text(str(value), syntax)
        return value if hidden == str(value) else hidden

    def _notes(self, place: str, edits: list[Edit]) -> Notes:
        """A name can hold a secret too."""
        names = {edit.name for edit in edits}
        safe = {name: self.text(name, None) if len(name) > 12 else name for name in names}
        distinct = dict.fromkeys((edit.name, edit.rule, edit.placeholder) for edit in edits)
        return [Hidden(place, safe[name], rule, text.decode()) for name, rule, text in distinct]


def _stands_alone(data: bytes, edit: Edit) -> bool:
    """Whether it is the whole text, or a token that fills a JSON string."""
    if not edit.start:
        return edit.end == len(data)
    string = _TOKEN_STRING.match(data, edit.start - 1)
    return string is not None and string.end(1) == edit.end
