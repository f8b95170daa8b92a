"""Applies all four rules to each kind of thing that is stored or shown."""

import json
import os
from _thread import RLock
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mcpeak_recorder.exchange import Exchange, Headers, Request, Response, header
from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.fields import Syntax
from mcpeak_recorder.redaction.findings import Finding, credential, found
from mcpeak_recorder.redaction.headers import header_findings, is_credential
from mcpeak_recorder.redaction.names import Names, Sense
from mcpeak_recorder.redaction.paths import Paths
from mcpeak_recorder.redaction.placeholders import Hidden
from mcpeak_recorder.redaction.rules import Rules
from mcpeak_recorder.redaction.secrets import Secrets, splice
from mcpeak_recorder.redaction.text import is_json_like, to_bytes, to_text
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.urls import split_url

Notes = list[Hidden]

_MAX_CACHED_HEADERS = 2000


class Redactor:
    """Remembers the secrets that it meets, so one serves a whole run. Safe across threads."""

    def __init__(self, settings: Settings, salt: bytes | None = None) -> None:
        self.secrets = Secrets()
        self.paths = Paths(self.secrets, settings.show_paths, salt)
        self.given: set[str] = set()
        """Values of variables and options: in replay, any of them may be a dummy credential."""
        self.lock = RLock()
        self._names = Names(settings.names, settings.keep)
        self._rules = Rules(self._names, settings.patterns)
        self._credentials: set[bytes] = set()
        self._header_cache: dict[tuple[str, str, str], tuple[int, str, Notes]] = {}

    def resume(self, salt: bytes, numbered: int) -> None:
        """Go on from a recording: with its labels, and with numbers that it has not used."""
        with self.lock:
            self.paths.resume(salt)
            self.secrets.numbered = max(self.secrets.numbered, numbered)

    def learn_environment(self, forwarded: Mapping[str, str]) -> list[str]:
        """Give the names of the variables that hold a credential."""
        with self.lock:
            # In the order of their names, so that a variable has the same number in each run.
            settings = {name: self._setting(name, forwarded[name]) for name in sorted(forwarded)}
            return [name for name, shown in settings.items() if shown != forwarded[name]]

    def learn_arguments(self, arguments: Any) -> None:
        self.arguments(arguments, [])

    def arguments(self, arguments: Any, notes: Notes) -> Any:
        """Redact a tool's arguments. Ids among them are no secrets when they show up in a path."""
        with self.lock:
            self.paths.provenance.remember_arguments(_json_bytes(arguments))
            return self.value(arguments, "arguments", notes)

    def value(self, value: Any, place: str = "", notes: Notes | None = None) -> Any:
        """Redact a JSON value. One without secrets is given back as it is."""
        return self._value(value, place, notes, "any")

    def scrub_value(self, value: Any, place: str = "", notes: Notes | None = None) -> Any:
        """Remove what has been learnt since a value was redacted."""
        return self._value(value, place, notes, None)

    def text(self, text: str) -> str:
        """Redact a message or a log."""
        data = to_bytes(text)
        with self.lock:
            redacted = self._hide(data, syntax="log")
        return text if redacted == data else to_text(redacted)

    def command(self, argv: Sequence[str]) -> list[str]:
        with self.lock:
            words = []
            for previous, word in zip(["", *argv], argv, strict=False):
                name, equals, value = word.partition("=")
                if previous.startswith("-") and "=" not in previous and not word.startswith("-"):
                    word = self._setting(previous, word)
                elif equals and name.replace("-", "_").isidentifier():
                    word = f"{name}={self._setting(name, value)}"
                if "://" in word:
                    self.paths.chase_random(split_url(word[word.index("://") + 1 :]).path)
                words.append(self.text(word))
            return [self.text(word) for word in words]

    def request(self, request: Request) -> Request:
        return self.exchange(Exchange(request))[0].request

    def exchange(self, exchange: Exchange) -> tuple[Exchange, Notes]:
        notes: Notes = []
        with self.lock:
            chased = self.secrets.chased
            request = self._request(exchange.request, notes)
            response = exchange.response and self._response(exchange.response, request.url, notes)
            failure = exchange.failure and self.text(exchange.failure)
            redacted = Exchange(request, response, exchange.state, failure, *exchange[4:])
            if self.secrets.chased != chased:
                redacted = self.scrub(redacted, notes)
            return redacted, notes

    def scrub(self, exchange: Exchange, notes: Notes) -> Exchange:
        """Remove what has been learnt since an exchange was redacted."""

        def text(value: str, place: str) -> str:
            return to_text(self._hide(to_bytes(value), place, notes, None))

        def rest(message: Request | Response, side: str) -> tuple[Headers, bytes]:
            headers = [(name, text(value, f"{side} header")) for name, value in message.headers]
            return headers, self._body(message.body, f"{side} body", notes, None)

        request, response = exchange[:2]
        with self.lock:
            request = Request(request.method, text(request.url, "url"), *rest(request, "request"))
            if response:
                reason = text(response.reason, "status")
                response = Response(response.status, reason, *rest(response, "response"))
            failure = text(exchange.failure, "failure")
        return exchange._replace(request=request, response=response, failure=failure)

    def restore(self, response: Response) -> Response:
        """Make a stored response fit to send: labels become the segments that this run has seen."""
        with self.lock:
            headers = [(name, self.paths.restore(value)) for name, value in response.headers]
            self.paths.provenance.remember_body(response.body)
            return Response(*response[:2], headers, self.paths.restore_body(response.body))

    def _setting(self, name: str, value: str) -> str:
        data, sense = to_bytes(value), self._names.sense(name)
        self.given.add(value)
        if sense is Sense.KEPT:
            return value
        # PWD and GOOGLE_APPLICATION_CREDENTIALS name a place; a JSON value has names of its own.
        is_whole = is_credential(sense, data) and not (os.sep in value and os.path.exists(value))
        findings = list(credential(data, 0, len(data), name)) if is_whole else []
        if findings and value.startswith("{"):
            findings = [findings[0]._replace(chase=())]
        findings += self._rules.find(layers(data), "log")
        for secret in (secret for finding in findings for secret in finding.chase):
            self._credentials.add(secret)
            self.given.add(to_text(secret))
        return to_text(self._hide(data, syntax=None, findings=findings))

    def _request(self, request: Request, notes: Notes) -> Request:
        headers = self._headers(request.headers, "request header", notes)
        body = request.body
        if body:
            is_form = "x-www-form-urlencoded" in header(headers, "content-type").lower()
            syntax: Syntax = "form" if is_form and not is_json_like(body) else "any"
            body = self._body(body, "request body", notes, syntax)
        data = to_bytes(request.url)
        url = split_url(to_text(self._hide(data, "url", notes, "form", self._short_keys(data))))
        hidden = self.paths.hide(url)
        if hidden != url:
            notes.append(Hidden("url", "", "path", hidden.path))
        return Request(request.method, str(hidden), headers, body)

    def _short_keys(self, url: bytes) -> Iterable[Finding]:
        """A forwarded credential too short to chase is still one when it stands after `key=`."""
        findings, position = [], url.find(b"?") + 1
        for pair in url[position:].split(b"&") if position and self._credentials else ():
            name, _, value = pair.partition(b"=")
            end = position + len(pair)
            if value in self._credentials and self._names.sense(to_text(name)) is Sense.IN_URL:
                findings.append(found(url, end - len(value), end, "name", to_text(name)))
            position = end + 1
        return findings

    def _response(self, response: Response, request_url: str, notes: Notes) -> Response:
        headers = self._headers(response.headers, "response header", notes)
        body = self._body(response.body, "response body", notes, "any")
        self.paths.provenance.remember_body(body)
        url = split_url(request_url)
        for index, (name, value) in enumerate(headers):
            if (hidden := self.paths.hide_in_header(name.lower(), value, url)) != value:
                headers[index] = (name, hidden)
                notes.append(Hidden("response header", name, "path", hidden))
        return Response(response.status, self.text(response.reason), headers, body)

    def _headers(self, headers: Headers, place: str, notes: Notes) -> Headers:
        redacted = []
        for name, value in headers:
            cached = self._header_cache.get((place, name, value))
            if not cached or cached[0] != self.secrets.chased:
                cached = self._header(place, name, value)
            redacted.append((name, cached[1]))
            notes += cached[2]
        return redacted

    def _header(self, place: str, name: str, value: str) -> tuple[int, str, Notes]:
        data, notes = to_bytes(value), Notes()
        findings = header_findings(self._names, name, data, in_request=place == "request header")
        redacted = to_text(self._hide(data, place, notes, "any", findings))
        if len(self._header_cache) > _MAX_CACHED_HEADERS:
            self._header_cache.clear()
        named = [note._replace(name=note.name or name) for note in notes]
        entry = self._header_cache[place, name, value] = (self.secrets.chased, redacted, named)
        return entry

    def _body(self, body: bytes, place: str, notes: Notes, syntax: Syntax | None) -> bytes:
        encoding = json.detect_encoding(body)
        if not encoding.startswith("utf-8"):
            try:
                data = body.decode(encoding).encode()
            except UnicodeError:
                data = b""
            if (redacted := self._hide(data, place, notes, syntax)) != data:
                return to_text(redacted).encode(encoding, errors="replace")
        return self._hide(body, place, notes, syntax)

    def _value(self, value: Any, place: str, notes: Notes | None, syntax: Syntax | None) -> Any:
        data = _json_bytes(value)
        with self.lock:
            redacted = self._hide(data, place, notes, syntax)
            try:
                return value if redacted == data else json.loads(redacted)
            except ValueError:
                # A user's pattern, or a secret full of punctuation, ran across the JSON itself.
                whole = self.secrets.placeholder(data).decode()
        if isinstance(value, dict):
            members = (
                [self._value({k: v}, place, notes, syntax) for k, v in value.items()]
                if len(value) > 1
                else [{whole: whole}]
            )
            return {key: item for member in members for key, item in member.items()}
        return (
            [self._value(item, place, notes, syntax) for item in value]
            if isinstance(value, list)
            else whole
        )

    def _hide(
        self,
        data: bytes,
        place: str = "",
        notes: Notes | None = None,
        syntax: Syntax | None = "any",
        findings: Iterable[Finding] = (),
    ) -> bytes:
        """Without a syntax, only the given findings and known values are replaced."""
        views = layers(data)
        if syntax:
            findings = [*findings, *self._rules.find(views, syntax)]
        edits = self.secrets.edits(views, findings)
        if notes is not None:
            for _, _, rule, name, placeholder in edits:
                notes.append(Hidden(place, self._safe_name(name), rule, placeholder.decode()))
        return splice(data, edits)

    def _safe_name(self, name: str) -> str:
        return to_text(self.secrets.scrub(to_bytes(name))) if len(name) > 15 else name


def _json_bytes(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace")
