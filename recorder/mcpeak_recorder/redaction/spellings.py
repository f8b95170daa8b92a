"""A growing set of byte strings to search for, at a cost that does not grow with it."""

from collections.abc import Iterable, Iterator
from itertools import compress, count
from sys import byteorder
from typing import Generic, TypeVar

from ahocorasick_rs import BytesAhoCorasick

T = TypeVar("T")

_TAIL = 8
_MAX_AUTOMATON = 20_000
# Building an automaton costs, for each entry, about as much as searching this many bytes without.
_BYTES_PER_ENTRY = 100


class Spellings(Generic[T]):
    """Keeps the last eight bytes, the length and the hash of each, so long ones cost no more."""

    def __init__(self) -> None:
        self._entries: dict[int, T] = {}
        self._lengths: dict[int, tuple[int, ...]] = {}
        self._shared_lengths: dict[tuple[int, ...], tuple[int, ...]] = {}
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

    def _tails(self, data: bytes) -> Iterable[int]:
        """An automaton is faster but cannot grow, so one is built only once it has paid off."""
        size = len(self._lengths)
        if not size or len(data) < _TAIL:
            return ()
        self._searched_without += len(data)
        pays = size <= _MAX_AUTOMATON and self._searched_without > size * _BYTES_PER_ENTRY + 2000
        if self._automaton is None and pays:
            tails = [tail.to_bytes(_TAIL, byteorder) for tail in self._lengths]
            self._automaton = BytesAhoCorasick(tails)
        if self._automaton:
            return [hit[1] for hit in self._automaton.find_matches_as_indexes(data, True)]
        starts: list[int] = []
        for shift in range(min(_TAIL, len(data) - _TAIL + 1)):
            whole = len(data) - (len(data) - shift) % _TAIL
            words = memoryview(data)[shift:whole].cast("Q")
            starts += compress(count(shift, _TAIL), map(self._lengths.__contains__, words))
        return sorted(starts)
