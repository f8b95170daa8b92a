"""Gives each live request the recorded answer that is true for it, or says why there is none."""

import logging
import threading
import time
from typing import NamedTuple

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.matching.answers import with_later_expiry
from mcpeak_recorder.matching.choice import Choice, Chooser
from mcpeak_recorder.matching.clock import ServerClock
from mcpeak_recorder.matching.comparison import Comparison, LiveRequest
from mcpeak_recorder.matching.counterparts import Counterparts
from mcpeak_recorder.matching.evidence import Evidence
from mcpeak_recorder.matching.explanations import Explanations
from mcpeak_recorder.matching.headers import is_request_id
from mcpeak_recorder.matching.index import CaseKey, Index, RecordedCall, RecordedInteraction
from mcpeak_recorder.matching.miss import Miss
from mcpeak_recorder.matching.pairs import Pairs
from mcpeak_recorder.matching.progress import Progress
from mcpeak_recorder.matching.turn import Turn
from mcpeak_recorder.model import Exchange, Operation, RecordedCase, Request, Response, header
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import Recording

_log = logging.getLogger(__name__)

GRACE_SECONDS = 1.0
"""How long past its recorded moment a call is waited for, in case it is sent concurrently."""
_LONGEST_WAIT_SECONDS = 10


class Answer(NamedTuple):
    stored: Exchange
    response: Response | None
    """The stored one, made to fit this run."""
    finding: Miss | None = None
    """The request was answered, and still shows that the server changed."""


class Matcher:
    """Safe across threads. With `evidence`, this is a second run that learns what is generated.

    Unless it `waits`, it holds no request back, and so cannot judge the order of requests.
    """

    def __init__(
        self,
        recording: Recording,
        redactor: Redactor,
        settings: Settings,
        *,
        clock: ServerClock | None = None,
        evidence: Evidence | None = None,
        waits: bool = True,
    ) -> None:
        recording.require_ours("replayed")
        recording.freeze()
        redactor.resume(
            recording.salt, recording.numbered, recording.variable_numbers, recording.facts
        )
        self._redactor, self._evidence, self._waits = redactor, evidence, waits
        self._clock = clock or ServerClock()
        self._changed = threading.Condition()
        self.index = index = Index(recording, redactor, settings)
        self.pairs = Pairs(redactor)
        self._progress = progress = Progress(index)
        self._comparison = Comparison(index, progress, self.pairs, redactor, self._clock)
        self._counterparts = Counterparts(index, progress, self.pairs, redactor)
        self._chooser = Chooser(index, progress, self._comparison)
        self._explain = Explanations(
            index, progress, self._comparison, self._counterparts, redactor
        )
        self.outside = self._last = Turn(counterpart=index.outside)
        self._running: set[Turn] = set()
        self._case: str | None = None
        self._recorded_case: CaseKey | None = None
        self._steps_left: list[RecordedInteraction] = []
        self._turns_of_case: list[Turn] = []

    def start_server(self) -> None:
        with self._changed:
            self._progress.start_server()
            self.pairs.forget_process()
            self._clock.start_server(self.index.started_at)

    def begin_case(self, case: str, suite: str = "") -> RecordedCase | None:
        """None when the recording lacks it."""
        with self._changed:
            key: CaseKey | None = (suite, case)
            if key not in self.index.cases:
                key = self._counterparts.case_key(*self._redactor.value([case, suite]))
            self._case, self._recorded_case, self._turns_of_case = case, key, []
            self._steps_left = self._counterparts.steps_of(key) if key else []
            if repeated := self._progress.begun.intersection(self._steps_left):
                self._progress.offer_again(repeated)
                self.pairs.forget_calls({call.id for step in repeated for call in step.calls})
            return self.index.cases[key] if key else None

    def begin(self, operation: Operation, *, is_scripted: bool = False) -> Turn:
        with self._changed:
            turn = self._last = Turn(
                operation=operation,
                arguments=jsontext.compact(operation.params),
                case=self._case,
                recorded_case=self._recorded_case,
                counterpart=self._counterpart_of(operation),
                is_scripted=is_scripted,
            )
            recorded = turn.counterpart
            if recorded:
                self._progress.begin(recorded)
            if not self._running:
                at = recorded.started_at if recorded else None
                self._clock.start_operation(at, recorded.zone if recorded else "")
            self._running.add(turn)
            if self._case is not None:
                self._turns_of_case.append(turn)
            return turn

    def repeats_recording(self, turn: Turn) -> bool:
        """Whether the recording has this operation, with the same arguments."""
        with self._changed:
            recorded, operation = turn.counterpart, turn.operation
            return bool(recorded and operation and self._counterparts.is_equal(recorded, operation))

    def match(self, request: Request, turn: Turn | None = None) -> Answer | Miss:
        turn = turn or self.outside
        live = self._read(request, turn)
        with self._changed:
            if choice := self._choose(live, turn) or self._learn(live, turn):
                return self._answer(choice, live, turn)
            turn.has_missed |= not self.index.is_background(live.url)
            return self._explain.no_answer(live, turn)

    def find(self, request: Request, turn: Turn | None = None) -> Answer | None:
        """For a request that may go to the real API."""
        turn = turn or self.outside
        live = self._read(request, turn)
        with self._changed:
            choice = self._choose(live, turn)
            return self._answer(choice, live, turn) if choice else None

    def cannot_replay(self, redacted: Request, reason: str, next_step: str) -> Miss:
        with self._changed:
            return self._explain.cannot_replay(redacted, reason, next_step)

    def end(self, turn: Turn) -> list[Miss]:
        """The writes that it no longer sent. Those of a case wait for the case's end."""
        with self._changed:
            self._running.discard(turn)
            self._changed.notify_all()
            return self._unsent_writes(turn) if turn.case is None else []

    def end_case(self) -> list[Miss]:
        with self._changed:
            turns, self._turns_of_case = self._turns_of_case, []
            self._case = self._recorded_case = None
            # After a miss the server is off the recorded path, and the miss says why.
            if any(turn.has_missed or turn.is_scripted for turn in turns):
                return []
            return [miss for turn in turns for miss in self._unsent_writes(turn)]

    def unsent_startup_writes(self) -> list[Miss]:
        """Of the writes before the first operation."""
        with self._changed:
            first = next(iter(self.index.interactions.values()), None)
            if not first or not self._progress.begun or self.outside.has_missed:
                return []
            unsent = self._progress.unsent_writes(self.index.outside)
            calls = [call for call in unsent if call.started_at < first.started_at]
            return [self._explain.unsent(call, self.outside) for call in calls]

    def unused(self) -> list[RecordedCall]:
        with self._changed:
            used = self._progress.sent.keys() | self._progress.lent
            calls = self.index.calls.values()
            return [call for call in calls if call not in used and not call.is_background]

    def _read(self, request: Request, turn: Turn) -> LiveRequest:
        redacted = self._redactor.request(request)
        fields, url = self.index.reader.read(redacted), split_url(redacted.url)
        return LiveRequest(request=redacted, url=url, fields=fields, arguments=turn.arguments)

    def _counterpart_of(self, operation: Operation) -> RecordedInteraction | None:
        if not self._recorded_case:
            return self._counterparts.without_case(operation, is_new_case=self._case is not None)
        step = self._counterparts.among_steps(operation, self._steps_left)
        if step:
            self._steps_left.remove(step)
        return step

    def _choose(self, live: LiveRequest, turn: Turn) -> Choice | None:
        """A request that is ahead of its turn is held back, to see if the others are under way."""
        while choice := self._chooser.choose(live, turn, self._last):
            if choice.use == "early":
                # Only a call that its operation does not wait for can have been recorded late.
                seconds = GRACE_SECONDS if self._waits else 0
                has_ended = self._changed.wait_for(lambda: turn not in self._running, seconds)
                is_free = choice.call not in self._progress.sent
                return choice if has_ended and is_free else None
            earlier = self._progress.awaited_by(choice.call) if choice.use == "in-turn" else None
            if not earlier or not self._judges_order(turn):
                return choice
            self._wait_for(earlier, turn)
        return None

    def _judges_order(self, turn: Turn) -> bool:
        return self._waits and not (turn.is_scripted or turn.has_missed)

    def _wait_for(self, call: RecordedCall, turn: Turn) -> None:
        due = turn.began + call.started_at - call.interaction.started_at - time.monotonic()
        seconds = min(max(due, 0), _LONGEST_WAIT_SECONDS) + GRACE_SECONDS
        if not self._changed.wait_for(lambda: call in self._progress.sent, seconds):
            _log.debug("Call %d did not come in %.1f s.", call.id, seconds)
            self._progress.give_up_on(call.interaction)

    def _learn(self, live: LiveRequest, turn: Turn) -> Choice | None:
        if not self._evidence or not turn.counterpart:
            return None
        found = self._explain.closest_unsent(live, turn)
        if not found:
            return None
        call, differing = found
        if call.started_at < self._evidence.began_at:
            return None  # Other code may have recorded it.
        recorded = self.index.fields_of(self.index.exchange(call.id).request)
        for name in differing:
            learnt = self._evidence.changed(name, recorded[name], live.fields[name], self._redactor)
            call.variations = [each for each in call.variations if each.field != name] + learnt
            call.loose[name] = recorded[name]
        self._evidence.learnt[call.id] = call.variations
        return Choice(call, self._comparison.pairs_if_same(call, live) or [], "in-turn")

    def _answer(self, choice: Choice, live: LiveRequest, turn: Turn) -> Answer:
        call, finding = choice.call, None
        _log.debug("Call %d answers %s %s (%s).", call.id, call.method, live.url, choice.use)
        if choice.use == "borrowed":
            self._progress.lent.add(call)
        else:
            later = self._progress.overtaken_by(call)
            if later and self._judges_order(turn):
                finding = self._explain.out_of_order(call, later, turn)
            self._take_turn(call, turn)
        self.pairs.add(choice.pairs, call.id)
        if self._evidence and call.started_at >= self._evidence.began_at:
            self._evidence.drop_unconfirmed(call.id, call.variations, choice.pairs)
        stored = self.index.exchange(call.id)
        self._echo_request_ids(stored.request, live.request)
        response = stored.response
        if response:
            response = self._redactor.restore(self.pairs.echoed(response, choice.pairs))
            if stored.started_at and not self._clock.is_recorded_time:
                age = int(time.time() - stored.started_at)
                response = with_later_expiry(response, age, is_login=self.index.is_login(call))
            self._comparison.note_answer(stored._replace(response=response))
        return Answer(stored, response, finding)

    def _take_turn(self, call: RecordedCall, turn: Turn) -> None:
        if not turn.counterpart and call.interaction.operation and not call.interaction.case:
            turn.counterpart = call.interaction
            self._progress.begin(call.interaction)
        self._progress.note_sent(call)
        self._changed.notify_all()

    def _echo_request_ids(self, recorded: Request, live: Request) -> None:
        for name, value in recorded.headers:
            if is_request_id(name) and (sent := header(live.headers, name.lower())) not in (
                "",
                value,
            ):
                self.pairs.echo(value, sent, len(value))

    def _unsent_writes(self, turn: Turn) -> list[Miss]:
        recorded = turn.counterpart
        if not recorded or turn.has_missed or turn.is_scripted:
            return []
        # A server may answer first, and write afterwards.
        for call in self._progress.unsent_writes(recorded):
            if self._progress.is_awaited(call):
                self._wait_for(call, turn)
        return [self._explain.unsent(call, turn) for call in self._progress.unsent_writes(recorded)]
