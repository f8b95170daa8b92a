"""What a run tells its listeners. Only suites, cases and answers are still unredacted."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mcpeak.protocol.revisions import Json

if TYPE_CHECKING:
    from mcpeak_recorder.calls import HttpCallLine
    from mcpeak_recorder.summary import Summary

Status = Literal["passed", "failed", "timedOut", "cancelled", "notRun"]
STATUSES: tuple[Status, ...] = ("passed", "failed", "timedOut", "cancelled", "notRun")


class Row(NamedTuple):
    """One place where things differ, in words. The path of a whole value is empty."""

    path: str
    expected: str
    actual: str


class Diagnostic(NamedTuple):
    code: str
    message: str
    hint: str
    expected: Any = None
    actual: Any = None
    rows: Sequence[Row] = ()
    details: Sequence[str] = ()


class Evidence(NamedTuple):
    """What helps to understand a case that did not pass."""

    call: str = ""
    answer: str = ""
    stderr: Sequence[str] = ()
    rerun: str = ""


class SuiteStarted(NamedTuple):
    suite: Json
    path: str
    cases: Sequence[Json]


class CaseStarted(NamedTuple):
    case: Json


class CaseFinished(NamedTuple):
    """`verdicts` has one entry an assertion, None where it held; it is empty without an answer.

    `operation_fault` says why there was no answer, and `faults` are those of no assertion.
    """

    case: Json
    status: Status
    timeout_ms: int
    seconds: float = 0.0
    answer: Json | None = None
    operation_fault: Diagnostic | None = None
    verdicts: Sequence[Diagnostic | None] = ()
    faults: Sequence[Diagnostic] = ()
    rejection_basis: Literal["notApplicable", "verified", "unverified"] = "notApplicable"
    tool_call_id: int | None = None
    http_calls: Sequence[HttpCallLine] = ()
    evidence: Evidence = Evidence()

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [found for found in (self.operation_fault, *self.faults, *self.verdicts) if found]

    @property
    def counted(self) -> list[str]:
        """The totals that this case adds to."""
        return [self.status, *["rejectionUnverified"] * (self.rejection_basis == "unverified")]


class Notice(NamedTuple):
    """Something to know that fails nothing."""

    message: str
    details: Sequence[str] = ()


class SuiteFinished(NamedTuple):
    stop_reason: Diagnostic | None = None


class Unstable(NamedTuple):
    """A case that went another way in the second pass."""

    suite: Json
    case: Json
    rows: Sequence[Row]
    newly_failing: bool


class RunFinished(NamedTuple):
    """`compared` is the number of cases that ran a second time."""

    counts: Counter[str]
    passed: bool
    recording: Summary | None = None
    compared: int | None = None
    stop_reason: Diagnostic | None = None


Event = SuiteStarted | CaseStarted | CaseFinished | Notice | SuiteFinished | Unstable | RunFinished
