"""A draft on disk: a line that holds all of it, then a line for each change since."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcpeak.files import write_atomic
from mcpeak_dashboard.folder import stamp
from mcpeak_recorder.base.errors import UserError

MIN_ROOM = 1 << 20


class Journal:
    """Editing and saving go on when writing fails, and the next change tries again."""

    def __init__(self, folder: Path, name: str = "") -> None:
        self.path = folder / (name or _new_name())
        self.failure = ""
        self._stamp = stamp(self.path)
        self._longest_line = 0
        # What may still be added, before one line for the whole draft replaces them all.
        self._room = 0

    def entries(self) -> list[Any]:
        """A last line that a crash cut short is left out."""
        return [json.loads(line) for line in self.path.read_bytes().split(b"\n")[:-1]]

    def record(self, change: Any, whole: Callable[[], Any]) -> None:
        if self._taken_over() or self._room <= 0 or not self._append(_line(change)):
            self.restart(whole())
        self._stamp = stamp(self.path)

    def restart(self, whole: Any) -> None:
        if self._taken_over():
            self.path = self.path.with_name(_new_name())
        self._replace(_line(whole))
        self._stamp = stamp(self.path)

    def delete(self) -> None:
        if not self._taken_over():
            with suppress(OSError):
                self.path.unlink()

    def _append(self, line: bytes) -> bool:
        try:
            with self.path.open("ab") as file:
                file.write(line)
        except OSError:
            return False
        self._room -= len(line)
        self._make_room_for(line)
        return True

    def _replace(self, line: bytes) -> None:
        self.failure, self._longest_line, self._room = "", 0, 0
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomic(self.path, line, private=True)
            self._make_room_for(line)
        except (OSError, UserError) as error:
            self.failure = str(error).partition("\n")[0]

    def _make_room_for(self, line: bytes) -> None:
        """A draft that has grown takes longer to write whole, so it is written less often."""
        if len(line) > self._longest_line:
            self._longest_line = max(len(line), MIN_ROOM)
            self._room = self._longest_line

    def _taken_over(self) -> bool:
        """Another dashboard on the same folder may have gone on with this draft."""
        return stamp(self.path) != self._stamp


def _new_name() -> str:
    return f"{secrets.token_hex(6)}.jsonl"


def _line(entry: Any) -> bytes:
    return json.dumps(entry).encode() + b"\n"
