"""What stands where a secret was."""

import json
from typing import NamedTuple
lazy import hashlib

from mcpeak_recorder.redaction.patterns import lazy

# The payload is {"exp":4102444800}, so that a client never finds the token expired.
_JWT_START = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJleHAiOjQxMDI0NDQ4MDB9."
_TEXT_START = "redacted-secret-"
_NUMBER_START = "9090909"
# Makes the text 24 characters long, which is valid base64, as a JWT's signature must be.
_DIGITS = 8

_JWT_CLAIMS = r"eyJ[\w-]{1,4000}+[.]eyJ[\w-]{1,16000}+[.]"
_KEY_KIND = r"[.][a-z0-9]{3,7}-[a-z8]{5,11}[.]pem"

_SECRET = (
    rf"(?:{_JWT_CLAIMS})?{_TEXT_START}[0-9]{{{_DIGITS}}}(?:{_KEY_KIND})?"
    rf"|(?<![0-9.]){_NUMBER_START}[0-9]{{{_DIGITS}}}(?![0-9])"
)
_LABEL = "redacted-[0-9a-f]{10}"

SECRET = lazy(_SECRET)
LABEL = lazy(_LABEL)
PLACEHOLDER = lazy(f"{_SECRET}|{_LABEL}")
PLACEHOLDER_BYTES = lazy(PLACEHOLDER.pattern.encode())
_NUMBER = lazy(rf"(?:{_TEXT_START}|(?<![0-9.]){_NUMBER_START})([0-9]{{{_DIGITS}}})(?![0-9])")
_NUMBERED_BYTES = lazy(f"{_TEXT_START}[0-9]{{{_DIGITS}}}".encode())


class Hidden(NamedTuple):
    """A note of one hidden value. `name` is that of its field, header or shape, if it has one."""

    place: str
    name: str
    rule: str
    placeholder: str


def placeholder(number: int, *, jwt: bool) -> bytes:
    return f"{_JWT_START if jwt else ''}{_TEXT_START}{str(number).zfill(_DIGITS)}".encode()


def as_text(any_placeholder: bytes) -> bytes:
    return _TEXT_START.encode() + any_placeholder[-_DIGITS:]


def as_number(text_placeholder: bytes) -> bytes:
    return _NUMBER_START.encode() + text_placeholder[-_DIGITS:]


def label(salt: bytes, segment: bytes) -> str:
    return "redacted-" + hashlib.blake2b(segment, digest_size=5, key=salt).hexdigest()


def in_text(text: str, *, labels: bool = True) -> bool:
    possible = ("redacted-" if labels else _TEXT_START) in text or _NUMBER_START in text
    return possible and bool((PLACEHOLDER if labels else SECRET).search(text))


def holds_credential(text: str) -> bool:
    """Only a credential gets a number. Any other hidden value gets a label."""
    return in_text(text, labels=False)


def credentials(text: str) -> set[str]:
    return set(SECRET.findall(text)) if holds_credential(text) else set()


def highest_number(text: str) -> int:
    """Of the credentials that a text stands for, or 0."""
    return max(map(int, _NUMBER.findall(text)), default=0) if holds_credential(text) else 0


def spans(data: bytes) -> list[tuple[int, int]]:
    possible = data.find(b"redacted-") >= 0 or data.find(_NUMBER_START.encode()) >= 0
    return [match.span() for match in PLACEHOLDER_BYTES.finditer(data)] if possible else []


def without_numbered(data: bytes) -> bytes:
    return _NUMBERED_BYTES.sub(b" ", data)


def holds_placeholder(value: object) -> bool:
    """Whether any part of a JSON value was redacted."""
    return in_text(json.dumps(value))
