"""The character set that a body declares."""

import codecs
import re

_PARAMETER = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_IN_MARKUP = re.compile(
    rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
# As far as HTML tells a browser to look.
_MARKUP_BYTES = 1024


def charset_of(content_type: str, body: bytes) -> str:
    """From a byte order mark, the header, or the start of HTML or XML. Otherwise UTF-8."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if declared := _PARAMETER.search(content_type):
        name = declared[1]
    elif body[:_MARKUP_BYTES].lstrip().startswith(b"<") and (
        found := _IN_MARKUP.search(body, 0, _MARKUP_BYTES)
    ):
        name = found[1].decode()
    else:
        return "utf-8"
    try:
        "a".encode(name)
    except LookupError, ValueError:
        return "utf-8"
    return name
