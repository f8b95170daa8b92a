"""Looking requests up in a recording, and keeping count of hits and misses."""

import threading

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.matching import Matcher, Miss
from mcpeak_recorder.model import Exchange, RecordedCase, Request
from mcpeak_recorder.operations import RunningOperation
from mcpeak_recorder.redaction import Redactor, holds_placeholder
from mcpeak_recorder.replay.reply import NOT_RECORDED, Reply
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import Recording
from mcpeak_recorder.store.schema import STAND_IN
from mcpeak_recorder.summary import MOST_NAMED, Notes


class _Unanswerable(Miss):
    """A miss that no matching rule can mend, so `rule` holds the reason."""

    def lines(self) -> list[str]:
        return [f"{self.request.method} {self.request.url} cannot be replayed: {self.rule}."]


class Replayer:
    def __init__(
        self,
        recording: Recording,
        settings: Settings,
        redactor: Redactor,
        notes: Notes,
        *,
        records_missing: bool,
    ) -> None:
        self._recording, self._redactor = recording, redactor
        self._notes, self._records_missing = notes, records_missing
        self._lock = threading.Lock()
        self._matcher = Matcher(recording, redactor, settings)
        self._cases = {(case.suite, case.id): case for case in recording.cases()}

    def begin_case(self, case: str, suite: str) -> RecordedCase | None:
        """None when the recording lacks it."""
        return self._cases.get((suite, case)) or self._cases.get(("", case))

    def begin(self, running: RunningOperation) -> bool:
        """Whether the recording has this interaction, so that --record-missing adds none."""
        assert running.operation
        if not self._records_missing:
            return True
        arguments = self._redactor.value(running.operation.params)
        with self._lock:
            equal = self._recording.tool_calls(tool=running.operation.name, arguments=arguments)
        return any(recorded.case == running.case for recorded in equal)

    def answer(self, request: Request, running: RunningOperation) -> Reply | None:
        """None lets the request go to the API."""
        found = self._match(request, running)
        if not isinstance(found, Miss):
            return self._replay(found, running)
        if not self._records_missing:
            return self._miss(found, running)
        sent = f"{request.url} {request.headers} {request.body.decode('latin-1')}"
        if STAND_IN not in sent and not holds_placeholder(sent):
            return None
        why = (
            "it is new, and was not sent because it holds a stand-in or a redacted value. Forward "
            "the credential with --env, or record everything again with --record-session --force"
        )
        return self._miss(_Unanswerable(found.request, None, [], why), running)

    def end(self, running: RunningOperation) -> None:
        """The server has answered the operation."""

    def end_case(self, passed: bool) -> list[Miss]:
        """What the recording holds of the case and the server no longer sent."""
        return []

    def rewind(self) -> None:
        with self._lock:
            self._matcher.rewind()

    def finish(self, note_unused: bool) -> None:
        """Closes the recording, since Windows would not let an open one be replaced."""
        with self._lock:
            unused = self._matcher.unused() if note_unused else []
            examples = [self._recording.http_call(row) for row in unused[:MOST_NAMED]]
            self._recording.close()
        self._notes.unused = len(unused)
        self._notes.unused_examples = [
            f"#{call.id} {call.method} {call.host} ({call.case or call.tool or 'start-up'})"
            for call in examples
        ]

    def _match(self, request: Request, running: RunningOperation) -> Exchange | Miss:
        arguments = (running.operation.params or {}) if running.operation else None
        with self._lock:
            try:
                return self._matcher.match(request, running.case, arguments)
            except UserError as error:
                why = error.message.rstrip(".")
                return _Unanswerable(self._redactor.request(request), None, [], why)

    def _miss(self, miss: Miss, running: RunningOperation) -> Reply:
        running.missed(miss)
        self._notes.misses.append(miss)
        return NOT_RECORDED

    def _replay(self, stored: Exchange, running: RunningOperation) -> Reply:
        if stored.response_not_kept:
            why = f"its answer was not kept, being {stored.response_not_kept}"
            return self._miss(_Unanswerable(stored.request, stored, [], why), running)
        with self._lock:
            self._notes.replayed += 1
        running.finished(stored)
        response = stored.response and self._redactor.restore(stored.response)
        if stored.state == "answered":
            return Reply(response)
        return Reply(response, "broken" if stored.failure else "open")
