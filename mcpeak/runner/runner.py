"""Running a suite's cases in file order, as a stream of events."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap

from mcpeak.model.suite import DEFAULT_TIMEOUT_MS
from mcpeak.protocol.revisions import Json
from mcpeak.runner.case import run_case
from mcpeak.runner.events import (
    CaseFinished,
    CaseStarted,
    Diagnostic,
    Event,
    Notice,
    SuiteFinished,
    SuiteStarted,
)
from mcpeak.runner.selection import Selection
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak_recorder.base.errors import UserError

Rerun = Callable[[str, Json], str]
"""Gives the command that runs one case of a suite file again."""

INTERRUPTED = Diagnostic("INTERRUPTED", "The run was interrupted.", "")


def run_suite(
    selection: Selection,
    subject: ServerUnderTest,
    rerun: Rerun,
    stop_reason: Diagnostic | None = None,
) -> Iterator[Event]:
    """Every case finishes, even when the run is stopped. The server is ended afterwards."""
    path, suite, cases = selection
    yield SuiteStarted(suite, path, cases)
    for case in cases:
        result = CaseFinished(case, "notRun", timeout_ms(suite, case))
        if not stop_reason:
            yield CaseStarted(case)
            command = partial(rerun, path, case)
            try:
                result = run_case(case, result.timeout_ms, subject, command, suite["id"])
            except (UserError, KeyboardInterrupt) as error:
                stop_reason = stop_reason_for(error)
            if stop_reason is INTERRUPTED:
                result = result._replace(status="cancelled")
            yield from starmap(Notice, subject.take_notices())
        yield result
    subject.stop()
    yield from starmap(Notice, subject.take_notices())
    yield SuiteFinished(stop_reason)


def stop_reason_for(error: UserError | KeyboardInterrupt) -> Diagnostic:
    if isinstance(error, UserError):
        return Diagnostic("RUN_STOPPED", error.message, error.hint)
    return INTERRUPTED


def timeout_ms(suite: Json, case: Json) -> int:
    return int(case.get("timeoutMs") or suite.get("defaultTimeoutMs") or DEFAULT_TIMEOUT_MS)
