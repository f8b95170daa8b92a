"""Changes a finished recording as a whole: on a private copy, which then takes its place."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.store import files
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.schema import migrate, new_identity
from mcpeak_recorder.store.tables import Tables


@contextmanager
def editing(path: files.FilePath) -> Iterator[Tables]:
    """No byte of what was replaced stays. If the block fails or changes nothing, the file stays."""
    path = os.path.realpath(path) if os.path.islink(path) else os.fspath(path)
    try:
        # A database without a name is SQLite's own temporary file, which no other process sees.
        with closing(files.Lock(path, 0.25)), closing(sqlite3.connect("")) as database:
            with open_recording(path) as recording:
                recording.require_ours("changed")
                recording.copy_into(database)
            migrate(database)
            tables, changes = Tables(database), database.total_changes
            yield tables
            if database.total_changes > changes:
                tables.set_meta({"identity": new_identity()})
                tables.commit()
                with files.temporary(path) as temporary:
                    database.execute("VACUUM INTO ?", [temporary])
                    files.replace(temporary, path)
    except (sqlite3.Error, OSError) as error:
        raise UserError(
            f"Cannot change the recording {path}: {error}.",
            "Check that its folder is writable and has free space. It is as it was.",
        ) from None
