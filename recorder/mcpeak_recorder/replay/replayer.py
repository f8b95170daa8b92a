"""The recording as a responder: it answers requests, and reports how the server differs."""

from collections.abc import Collection

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.matching.clock import ServerClock
from mcpeak_recorder.matching.evidence import Evidence
from mcpeak_recorder.matching.matcher import Answer, Matcher
from mcpeak_recorder.matching.miss import Miss
from mcpeak_recorder.matching.turn import Turn
from mcpeak_recorder.matching.writes import is_login, is_write
from mcpeak_recorder.model import Exchange, RecordedCase, Request
from mcpeak_recorder.operations import RunningOperation
from mcpeak_recorder.proxy.reply import NOT_RECORDED, Reply
from mcpeak_recorder.redaction import Redactor, holds_placeholder
from mcpeak_recorder.redaction.stand_ins import holds_stand_in
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import Recording
from mcpeak_recorder.store.schema import STAND_IN
from mcpeak_recorder.summary import MOST_NAMED, Notes

_RECORD_AFRESH = "Record it again with --record-session FILE --force."


class Replayer:
    """Safe across threads."""

    def __init__(
        self,
        recording: Recording,
        settings: Settings,
        redactor: Redactor,
        notes: Notes,
        *,
        clock: ServerClock,
        records_missing: bool,
        evidence: Evidence | None = None,
    ) -> None:
        self._recording, self._redactor, self._notes = recording, redactor, notes
        self._records_missing = records_missing
        self._matcher = Matcher(
            recording, redactor, settings, clock=clock, evidence=evidence, waits=not records_missing
        )
        self._turns: dict[RunningOperation, Turn] = {}
        self._is_live = False
        """With --record-missing: the API has moved on from the recording, until the case ends."""
        self._has_replayed_login = False
        self.suites: Collection[str] = ()
        """The suites of this run, if known. Calls of others are not counted as unused."""

    def start_server(self) -> None:
        self._matcher.start_server()
        self._has_replayed_login = False

    @property
    def needs_fresh_server(self) -> bool:
        """Whether a case is to be sent live by a server whose token came from the recording."""
        return self._is_live and self._has_replayed_login

    def begin_case(self, case: str, suite: str) -> RecordedCase | None:
        """None when the recording lacks it."""
        recorded = self._matcher.begin_case(case, suite)
        self._is_live = self._records_missing and recorded is None
        return recorded

    def begin(self, running: RunningOperation) -> bool:
        """Whether the recording has this interaction, so that --record-missing adds none."""
        assert running.operation
        is_scripted = any(override.reply for override in running.overrides)
        turn = self._turns[running] = self._matcher.begin(
            running.operation, is_scripted=is_scripted
        )
        if self._records_missing and not self._is_live:
            self._is_live = not self._matcher.repeats_recording(turn)
        if self._is_live:
            turn.counterpart = None
        return not self._is_live

    def answer(self, request: Request, running: RunningOperation) -> Reply | None:
        """None lets the request go to the API."""
        turn = self._turns.get(running)
        try:
            found: Answer | Miss | None = None
            if not self._records_missing:
                found = self._matcher.match(request, turn)
            elif not self._is_live:
                found = self._matcher.find(request, turn)
        except UserError as error:
            found = self._cannot_replay(request, error.message.rstrip("."), _RECORD_AFRESH)
        if isinstance(found, Answer):
            return self._replay(found, request, running)
        if found is None:
            return self._refuse_if_unreal(request, running)
        if not self._matcher.index.is_background(split_url(request.url)):
            self._report(found, running)
        return NOT_RECORDED

    def refuse(self, miss: Miss, running: RunningOperation) -> None:
        """Report a request that was kept from the recording."""
        if turn := self._turns.get(running):
            turn.has_missed = True
        self._report(miss, running)

    def end(self, running: RunningOperation) -> None:
        """The server has answered the operation."""
        findings = self._matcher.end(self._turns.pop(running))
        running.misses += findings
        self._notes.misses += findings
        if running.case is None:
            self._is_live = False

    def end_case(self) -> list[Miss]:
        """What the recording holds of the case and the server no longer sent."""
        findings = self._matcher.end_case()
        self._notes.misses += findings
        self._is_live = False
        return findings

    def finish(self, outside: RunningOperation, *, is_complete: bool) -> None:
        """Closes the recording, since Windows would not let an open one be replaced."""
        with self._recording:
            if is_complete:
                for finding in self._matcher.unsent_startup_writes():
                    self._report(finding, outside)
                self._note_unused()
        self._notes.varied = self._matcher.pairs.lines()
        for rule in self._matcher.index.reader.rules:
            if not rule.has_matched:
                self._notes.problems.add(
                    f"This rule under [matching] matches nothing in {self._recording.path}: "
                    f"{rule.text}"
                )

    def _note_unused(self) -> None:
        def is_of_this_run(suite: str) -> bool:
            return not self.suites or suite in ("", *self.suites)

        unused = [
            call
            for call in self._matcher.unused()
            if not call.interaction.case or is_of_this_run(call.interaction.case[0])
        ]
        examples = [self._recording.http_call(call.id) for call in unused[:MOST_NAMED]]
        self._notes.unused = len(unused)
        self._notes.unused_examples = [
            f"#{call.id} {call.method} {call.host} ({call.case or call.tool or 'start-up'})"
            for call in examples
        ]

    def _refuse_if_unreal(self, request: Request, running: RunningOperation) -> Reply | None:
        sent = f"{request.url} {request.headers} {request.body.decode('latin-1')}"
        if not (STAND_IN in sent or holds_placeholder(sent) or holds_stand_in(sent)):
            self._is_live |= running.operation is not None and is_write(Exchange(request))
            return None
        why = "it is new, and was not sent because it holds a stand-in or a redacted value"
        step = "Forward the credential with --env, or record afresh with --record-session --force."
        self._report(self._cannot_replay(request, why, step), running)
        return NOT_RECORDED

    def _cannot_replay(self, request: Request, reason: str, next_step: str) -> Miss:
        return self._matcher.cannot_replay(self._redactor.request(request), reason, next_step)

    def _report(self, miss: Miss, running: RunningOperation) -> None:
        running.missed(miss)
        self._notes.misses.append(miss)

    def _replay(self, answer: Answer, request: Request, running: RunningOperation) -> Reply:
        stored = answer.stored
        if stored.response_not_kept:
            why = f"its answer was not kept, being {stored.response_not_kept}"
            step = "Ask the API for less, or run this case against the real API."
            self._report(self._cannot_replay(request, why, step), running)
            return NOT_RECORDED
        self._notes.replayed += 1
        if self._records_missing and is_login(stored, self._recording.salt):
            self._has_replayed_login = True
        running.finished(stored)
        if answer.finding:
            running.misses.append(answer.finding)
            self._notes.misses.append(answer.finding)
        if stored.state == "answered":
            return Reply(answer.response)
        return Reply(answer.response, "broken" if stored.failure else "open")
