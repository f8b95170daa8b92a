"""The file that a run writes to, from its creation to its last rename. All of it blocks."""

import logging
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Literal, NamedTuple

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import Exchange
from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.store import files
from mcpeak_recorder.store.merging import Unchanged
from mcpeak_recorder.store.opening import Unreadable
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.replacing import Saved, record_over
from mcpeak_recorder.store.saving import is_occupied, save
from mcpeak_recorder.store.schema import SCHEMA, first_meta, migrate
from mcpeak_recorder.store.scrub import Scrubber, scrub_all
from mcpeak_recorder.store.tables import Statements, Tables
lazy from mcpeak_recorder.store.folder_writer import FolderWriter

Mode = Literal["new", "extend", "append"]
"""`new` writes F.partial, and `extend` a copy of F in F.partial. `append` keeps F up to date."""

_log = logging.getLogger(__name__)

# A client that restarts a server may start the new one while the old one is still closing.
_RESTART_SECONDS = 3


class Batch(NamedTuple):
    """What waited to be written at one moment, and the secrets that were learnt until then."""

    statements: Statements
    jobs: list[Callable[[Tables], None]]
    new_spellings: list[bytes]


class Draft:
    """Rows are queued by any thread, and written in batches by one at a time."""

    def __init__(
        self, path: str, redactor: Redactor, mode: Mode, force: bool, unchanged: Unchanged | None
    ) -> None:
        self.jobs: deque[Callable[[Tables], None]] = deque()
        self.http_calls: deque[tuple[Exchange, list[Hidden]]] = deque()
        self.queueing = threading.RLock()
        """Held from redacting a row until it is queued."""
        self.turn = threading.Lock()
        """Held from taking a batch until it is committed."""
        self.suites: dict[str, Sequence[str]] = {}
        self.saved = Saved()
        self._redactor, self._mode = redactor, mode
        self._path = files.resolved(path)
        self._working = self._path + files.PARTIAL
        self._folder: FolderWriter | None = None
        self._failure: UserError | None = None
        self._numbered = 0
        self._merges = False
        self._has_old_pages = False
        """The file may still hold bytes that a scrub has replaced."""
        self._is_behind = False
        """Something is committed that the recording alone does not hold yet."""
        with self.explained():
            is_text = files.is_text_form(self._path)
            self._unchanged = unchanged if is_text else None
            if mode == "append" and not is_text:
                self._working = self._path
            self._lock = files.Lock(self._path, _RESTART_SECONDS if mode == "append" else 0.25)
            try:
                self._prepare(force)
                if mode == "append" and is_text:
                    self._folder = FolderWriter(self._path)
                self.tables = self._connect()
                self._file = os.stat(self._working)
                self.earlier_ids = self.tables.last_ids()
                self._scrubber = Scrubber(self.tables, redactor)
            except BaseException:
                self._lock.close()
                raise
        redactor.take_new_spellings()

    def write(self) -> None:
        with self.turn, self.explained():
            self._write()

    def take(self) -> Batch:
        # Rows are queued under this lock, so later ones know all that has been learnt by now.
        with self.queueing:
            calls = [self.http_calls.popleft() for _ in range(len(self.http_calls))]
            jobs = [self.jobs.popleft() for _ in range(len(self.jobs))]
            new_spellings = self._redactor.take_new_spellings()
        if self._failure:
            raise self._failure
        return Batch(self.tables.statements_adding(calls), jobs, new_spellings)

    def commit(self, batch: Batch) -> None:
        """After its statements: commit a batch and the removal of what it revealed, as one."""
        for job in batch.jobs:
            job(self.tables)
        self._commit_after(lambda: self._scrubber.keep_up(batch.new_spellings))
        if self._is_behind and self._mode == "append":
            self._catch_up()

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
        if self._working == self._path and not self._is_in_place():
            return self._set_aside(finished)
        if self._working == self._path or not (finished or self._folder):
            return self._publish(self.tables, self._working, finished)
        if not (self._merges or files.is_text_form(self._path)):
            return self._publish(self.tables, self._path, finished)
        self.tables.set_meta({"finished": finished})
        if self._merges:
            self.saved = record_over(
                self._path, self.tables, self._redactor, self.suites, self._unchanged
            )
        else:
            save(self.tables, self._path)
        self.tables.database.close()
        files.remove(self._working)
        return self.saved.set_aside or self._path

    def _is_in_place(self) -> bool:
        return os.path.exists(self._path) and os.path.samestat(self._file, os.stat(self._path))

    def _set_aside(self, finished: bool) -> str:
        """The file that was appended to has been deleted or replaced, as by `git checkout`."""
        aside = self._path + files.SET_ASIDE
        self._working = aside
        try:
            return self._publish(self.tables, aside, finished)
        finally:
            files.remove(self._path, ("-wal", "-shm"))
            line = f"{self._path} was deleted or replaced meanwhile. This recording is in {aside}."
            self.saved = Saved(lines=(line,), set_aside=aside)

    def _is_pointless(self, finished: bool) -> bool:
        """Without a new call, F stays byte for byte, and a failed run leaves no empty file."""
        may_go = self._mode == "extend" or (self._mode == "new" and not finished)
        return may_go and self.tables.last_ids() == self.earlier_ids

    def _prepare(self, force: bool) -> None:
        """Leaves a database at the working path."""
        exists = is_occupied(self._path)
        if exists and self._mode == "new" and not force:
            raise UserError(
                f"The recording {self._path} exists.",
                "Add --force to replace the cases that you record, or name another.",
            )
        if self._mode == "new":
            self._merges = exists and self._can_merge()
            self._create(copy=False)
        elif self._mode == "append" and not (exists and files.size_of(self._path)):
            self._create(copy=False)
        else:
            self._resume("added to")
            if self._working != self._path:
                self._create(copy=True)

    def _can_merge(self) -> bool:
        try:
            with open_recording(self._path) as recording:
                if recording.origin.typescript:
                    return False
                recording.check_whole()
        except Unreadable as error:
            _log.debug("Nothing of the old file is kept: %s", error)
            return False
        self._resume("recorded over")
        return True

    def _resume(self, action: str) -> None:
        with open_recording(self._path) as recording:
            recording.require_ours(action)
            self._redactor.resume(
                recording.salt, recording.numbered, recording.variable_numbers, recording.facts
            )

    def _connect(self) -> Tables:
        database = sqlite3.connect(self._working, check_same_thread=False)
        database.execute("PRAGMA secure_delete = ON")
        migrate(database)
        # A power cut may cost the partial file, but never a recording that is appended to.
        database.execute(
            f"PRAGMA synchronous = {'NORMAL' if self._working == self._path else 'OFF'}"
        )
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA busy_timeout = 200")
        return Tables(database)

    def _create(self, *, copy: bool) -> None:
        """Readers never see the file without its tables."""
        with files.temporary(self._path) as temporary:
            with _unjournalled(temporary) as database:
                if copy:
                    with open_recording(self._path) as recording:
                        recording.copy_into(database)
                else:
                    database.executescript(SCHEMA)
                    Tables(database).set_meta(first_meta(self._redactor.salt, time.time()))
                    if self._redactor.facts:
                        Tables(database).add_facts(self._redactor.facts)
            files.remove(self._working)
            os.replace(temporary, self._working)

    def _commit_after(self, scrub: Callable[[], None]) -> None:
        """What a scrub replaces stays in the file's old pages until a checkpoint."""
        database, numbered = self.tables.database, self._redactor.numbered
        changes = database.total_changes
        scrub()
        if database.total_changes > changes:
            self._has_old_pages = True
            if self._folder:
                self._folder.forget()
        if database.in_transaction:
            if numbered != self._numbered:
                self._numbered = numbered
                self.tables.set_meta({"numbered": numbered})
            self.tables.commit()
            self._is_behind = True
        if self._has_old_pages:
            busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self._has_old_pages = bool(busy)

    def _catch_up(self) -> None:
        """Make the recording alone hold all that was committed, with no journal to go with it."""
        if self._folder:
            if not os.path.exists(os.path.join(self._path, files.MAIN_FILE)):
                self._folder = FolderWriter(self._path)
            self._folder.save(self.tables)
            self._is_behind = False
        else:
            _, pages, moved = self.tables.database.execute("PRAGMA wal_checkpoint").fetchone()
            self._is_behind = moved < pages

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
        if not self._redactor.generation:
            return
        self.tables.database.rollback()
        with closing(sqlite3.connect(":memory:")) as memory:
            self.tables.database.backup(memory)
            tables = Tables(memory)
            scrub_all(tables, self._redactor)
            if not (memory.total_changes or self._has_old_pages):
                return
            tables.set_meta({"numbered": self._redactor.numbered})
            tables.commit()
            try:
                self._publish(tables, self._working, False)
            except (sqlite3.Error, OSError) as error:
                _log.debug("No room for a scrubbed copy, so it is written in place: %s", error)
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
