"""Notes how the random values that a Python server draws begin, and changes none of them.

It runs inside the server, so it keeps to what Python 3.8 can run.
"""

from __future__ import annotations

import os
from binascii import b2a_base64

from mcpeak_builtin import replace  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Enough to know a value again, and too little to give away a key.
NOTED_CHARACTERS = 8
UNKNOWN_SPELLING = "?"
MOST_NOTED = 200_000
DRAWING_FUNCTIONS = ("choice", "choices", "getrandbits", "randint", "random", "randrange", "sample")


class Draws:
    def __init__(self, append: Callable[[str], None]) -> None:
        self._append = append
        self._room = MOST_NOTED
        self._has_noted_unknown = False
        self._urandom = os.urandom

    def urandom(self, size: int) -> bytes:
        data = self._urandom(size)
        if size >= NOTED_CHARACTERS // 2:
            base64 = b2a_base64(data[:6], newline=False).decode()
            self._note(data[:4].hex(), base64, base64.replace("+", "-").replace("/", "_"))
        else:
            self._note_unknown(data)
        return data

    def patch_uuid(self, module: Any) -> None:
        """These begin with the time. The start of a uuid4 comes straight from urandom."""
        for name in ("uuid1", "uuid6", "uuid7"):
            if hasattr(module, name):
                watch(module, name, lambda value: self._note(value.hex))

    def patch_random(self, module: Any) -> None:
        for name in DRAWING_FUNCTIONS:
            watch(module, name, self._note_unknown)

    def _note(self, *spellings: str) -> None:
        if self._room:
            self._room -= 1
            self._append(" ".join(text[:NOTED_CHARACTERS] for text in spellings) + "\n")

    def _note_unknown(self, _: object) -> None:
        if not self._has_noted_unknown:
            self._has_noted_unknown = True
            self._note(UNKNOWN_SPELLING)


def watch(module: Any, name: str, note: Callable[[Any], None]) -> None:
    draw = getattr(module, name)

    def noting(*args: Any, **options: Any) -> Any:
        value = draw(*args, **options)
        note(value)
        return value

    replace(module, name, noting)


def install(append: Callable[[str], None]) -> dict[str, Callable[[Any], None]]:
    """Gives the patches for modules that may be imported later."""
    draws = Draws(append)
    replace(os, "urandom", draws.urandom)
    return {"uuid": draws.patch_uuid, "random": draws.patch_random}
