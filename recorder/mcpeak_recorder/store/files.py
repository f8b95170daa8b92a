"""The files of a recording on disk: their names, its lock and its replacement."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from mcpeak_recorder.base.errors import UserError

FilePath = str | os.PathLike[str]

PARTIAL = ".partial"
SET_ASIDE = ".new"
TEXT_SUFFIX = ".session"
MAIN_FILE = "recording.json"
"""In the folder of a recording in text form."""
_JOURNALS = ("-wal", "-shm", "-journal")
_RENAME_ATTEMPTS = 100 if os.name == "nt" else 1


def resolved(path: FilePath) -> str:
    """Without the slash that a shell adds to a folder's name, and past a link."""
    name = os.fspath(path).rstrip("/" + os.sep) or os.fspath(path)
    return os.path.realpath(name) if os.path.islink(name) else name


def is_text_form(path: FilePath) -> bool:
    """Whether the recording at this path is a folder, or would be made as one."""
    if os.path.isdir(path) and os.listdir(path):
        return os.path.isfile(os.path.join(path, MAIN_FILE))
    return resolved(path).endswith(TEXT_SUFFIX) and not os.path.isfile(path)


def size_of(path: FilePath) -> int:
    if not os.path.isdir(path):
        return os.path.getsize(path)
    with os.scandir(path) as entries:
        return sum(entry.stat(follow_symlinks=False).st_size for entry in entries)


def connect_read_only(path: FilePath, timeout: float = 5) -> sqlite3.Connection:
    location = os.path.abspath(path).replace(os.sep, "/").lstrip("/")
    for character in "%?#":
        location = location.replace(character, f"%{ord(character):02X}")
    uri = f"file:///{location}?mode=ro"
    return sqlite3.connect(uri, timeout=timeout, uri=True, check_same_thread=False)


def remove(path: str, suffixes: tuple[str, ...] = ("", *_JOURNALS)) -> None:
    for suffix in suffixes:
        with suppress(FileNotFoundError):
            os.unlink(path + suffix)


@contextmanager
def temporary(path: str) -> Iterator[str]:
    """A name beside a recording, for the holder of its lock. What a killed run left is cleared."""
    name = f"{path}.tmp"
    remove(name)
    try:
        yield name
    finally:
        remove(name)


def replace(source: str, target: str) -> None:
    with open(source, "r+b") as file:
        os.fsync(file.fileno())
    # SQLite would apply the old file's journal to the new one.
    remove(target, _JOURNALS)
    # Windows refuses while a reader, such as the dashboard, has either file open.
    for _ in range(_RENAME_ATTEMPTS - 1):
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.05)
    return os.replace(source, target)


def overwrite(path: str, database: sqlite3.Connection) -> None:
    """The last resort on a full disk: reuse the space of the file and of its journal."""
    database.execute("VACUUM")
    image = bytearray(database.serialize())
    image[18:20] = b"\1\1"  # Not in WAL mode, which would need space even to be read.
    remove(path, _JOURNALS)
    with open(path, "r+b") as file:
        # What needs new space goes first, so that the old file stays whole if there is none.
        size = file.seek(0, os.SEEK_END)
        file.write(image[size:])
        file.flush()
        file.seek(0)
        file.write(image[:size])
        file.truncate(len(image))
        os.fsync(file.fileno())


class Lock:
    """One writer a recording. SQLite's own lock is portable, and ends with its process."""

    def __init__(self, path: str, patience: float) -> None:
        self._path = _lock_path(path)
        while True:
            self._holder = sqlite3.connect(self._path, timeout=patience, check_same_thread=False)
            try:
                self._holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                self._holder.close()
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise UserError(
                    f"Another process is recording to {path}.",
                    "Wait for it to end, or record to another file.",
                ) from None
            # The writer that we waited for removes the file, and a lock on that stops nobody.
            if os.path.exists(self._path):
                return
            self._holder.close()

    def close(self) -> None:
        if os.name == "nt":
            self._holder.close()
        with suppress(OSError):
            os.unlink(self._path)
        self._holder.close()


def is_locked(path: FilePath) -> bool:
    try:
        with closing(connect_read_only(_lock_path(path), timeout=0)) as probe:
            probe.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _lock_path(path: FilePath) -> str:
    return os.path.realpath(path).removesuffix(PARTIAL) + ".lock"
