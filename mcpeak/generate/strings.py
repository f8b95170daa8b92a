"""Made-up strings: plausible for their format or field name, and of a wanted length."""

import re
from collections.abc import Iterator
from itertools import count, islice

from mcpeak.generate.numbers import Numbers
from mcpeak.generate.patterns import matches
from mcpeak.generate.shapes import Shape

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UUID = "00000000-0000-4000-8000-{:012}"
_URL = "https://example.com/{}"
_FORMATS = {
    "date-time": "2024-01-{:02}T12:00:00Z",
    "date": "2024-01-{:02}",
    "time": "12:{:02}:00Z",
    "duration": "P{}D",
    "json-pointer": "/item/{}",
    "relative-json-pointer": "{}",
    "ipv6": "2001:db8::{}",
    "decimal": "{}",
    **dict.fromkeys(["email", "idn-email", "name-email"], "user{}@example.com"),
    **dict.fromkeys(["hostname", "idn-hostname"], "host{}.example.com"),
    **dict.fromkeys(["ipv4", "ipvanyaddress"], "192.0.2.{}"),
    **dict.fromkeys(["ipv4network", "ipvanynetwork", "cidrv4"], "192.0.2.{}/32"),
    **dict.fromkeys(["ipv6network", "cidrv6"], "2001:db8::{}/128"),
    **dict.fromkeys(["uri", "url", "iri", "uri-reference", "iri-reference"], _URL),
    **dict.fromkeys(["uuid", "uuid4", "guid"], _UUID),
    **dict.fromkeys(["base64", "base64url", "byte"], "ZXhhbXB{}"),
    **dict.fromkeys(["json-string", "application/json"], "{}"),
}
# By the last word of the field's name.
_NAMES = {
    "timezone": "UTC",
    "time": "12:00",
    "city": "London",
    "country": "US",
    "currency": "USD",
    "language": "en",
    "locale": "en-US",
    "timestamp": "2024-01-01T12:00:00Z",
    **{word: _FORMATS[word].format(1) for word in ("date", "email", "url", "uri", "uuid")},
}


def strings(shape: Shape, length: int | None = None) -> Iterator[str]:
    """Without end. They fit the shape's length limits, or else are `length` long if they can."""
    least, most = shape.least("minLength"), shape.most("maxLength")
    if length is not None:
        least = most = length
    keywords = ("format", "contentEncoding", "contentMediaType")
    formats = [name for key in keywords for name in shape.every(key) if name in _FORMATS]
    patterns = shape.every("pattern")

    def fitted(text: str) -> str:
        return text.ljust(least, "a")[:most]

    if formats:
        yield fitted(_FORMATS[formats[0]].format(1))
    elif hint := _NAMES.get(words_of(shape.node.name)[-1]):
        yield fitted(hint)
    # Beside a number, a string is likely to be read as one, as Pydantic reads a Decimal.
    for other in shape.node.shapes:
        if other.json_type == "number":
            yield from (fitted(str(number)) for number in islice(Numbers(other).inside(), 1))
    yield fitted("example")
    varied = [matches(pattern, max(least, 1), shape.document.budget) for pattern in patterns]
    for texts in zip(*varied, strict=False):
        joined = ["".join(texts), "".join(texts[::-1]), texts[0].rjust(least, "a")]
        yield from map(fitted, dict.fromkeys([*texts, *joined]))
    for number in count(2):
        yield fitted(_FORMATS[formats[0]].format(number) if formats else f"{number}example")


def words_of(name: str) -> list[str]:
    """`maxAPIKeys` and `max_api_keys` both give max, api, keys. Never empty."""
    return [word.lower() for word in _WORD.findall(name)] or [""]
