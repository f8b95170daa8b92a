"""The path rule: each segment of a request's path becomes a label."""

import re
from collections.abc import Iterable

from mcpeak_recorder.base.urls import Url, split_url
from mcpeak_recorder.model import Response
from mcpeak_recorder.redaction import placeholders, values
from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.provenance import LONG_WORD, Provenance
from mcpeak_recorder.redaction.route_words import is_easy_to_guess
from mcpeak_recorder.redaction.secrets import Secrets
from mcpeak_recorder.redaction.text import to_bytes

_MAX_REMEMBERED = 20_000
_MAX_CUT_TEXT = 200
_HEX_SEGMENT = lazy(
    rb"(?i)(?<=/)(?:[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8})(?![^/])"
)
_ID_KEY = lazy(rb'"\w+(?:Id|ID|_id)"\s*:\s*"\Z')
_SECRET_ID = lazy(rb"(?i)hook|secret|token|key|sess")
_AROUND_PLACEHOLDERS = lazy(f"({placeholders.PLACEHOLDER.pattern})")
_LABEL_BYTES = lazy(placeholders.LABEL.pattern.encode())
_URLS_IN_HEADER = {
    "location": lazy(r"(.+)"),
    "content-location": lazy(r"(.+)"),
    "link": lazy(r"<([^<>]*+)>"),
    "refresh": lazy(r"(?i)[;,]\s*+(?:url\s*+=\s*+)?['\"]?([^'\"]++)"),
}


class Paths:
    def __init__(self, secrets: Secrets, shown: Iterable[str], salt: bytes) -> None:
        self.salt = salt
        self.provenance = Provenance()
        self._secrets = secrets
        self._shown = [entry.partition("/")[::2] for entry in shown]
        self._labels: dict[str, str] = {}
        self._segments: dict[str, str] = {}
        self._older_segments: dict[str, str] = {}
        self._stored: set[str] = set()
        """Segments that were labels already, as in a recording that is redacted again."""
        self._paired: dict[str, str] = {}
        secrets.on_follow = self._retire_label

    def hide(self, url: Url) -> Url:
        """Takes a URL whose secrets are replaced already, so that no label is a digest of one."""
        self.follow_random(url.path)
        if self._is_shown(url):
            return url
        self.follow_whole(url.path)
        return url._replace(path=self.labelled(url.path))

    def labelled(self, path: str) -> str:
        return "/".join([self._labels.get(part) or self._label(part) for part in path.split("/")])

    def label(self, text: str) -> str:
        return self._labels.get(text) or self._label(text)

    def label_pieces(self, text: str) -> None:
        """Label what a recorded label may stand for, such as the `bot` of `bot<token>`."""
        pieces = [text.strip('"'), *map(bytes.decode, LONG_WORD.findall(to_bytes(text)))]
        if len(text) <= _MAX_CUT_TEXT:
            for cut in range(1, len(text)):
                pieces += text[:cut], text[cut:]
        for piece in pieces:
            self.label(piece)
            self.labelled(piece)

    def pair(self, label: str, live: str) -> None:
        self._paired[label] = live

    def follow(self, text: str) -> None:
        """Label the copies of a value that the server brought along, if it is distinctive."""
        plain = _plain(text)
        is_new = values.could_be_credential(plain) and not self._secrets.known(plain)
        if is_new and not self.provenance.knows(plain):
            self._secrets.follow(plain, self.label(text).encode())

    def note_ids(self, url: str, answer: bytes) -> None:
        """A random segment is no secret when the answer calls it, say, its `spreadsheetId`."""
        for segment in split_url(url).path.split("/"):
            if len(segment) >= 20 and (at := answer.find(to_bytes(segment))) > 0:
                key = _ID_KEY.search(answer, max(0, at - 60), at)
                if key and not _SECRET_ID.search(key[0]) and "hook" not in url.lower():
                    self.provenance.remember_id(to_bytes(segment))

    def hide_in_header(self, name: str, value: str, request: Url) -> str:
        """Label what the request's path had and what looks random. Servers read the rest."""
        pattern = _URLS_IN_HEADER.get(name)
        if not pattern:
            return value
        had = set() if self._is_shown(request) else set(self.labelled(request.path).split("/"))

        def hide(segment: str) -> str:
            label = self.labelled(segment)
            return label if label in had or values.looks_random(_plain(segment)) else segment

        pieces: list[str] = []
        position = 0
        for match in pattern.finditer(value):
            url = split_url(match[1])
            self.follow_random(url.path)
            if not self._is_shown(url._replace(origin=url.origin or request.origin)):
                url = url._replace(path="/".join(map(hide, url.path.split("/"))))
            pieces += value[position : match.start(1)], str(url)
            position = match.end(1)
        return "".join(pieces) + value[position:]

    def restore(self, text: str) -> str:
        """Put back each segment that this run has seen."""
        if "redacted-" not in text:
            return text
        return placeholders.LABEL.sub(lambda label: self._segment(label[0]) or label[0], text)

    def readable(self, text: str, in_clear: bytes) -> str:
        """Put back the segments that are easy to guess, or that are words of `in_clear`."""

        def shown(label: re.Match[str]) -> str:
            segment = self._segment(label[0])
            if segment and (is_easy_to_guess(segment) or _is_word_of(_plain(segment), in_clear)):
                return segment
            return label[0]

        return placeholders.LABEL.sub(shown, text)

    def restore_response(self, response: Response) -> Response:
        body = response.body
        self.provenance.remember_body(body)
        if b"redacted-" in body:
            body = _LABEL_BYTES.sub(lambda label: _plain(self.restore(label[0].decode())), body)
        headers = [(name, self._restore_header(value, body)) for name, value in response.headers]
        return Response(response.status, response.reason, headers, body)

    def _restore_header(self, value: str, body: bytes) -> str:
        """The random id in a Location often stands in the body too, which shows its segment."""
        if "redacted-" in value and placeholders.LABEL.search(value := self.restore(value)):
            self.labelled("/".join(map(bytes.decode, LONG_WORD.findall(body[:65536]))))
            return self.restore(value)
        return value

    def follow_random(self, path: str) -> None:
        for segment in path.split("/") if len(path) >= 20 else ():
            if len(segment) >= 20 and not placeholders.in_text(segment):
                plain = _plain(segment)
                is_new = values.looks_random(plain) and not self._secrets.known(plain)
                if is_new and values.is_distinctive(plain) and not self.provenance.knows(plain):
                    self._secrets.follow(plain, self.labelled(segment).encode())

    def follow_whole(self, path: str) -> None:
        """A lone hex or UUID segment is too often an id, so it goes only with its whole path."""
        if len(path) > 16 and _HEX_SEGMENT.search(plain := _plain(path)):
            parts = [
                (*match.span(), self.labelled(match[0].decode()).encode())
                for match in _HEX_SEGMENT.finditer(plain)
                if not self.provenance.knows(match[0])
            ]
            if parts:
                self._secrets.follow_parts(plain, parts)

    def _is_shown(self, url: Url) -> bool:
        return any(
            host.lower() in (url.host, url.hostname)
            and f"{url.path}/".startswith(f"/{prefix}".rstrip("/") + "/")
            for host, prefix in self._shown
        )

    def _label(self, segment: str) -> str:
        if segment in ("", ".", ".."):
            return segment
        if len(self._labels) > _MAX_REMEMBERED:
            self._labels.clear()
            self._segments, self._older_segments = {}, self._segments
        if placeholders.in_text(segment):
            pieces = _AROUND_PLACEHOLDERS.split(segment)
            pieces[::2] = map(self._label, pieces[::2])
            label = "".join(pieces)
            self._stored.add(segment)
        else:
            label = placeholders.label(self.salt, _plain(segment))
            self._segments[label] = segment
        self._labels[segment] = label
        return label

    def _segment(self, label: str) -> str | None:
        return (
            self._paired.get(label) or self._segments.get(label) or self._older_segments.get(label)
        )

    def _retire_label(self, plain: bytes, placeholder: bytes) -> None:
        """A segment that turns out to be a credential gets its number in earlier rows too."""
        if self._segments or self._stored:
            label = placeholders.label(self.salt, plain)
            if self._segment(label) or label in self._stored:
                self._secrets.follow(label.encode(), placeholder)


def _is_word_of(word: bytes, text: bytes) -> bool:
    if (start := text.find(word)) < 0:
        return False
    end = start + len(word)
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


def _plain(segment: str) -> bytes:
    return unescaped(to_bytes(segment))
