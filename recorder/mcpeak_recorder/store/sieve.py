"""Tells, without reading the rows again, that a new secret is in none of them.

It keeps the distinct runs of token characters that the rows hold. Wherever 15 bytes stand in a
run, they cover one of its aligned blocks of eight, so a long secret takes only eight look-ups.
"""

from collections.abc import Iterator

from mcpeak_recorder.redaction.blocks import BLOCK, aligned_blocks, runs
from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.placeholders import without_numbered
from mcpeak_recorder.store.tables import Tables

_MAX_TEXT_BYTES = 2 << 20
_MAX_SEARCHED_BYTES = 16 << 20
_LONG = 2 * BLOCK - 1
_ALPHABET = bytes(c for c in range(128) if chr(c).isalnum()) + b"_+/=.-"
# Tokens often begin alike, so their ends tell them apart best.
_LAST_PIECE = lazy(rb"(?s).*([%s]{%d})|.*([%s]{%d})" % (_ALPHABET, _LONG, _ALPHABET, BLOCK))


class Sieve:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._runs: set[bytes] = set()
        self._text = bytearray()
        self._blocks: set[int] = set()

    def rules_out(self, spellings: list[bytes]) -> bool:
        pieces = [match[1] or match[2] for match in map(_LAST_PIECE.match, spellings) if match]
        if len(pieces) < len(spellings) or not self._catch_up():
            return False
        short = [piece for piece in pieces if len(piece) < _LONG]
        if len(short) * len(self._text) > _MAX_SEARCHED_BYTES:
            return False
        # With a space, each piece takes two blocks, so every other block lies inside one.
        long = b" ".join([piece for piece in pieces if len(piece) == _LONG])
        inside = (aligned_blocks(long[shift:])[::2] for shift in range(BLOCK))
        return all(map(self._blocks.isdisjoint, inside)) and not any(map(self._text.count, short))

    def _catch_up(self) -> bool:
        """Whether all runs still fit."""
        new_runs = self._new_runs()
        while len(self._text) <= _MAX_TEXT_BYTES:
            if not (run := next(new_runs, None)):
                return True
            self._runs.add(run)
            self._text += run + b" "
            self._blocks.update(aligned_blocks(run))
        self._runs, self._blocks = set(), set()
        return False

    def _new_runs(self) -> Iterator[bytes]:
        for text in self._tables.changed_texts():
            # Without its zero bytes, UTF-16 reads as ASCII.
            for layer in layers(without_numbered(text.replace(b"\0", b""))):
                yield from runs(layer.data, _ALPHABET) - self._runs
