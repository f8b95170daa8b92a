"""Which header values are hidden."""

from mcpeak_recorder.model import Headers
from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.fields import Syntax
from mcpeak_recorder.redaction.findings import Finding, cookies, credential
from mcpeak_recorder.redaction.paths import Paths
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.placeholders import Hidden
from mcpeak_recorder.redaction.scanner import Notes, Scanner
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.redaction.vocabulary import CERTAIN, Names, Sense

_MAX_CACHED = 2000
_HARMLESS = {
    *("cache-control", "connection", "content-disposition", "content-encoding", "content-language"),
    *("content-length", "content-range", "content-type", "date", "depth", "expect", "host"),
    *("keep-alive", "origin", "pragma", "prefer", "priority", "range", "soapaction", "te"),
    *("transfer-encoding", "upgrade", "user-agent", "x-amz-target", "x-http-method-override"),
}
_PER_REQUEST = lazy(r"(?:request|correlation|invocation)-?id|idempoten|trace|nonce|date$|timestamp")


class HeaderRedactor:
    """Most headers are the same in each call, so results are kept."""

    def __init__(self, scanner: Scanner, paths: Paths) -> None:
        self._paths = paths
        self._scanner = scanner
        self._cache: dict[tuple[str, tuple[str, str]], tuple[tuple[str, str], Notes]] = {}
        self._chased_when_empty = -1

    def hide(self, headers: Headers, place: str, notes: Notes) -> Headers:
        chased = self._scanner.secrets.chased
        if not 0 < len(self._cache) <= _MAX_CACHED:
            self._cache, self._chased_when_empty = {}, chased
        redacted = []
        for pair in headers:
            hidden, noted = self._cache.get((place, pair)) or self._hide(place, pair)
            redacted.append(hidden)
            notes += noted
        return redacted if chased == self._chased_when_empty else self.scrub(redacted, place, notes)

    def scrub(self, headers: Headers, place: str, notes: Notes) -> Headers:
        text, joined = self._scanner.text, "\0".join(map("\0".join, headers))
        if text(joined, None) is joined:
            return headers
        return [(text(name, None), text(value, None, place, notes)) for name, value in headers]

    def _hide(self, place: str, pair: tuple[str, str]) -> tuple[tuple[str, str], Notes]:
        name, data, notes = pair[0], to_bytes(pair[1]), Notes()
        in_request = place == "request header"
        findings = _findings(self._scanner.names, name, data, in_request=in_request)
        syntax: Syntax = "location" if name.lower() == "location" else "any"
        value = to_text(self._scanner.hide(data, syntax, place, notes, findings))
        if in_request and not findings and self._needs_label(name, value):
            self._paths.follow(value)
            value = self._paths.label(value)
            notes.append(Hidden(place, name, "header", value))
        named = [note._replace(name=note.name or name) for note in notes]
        entry = self._cache[place, pair] = ((self._scanner.text(name, None), value), named)
        return entry

    def _needs_label(self, name: str, value: str) -> bool:
        sense = self._scanner.names.sense(name)
        if sense is Sense.KEPT or sense in CERTAIN:
            return False
        return not (_is_harmless(name) or values.is_data(to_bytes(value)))


def _is_harmless(name: str) -> bool:
    """Request headers about content, negotiation, ranges, versions, routing and tracing."""
    name = name.lower()
    return (
        name in _HARMLESS
        or name.startswith(("accept", "if-", "sec-fetch-"))
        or name.endswith(("version", "-beta"))
        or bool(_PER_REQUEST.search(name))
    )


def is_credential(sense: Sense, value: bytes) -> bool:
    """For a header, variable or command-line option."""
    if sense in (Sense.NEVER, Sense.KEPT):
        return False
    return sense in CERTAIN or values.could_be_credential(value)


def _findings(names: Names, name: str, value: bytes, *, in_request: bool) -> list[Finding]:
    sense = names.sense(name)
    if sense is Sense.KEPT:
        return []
    if name.lower() in ("cookie", "set-cookie"):
        return _cookie_findings(names, value if in_request else value.partition(b";")[0])
    if is_credential(sense, value):
        return credential(value, 0, len(value), name)
    return []


def _cookie_findings(names: Names, pairs: bytes) -> list[Finding]:
    return [
        cookie._replace(chase=(cookie.value,)) if is_credential(sense, cookie.value) else cookie
        for cookie in cookies(pairs)
        if (sense := names.sense(cookie.name)) is not Sense.KEPT
    ]
