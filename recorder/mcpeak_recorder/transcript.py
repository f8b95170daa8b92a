"""Writing down a run: its cases, its operations and the HTTP calls that reached the real API."""

import itertools
import logging
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.interrupts import deferred_interrupts
from mcpeak_recorder.model import ClientExchange, Exchange, RecordedCase, Request
from mcpeak_recorder.operations import RunningOperation
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.summary import Notes
lazy from mcpeak_recorder.matching.evidence import Evidence
lazy from mcpeak_recorder.store.writer import Writer

_log = logging.getLogger(__name__)

_SHORTEST_SETTING = 4
_IN_ANY_TEXT = ("true", "false", "null", "none")


class Transcript:
    """Without a writer, calls are redacted for their operation's report and then let go.

    `inherited` are variables that the server got without being named. A replay asks for one only
    if its value showed in a request.
    """

    def __init__(
        self,
        writer: Writer | None,
        redactor: Redactor,
        inherited: Mapping[str, str],
        evidence: Evidence | None,
        notes: Notes,
    ) -> None:
        self._writer, self._redactor, self._evidence = writer, redactor, evidence
        self._next_id = writer.next_id if writer else itertools.count(1).__next__
        self._notes = notes
        self._lock = threading.Lock()
        self.failure: UserError | None = None
        """Why nothing more can be written."""
        self._is_new_case = False
        self._added_by_case: list[RunningOperation] = []
        values = {name: value.rstrip("/") for name, value in inherited.items()}
        self._unseen_settings = {
            name: value.encode(errors="replace")
            for name, value in values.items()
            if len(value) >= _SHORTEST_SETTING and value.lower() not in _IN_ANY_TEXT
        }

    def begin_case(self, case: RecordedCase, *, is_new: bool) -> None:
        self._is_new_case, self._added_by_case = is_new, []
        if self._writer and is_new:
            self._writer.begin_case(case)

    def discard_case(self, case: RecordedCase) -> None:
        """Take back what the case that ran last has added to the recording."""
        added, self._added_by_case = self._added_by_case, []
        if not self._writer or not (added or self._is_new_case):
            return
        _log.debug("Nothing is kept of the case %s.", case.id)
        self._notes.discarded_cases.append(self._redactor.text(case.id))
        with self._lock:
            for running in added:
                running.is_discarded = True
                self._notes.recorded -= running.live_calls
        self._writer.drop_interactions([running.row for running in added if running.row])
        if self._is_new_case:
            self._writer.drop_case(case.id, case.suite)

    def add_operation(self, running: RunningOperation) -> None:
        """Give it a row, unless it has one."""
        with self._lock:
            if self._writer and running.operation and running.row is None:
                running.row = self._writer.begin(running.operation, running.case, running.suite)
                if running.case is not None:
                    self._added_by_case.append(running)

    def end_operation(
        self,
        running: RunningOperation,
        result: dict[str, Any] | None,
        error: str | None,
        error_code: int | None,
        exchanges: Sequence[ClientExchange],
    ) -> None:
        if self._writer and running.row is not None:
            with deferred_interrupts():
                self._writer.end(running.row, result, error, exchanges, error_code)
                try:
                    self._writer.write()
                except UserError as failure:
                    self.failure = failure
                    raise

    def begin_http_call(self, cause: RunningOperation, request: Request) -> int:
        id = self._next_id()
        self.add_operation(cause)
        cause.started(id, request)
        self._note_settings_in(request)
        return id

    def end_http_call(self, cause: RunningOperation, exchange: Exchange) -> None:
        with self._lock:
            if cause.is_discarded:
                return
            cause.live_calls += 1
            self._notes.recorded += 1
            if not self._writer:
                cause.finished(self._redactor.exchange(exchange)[0])
                return
            assert cause.row is not None
            stored = self._writer.add(exchange._replace(interaction=cause.row))
            cause.finished(stored)
            case = None if cause.case is None else (cause.suite, cause.case)
            if self._evidence and (facts := self._evidence.examine(stored, cause.operation, case)):
                self._writer.add_facts(facts, http_call=stored.id)

    def _note_settings_in(self, request: Request) -> None:
        url = request.url.encode()
        for name, value in list(self._unseen_settings.items()):
            if self._writer and (value in url or value in request.body):
                del self._unseen_settings[name]
                self._writer.name_variables([name])
