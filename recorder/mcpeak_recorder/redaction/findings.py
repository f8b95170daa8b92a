"""A secret that a rule found in a text."""

from binascii import a2b_base64
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.text import to_text
from mcpeak_recorder.redaction.vocabulary import UNMARKED, Names, Sense

SCHEME = lazy(rb"(?i)(bearer|basic|token|bot|apikey|api-key|key|digest|oauth|aws4-\S+|ssws) +")
_BASE64 = lazy(rb"(?>[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2,3}=*)?")
_COOKIE = lazy(rb'(?:^|;)\s*+(?:([^=;]*+)=)?\s*+"?([^;"]*+)')
_LOGIN_COOKIE = lazy(r"(?i)sess|sid$|auth|[cx]srf|remember")


class Finding(NamedTuple):
    start: int
    end: int
    rule: str
    name: str
    value: bytes
    followed: Sequence[bytes]
    """What to remove everywhere else too: usually the value, and any secrets inside it."""
    name_end: int = -1


def found(data: bytes, start: int, end: int, rule: str, name: str = "") -> Finding:
    value = data[start:end]
    return Finding(start, end, rule, name, value, (value,))


def credential(data: bytes, start: int, end: int, name: str, name_end: int = -1) -> list[Finding]:
    """The value under a sensitive name, less the scheme in front of it, unless it is data."""
    if scheme := SCHEME.match(data, start, end):
        start = scheme.end()
    if values.is_data(value := data[start:end]):
        return []
    followed = [value]
    if len(value) % 4 == 0 or scheme:
        followed += _secrets_in_base64(value)
    if name.lower().endswith(("cookie", "cookies")):
        pairs = (cookie.value for cookie in cookies(name, value))
        followed += filter(values.could_be_credential, pairs)
    return [Finding(start, end, "name", name, value, followed, name_end)]


def cookies(header_name: str, header: bytes) -> Iterator[Finding]:
    """The value of each cookie in a Cookie header, or of the one in a Set-Cookie header."""
    pairs = header.partition(b";")[0] if "set" in header_name.lower() else header
    for match in _COOKIE.finditer(pairs):
        finding = found(pairs, *match.span(2), "name", (match[1] or b"").decode(errors="replace"))
        if not values.is_data(finding.value):
            yield finding


def is_credential_cookie(names: Names, cookie: Finding) -> bool:
    """Unlike `logged_in=no` or `tz=Europe/Berlin`."""
    sense = names.sense(cookie.name)
    if sense in (Sense.KEPT, Sense.CHOSEN):
        return sense is Sense.CHOSEN
    if sense not in UNMARKED or _LOGIN_COOKIE.search(cookie.name):
        return not values.is_stock_word(cookie.value)
    return values.looks_generated(cookie.value)


def _secrets_in_base64(encoded: bytes) -> list[bytes]:
    """Servers decode a token or a Basic login, and send its parts on."""
    content = a2b_base64(encoded + b"==") if _BASE64.fullmatch(encoded) else b""
    if not content or not to_text(content).strip().isprintable():
        return []
    user, colon, password = content.partition(b":")
    if not colon or content.startswith(b"{"):
        return [content]
    # Many APIs take the key as the user name, with an empty or fixed password.
    user_is_key = not password or (len(user) >= 16 and values.has_digit(user) and b"@" not in user)
    return [password, user] if user_is_key else [password]
