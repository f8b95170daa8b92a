"""Finds what stayed in a stored text and deserves a look: generated values, addresses, URLs."""

from binascii import a2b_base64
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.redaction import placeholders, values
from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.stand_ins import is_encoded_stand_in

type Kind = Literal["generated", "email", "url"]

_TOKEN_BYTES = bytes(c for c in range(128) if chr(c).isalnum() or chr(c) in "_+/.~-")
# A search for a literal in a mask of the text is several times faster than one for a class.
_MASK = bytes(ord("x" if byte in _TOKEN_BYTES else " ") for byte in range(256))
_LONG_RUN = lazy(b"x" * 12 + b"x*+")
_PADDING = lazy(rb"={0,2}+(?!\w)")
_NAME_BEFORE = lazy(rb"""([\w.$@-]{1,60})(?:["']?\s*[:=]\s*[\[\s"']*|>\s*)\Z""")
_DOMAIN = lazy(rb"@((?:[A-Za-z0-9-]{1,63}+\.){1,8}(?!png|jpe?g|svg|webp|gif)[A-Za-z]{2,24}+)\b")
_MAILBOX = lazy(rb"(?<![\w.+-])[\w.+-]{1,64}\Z")
_AFTER_SCHEME = lazy(rb"""://[^\s"'<>`\\]++""")
_SCHEME = lazy(rb"[A-Za-z][A-Za-z0-9+]{0,19}\Z")
_CLAIMS = lazy(rb"\.(eyJ[\w-]++)\.redacted-secret-")


class Sighting(NamedTuple):
    kind: Kind
    name: str
    """The field that it stands under, or for a URL its host. Empty in running text."""
    value: str


def sightings(stored: bytes) -> Iterator[Sighting]:
    if b"\0" in stored[:1000]:
        return
    data = unescaped(stored) + _claims(stored)
    yield from _generated(data)
    yield from _emails(data)
    yield from _urls(data)


def _claims(data: bytes) -> bytes:
    """A JWT's stand-in keeps them, where no reader would look."""
    decoded = b""
    for encoded in _CLAIMS.findall(data) if b".redacted-secret-" in data else ():
        with suppress(ValueError):
            decoded += b"\n" + a2b_base64(encoded.replace(b"-", b"+").replace(b"_", b"/") + b"==")
    return decoded


def _generated(data: bytes) -> Iterator[Sighting]:
    for run in _LONG_RUN.finditer(data.translate(_MASK)):
        start, end = run.span()
        if end - start > values.MAX_FOLLOWED_BYTES or data.startswith(b"//", start):
            continue
        padding = _PADDING.match(data, end)
        if _is_generated(value := data[start : padding.end() if padding else end].rstrip(b".")):
            yield Sighting("generated", _name_before(data, start), value.decode())


@lru_cache(maxsize=4096)
def _is_generated(value: bytes) -> bool:
    is_hidden = b"redacted-" in value or is_encoded_stand_in(value)
    return not is_hidden and values.looks_generated(value)


def _emails(data: bytes) -> Iterator[Sighting]:
    for domain in _DOMAIN.finditer(data):
        if mailbox := _MAILBOX.search(data, max(0, domain.start() - 65), domain.start()):
            address = (mailbox[0] + domain[0]).decode()
            if not placeholders.in_text(address):
                yield Sighting("email", _name_before(data, mailbox.start()), address)


def _urls(data: bytes) -> Iterator[Sighting]:
    for rest in _AFTER_SCHEME.finditer(data):
        if scheme := _SCHEME.search(data, max(0, rest.start() - 20), rest.start()):
            url = (scheme[0] + rest[0]).decode(errors="replace").rstrip(".,;:!?)]}*")
            yield Sighting("url", split_url(url).host, url)


def _name_before(data: bytes, position: int) -> str:
    return _name_ending(data[max(0, position - 80) : position].rpartition(b",")[2])


@lru_cache(maxsize=4096)
def _name_ending(text: bytes) -> str:
    name = _NAME_BEFORE.search(text)
    return name[1].decode() if name else ""
