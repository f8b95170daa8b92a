"""Puts a whole recording in place, in the form that its path asks for."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.store import files
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.schema import SCHEMA, migrate
from mcpeak_recorder.store.tables import Tables
lazy from mcpeak_recorder.store.folder_writer import FolderWriter


def save(tables: Tables, path: str) -> None:
    """For the holder of the lock. No byte of what was replaced stays."""
    tables.commit()
    if files.is_text_form(path):
        FolderWriter(path).save(tables)
        return
    with files.temporary(path) as temporary:
        tables.database.execute("VACUUM INTO ?", [temporary])
        files.replace(temporary, path)


@contextmanager
def scratch_tables(copy_of: str | None = None, action: str = "changed") -> Iterator[Tables]:
    """In SQLite's own temporary file, which no other process sees, and in the current format."""
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        if copy_of is None:
            database.executescript(SCHEMA)
        else:
            with open_recording(copy_of) as recording:
                recording.require_ours(action)
                recording.copy_into(database)
            migrate(database)
        yield Tables(database)


def is_occupied(path: str) -> bool:
    """Whether something is there that a recording would replace. Refuses what it never may."""
    if os.path.isdir(path) and path.endswith(files.TEXT_SUFFIX) and not os.listdir(path):
        return False
    if not os.path.exists(path):
        return False
    if not (os.path.isfile(path) or files.is_text_form(path)):
        raise UserError(
            f"Cannot record to {path}: it is not a file, nor the folder of a recording.",
            "Name a file such as NAME.session.db, or a new folder NAME.session.",
        )
    return True
