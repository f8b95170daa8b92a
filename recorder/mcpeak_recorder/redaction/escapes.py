"""Views of a text with its escapes undone, which know where each byte came from.

The rules read every view, so they see through JSON inside a string, a URL inside a query, and
any mix of spellings, while only the original bytes of a secret are replaced.
"""

import json
from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import accumulate

from mcpeak_recorder.redaction.patterns import lazy

MAX_LAYERS = 6
_CHUNK = 1 << 18
_ESCAPE = lazy(
    rb"(%[0-9A-Fa-f]{2}"
    rb"|\\(?:[\"'\\/nrt]|u[Dd][89ABab][0-9A-Fa-f]{2}\\u[0-9A-Fa-f]{4}|u[0-9A-Fa-f]{4})"
    rb"|\\x[0-9A-Fa-f]{2}"
    rb"|&(?:amp|quot|apos|lt|gt|#[0-9]{1,5}|#[Xx][0-9A-Fa-f]{1,4});"
    # The line breaks of wrapped base64.
    rb"|\n(?<=[A-Za-z0-9+/]{60}\n)|\r\n(?<=[A-Za-z0-9+/]{60}\r\n))"
)
_NOT_IN_ESCAPE = lazy(rb"[ ,:=_-]")
_ENTITIES = {b"amp": b"&", b"quot": b'"', b"apos": b"'", b"lt": b"<", b"gt": b">"}


class Layer:
    def __init__(self, data: bytes) -> None:
        self.data = data

    def original(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of this view lies in the text that was given."""
        return start, end


class _Unescaped(Layer):
    """Works in chunks, since splitting a large text at once takes many times its size."""

    def __init__(self, source: Layer) -> None:
        self._source = source
        self._cuts = [0]
        chunks: list[bytes] = []
        while self._cuts[-1] < len(source.data):
            cut = _NOT_IN_ESCAPE.search(source.data, self._cuts[-1] + _CHUNK)
            self._cuts.append(cut.start() if cut else len(source.data))
            chunks.append(_undone(self._chunk(len(chunks))))
        self._starts = [0, *accumulate(map(len, chunks))]
        self._mapped: tuple[int, list[int], list[int]] = (-1, [], [])
        self.data = b"".join(chunks)

    def original(self, start: int, end: int) -> tuple[int, int]:
        ours, theirs = self._bounds(start)
        part = bisect_right(ours, start) - 1
        start = theirs[part] + start - ours[part]
        if end > ours[-1]:
            ours, theirs = self._bounds(end - 1)
        part = bisect_left(ours, end)
        return self._source.original(start, theirs[part] - (ours[part] - end))

    def _chunk(self, index: int) -> bytes:
        return self._source.data[self._cuts[index] : self._cuts[index + 1]]

    def _bounds(self, position: int) -> tuple[list[int], list[int]]:
        """Where the parts of the chunk around a position begin, here and in the source."""
        chunk = bisect_right(self._starts, position) - 1
        if self._mapped[0] != chunk:
            parts = _ESCAPE.split(self._chunk(chunk))
            theirs = list(accumulate(map(len, parts), initial=self._cuts[chunk]))
            ours = list(accumulate(map(len, _undo(parts)), initial=self._starts[chunk]))
            self._mapped = (chunk, ours, theirs)
        return self._mapped[1:]


def layers(data: bytes) -> list[Layer]:
    """The text itself, then a view for each level of escaping."""
    found = [Layer(data)]
    while len(found) < MAX_LAYERS and _has_escapes(found[-1].data):
        found.append(_Unescaped(found[-1]))
    return found


def unescaped(data: bytes) -> bytes:
    return data if data.isalnum() or not _has_escapes(data) else layers(data)[-1].data


def _has_escapes(data: bytes) -> bool:
    possible = 0x25 in data or 0x5C in data or 0x26 in data or 0x0A in data  # % \ & newline
    return possible and bool(_ESCAPE.search(data))


def _undone(data: bytes) -> bytes:
    # In JSON inside a string nearly every escape is a quote, and these need no regex.
    if b"\\\\" not in data:
        data = data.replace(b'\\"', b'"')
    return b"".join(_undo(_ESCAPE.split(data))) if _has_escapes(data) else data


def _undo(parts: list[bytes]) -> list[bytes]:
    parts[1::2] = map(_meaning, parts[1::2])
    return parts


@lru_cache(maxsize=16384)
def _meaning(escape: bytes) -> bytes:
    if escape.startswith((b"%", b"\\x")):
        return bytes([int(escape[-2:], 16)])
    if escape == b"\\'":
        return b"'"
    if escape.startswith(b"\\"):
        character: str = json.loads(b'"%s"' % escape)
    elif escape.startswith(b"&#"):
        digits = escape[2:-1].lower()
        character = chr(int(digits[1:], 16) if digits.startswith(b"x") else int(digits))
    else:
        return _ENTITIES.get(escape[1:-1], b"")
    return character.encode(errors="surrogatepass")
