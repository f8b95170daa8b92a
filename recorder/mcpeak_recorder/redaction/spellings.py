"""A growing set of byte strings to search for, at a cost that does not grow with it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from sys import byteorder
from typing import Generic, TypeVar

from ahocorasick_rs import BytesAhoCorasick, Implementation

T = TypeVar("T")

_TAIL = 8
_FEW = 32
_MAX_AUTOMATON = 20_000
# Building an automaton costs, for each entry, about as much as searching this many bytes without.
_BYTES_PER_ENTRY = 400


class Spellings(Generic[T]):
    """Keeps the last eight bytes, the length and the hash of each, so long ones cost no more."""

    def __init__(self) -> None:
        self._entries: dict[int, T] = {}
        self._lengths: dict[int, tuple[int, ...]] = {}
        self._shared_lengths: dict[tuple[int, ...], tuple[int, ...]] = {}
        self._alphabet = bytes(c for c in range(128) if chr(c).isalnum()) + b"-_"
        self._short: set[bytes] = set()
        self._automaton: BytesAhoCorasick | None = None
        self._searched_without = 0

    def get(self, spelling: bytes) -> T | None:
        return self._entries.get(hash(spelling))

    def add(self, spelling: bytes, entry: T) -> None:
        self._entries[hash(spelling)] = entry
        if len(spelling) < _TAIL:
            self._short.add(spelling)
            return
        tail = int.from_bytes(spelling[-_TAIL:], byteorder)
        self._alphabet += bytes(set(spelling[-_TAIL:].translate(None, self._alphabet)))
        known = self._lengths.get(tail, ())
        if not known:
            self._automaton, self._searched_without = None, 0
        lengths = tuple(sorted({*known, len(spelling)}, reverse=True))
        self._lengths[tail] = self._shared_lengths.setdefault(lengths, lengths)

    def find(self, data: bytes) -> Iterator[tuple[int, int, T]]:
        """Start, end and entry of the longest spelling that ends at each place."""
        for start in self._tails(data):
            end = start + _TAIL
            for length in self._lengths[int.from_bytes(data[start:end], byteorder)]:
                if length <= end and (entry := self.get(data[end - length : end])) is not None:
                    yield end - length, end, entry
                    break
        for spelling in self._short:
            start = -1
            while (start := data.find(spelling, start + 1)) >= 0:
                yield start, start + len(spelling), self._entries[hash(spelling)]

    def _tails(self, data: bytes) -> list[int]:
        """An automaton is fastest but cannot grow, so one is built only once it has paid off."""
        size = len(self._lengths)
        if not size or len(data) < _TAIL:
            return []
        self._searched_without += len(data)
        worth = max(0, size - _FEW) * _BYTES_PER_ENTRY
        pays = size <= _MAX_AUTOMATON and self._searched_without > worth
        if pays and not self._automaton:
            self._automaton = _automaton(self._lengths)
        automaton = self._automaton or ((present := self._present(data)) and _automaton(present))
        return (
            [hit[1] for hit in automaton.find_matches_as_indexes(data, True)] if automaton else []
        )

    def _present(self, data: bytes) -> set[int]:
        """Looks up each eight bytes of every run that is made of the bytes that tails have."""
        runs = _runs_of(self._alphabet).findall(data)
        text, present = b"".join(runs), set[int]()
        for shift in range(min(_TAIL, len(text) - _TAIL + 1)):
            whole = len(text) - (len(text) - shift) % _TAIL
            present.update(
                filter(self._lengths.__contains__, memoryview(text)[shift:whole].cast("Q"))
            )
        return present


@lru_cache(maxsize=8)
def _runs_of(alphabet: bytes) -> re.Pattern[bytes]:
    return re.compile(b"[%s]{%d,}" % (re.escape(alphabet), _TAIL))


def _automaton(tails: Iterable[int]) -> BytesAhoCorasick:
    patterns = [tail.to_bytes(_TAIL, byteorder) for tail in tails]
    return BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)
