"""A secret that a rule found in a text."""

from binascii import a2b_base64
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.patterns import lazy

_SCHEME = lazy(rb"(?i)(bearer|basic|token|bot|apikey|api-key|key|digest|oauth|aws4-\S+|ssws) +")
_BASE64 = lazy(rb"(?>[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2,3}=*)?")
_COOKIE = lazy(rb'(?:^|;)\s*+(?:([^=;]*+)=)?\s*+"?([^;"]*+)')


class Finding(NamedTuple):
    start: int
    end: int
    rule: str
    name: str
    value: bytes
    chase: Sequence[bytes]
    """What to remove everywhere else too: usually the value, and any secrets inside it."""
    name_end: int = -1


def found(data: bytes, start: int, end: int, rule: str, name: str = "") -> Finding:
    value = data[start:end]
    return Finding(start, end, rule, name, value, (value,))


def credential(data: bytes, start: int, end: int, name: str, name_end: int = -1) -> list[Finding]:
    """The value under a sensitive name, less the scheme in front of it, unless it is data."""
    if scheme := _SCHEME.match(data, start, end):
        start = scheme.end()
    if values.is_data(value := data[start:end]):
        return []
    chase = [value]
    if scheme and scheme[1].lower() == b"basic":
        chase += _basic_secrets(value)
    elif name.lower().endswith("cookie"):
        pairs = value.partition(b";")[0] if "set" in name.lower() else value
        chase += (inner for cookie in cookies(pairs) for inner in cookie.chase)
    return [Finding(start, end, "name", name, value, chase, name_end)]


def cookies(header: bytes) -> Iterator[Finding]:
    """Every value is hidden, but one like `tz=Europe/Berlin` is not chased."""
    for match in _COOKIE.finditer(header):
        name = (match[1] or b"").decode(errors="replace")
        finding = found(header, *match.span(2), "name", name)
        if not values.is_data(finding.value):
            chased = values.could_be_credential(finding.value)
            yield finding if chased else finding._replace(chase=())


def _basic_secrets(encoded: bytes) -> list[bytes]:
    pair = a2b_base64(encoded + b"==") if _BASE64.fullmatch(encoded) else b""
    user, _, password = pair.partition(b":")
    # Many APIs take the key as the user name, with an empty or fixed password.
    user_is_key = not password or (len(user) >= 16 and values.has_digit(user) and b"@" not in user)
    return [password, user] if user_is_key else [password]
