"""The file that a run writes to, from its creation to its last rename. All of it blocks."""

import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Literal, NamedTuple

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import Exchange
from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.store import files
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.schema import SCHEMA, first_meta, migrate
from mcpeak_recorder.store.scrub import Scrubber, scrub_all
from mcpeak_recorder.store.tables import Statements, Tables

Mode = Literal["new", "extend", "append"]
"""`new` writes F.partial, `extend` a copy of F in F.partial, and `append` F itself."""

# A client that restarts a server may start the new one while the old one is still closing.
_RESTART_SECONDS = 3


class Batch(NamedTuple):
    """What waited to be written at one moment, and the secrets that were learnt until then."""

    statements: Statements
    jobs: list[Callable[[Tables], None]]
    new_spellings: list[bytes]


class Draft:
    def __init__(self, path: str, redactor: Redactor, mode: Mode, *, force: bool) -> None:
        self.jobs: deque[Callable[[Tables], None]] = deque()
        self.http_calls: deque[tuple[Exchange, list[Hidden]]] = deque()
        self.turn = threading.Lock()
        """Held from taking a batch until it is committed."""
        self._redactor, self._mode = redactor, mode
        self._path = os.path.realpath(path) if os.path.islink(path) else path
        self._working = self._path if mode == "append" else self._path + files.PARTIAL
        self._failure: UserError | None = None
        self._numbered = 0
        self._has_old_pages = False
        with self.explained():
            self._lock = files.Lock(self._path, _RESTART_SECONDS if mode == "append" else 0.25)
            try:
                self.tables = self._open(mode, force)
                self.earlier_ids = self.tables.last_ids()
                self._scrubber = Scrubber(self.tables, redactor)
            except BaseException:
                self._lock.close()
                raise
        redactor.secrets.take_new_spellings()

    def write(self) -> None:
        with self.turn, self.explained():
            self._write()

    def take(self) -> Batch:
        # Rows are queued under this lock, so later ones know all that has been learnt by now.
        with self._redactor.lock:
            calls = [self.http_calls.popleft() for _ in range(len(self.http_calls))]
            jobs = [self.jobs.popleft() for _ in range(len(self.jobs))]
            new_spellings = self._redactor.secrets.take_new_spellings()
        if self._failure:
            raise self._failure
        return Batch(self.tables.statements_adding(calls), jobs, new_spellings)

    def commit(self, batch: Batch) -> None:
        """After its statements: commit a batch and the removal of what it revealed, as one."""
        for job in batch.jobs:
            job(self.tables)
        self._commit_after(lambda: self._scrubber.keep_up(batch.new_spellings))

    def _write(self) -> None:
        batch = self.take()
        self.tables.run(batch.statements)
        self.commit(batch)

    def finish(self, finished: bool) -> str:
        """Leave one file without free pages or a journal, and give its name."""
        with self.turn:
            try:
                with self.explained():
                    return self._finish(finished)
            except UserError:
                with self.explained():
                    self._rescue()
                raise
            finally:
                self.tables.database.close()
                self._lock.close()

    def _finish(self, finished: bool) -> str:
        self._write()
        if self._is_pointless(finished):
            self.tables.database.close()
            files.remove(self._working)
            return self._path if finished else ""
        self._commit_after(self._scrubber.finish)
        return self._publish(self.tables, self._path if finished else self._working, finished)

    def _is_pointless(self, finished: bool) -> bool:
        """Without a new call, F stays byte for byte, and a failed run leaves no empty file."""
        may_go = self._mode == "extend" or (self._mode == "new" and not finished)
        return may_go and self.tables.last_ids() == self.earlier_ids

    def _open(self, mode: Mode, force: bool) -> Tables:
        exists = os.path.exists(self._path)
        if exists and not os.path.isfile(self._path):
            raise UserError(f"Cannot record to {self._path}: it is not a file.", "Name a file.")
        if exists and mode == "new" and not force:
            raise UserError(
                f"The recording {self._path} exists.", "Add --force to replace it, or name another."
            )
        goes_on = mode == "extend" or (mode == "append" and exists and os.path.getsize(self._path))
        if goes_on:
            self._resume()
        if not (goes_on and mode == "append"):
            self._create(copy=bool(goes_on))
        database = sqlite3.connect(self._working, check_same_thread=False)
        migrate(database)
        # A power cut may cost the partial file, but never a recording that is appended to.
        database.execute(f"PRAGMA synchronous = {'NORMAL' if mode == 'append' else 'OFF'}")
        database.executescript("PRAGMA secure_delete = ON; PRAGMA journal_mode = WAL")
        database.execute("PRAGMA busy_timeout = 200")
        return Tables(database)

    def _resume(self) -> None:
        with open_recording(self._path) as recording:
            recording.require_ours("added to")
            self._redactor.resume(recording.salt, recording.numbered, recording.variable_numbers)

    def _create(self, *, copy: bool) -> None:
        """Readers never see the file without its tables."""
        with files.temporary(self._path) as temporary:
            with _unjournalled(temporary) as database:
                if copy:
                    with closing(files.connect_read_only(self._path)) as source:
                        source.backup(database)
                else:
                    database.executescript(SCHEMA)
                    Tables(database).set_meta(first_meta(self._redactor.paths.salt, time.time()))
            files.remove(self._working)
            os.replace(temporary, self._working)

    def _commit_after(self, scrub: Callable[[], None]) -> None:
        """What a scrub replaces stays in the file's old pages until a checkpoint."""
        database, numbered = self.tables.database, self._redactor.secrets.numbered
        changes = database.total_changes
        scrub()
        self._has_old_pages |= database.total_changes > changes
        if database.in_transaction:
            if numbered != self._numbered:
                self._numbered = numbered
                self.tables.set_meta({"numbered": numbered})
            self.tables.commit()
        if self._has_old_pages:
            busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self._has_old_pages = bool(busy)

    def _publish(self, tables: Tables, target: str, finished: bool) -> str:
        with files.temporary(self._path) as temporary:
            tables.database.execute("VACUUM INTO ?", [temporary])
            with _unjournalled(temporary) as copy:
                Tables(copy).set_meta({"finished": finished})
            self.tables.database.close()
            files.replace(temporary, target)
        if target != self._working:
            files.remove(self._working)
        return target

    def _rescue(self) -> None:
        """On a full disk no row can be rewritten, so the file is scrubbed in memory."""
        if not self._redactor.secrets.chased:
            return
        self.tables.database.rollback()
        with closing(sqlite3.connect(":memory:")) as memory:
            self.tables.database.backup(memory)
            tables = Tables(memory)
            scrub_all(tables, self._redactor)
            if not (memory.total_changes or self._has_old_pages):
                return
            tables.set_meta({"numbered": self._redactor.secrets.numbered})
            tables.commit()
            try:
                self._publish(tables, self._working, False)
            except sqlite3.Error, OSError:
                self._overwrite(memory)

    def _overwrite(self, memory: sqlite3.Connection) -> None:
        self.tables.database.close()
        try:
            files.overwrite(self._working, memory)
        except OSError:
            raise UserError(
                f"The disk is full, and {self._working} still holds a secret in an earlier call.",
                "Do not share the file: delete it, free some space and record again.",
            ) from None

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._failure = self._failure or UserError(
                f"Cannot write the recording {self._working}: {error}.",
                "Check that the folder exists, is writable and has free space. "
                "Calls that were saved before are kept.",
            )
            raise self._failure from None


@contextmanager
def _unjournalled(path: str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        yield database
