"""Writing down a run: its cases, its operations and the HTTP calls that reached the real API."""

import itertools
import threading
from collections.abc import Mapping

from mcpeak_recorder.model import Exchange, Request
from mcpeak_recorder.operations import RunningOperation
from mcpeak_recorder.redaction import Redactor
lazy from mcpeak_recorder.matching.evidence import Evidence
lazy from mcpeak_recorder.store.writer import Writer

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
    ) -> None:
        self._writer, self._redactor, self._evidence = writer, redactor, evidence
        self._next_id = writer.next_id if writer else itertools.count(1).__next__
        self._lock = threading.Lock()
        values = {name: value.rstrip("/") for name, value in inherited.items()}
        self._unseen_settings = {
            name: value.encode(errors="replace")
            for name, value in values.items()
            if len(value) >= _SHORTEST_SETTING and value.lower() not in _IN_ANY_TEXT
        }

    def add_operation(self, running: RunningOperation) -> None:
        """Give it a row, unless it has one."""
        with self._lock:
            if self._writer and running.operation and running.row is None:
                running.row = self._writer.begin(running.operation, running.case, running.suite)

    def begin_http_call(self, cause: RunningOperation, request: Request) -> int:
        id = self._next_id()
        self.add_operation(cause)
        cause.started(id, request)
        self._note_settings_in(request)
        return id

    def end_http_call(self, cause: RunningOperation, exchange: Exchange) -> None:
        if self._writer:
            assert cause.row is not None
            stored = self._writer.add(exchange._replace(interaction=cause.row))
            cause.finished(stored)
            case = None if cause.case is None else (cause.suite, cause.case)
            if self._evidence and (facts := self._evidence.examine(stored, cause.operation, case)):
                self._writer.add_facts(facts, http_call=stored.id)
        else:
            cause.finished(self._redactor.exchange(exchange)[0])

    def _note_settings_in(self, request: Request) -> None:
        url = request.url.encode()
        for name, value in list(self._unseen_settings.items()):
            if self._writer and (value in url or value in request.body):
                del self._unseen_settings[name]
                self._writer.name_variables([name])
