"""A growing set of byte strings to search for, at a cost that does not grow with it."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from sys import byteorder
from typing import TypeVar

from ahocorasick_rs import BytesAhoCorasick, Implementation

from mcpeak_recorder.redaction.blocks import BLOCK, aligned_blocks, all_blocks, runs
from mcpeak_recorder.redaction.placeholders import without_numbered

T = TypeVar("T")

_FEW = 32
_MAX_REMEMBERED_TEXT = 2000
_MAX_CLEAN_BLOCKS = 50_000
_MAX_AUTOMATON = 20_000
# Building an automaton costs, for each entry, about as much as searching this many bytes without.
_BYTES_PER_ENTRY = 400


class Spellings[T]:
    """Keeps the last eight bytes, the length and the hash of each, so long ones cost no more."""

    def __init__(self) -> None:
        self._entries: dict[int, T] = {}
        self._lengths: dict[int, tuple[int, ...]] = {}
        self._alphabet = bytes(c for c in range(128) if chr(c).isalnum()) + b"-_"
        self._short: set[bytes] = set()
        self._clean_runs: set[bytes] = set()
        self._clean_blocks: set[int] = set()
        self._automaton: BytesAhoCorasick | None = None
        self._searched_without = 0
        self.added: list[bytes] | None = None
        """A list that is put here receives each new spelling."""

    def get(self, spelling: bytes) -> T | None:
        return self._entries.get(hash(spelling))

    def add(self, spelling: bytes, entry: T) -> None:
        self._entries[hash(spelling)] = entry
        if self.added is not None:
            self.added.append(spelling)
        if len(spelling) < BLOCK:
            self._short.add(spelling)
            return
        tail = spelling[-BLOCK:]
        if not tail.isalnum():
            self._alphabet += bytes(set(tail.translate(None, self._alphabet)))
        block = int.from_bytes(tail, byteorder)
        if block in self._clean_blocks:
            self._clean_runs, self._clean_blocks = set(), set()
        if not (lengths := self._lengths.get(block, ())):
            self._automaton, self._searched_without = None, 0
        self._lengths[block] = _distinct(*lengths, len(spelling))

    def find(self, data: bytes) -> Iterator[tuple[int, int, T]]:
        """Start, end and entry of each spelling, wherever it stands."""
        for start in self._tails(data):
            end = start + BLOCK
            for length in self._lengths[int.from_bytes(data[start:end], byteorder)]:
                if length <= end and (entry := self.get(data[end - length : end])) is not None:
                    yield end - length, end, entry
        for spelling in self._short:
            start = -1
            while (start := data.find(spelling, start + 1)) >= 0:
                yield start, start + len(spelling), self._entries[hash(spelling)]

    def _tails(self, data: bytes) -> list[int]:
        """An automaton is fastest but cannot grow, so one is built only once it has paid off."""
        size = len(self._lengths)
        if not size or len(data) < BLOCK:
            return []
        self._searched_without += len(data)
        worth = max(0, size - _FEW) * _BYTES_PER_ENTRY
        pays = size <= _MAX_AUTOMATON and self._searched_without > worth
        if pays and not self._automaton:
            self._automaton = _automaton(self._lengths)
        automaton = self._automaton or ((present := self._present(data)) and _automaton(present))
        hits = automaton.find_matches_as_indexes(data, True) if automaton else []
        return [start for _, start, _ in hits]

    def _present(self, data: bytes) -> set[int]:
        """Looks up each eight bytes in the runs of those bytes that tails are made of.

        That is slow, so it passes over what is hidden anyway: placeholders and whole spellings.
        """
        unknown = runs(without_numbered(data), self._alphabet) - self._clean_runs
        if not unknown:
            return set()
        whole = [run for run in unknown if hash(run) in self._entries]
        unknown.difference_update(whole)
        text = b"".join(unknown)
        present = set(filter(self._lengths.__contains__, all_blocks(text)))
        if not present and len(text) <= _MAX_REMEMBERED_TEXT:
            self._remember_clean(unknown, text)
        return present.union(aligned_blocks(b"".join([run[-BLOCK:] for run in whole])))

    def _remember_clean(self, clean: set[bytes], text: bytes) -> None:
        """The names of headers and fields come again in each call."""
        if len(self._clean_blocks) > _MAX_CLEAN_BLOCKS:
            self._clean_runs, self._clean_blocks = set(), set()
        self._clean_runs |= clean
        self._clean_blocks.update(all_blocks(text))


@lru_cache(maxsize=4096)
def _distinct(*lengths: int) -> tuple[int, ...]:
    """Cached, so that spellings of one length share one tuple."""
    return tuple(set(lengths))


def _automaton(tails: Iterable[int]) -> BytesAhoCorasick:
    patterns = [tail.to_bytes(BLOCK, byteorder) for tail in tails]
    return BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)
