"""What a run tells its listeners. What is still unredacted says so, or is of the model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mcpeak.model.suite import Case, Step, Suite
from mcpeak.output_redaction import OutputRedactor
from mcpeak_recorder import Interaction
from mcpeak_recorder.base.jsonpath import JsonPath
lazy from mcpeak_recorder import HttpCallLine, OperationReport, Summary

Status = Literal["passed", "failed", "timedOut", "skipped", "cancelled", "notRun"]
STATUSES: tuple[Status, ...] = ("passed", "failed", "timedOut", "skipped", "cancelled", "notRun")
RejectionBasis = Literal["notApplicable", "verified", "unverified"]
ReplayCause = Literal["askedSomethingElse", "answeredDifferently", "cannotReplay"]

# A dataclass loads whatever its fields name, but does not look into an alias.
type HttpReport = OperationReport | None
type Summaries = Sequence[Summary]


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


class Update(NamedTuple):
    """What `--update` would write into a failed `bodyEquals`."""

    path: JsonPath
    """From the case to the assertion's `expected`."""
    before: Any
    after: Any
    taken: Sequence[Any]
    """The values in `after` that come from the answer."""


@dataclass(frozen=True, kw_only=True)
class StepResult:
    step: Step
    path: JsonPath
    """From the case to the step, such as `("cleanup", 0)`. Empty for a case's only operation."""
    timeout_ms: int
    status: Status = "notRun"
    interaction: Interaction | None = None
    """The operation as it was sent, and what came of it."""
    operation_fault: Diagnostic | None = None
    """Why there was no answer."""
    verdicts: Sequence[Diagnostic | None] = ()
    """One for each assertion, None where it held. Empty when they were not judged."""
    faults: Sequence[Diagnostic] = ()
    """Those that belong to no assertion."""
    rejection_basis: RejectionBasis = "notApplicable"
    updates: Sequence[Update] = ()
    replay_cause: ReplayCause | None = None
    """Why it failed, in a replay."""
    http: HttpReport = None
    """What the harness saw, with the real requests."""
    stderr: str = ""
    """What the server wrote during the step, unredacted."""
    server_died: bool = False
    called: str = ""
    answered: str = ""
    """The operation and its answer in a few lines, where someone has to look at them."""

    @property
    def http_calls(self) -> Sequence[HttpCallLine]:
        return self.http.http_calls if self.http else ()

    @property
    def answer(self) -> dict[str, Any] | None:
        return self.interaction.result if self.interaction else None

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [found for found in (self.operation_fault, *self.faults, *self.verdicts) if found]


@dataclass(frozen=True, kw_only=True)
class SuiteStarted:
    suite: Suite
    cases: Sequence[Case]
    output: OutputRedactor
    """For whatever a listener shows of this suite."""


@dataclass(frozen=True, kw_only=True)
class CaseStarted:
    case: Case


@dataclass(frozen=True, kw_only=True)
class CaseFinished:
    case: Case
    status: Status
    steps: Sequence[StepResult]
    """One for each step, then one for each step of the cleanup."""
    unique: str = ""
    seconds: float = 0.0
    faults: Sequence[Diagnostic] = ()
    """Those that belong to no step."""
    replay_cause: ReplayCause | None = None
    skip_reason: str = ""
    stderr: Sequence[str] = ()
    rerun: str = ""

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [*(found for step in self.steps for found in step.diagnostics), *self.faults]

    @property
    def deciding_step(self) -> StepResult:
        """The first that failed, or else the last before the cleanup."""
        failed = (step for step in self.steps if step.diagnostics)
        return next(failed, self.steps[len(self.case.steps) - 1])

    @property
    def doubtful_steps(self) -> list[StepResult]:
        """Those whose expected error may be a crash."""
        return [step for step in self.steps if step.rejection_basis == "unverified"]

    @property
    def updates(self) -> list[Update]:
        """None from a case that no longer sends what it did."""
        return [] if self.faults else [update for step in self.steps for update in step.updates]

    @property
    def counted(self) -> list[str]:
        """The totals that this case adds to."""
        return [self.status, "rejectionUnverified"] if self.doubtful_steps else [self.status]


class Notice(NamedTuple):
    """Something to know that fails nothing."""

    message: str
    details: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class SuiteFinished:
    stop_reason: Diagnostic | None = None
    updated: int = 0
    """How many assertions `--update` changed in its file."""


@dataclass(frozen=True, kw_only=True)
class Unstable:
    """A case that went another way in the second pass. Its names are redacted."""

    suite_id: str
    case_id: str
    case_name: str
    rows: Sequence[Row]
    newly_failing: bool


@dataclass(frozen=True, kw_only=True)
class RunFinished:
    counts: Counter[str]
    passed: bool
    recordings: Summaries = ()
    uncalled_tools: Sequence[str] = ()
    """Known only after a whole run."""
    compared: int | None = None
    """The number of cases that ran a second time."""
    stop_reason: Diagnostic | None = None


Event = SuiteStarted | CaseStarted | CaseFinished | Notice | SuiteFinished | Unstable | RunFinished
