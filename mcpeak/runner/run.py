"""A whole run as a stream of events: its suites, one or two passes, and its recordings' ends."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain

from mcpeak.model.suite import Case, Suite
from mcpeak.output_redaction import OutputRedactor
from mcpeak.runner.events import (
    CaseFinished,
    CaseStarted,
    Diagnostic,
    Event,
    Notice,
    RunFinished,
    SuiteFinished,
    SuiteStarted,
)
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.runner.setup import Selection, open_server
from mcpeak.target_secrets import redactor_for
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural
lazy from mcpeak.runner.case import not_run, run_case
lazy from mcpeak.runner.parallel import in_order
lazy from mcpeak.runner.passes import compare, run_reset
lazy from mcpeak.runner.second_run import learn_generated_values
lazy from mcpeak.runner.update import write_updates
lazy from mcpeak_recorder import Summary

INTERRUPTED = Diagnostic("INTERRUPTED", "The run was interrupted.", "")

type Rerun = Callable[[Suite, Case, OutputRedactor], str]
"""Gives the command that runs one case again."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    jobs: int = 1
    some_cases: bool = False
    """Cases were picked, so what the run leaves unused or uncalled is no news."""
    update: bool = False
    include_destructive: bool = False
    """Destructive tools may be called again after recording, to learn what they generate."""
    determinism: bool = False
    reset_command: str | None = None
    rerun: Rerun | None = None


class Run:
    """Iterate over it once, in a `with` block. Every case finishes, even if the run is stopped."""

    def __init__(self, selections: Sequence[Selection], options: RunOptions | None = None) -> None:
        self._options = options or RunOptions()
        self._groups = _grouped(selections, is_parallel=self._options.jobs > 1)
        self._held = ExitStack()
        self._opened: dict[int, tuple[ServerUnderTest, ExitStack]] = {}
        self._stop_reason: Diagnostic | None = None
        self._summaries: dict[int, Summary] = {}
        self._listed: dict[str, None] = {}
        self._called: set[str] = set()
        self._is_second_pass = False
        self._failed = False
        """Only ever set, since several threads do that."""

    def __enter__(self) -> Run:
        """Raises UserError, before any event, if the first server cannot be set up or started."""
        try:
            server = self._open(0)
            self._reset()
            server.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            for _server, stack in list(self._opened.values()):
                self._held.push(stack)

    def __iter__(self) -> Iterator[Event]:
        counts: Counter[str] = Counter()
        first_results = []
        for event in self._pass():
            if isinstance(event, CaseFinished):
                counts.update(event.counted)
                if event.diagnostics:
                    self._failed = True
                if self._options.determinism:
                    first_results.append(event)
            yield event
        compared = None
        if self._options.determinism and not self._stop_reason:
            compared = yield from self._second_pass(first_results)
        uncalled = [name for name in self._listed if name not in self._called]
        yield RunFinished(
            counts=counts,
            passed=not self._failed and not self._stop_reason,
            recordings=[self._summaries[index] for index in sorted(self._summaries)],
            uncalled_tools=[] if self._options.some_cases or self._stop_reason else uncalled,
            compared=compared,
            stop_reason=self._stop_reason,
        )

    def _pass(self) -> Iterator[Event]:
        if self._options.jobs == 1:
            return chain.from_iterable(map(self._run_group, range(len(self._groups))))
        streams = [chain.from_iterable(map(self._run_group, lane)) for lane in _lanes(self._groups)]
        return in_order(streams, self._options.jobs, self._interrupt)

    def _second_pass(self, first_results: list[CaseFinished]) -> Generator[Event, None, int]:
        """Gives the number of cases that were compared."""
        self._is_second_pass = True
        try:
            self._reset()
        except (UserError, KeyboardInterrupt) as error:
            self._stop(error)
        firsts, compared = iter(first_results), 0
        for event in self._pass():
            if isinstance(event, SuiteStarted):
                started = event
            elif isinstance(event, CaseFinished):
                first = next(firsts)
                if event.status in ("notRun", "cancelled", "skipped"):
                    continue
                compared += 1
                if unstable := compare(started.suite, first, event, started.output):
                    if unstable.newly_failing:
                        self._failed = True
                    yield unstable
        return compared

    def _run_group(self, index: int) -> Iterator[Event]:
        selections = self._groups[index]
        server = None
        try:
            if index in self._opened or not self._stop_reason:
                server = self._open(index)
        except (UserError, KeyboardInterrupt) as error:
            self._stop(error)
        if not server:
            yield from chain.from_iterable(map(self._leave_out, selections))
            return
        for selection in selections:
            yield from self._run_suite(selection, server)
        if self._options.jobs > 1 and len(selections) > 1:
            yield Notice("Suites that write one recording, or share a port, ran one after another.")
        yield from self._finish_recording(index, server)
        self._listed |= server.listed_tools
        self._called |= server.called_tools
        self._opened.pop(index)[1].close()

    def _leave_out(self, selection: Selection) -> Iterator[Event]:
        yield SuiteStarted(
            suite=selection.suite, cases=selection.cases, output=_plain_output(selection)
        )
        yield from (not_run(selection.suite, case) for case in selection.cases)
        yield SuiteFinished(stop_reason=self._stop_reason)

    def _run_suite(self, selection: Selection, server: ServerUnderTest) -> Iterator[Event]:
        """Each suite has a server of its own."""
        suite, updates = selection.suite, {}
        yield SuiteStarted(suite=suite, cases=selection.cases, output=server.output)
        for case in selection.cases:
            if self._stop_reason:
                yield not_run(suite, case)
                continue
            yield CaseStarted(case=case)
            result = self._run_case(suite, case, server)
            updates[case.id] = result.updates
            yield from server.take_notices()
            yield result
        server.stop()
        yield from server.take_notices()
        updated = 0
        if self._options.update and (wanted := sum(map(len, updates.values()))):
            try:
                updated = write_updates(suite.path, updates, server.output)
            except UserError as error:
                self._stop(error)
            if updated < wanted:
                self._failed = True
                yield Notice(
                    f"{plural(wanted - updated, 'update')} of {suite.path} not written: the file "
                    "changed meanwhile, or a later case showed a value to be a credential."
                )
        yield SuiteFinished(stop_reason=self._stop_reason, updated=updated)

    def _run_case(self, suite: Suite, case: Case, server: ServerUnderTest) -> CaseFinished:
        try:
            result = run_case(suite, case, server, update=self._options.update)
        except (UserError, KeyboardInterrupt) as error:
            self._stop(error)
            return not_run(suite, case, "notRun" if isinstance(error, UserError) else "cancelled")
        if result.diagnostics and self._options.rerun:
            return replace(result, rerun=self._options.rerun(suite, case, server.output))
        return result

    def _finish_recording(self, index: int, server: ServerUnderTest) -> Iterator[Notice]:
        selections = self._groups[index]
        setup = selections[0].setup
        if not server.harness:
            return
        if not setup.recording:
            # `httpSent` knows nothing of requests that went around the proxy.
            yield from map(Notice, server.harness.close(finished=True).warnings)
            return
        finished = not self._stop_reason
        replaces = setup.mode == "record" and os.path.exists(setup.recording)
        if finished and replaces and server.has_died:
            yield Notice("The server died, so this recording does not replace the earlier one.")
            finished = False
        # What one part of a run leaves unused, another may need.
        if setup.is_replay and (self._options.some_cases or self._options.jobs > 1):
            finished = False
        summary = server.harness.close(finished=finished)
        if summary.misses or summary.set_aside:
            self._failed = True
        if summary.misses or not self._is_second_pass:
            self._summaries[index] = summary
        evidence = server.harness.evidence
        if finished and evidence and evidence.doubtful and not summary.set_aside:
            try:
                yield from learn_generated_values(
                    selections, evidence, include_destructive=self._options.include_destructive
                )
            except KeyboardInterrupt as error:
                self._stop(error)

    def _open(self, index: int) -> ServerUnderTest:
        if index not in self._opened:
            stack = ExitStack()
            self._opened[index] = stack.enter_context(open_server(self._groups[index])), stack
        return self._opened[index][0]

    def _reset(self) -> None:
        if command := self._options.reset_command:
            self._held.enter_context(run_reset(command, _plain_output(self._groups[0][0])))

    def _stop(self, error: UserError | KeyboardInterrupt) -> None:
        log.debug("Stopping the run: %r", error)
        if isinstance(error, KeyboardInterrupt):
            self._stop_reason = INTERRUPTED
        elif not self._stop_reason:
            self._stop_reason = Diagnostic("RUN_STOPPED", error.message, error.hint)

    def _interrupt(self) -> None:
        """Ctrl-C reaches only the main thread, so it is passed on to those that run suites."""
        self._stop_reason = INTERRUPTED
        for server, _ in list(self._opened.values()):
            server.interrupt()


def _grouped(selections: Sequence[Selection], *, is_parallel: bool) -> list[list[Selection]]:
    """The suites of a group run in turn, with one harness."""
    groups: dict[object, list[Selection]] = {}
    for selection in selections:
        is_alone = is_parallel and not selection.setup.exclusive
        groups.setdefault(id(selection) if is_alone else selection.setup, []).append(selection)
    return list(groups.values())


def _lanes(groups: Sequence[Sequence[Selection]]) -> list[list[int]]:
    """The groups by their index. Those that have something exclusive in common share a lane."""
    lanes: list[tuple[set[str], list[int]]] = []
    for index, (first, *_) in enumerate(groups):
        held, members = first.setup.exclusive, [index]
        for lane in [lane for lane in lanes if lane[0] & held]:
            lanes.remove(lane)
            held, members = held | lane[0], members + lane[1]
        lanes.append((held, sorted(members)))
    return sorted(members for _, members in lanes)


def _plain_output(selection: Selection) -> OutputRedactor:
    return OutputRedactor(redactor_for(selection.setup.target, selection.setup.settings))
