"""The wording that every report shares."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mcpeak.runner.events import STATUSES, CaseFinished, Row
from mcpeak.terminal import printable
from mcpeak_recorder.base.plural import plural

Paint = Callable[[str, str], str]

DOUBTFUL = "may be a crash or a mock's miss, not a refusal. Assert on its text to settle that."

_STATUS_WORDS = {"timedOut": "timed out", "notRun": "not run"}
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
    yield from _explanation(result, paint)
    evidence = result.evidence
    sections = {
        "Called": evidence.call.splitlines(),
        "Answer": first_of(evidence.answer.splitlines(), _MAX_ANSWER_LINES),
        "HTTP": first_of([str(call) for call in result.http_calls], _MAX_HTTP_CALLS),
        "Stderr": evidence.stderr,
        "Rerun": evidence.rerun.splitlines(),
    }
    yield from [""] if any(sections.values()) else []
    for label, lines in sections.items():
        for index, line in enumerate(lines):
            yield paint(("" if index else label).ljust(_LABEL_WIDTH), "dim") + printable(line)


def row_lines(
    rows: Sequence[Row], paint: Paint, labels: tuple[str, str] = ("expected", "got")
) -> Iterator[str]:
    for path, expected, actual in rows:
        indent = "    " if path else "  "
        yield from [f"  {paint(printable(path), 'bold')}"] if path else []
        yield f"{indent}{labels[0]:<9}{paint(printable(expected), 'green')}"
        yield f"{indent}{labels[1]:<9}{paint(printable(actual), 'red')}"


def _explanation(result: CaseFinished, paint: Paint) -> Iterator[str]:
    """What follows from a first miss or a missing tool would bury it, so it is only mentioned."""
    cause = next((fault for fault in result.faults if fault.code in _CAUSES), None)
    for diagnostic in [cause] if cause else result.diagnostics:
        yield from map(printable, diagnostic.message.splitlines())
        yield from row_lines(diagnostic.rows, paint)
        yield from (f"  {printable(line)}" for line in diagnostic.details)
        yield paint(f"→ {printable(diagnostic.hint)}", "cyan")
    if cause and result.operation_fault:
        yield from map(printable, result.operation_fault.message.splitlines())
    elif cause and any(result.verdicts):
        yield f"{plural(sum(map(bool, result.verdicts)), 'assertion')} failed as well."


def first_of(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"… and {len(lines) - most:,} more"]
