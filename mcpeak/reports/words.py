"""The wording that every report shares."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mcpeak.runner.events import STATUSES, CaseFinished, Diagnostic, Row, StepResult
from mcpeak.terminal import printable
from mcpeak_recorder.base.plural import plural

Paint = Callable[[str, str], str]

DOUBTFUL = "may be a crash or a mock's miss, not a refusal. Assert on its text to settle that."

_STATUS_WORDS = {"timedOut": "timed out", "notRun": "not run"}
_REPLAY_CAUSES = {
    "askedSomethingElse": "In replay, the server asked something else:",
    "answeredDifferently": "In replay, the server asked nothing new, but answered differently:",
    "cannotReplay": "This recording cannot replay that:",
}
_LABEL_WIDTH = 8
_MAX_HTTP_CALLS = 20
_MAX_ANSWER_LINES = 20
_CAUSES = ("REPLAY_MISS", "TOOL_NOT_FOUND")


def plain(text: str, _style: str) -> str:
    return text


def summary_line(counts: Counter[str]) -> str:
    """Such as `6 passed, 2 failed  (8 total)`."""
    named = (status for status in STATUSES if counts[status] or status == "passed")
    parts = ", ".join(f"{counts[status]} {_STATUS_WORDS.get(status, status)}" for status in named)
    return f"{parts}  ({sum(counts[status] for status in STATUSES)} total)"


def failure_lines(result: CaseFinished, paint: Paint = plain) -> Iterator[str]:
    """What differed and what to do, then the call, its answer, its HTTP and how to run it again."""
    if result.replay_cause:
        yield paint(_REPLAY_CAUSES[result.replay_cause], "bold")
    failed = [step for step in result.steps if step.diagnostics]
    for step in failed[:-1]:
        yield from _step_explanation(result, step, paint)
        yield from sections(_evidence(step), paint)
        yield ""
    if failed:
        yield from _step_explanation(result, failed[-1], paint)
    for fault in result.faults:
        yield from _diagnostic_lines(fault, paint)
    evidence = _evidence(failed[-1]) if failed else {}
    yield from sections(
        evidence | {"Stderr": result.stderr, "Rerun": result.rerun.splitlines()}, paint
    )


def _evidence(step: StepResult) -> dict[str, Sequence[str]]:
    return {
        "Called": step.called.splitlines(),
        "Answer": first_of(step.answered.splitlines(), _MAX_ANSWER_LINES),
        "HTTP": first_of([str(call) for call in step.http_calls], _MAX_HTTP_CALLS),
    }


def sections(labelled: dict[str, Sequence[str]], paint: Paint) -> Iterator[str]:
    if any(labelled.values()):
        yield ""
    for label, lines in labelled.items():
        for index, line in enumerate(lines):
            yield paint(("" if index else label).ljust(_LABEL_WIDTH), "dim") + printable(line)


def row_lines(
    rows: Sequence[Row], paint: Paint, labels: tuple[str, str] = ("expected", "got")
) -> Iterator[str]:
    for path, expected, actual in rows:
        indent = "    " if path else "  "
        if path:
            yield f"  {paint(printable(path), 'bold')}"
        yield f"{indent}{labels[0]:<9}{paint(printable(expected), 'green')}"
        yield f"{indent}{labels[1]:<9}{paint(printable(actual), 'red')}"


def _step_explanation(result: CaseFinished, step: StepResult, paint: Paint) -> Iterator[str]:
    """What follows from a first miss or a missing tool would bury it, so it is only mentioned."""
    match step.path:
        case ("steps", int(index)):
            yield paint(f"Step {index + 1} of {len(result.case.steps)}:", "bold")
        case ("cleanup", int(index)):
            yield paint(f"Cleanup step {index + 1} of {len(result.case.cleanup)}:", "bold")
    cause = next((fault for fault in step.faults if fault.code in _CAUSES), None)
    for diagnostic in [cause] if cause else step.diagnostics:
        yield from _diagnostic_lines(diagnostic, paint)
    if cause and step.operation_fault:
        yield from map(printable, step.operation_fault.message.splitlines())
    elif cause and any(step.verdicts):
        yield f"{plural(sum(map(bool, step.verdicts)), 'assertion')} failed as well."


def _diagnostic_lines(diagnostic: Diagnostic, paint: Paint) -> Iterator[str]:
    yield from map(printable, diagnostic.message.splitlines())
    yield from row_lines(diagnostic.rows, paint)
    yield from (f"  {printable(line)}" for line in diagnostic.details)
    for index, line in enumerate(diagnostic.hint.splitlines()):
        yield paint(("  " if index else "→ ") + printable(line), "cyan")


def first_of(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"… and {len(lines) - most:,} more"]
