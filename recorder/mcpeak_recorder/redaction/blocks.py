"""Bytes as 64-bit numbers, which sets can hold and look up without a loop in Python."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

BLOCK = 8


def aligned_blocks(data: bytes) -> memoryview:
    """Bytes 0 to 7 as one number, then bytes 8 to 15, and so on."""
    return memoryview(data)[: len(data) - len(data) % BLOCK].cast("Q")


def all_blocks(data: bytes) -> Iterable[int]:
    """Each eight bytes in a row as one number, wherever they begin."""
    shifts = range(min(BLOCK, len(data) - BLOCK + 1))
    return chain.from_iterable(aligned_blocks(data[shift:]) for shift in shifts)


def runs(data: bytes, alphabet: bytes) -> set[bytes]:
    """The distinct stretches of at least eight bytes of an alphabet."""
    mask, pattern = _masking(alphabet)
    return {data[run.start() : run.end()] for run in pattern.finditer(data.translate(mask))}


@lru_cache(maxsize=16)
def _masking(alphabet: bytes) -> tuple[bytes, re.Pattern[bytes]]:
    """A search for a literal is several times faster than one for a class of bytes."""
    mask = bytes(ord("x" if byte in alphabet else " ") for byte in range(256))
    return mask, re.compile(b"x" * BLOCK + b"x*+")
