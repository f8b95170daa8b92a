"""The private folder in which an adapter keeps tasks, grants, traces and files."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

lazy import platformdirs

from mcpeak.adapter.failure import Refusal

_TABLES = """
CREATE TABLE IF NOT EXISTS tasks (
    tool TEXT, id TEXT, digest TEXT, deadline REAL, result BLOB, PRIMARY KEY (tool, id));
CREATE TABLE IF NOT EXISTS grants (tool TEXT, task TEXT, until REAL);
"""


def default_folder(adapter: str) -> Path:
    return platformdirs.user_state_path("mcpeak", False) / re.sub(r"[^\w-]", "_", adapter)


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # SQLite would make our own threads poll for their turn, with ever longer sleeps.
        self._turn = threading.Lock()

    def make(self, name: str = "") -> Path:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        (self.folder / name).mkdir(0o700, exist_ok=True)
        return self.folder / name

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        """One transaction. Other processes of the same adapter share the file."""
        try:
            with self._turn, closing(self._connect()) as connection, connection:
                connection.executescript(_TABLES)
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise self.unavailable(error) from None

    def http_token(self) -> str:
        """Made once, so that a client's configuration outlasts a restart."""
        with self.database() as database:
            database.execute("CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value)")
            new = ("http_token", os.urandom(16).hex())
            database.execute("INSERT OR IGNORE INTO settings VALUES (?,?)", new)
            [token] = database.execute(
                "SELECT value FROM settings WHERE name = ?", new[:1]
            ).fetchone()
        return str(token)

    def _connect(self) -> sqlite3.Connection:
        path = self.make() / "state.db"
        path.touch(0o600)
        return sqlite3.connect(path, timeout=10)

    def unavailable(self, error: Exception) -> Refusal:
        return Refusal(
            "STATE_UNAVAILABLE",
            f"Cannot use the state folder {self.folder}: {error}.",
            "The operator must repair it, or name another with --state.",
        )
