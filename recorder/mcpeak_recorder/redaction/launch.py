"""The credentials that a server is started with: in variables and on its command line."""

import os
from collections.abc import Iterator, Mapping, Sequence

from mcpeak_recorder.base.urls import is_web_url, split_url
from mcpeak_recorder.redaction import stand_ins, values
from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.findings import Finding, credential, found
from mcpeak_recorder.redaction.paths import Paths
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.scanner import Scanner
from mcpeak_recorder.redaction.text import is_json, to_bytes, to_text
from mcpeak_recorder.redaction.vocabulary import UNMARKED, Sense, describes, marks

# In a body `BlueMoonRising` may be an identifier, but not when a server was given it as a secret.
_JOINED_WORDS = lazy(rb"(?=.{8,}\Z)[A-Za-z]*[a-z][A-Z][A-Za-z]*")
_CONNECTION_STRING = lazy(rb"(?!https?:)[a-z][\w+.:-]*://\S+|(?:[\w .-]+=[^;]*;)+[\w .-]+=.*")


class Launch:
    def __init__(
        self, scanner: Scanner, paths: Paths, numbers: Mapping[str, int], suite_text: str
    ) -> None:
        self.numbers = dict(numbers)
        """Each variable keeps its placeholder from run to run, whichever others are forwarded."""
        self.given: set[str] = set()
        """Values of variables and options: in replay, any of them may be a dummy credential."""
        self._reserved = dict(numbers)
        self._scanner = scanner
        self._paths = paths
        self._suite_text = suite_text
        self._credentials: set[bytes] = set()

    def learn(self, name: str, value: str) -> bool:
        """Whether a variable holds a credential."""
        secrets = self._scanner.secrets
        secrets.reserved, numbered = self._reserved.pop(name, 0), secrets.numbered
        hidden = self._setting(name, value)
        secrets.reserved = 0
        if secrets.numbered > numbered:
            self.numbers.setdefault(name, numbered + 1)
        return hidden != value

    def stand_in(self, value: str) -> str | None:
        """For a credential whose form the server may parse: that form, without the secret."""
        data, scanner = to_bytes(value.strip()), self._scanner
        if data.startswith(b"{") and is_json(data):
            return to_text(scanner.secret_document(data))
        if _CONNECTION_STRING.fullmatch(data):
            with scanner.secrets.overlooking(data):
                hidden = scanner.hide(data, "log", "variable")
            return None if hidden == data else to_text(hidden)
        if not (placeholder := scanner.secrets.known(data)):
            return None
        if (formed := scanner.in_form_of(data, placeholder)) != placeholder:
            return to_text(formed)
        return stand_ins.in_layout_of(value.strip(), placeholder)

    def _setting(self, name: str, value: str) -> str:
        data = to_bytes(value)
        self.given.add(value)
        if self._scanner.names.sense(name) is Sense.KEPT:
            return value
        secrets = self._scanner.secrets
        inner = self._scanner.rules.find(layers(data), "log")
        findings = [*self._as_a_whole(name, data, has_parts=bool(inner)), *inner]
        for secret in (secret for finding in findings for secret in finding.followed):
            self._credentials.add(secret)
            self.given.add(to_text(secret))
            if _JOINED_WORDS.fullmatch(secret):
                secrets.follow(secret, secrets.placeholder(secret))
        hidden = to_text(self._scanner.hide(data, None, findings=findings))
        if not is_web_url(hidden):
            if hidden == value:
                self._paths.provenance.remember_id(data)
            return hidden
        path = split_url(hidden).path
        self._paths.follow_random(path)
        self._paths.follow_whole(path)
        return self._scanner.text(hidden, None)

    def command(self, argv: Sequence[str]) -> list[str]:
        words = []
        for previous, word in zip(["", *argv], argv, strict=False):
            name, equals, value = word.partition("=")
            if previous.startswith("-") and "=" not in previous and not word.startswith("-"):
                word = self._setting(previous, word)
            elif equals and name.replace("-", "_").isidentifier():
                word = f"{name}={self._setting(name, value)}"
            if "://" in word:
                self._paths.follow_random(split_url(word[word.index("://") + 1 :]).path)
            words.append(self._scanner.text(word, "log"))
        return [self._scanner.text(word, None) for word in words]

    def short_keys(self, url: bytes) -> Iterator[Finding]:
        """A given credential that is too short to follow is still one after `key=` in a URL."""
        position = url.find(b"?") + 1
        for pair in url[position:].split(b"&") if position and self._credentials else ():
            name, _, value = pair.partition(b"=")
            end = position + len(pair)
            is_given = value and value in self._credentials
            if is_given and self._scanner.names.sense(to_text(name)) not in UNMARKED:
                yield found(url, end - len(value), end, "name", to_text(name))
            position = end + 1

    def _as_a_whole(self, name: str, data: bytes, *, has_parts: bool) -> Iterator[Finding]:
        sense = self._scanner.names.sense(name)
        # Nobody sets a cursor in a variable: SYNC_TOKEN is a credential.
        if sense is Sense.NONE and name.lower().endswith("token"):
            sense = Sense.LIKELY
        if "hook" in name.lower() and is_web_url(to_text(data)):
            yield from self._webhook(name, to_text(data))
        is_secret = marks(sense, data, in_setting=True) or (
            not has_parts and self._is_unexplained(name, data)
        )
        # PWD and GOOGLE_APPLICATION_CREDENTIALS name a place.
        if is_secret and not (os.sep.encode() in data and os.path.exists(data)):
            for finding in credential(data, 0, len(data), name):
                yield finding._replace(followed=(*finding.followed, *_pieces(finding.value)))

    def _is_unexplained(self, name: str, data: bytes) -> bool:
        """What looks generated is a secret, unless it is called an id or the suite shows it."""
        is_id = describes(name) and "hook" not in name.lower()
        return not is_id and values.looks_generated(data) and to_text(data) not in self._suite_text

    def _webhook(self, name: str, value: str) -> Iterator[Finding]:
        """The last segment of a webhook's URL is its credential, whatever alphabet it uses."""
        url = split_url(value)
        front, _, last = to_bytes(url.origin + url.path.rstrip("/")).rpartition(b"/")
        self.given.add(to_text(last))
        if url.path.strip("/") and len(last) >= 16 and values.could_be_credential(last):
            yield found(to_bytes(value), len(front) + 1, len(front) + 1 + len(last), "name", name)


def _pieces(value: bytes) -> Iterator[bytes]:
    """Servers split `key1,key2` and `id:secret`, and drop the quotes that an env file left."""
    if b"://" not in value and not value.startswith((b"{", b"[")):
        for piece in value.replace(b":", b",").split(b","):
            piece = piece.strip(b" \"'")
            if values.could_be_credential(piece) and not piece.isdigit() and b"@" not in piece:
                yield piece
