"""What is tried, and what can come of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mcpeak.model.suite import Case, Json, Suite
from mcpeak_recorder import Request

type Verdict = Literal[
    "false-success", "crash", "hang", "leak", "repeated-write", "retry-storm", "protocol-error"
]

ADVICE: Verdict = "protocol-error"
DEFAULT_PATIENCE = 30.0
FIXES: dict[Verdict, str] = {
    "crash": "Catch the error in the tool, release what it holds, and answer with isError.",
    "leak": "Build errors and log lines from the status alone, without the URL or headers.",
    "repeated-write": "Send one idempotency key with every attempt, or do not retry this write.",
    "false-success": "Check the status and the body, and answer with isError when either is bad.",
    "hang": "Give the request a timeout that covers its whole answer.",
    "retry-storm": "Retry a few times, with growing pauses, and wait for Retry-After.",
    "protocol-error": "Answer with isError and a sentence, which an agent can read and act on.",
}
"""By verdict, the gravest first."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Dependency:
    """A route that a tool calls, with the case that shows it. Only its names are redacted."""

    tool: str
    route: str
    case_id: str
    suite: Suite
    case: Case
    """Cut off at the step that calls the route."""
    earlier: Sequence[Case]
    """The cases that ran before it, which the server may need to have seen."""
    real_route: str
    in_suite: Json
    """How an item of `api` names the route without a hidden segment."""
    may_write: bool
    healthy_answers: Sequence[Json]
    healthy_requests: Sequence[Request]


@dataclass(frozen=True, kw_only=True)
class Finding:
    verdict: Verdict
    reason: str
    allowed_because: str = ""

    @property
    def fails(self) -> bool:
        return self.verdict != ADVICE and not self.allowed_because


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One route failing in one way. Its texts are redacted."""

    dependency: Dependency
    fault: str
    findings: Sequence[Finding] = ()
    inconclusive: str = ""
    """Why nothing can be said, if so."""
    is_error: bool = False
    called: str = ""
    answer: str = ""
    """What the agent saw."""
    http_calls: Sequence[str] = ()
    stderr: Sequence[str] = ()
    seconds: float = 0.0

    @property
    def outcome(self) -> str:
        """One word, for a cell of the grid."""
        if self.inconclusive:
            return "inconclusive"
        verdicts = [finding.verdict for finding in self.findings if not finding.allowed_because]
        return next(iter(verdicts), "allowed" if self.findings else "ok")

    @property
    def fails(self) -> bool:
        return any(finding.fails for finding in self.findings)


@dataclass(frozen=True, kw_only=True)
class Plan:
    dependencies: Sequence[Dependency]
    faults: Sequence[str]
    left_out: Sequence[str]
    """Which cases are not tried, and why."""
