"""Which header values are hidden."""

from mcpeak_recorder.model import Headers
from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.fields import Syntax
from mcpeak_recorder.redaction.findings import Finding, cookies, credential, is_credential_cookie
from mcpeak_recorder.redaction.paths import Paths
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.placeholders import Hidden
from mcpeak_recorder.redaction.scanner import Notes, Scanner
from mcpeak_recorder.redaction.stand_ins import is_encoded_stand_in
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.redaction.vocabulary import ALWAYS_IN_SETTING, Names, Sense, marks

_MAX_CACHED = 2000
_COOKIE_HEADERS = ("cookie", "set-cookie")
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
        self._generation_when_empty = -1

    def hide(self, headers: Headers, place: str, notes: Notes) -> Headers:
        generation = self._scanner.secrets.generation
        if not 0 < len(self._cache) <= _MAX_CACHED:
            self._cache, self._generation_when_empty = {}, generation
        redacted = []
        for pair in headers:
            hidden, noted = self._cache.get((place, pair)) or self._hide(place, pair)
            redacted.append(hidden)
            notes += noted
        return (
            redacted
            if generation == self._generation_when_empty
            else self.scrub(redacted, place, notes)
        )

    def scrub(self, headers: Headers, place: str, notes: Notes) -> Headers:
        text, joined = self._scanner.text, "\0".join(map("\0".join, headers))
        if text(joined, None) is joined:
            return headers
        return [(text(name, None), text(value, None, place, notes)) for name, value in headers]

    def _hide(self, place: str, pair: tuple[str, str]) -> tuple[tuple[str, str], Notes]:
        name, data = pair[0], to_bytes(pair[1])
        notes: Notes = []
        in_request = place == "request header"
        findings = _findings(self._scanner.names, name, data)
        syntax: Syntax = "location" if name.lower() == "location" else "any"
        value = to_text(self._scanner.hide(data, syntax, place, notes, findings))
        if name.lower() in _COOKIE_HEADERS:
            value = self._label_cookies(place, name, value, notes)
        elif in_request and not findings and self._needs_label(name, value):
            self._paths.follow(value)
            value = self._paths.label(value)
            notes.append(Hidden(place, name, "header", value))
        named = [note._replace(name=note.name or name) for note in notes]
        entry = self._cache[place, pair] = ((self._scanner.text(name, None), value), named)
        return entry

    def _label_cookies(self, place: str, name: str, value: str, notes: Notes) -> str:
        """One such as `tenant=orchard-12345` is no credential, so it must match exactly."""
        data, sense = to_bytes(value), self._scanner.names.sense
        for cookie in reversed(list(cookies(name, data))):
            is_kept = Sense.KEPT in (sense(name), sense(cookie.name))
            if (
                not is_kept
                and values.could_be_credential(cookie.value)
                and not is_encoded_stand_in(cookie.value)
            ):
                label = self._paths.label(to_text(cookie.value))
                data = data[: cookie.start] + label.encode() + data[cookie.end :]
                notes.append(Hidden(place, cookie.name, "header", label))
        return to_text(data)

    def _needs_label(self, name: str, value: str) -> bool:
        sense = self._scanner.names.sense(name)
        if sense is Sense.KEPT or sense in ALWAYS_IN_SETTING:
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


def _findings(names: Names, name: str, value: bytes) -> list[Finding]:
    sense = names.sense(name)
    if sense is not Sense.KEPT and name.lower() in _COOKIE_HEADERS:
        return [cookie for cookie in cookies(name, value) if is_credential_cookie(names, cookie)]
    return credential(value, 0, len(value), name) if marks(sense, value, in_setting=True) else []
