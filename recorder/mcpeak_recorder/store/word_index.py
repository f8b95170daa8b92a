"""Tells, without reading the rows again, that a new secret is in none of them.

It keeps the distinct runs of token characters that the rows hold. Wherever 15 bytes stand in a
run, they cover one of its aligned blocks of eight, so a long secret takes only eight look-ups.
"""

from mcpeak_recorder.redaction.blocks import BLOCK, aligned_blocks, runs
from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.placeholders import without_numbered
from mcpeak_recorder.store.tables import Tables

_MAX_TEXT_BYTES = 2 << 20
_MAX_BYTES_AT_ONCE = 16 << 20
_BYTES_PER_ROW = 200
_LONG = 2 * BLOCK - 1
_ALPHABET = bytes(c for c in range(128) if chr(c).isalnum()) + b"_+/=.-"
# Tokens often begin alike, so their ends tell them apart best.
_LAST_PIECE = lazy(rb"(?s).*([%s]{%d})|.*([%s]{%d})" % (_ALPHABET, _LONG, _ALPHABET, BLOCK))


class WordIndex:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._runs: set[bytes] = set()
        self._text = bytearray()
        self._blocks: set[int] = set()
        self._has_given_up = False

    def rules_out(self, spellings: list[bytes]) -> bool:
        pieces = [match[1] or match[2] for match in map(_LAST_PIECE.match, spellings) if match]
        if self._has_given_up or len(pieces) < len(spellings) or not self._catch_up():
            return False
        short = [piece for piece in pieces if len(piece) < _LONG]
        if len(short) * len(self._text) > _MAX_BYTES_AT_ONCE:
            return False
        # With a space, each piece takes two blocks, so every other block lies inside one.
        long = b" ".join([piece for piece in pieces if len(piece) == _LONG])
        inside = (aligned_blocks(long[shift:])[::2] for shift in range(BLOCK))
        return all(map(self._blocks.isdisjoint, inside)) and not any(map(self._text.count, short))

    def _catch_up(self) -> bool:
        """Gives up for good when that would take too long or too much memory."""
        read = 0
        for text in self._tables.changed_texts():
            read += len(text) + _BYTES_PER_ROW
            if read > _MAX_BYTES_AT_ONCE or not self._add(text):
                self._runs, self._text, self._blocks = set(), bytearray(), set()
                self._has_given_up = True
                return False
        return True

    def _add(self, text: bytes) -> bool:
        # Without its zero bytes, UTF-16 reads as ASCII.
        for layer in layers(without_numbered(text.replace(b"\0", b""))):
            for run in runs(layer.data, _ALPHABET) - self._runs:
                self._text += run + b" "
                if len(self._text) > _MAX_TEXT_BYTES:
                    return False
                self._runs.add(run)
                self._blocks.update(aligned_blocks(run))
        return True
