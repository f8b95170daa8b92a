"""Tells, without reading the rows again, that a new secret is in none of them.

Wherever 15 bytes stand in a longer run, they cover one of its aligned blocks of eight. So the
blocks of each run of token characters are all that has to be kept.
"""

from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.placeholders import without_numbered
from mcpeak_recorder.redaction.spellings import blocks
from mcpeak_recorder.store.tables import Tables

MAX_BLOCKS = 500_000
_RUN = lazy(rb"[\w+/=.-]{15,}")
# Tokens often begin alike, so their ends tell them apart best.
_LAST_PIECE = lazy(rb"(?s).*([\w+/=.-]{15})")


class Sieve:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._blocks: set[int] = set()
        self._is_full = False

    def rules_out(self, spellings: list[bytes]) -> bool:
        pieces = [match[1] for match in map(_LAST_PIECE.match, spellings) if match]
        if self._is_full or len(pieces) < len(spellings):
            return False
        for row in self._tables.changed_rows():
            self._add(row)
            if len(self._blocks) > MAX_BLOCKS:
                self._blocks, self._is_full = set(), True
                return False
        # With a space, each piece takes two blocks, so every other block lies inside one.
        joined = b" ".join(pieces)
        return all(self._blocks.isdisjoint(blocks(joined[shift:])[::2]) for shift in range(8))

    def _add(self, row: tuple[object, ...]) -> None:
        texts = [value.encode() if isinstance(value, str) else value for value in row]
        # Without its zero bytes, UTF-16 reads as ASCII.
        data = b" ".join([text for text in texts if isinstance(text, bytes)]).replace(b"\0", b"")
        for layer in layers(without_numbered(data)):
            for run in set(_RUN.findall(layer.data)):
                self._blocks.update(blocks(run))
