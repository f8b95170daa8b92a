"""Running one case: its steps until one fails, then its cleanup."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from mcpeak.model.suite import Case, Json, Step, Suite
from mcpeak.protocol.client.answers import Answers
from mcpeak.runner.events import CaseFinished, Diagnostic, Status, StepResult
from mcpeak.runner.replay_causes import cause_of, miss_fault
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.runner.step import StepJudge
from mcpeak.runner.values import Unsaved, Values
from mcpeak_recorder import Request
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import JsonPath
lazy from mcpeak_recorder import Override

_ANSWERS_IN_TURN = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling"}

log = logging.getLogger(__name__)


def run_case(
    suite: Suite, case: Case, server: ServerUnderTest, *, update: bool = False
) -> CaseFinished:
    """With `update`, a `bodyEquals` holds if it can take the answer. Raises UserError."""
    if case.skip:
        return replace(not_run(suite, case, "skipped"), skip_reason=case.skip)
    if case.uses_api and not server.harness:
        reason = "api needs a server that MCPeak starts."
        return replace(not_run(suite, case, "skipped"), skip_reason=reason)
    environment = server.variables(list(case.variables()))
    server.ready()
    if case.uses_api and server.is_mock:
        return replace(not_run(suite, case, "skipped"), skip_reason="A mock calls no API.")
    log.debug("Running the case %s of %s", case.id, suite.id)
    started = monotonic()
    unique = server.begin_case(suite, case)
    try:
        steps = _CaseRun(suite, case, server, Values(unique, environment), update).run()
    except KeyboardInterrupt:
        server.end_case(passed=False)
        raise
    failed = [step for step in steps if step.diagnostics]
    status: Status = failed[0].status if failed else "passed"
    findings = server.end_case(passed=not failed)
    cause = failed[0].replay_cause if failed else None
    if findings and cause in (None, "answeredDifferently"):
        cause = cause_of(findings)
    if findings and not failed:
        status = "failed"
    return CaseFinished(
        case=case,
        status=status,
        steps=steps,
        unique=unique,
        seconds=monotonic() - started,
        faults=[miss_fault(finding) for finding in findings],
        replay_cause=cause,
        stderr=server.stderr_of_case(failed=status != "passed"),
    )


def not_run(suite: Suite, case: Case, status: Status = "notRun") -> CaseFinished:
    return CaseFinished(case=case, status=status, steps=_pending_steps(suite, case))


def _pending_steps(suite: Suite, case: Case) -> list[StepResult]:
    def pending(step: Step, path: JsonPath) -> StepResult:
        return StepResult(step=step, path=path, timeout_ms=suite.timeout_ms(case, step))

    steps = [pending(s, ("steps", n) if case.is_flow else ()) for n, s in enumerate(case.steps)]
    return steps + [pending(step, ("cleanup", n)) for n, step in enumerate(case.cleanup)]


class _CaseRun:
    def __init__(
        self, suite: Suite, case: Case, server: ServerUnderTest, values: Values, update: bool
    ) -> None:
        self._case, self._server, self._values, self._update = case, server, values, update
        self._results = _pending_steps(suite, case)
        self._sent: list[Request] = []
        self._answers_given: Counter[str] = Counter()

    def run(self) -> list[StepResult]:
        first_cleanup = len(self._case.steps)
        try:
            for index in range(first_cleanup):
                self._run_step(index)
                if self._results[index].diagnostics:
                    break
        finally:
            # After Ctrl-C as well, since what the case made would otherwise stay.
            for index in range(first_cleanup, len(self._results)):
                self._run_step(index)
        return self._results

    def _run_step(self, index: int) -> None:
        pending = self._results[index]
        try:
            self._results[index] = self._perform(pending)
        except Unsaved as error:
            log.debug("Leaving out a step of the cleanup, since %s was not saved", error)
        except UserError as error:
            fault = Diagnostic("OPERATION_FAILED", error.message, error.hint)
            self._results[index] = replace(pending, status="failed", operation_fault=fault)

    def _perform(self, pending: StepResult) -> StepResult:
        step, fills = pending.step, bool(pending.path)
        self._server.ready()
        operation, script, api = step.operation, step.client, list(step.api)
        if fills:
            operation = self._values.fill_operation(operation, self._server.tools)
            script, api = self._values.fill([script, api])
        answers = Answers(script, then=Answers(self._answers_left()))
        overrides = [Override.from_json(item) for item in api]
        if pending.path[:1] != ("cleanup",):
            overrides += self._overrides_left()
        outcome = self._server.perform(operation, answers, overrides, pending.timeout_ms / 1000)
        if self._case.api:
            self._sent += outcome.sent or ()
        asked = Counter(exchange.method for exchange in outcome.interaction.exchanges)
        for method, kind in _ANSWERS_IN_TURN.items():
            self._answers_given[kind] += max(0, asked[method] - len(script.get(kind, ())))
        judge = StepJudge(
            pending, outcome, self._server, self._values, fills=fills, update=self._update
        )
        return judge.result()

    def _answers_left(self) -> Json:
        """The case's answers run on from one step to the next."""
        return {
            kind: self._filled(answers[self._answers_given[kind] :])
            for kind, answers in self._case.client.items()
        }

    def _overrides_left(self) -> Iterator[Override]:
        """The case numbers the requests of all its steps, and the harness those of one."""
        for item in self._filled(self._case.api):
            override = Override.from_json(item)
            sent = sum(map(override.covers, self._sent))
            if override.call is not None:
                if override.call > sent:
                    yield replace(override, call=override.call - sent)
            elif override.times is None:
                yield override
            elif override.times > sent:
                yield replace(override, times=override.times - sent)

    def _filled(self, items: Sequence[Json]) -> list[Json]:
        """Those of the case's items that wait for no later step to save a value."""
        filled = []
        for item in items:
            with suppress(Unsaved):
                filled.append(self._values.fill(item) if self._case.is_flow else item)
        return filled
