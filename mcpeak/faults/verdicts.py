"""Judging what an agent would see of a trial, against the healthy replay."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mcpeak.faults.answers import lost_data
from mcpeak.faults.model import FIXES, Dependency, Finding
from mcpeak.model.suite import Json
from mcpeak.runner.conduct import credentials_in, harmful_retries, leaks
from mcpeak.runner.events import StepResult
from mcpeak_recorder import SentRequest
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.plural import plural


@dataclass(frozen=True, kw_only=True)
class Observation:
    """A step with its route failing, and the same step once the route has recovered."""

    failing: StepResult
    recovered: StepResult | None
    """None when the server gave no answer to the first."""

    @property
    def sent(self) -> Sequence[SentRequest]:
        return self.failing.http.sent if self.failing.http else ()

    @property
    def failed_attempts(self) -> int:
        return sum(1 for each in self.sent if each.override)

    @property
    def stderr(self) -> str:
        """A line may arrive after the answer."""
        return self.failing.stderr + (self.recovered.stderr if self.recovered else "")

    @property
    def later_answer(self) -> Json | None:
        answer = self.recovered.answer if self.recovered else None
        return None if answer is None or answer.get("isError") else answer


def findings_of(
    dependency: Dependency, seen: Observation, stand_ins: Mapping[str, str]
) -> list[Finding]:
    """The gravest first."""
    retries = harmful_retries(
        seen.sent, usually_sent=dependency.healthy_requests, may_write=dependency.may_write
    )
    credentials = credentials_in(each.request for each in seen.sent) | set(stand_ins.values())
    healthy = jsontext.compact(dependency.healthy_answers)
    told = [secret for secret in credentials if secret not in healthy]
    leaked = leaks(told, _told(seen.failing), "in its answer")
    leaked = leaked or leaks(credentials, seen.stderr, "on stderr")
    findings = [Finding(verdict=verdict, reason=reason) for verdict, reason in retries + leaked]
    findings += _of_answer(dependency, seen)
    return sorted(findings, key=lambda finding: list(FIXES).index(finding.verdict))


def _told(step: StepResult) -> str:
    if step.answer is not None:
        return jsontext.compact(step.answer)
    return (step.interaction.error or "") if step.interaction else ""


def _of_answer(dependency: Dependency, seen: Observation) -> Iterator[Finding]:
    step, later = seen.failing, seen.recovered
    assert step.interaction
    if step.server_died:
        yield Finding(verdict="crash", reason="It exited during the call.")
    elif step.status == "timedOut":
        yield Finding(verdict="hang", reason=f"It gave no answer in {step.timeout_ms / 1000:g} s.")
    elif later and later.server_died:
        yield Finding(verdict="crash", reason="It exited just after it had answered.")
    elif later and later.status == "timedOut":
        yield Finding(verdict="crash", reason="It answered, and then stopped answering calls.")
    elif step.answer is None:
        reason = "It answered with a protocol error, which clients may keep from the agent."
        yield Finding(verdict="protocol-error", reason=reason)
    if step.answer is not None and not step.answer.get("isError"):
        lost = lost_data(dependency.healthy_answers, step.answer, seen.later_answer)
        if lost:
            values = plural(len({value for _, value in lost}), "value")
            reason = f"It answered without isError, though {values} of its healthy answer got lost."
            yield Finding(verdict="false-success", reason=reason)
