"""Why a case failed in replay: the server's requests, its answer, or the recording."""

from collections.abc import Sequence
from dataclasses import replace

from mcpeak.runner.events import Diagnostic, ReplayCause, StepResult
from mcpeak_recorder import holds_placeholder
lazy from mcpeak_recorder import Miss

_HIDDEN_VALUE_HINT = (
    'The recording hid this value. List its path under "ignore" or, if it is no secret, '
    "name its field under keep in mcpeak.toml and record again."
)


def miss_fault(miss: Miss) -> Diagnostic:
    hint = "\n".join(miss.next_steps) or "Record this case again, or run it live."
    return Diagnostic("REPLAY_MISS", miss.headline, hint, details=miss.details)


def cause_of(misses: Sequence[Miss]) -> ReplayCause:
    """Later misses may only follow from the first."""
    return "cannotReplay" if misses[0].cannot_replay else "askedSomethingElse"


def with_cause(failed: StepResult) -> StepResult:
    assert failed.http
    if failed.http.misses:
        return replace(failed, replay_cause=cause_of(failed.http.misses))
    if failed.answer is None or any(request.override for request in failed.http.sent):
        return failed
    faults = [verdict for verdict in failed.verdicts if verdict]
    if not (faults and holds_placeholder(failed.answer) and all(map(_is_of_hidden_value, faults))):
        return replace(failed, replay_cause="answeredDifferently")
    verdicts = [each and each._replace(hint=_HIDDEN_VALUE_HINT) for each in failed.verdicts]
    return replace(failed, verdicts=verdicts, replay_cause="cannotReplay")


def _is_of_hidden_value(fault: Diagnostic) -> bool:
    if fault.rows:
        return all(holds_placeholder(row.actual) for row in fault.rows)
    return holds_placeholder(fault.actual)
