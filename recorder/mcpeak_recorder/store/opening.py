"""Opens a recording read-only, or says what is wrong with the file."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.store import files
from mcpeak_recorder.store.schema import APPLICATION_ID, VERSION, too_new, view_as_current
from mcpeak_recorder.store.tables import Tables
lazy from mcpeak_recorder.store.folder_reader import connect_to_folder
lazy from mcpeak_recorder.store.typescript import converted

_log = logging.getLogger(__name__)


class Unreadable(UserError):
    """A file that is damaged or no recording, so that recording over it can keep nothing."""


@contextmanager
def opening(path: files.FilePath) -> Iterator[Tables]:
    """The tables stay open, unless the block fails."""
    is_folder = os.path.isfile(os.path.join(path, files.MAIN_FILE))
    if not (is_folder or os.path.isfile(path)):
        if os.path.isdir(path):
            raise UserError(
                f"{path} is a folder without {files.MAIN_FILE}, so it is no recording.",
                "Check the path, or restore that file from version control.",
            )
        partial = f"{path}{files.PARTIAL}"
        raise UserError(
            f"There is no recording at {path}.",
            f"An unfinished run left {partial}. Look at that, or record again."
            if os.path.isfile(partial)
            else "Check the path, or record one with --record-session.",
        )
    with explained(path):
        database = _connect_to_folder(path) if is_folder else files.connect_read_only(path)
        try:
            yield Tables(database) if is_folder else _checked(path, database)
        except BaseException:
            database.close()
            raise


@contextmanager
def explained(path: files.FilePath) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, ValueError, TypeError, LookupError, OverflowError) as error:
        _log.debug("Reading %s failed", path, exc_info=True)
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from None
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY):
            hint = "Check its permissions, and that no other program holds it."
            raise UserError(f"Cannot read the recording {path}: {error}.", hint) from None
        raise Unreadable(
            f"The recording {path} is damaged or cut short ({error}).",
            "Restore it from version control, or record it again with --force.",
        ) from None


def _connect_to_folder(path: files.FilePath) -> sqlite3.Connection:
    try:
        return connect_to_folder(files.resolved(path))
    except OSError as error:
        raise UserError(
            f"Cannot read {error.filename}: {error.strerror}.", "Check its permissions."
        ) from None


def _checked(path: files.FilePath, database: sqlite3.Connection) -> Tables:
    application, version, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_size")
    )
    if application == APPLICATION_ID and version > VERSION:
        raise too_new(path, version)
    # SQLite notices missing pages, but reads a cut last page as zeros.
    if os.path.getsize(path) % page_size and not os.path.exists(f"{path}-wal"):
        raise ValueError("its last page is incomplete")
    if application == APPLICATION_ID:
        if version < VERSION:
            view_as_current(database)
        return Tables(database)
    if not is_typescript(database):
        raise _foreign(path)
    tables = converted(path, database)
    database.close()
    return tables


def is_typescript(database: sqlite3.Connection) -> bool:
    query = "SELECT count(*) FROM sqlite_master WHERE name IN ('meta', 'sessions', 'interactions')"
    return bool(database.execute(query).fetchone()[0] == 3)


def _foreign(path: files.FilePath) -> UserError:
    return Unreadable(
        f"{path} is not an MCPeak recording.",
        "Name a file that --record-session wrote. One kept in Git LFS has to be fetched first.",
    )
