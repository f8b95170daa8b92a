"""A draft on disk: a line that holds all of it, then a line for each change since."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcpeak.files import write_atomic
from mcpeak_recorder.errors import UserError

MIN_ROOM = 1 << 20


class Journal:
    def __init__(self, folder: Path, name: str = "") -> None:
        self.path = folder / (name or _new_name())
        self.failure = ""
        self._stamp = stamp(self.path)
        self._room = 0

    def entries(self) -> Iterator[Any]:
        """A last line that a crash cut short is left out."""
        return map(json.loads, self.path.read_bytes().split(b"\n")[:-1])

    def record(self, change: Any, whole: Callable[[], Any]) -> None:
        line = _line(change)
        self._room -= len(line)
        if self._room < 0 or self._taken_over():
            return self.restart(whole())
        try:
            with self.path.open("ab") as file:
                file.write(line)
            self._stamp = stamp(self.path)
        except OSError:
            self.restart(whole())

    def restart(self, whole: Any) -> None:
        """Editing and saving go on when this fails, and the next change tries again."""
        if self._taken_over():
            self.path = self.path.with_name(_new_name())
        line = _line(whole)
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomic(self.path, line, private=True)
            self.failure, self._room = "", max(MIN_ROOM, len(line))
        except (OSError, UserError) as error:
            self.failure, self._room = str(error).partition("\n")[0], 0
        self._stamp = stamp(self.path)

    def delete(self) -> None:
        if not self._taken_over():
            with suppress(OSError):
                self.path.unlink()

    def _taken_over(self) -> bool:
        """Another dashboard on the same folder may have gone on with this draft."""
        return stamp(self.path) != self._stamp


def stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _new_name() -> str:
    return f"{secrets.token_hex(6)}.jsonl"


def _line(entry: Any) -> bytes:
    return json.dumps(entry).encode() + b"\n"
