"""Running the trials of many routes at once, so that their waits overlap."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from queue import SimpleQueue
from time import monotonic

from mcpeak.faults.answers import lost_data
from mcpeak.faults.model import DEFAULT_PATIENCE, Dependency, Finding, Plan, Trial
from mcpeak.faults.verdicts import Observation, findings_of
from mcpeak.model.suite import Json
from mcpeak.runner.case import run_case
from mcpeak.runner.events import StepResult
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.runner.setup import Selection, open_server
from mcpeak.runner.step import answer_in_words, operation_in_words
from mcpeak_recorder.base.errors import UserError

DEFAULT_JOBS = 24
# The route then recovers, so that a server which retries until it succeeds can end.
_FAILING_ATTEMPTS = 10
_SECONDS_FOR_A_HEALTHY_CALL = 10.0
_STDERR_LINES = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options:
    patience: float = DEFAULT_PATIENCE
    jobs: int = DEFAULT_JOBS
    allowances: Sequence[Json] = ()


class Trials:
    """Iterate over it for each trial as it ends. Each route has a server of its own."""

    def __init__(self, plan: Plan, selection: Selection, options: Options) -> None:
        self._plan, self._selection, self._options = plan, selection, options
        self._ended = SimpleQueue[Trial | BaseException]()
        self._servers = set[ServerUnderTest]()
        self._is_stopping = False
        # Servers that start together would starve those whose pauses are being timed.
        self._starting = threading.Semaphore(os.process_cpu_count() or 1)

    def __iter__(self) -> Iterator[Trial]:
        plan = self._plan
        with ThreadPoolExecutor(self._options.jobs, thread_name_prefix="route") as pool:
            try:
                for dependency in plan.dependencies:
                    pool.submit(self._try_route, dependency)
                for _ in range(len(plan.dependencies) * len(plan.faults)):
                    ended = self._ended.get()
                    if isinstance(ended, BaseException):
                        raise ended
                    yield ended
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        """From any thread. The iteration then raises KeyboardInterrupt."""
        self._is_stopping = True
        self._ended.put(KeyboardInterrupt())
        for server in self._servers.copy():
            server.interrupt()

    def _try_route(self, dependency: Dependency) -> None:
        if self._is_stopping:
            return
        try:
            with open_server([self._selection]) as server:
                self._servers.add(server)
                route = _Route(dependency, server, self._options, self._starting)
                for fault in self._plan.faults:
                    if self._is_stopping:
                        break
                    self._ended.put(route.trial(fault))
                self._servers.discard(server)
        except BaseException as error:
            self._ended.put(error)


class _Route:
    """The trials of one dependency.

    Starting a server costs far more than a trial, so one that answers as it did before is used
    again. What a used server shows is believed only if a fresh one has shown the like.
    """

    def __init__(
        self,
        dependency: Dependency,
        server: ServerUnderTest,
        options: Options,
        starting: threading.Semaphore,
    ) -> None:
        self._dependency, self._server, self._options = dependency, server, options
        self._starting = starting
        self._is_sound = False
        self._earlier_cases_run = False
        self._seen_when_fresh = set[object]()

    def trial(self, fault: str) -> Trial:
        if self._is_sound:
            trial = self._attempt(fault, self._options.patience)
            # A request that is held open explains a hang, whatever came before.
            is_evident = fault == "silence" and trial.outcome == "hang"
            if is_evident or _kind(trial) in self._seen_when_fresh:
                return trial
        trial = self._attempt_afresh(fault)
        self._seen_when_fresh.add(_kind(trial))
        return trial

    def _attempt_afresh(self, fault: str) -> Trial:
        self._restart()
        trial = self._attempt(fault, self._options.patience)
        if self._may_need_earlier_cases(trial):
            self._earlier_cases_run = True
            return self._attempt_afresh(fault)
        # The patience is for a silent API. A server that pauses between retries gets the usual one.
        is_pausing = fault == "429" or len(trial.http_calls) > len(
            self._dependency.healthy_requests
        )
        is_cut_short = fault != "silence" and self._options.patience < DEFAULT_PATIENCE
        if trial.outcome == "hang" and is_pausing and is_cut_short:
            self._restart()
            return self._attempt(fault, DEFAULT_PATIENCE)
        return trial

    def _may_need_earlier_cases(self, trial: Trial) -> bool:
        if self._earlier_cases_run or not self._dependency.earlier:
            return False
        return not self._is_sound and trial.outcome not in ("hang", "crash")

    def _restart(self) -> None:
        self._server.stop()
        with self._starting:
            self._server.ready()
        for case in self._dependency.earlier if self._earlier_cases_run else ():
            run_case(self._dependency.suite, case, self._server)

    def _attempt(self, fault: str, seconds: float) -> Trial:
        dependency, started = self._dependency, monotonic()
        log.debug("Trying %s with %s on %s", dependency.tool, fault, dependency.route)
        times = _FAILING_ATTEMPTS * len(dependency.healthy_requests)
        override = {"route": dependency.real_route, "times": times, "fault": fault}
        failing = self._run_step([override], seconds)
        recovered = None
        if failing.interaction and not failing.server_died and failing.status != "timedOut":
            recovered = self._run_step([], max(seconds, _SECONDS_FOR_A_HEALTHY_CALL))
        seen = Observation(failing=failing, recovered=recovered)
        later = seen.later_answer
        is_as_before = later is not None and not lost_data(dependency.healthy_answers, later)
        self._is_sound = is_as_before and seen.failed_attempts > 0
        return replace(self._judged(fault, seen), seconds=monotonic() - started)

    def _run_step(self, api: Sequence[Json], seconds: float) -> StepResult:
        case = self._dependency.case
        *before, step = case.steps
        step = replace(step, api=api, assertions=(), save={}, timeout_ms=round(seconds * 1000))
        try:
            ran = run_case(
                self._dependency.suite, replace(case, steps=[*before, step]), self._server
            )
        except UserError as error:
            raise UserError(
                error.message, f"{error.hint} If one copy can run at a time, use -j 1."
            ) from None
        # A server that the last call brought down may end during an earlier step.
        return next((each for each in ran.steps if each.server_died), ran.steps[-1])

    def _judged(self, fault: str, seen: Observation) -> Trial:
        step, output = seen.failing, self._server.output
        trial = Trial(dependency=self._dependency, fault=fault)
        if not step.interaction or not seen.failed_attempts:
            return replace(trial, inconclusive="The server did not call this route again.")
        trial = replace(
            trial,
            is_error=step.answer is None or step.interaction.is_error,
            called=operation_in_words(step.interaction.operation, output),
            answer=answer_in_words(step.answer, output) if step.answer else "",
            http_calls=[str(call) for call in step.http_calls],
            stderr=output.tail(seen.stderr, _STDERR_LINES),
        )
        if step.answer is None and step.interaction.error_code is not None:
            trial = replace(trial, answer=output.passage(step.interaction.error or ""))
        assert step.http and self._server.harness
        if step.http.misses:
            reason = f"The recording lacks a request. {step.http.misses[0].lines()[0]}"
            return replace(trial, inconclusive=reason)
        found = findings_of(self._dependency, seen, self._server.harness.stand_ins)
        return replace(trial, findings=[self._with_allowance(each, fault) for each in found])

    def _with_allowance(self, finding: Finding, fault: str) -> Finding:
        for allowance in self._options.allowances:
            if (
                allowance["tool"] == self._dependency.tool
                and allowance.get("verdict", "false-success") == finding.verdict
                and allowance.get("fault", fault) == fault
                and fnmatchcase(self._dependency.route, f"*{_path_of(allowance)}")
            ):
                return replace(finding, allowed_because=allowance["reason"])
        return finding


def _path_of(allowance: Json) -> str:
    """`GET /a` stands for that path on any host."""
    return str(allowance.get("route", "")).replace(" /", " */")


def _kind(trial: Trial) -> object:
    verdicts = tuple(finding.verdict for finding in trial.findings)
    return trial.is_error, trial.inconclusive, verdicts
