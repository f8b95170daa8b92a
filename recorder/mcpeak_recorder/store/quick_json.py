"""What `jsontext` gives, sooner, for the megabytes of JSON that opening a folder reads and writes.

msgspec takes too long to import for the rest of MCPeak. What it cannot do goes to `jsontext`.
"""

from contextlib import suppress
from typing import Any

import msgspec

from mcpeak_recorder.base import jsontext

_DECODER = msgspec.json.Decoder(float_hook=jsontext.parse_float)
_ENCODER = msgspec.json.Encoder(enc_hook=lambda spelled: msgspec.Raw(spelled.text))


def parse(text: str, max_depth: int) -> Any:
    """Refuses repeated keys. `jsontext` words each error."""
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        value = _DECODER.decode(text)
        again = _ENCODER.encode(value).decode()
        # A repeated key is lost with its colon, for which an escaped colon could make up.
        has_every_key = again.count(":") == text.count(":") and not _has_escaped_colon(text)
        is_exact = has_every_key and not jsontext.NEGATIVE_ZERO.search(text)
        if is_exact and not jsontext.is_deeper_than(again, max_depth):
            return value
    return jsontext.parse(text, unique_keys=True, max_depth=max_depth)


def laid_out(parsed: Any, indent: str, space: str) -> str:
    """For a value that was parsed: msgspec has its own spelling for a computed `1e-07`."""
    with suppress(UnicodeEncodeError):  # A lone surrogate.
        if not (indent or space):
            return _ENCODER.encode(parsed).decode()
        if space and not indent.strip(" "):
            return msgspec.json.format(_ENCODER.encode(parsed), indent=len(indent)).decode()
    return jsontext.laid_out(parsed, indent or None, space)


def _has_escaped_colon(text: str) -> bool:
    return "\\" in text and ("\\u003a" in text or "\\u003A" in text)
