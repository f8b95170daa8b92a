"""A whole run: several suites, one or two passes, and the end of its recording."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mcpeak.protocol.revisions import Json
from mcpeak.runner.events import CaseFinished, Diagnostic, Event, Notice, RunFinished, SuiteFinished
from mcpeak.runner.runner import Rerun, run_suite, stop_reason_for
from mcpeak.runner.selection import Selection
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak_recorder.base.errors import UserError


class Run:
    """`before_second_pass` asks for a second pass. `replaces` says that a recording is at stake.

    A `partial_replay` has picked some cases, so the calls that it leaves unused are no news.
    """

    def __init__(
        self,
        selections: Sequence[Selection],
        subject: ServerUnderTest,
        rerun: Rerun,
        before_second_pass: Callable[[], None] | None = None,
        replaces: bool = False,
        partial_replay: bool = False,
    ) -> None:
        self._selections, self._subject, self._rerun = selections, subject, rerun
        self._before_second_pass, self._replaces = before_second_pass, replaces
        self._partial_replay = partial_replay
        self._counts: Counter[str] = Counter()
        self._first_results: list[CaseFinished] = []
        self._stop_reason: Diagnostic | None = None
        self._compared: int | None = None
        self._failed = False

    def __iter__(self) -> Iterator[Event]:
        for selection in self._selections:
            self._subject.shown.learn_cases(selection.suite["cases"])
        yield from self._first_pass()
        if self._before_second_pass and not self._stop_reason:
            yield from self._second_pass(self._before_second_pass)
        yield from self._finish()

    def _first_pass(self) -> Iterator[Event]:
        for _, event in self._pass():
            if isinstance(event, CaseFinished):
                self._counts.update(event.counted)
                self._failed |= event.status != "passed"
                self._first_results += [event] if self._before_second_pass else []
            yield event

    def _second_pass(self, prepare: Callable[[], None]) -> Iterator[Event]:
        from mcpeak.runner.determinism import compare

        try:
            prepare()
        except (UserError, KeyboardInterrupt) as error:
            self._stop_reason = stop_reason_for(error)
        if self._subject.session:
            self._subject.session.rewind()
        self._compared = 0
        results = (
            (suite, event) for suite, event in self._pass() if isinstance(event, CaseFinished)
        )
        for first, (suite, second) in zip(self._first_results, results, strict=True):
            if second.status not in ("notRun", "cancelled"):
                self._compared += 1
                if unstable := compare(suite, first, second, self._subject.shown):
                    self._failed |= unstable.newly_failing
                    yield unstable

    def _pass(self) -> Iterator[tuple[Json, Event]]:
        for selection in self._selections:
            for event in run_suite(selection, self._subject, self._rerun, self._stop_reason):
                if isinstance(event, SuiteFinished):
                    self._stop_reason = event.stop_reason
                yield selection.suite, event

    def _finish(self) -> Iterator[Event]:
        session, summary = self._subject.session, None
        keeps_old = self._replaces and self._subject.has_died
        if keeps_old and not self._stop_reason:
            yield Notice("The server died, so this recording does not replace the earlier one.")
        if session:
            summary = session.close(
                finished=not (self._stop_reason or keeps_old or self._partial_replay)
            )
            self._failed |= bool(summary.misses)
        passed = not self._failed and not self._stop_reason
        yield RunFinished(self._counts, passed, summary, self._compared, self._stop_reason)
