"""The report for people: a line a case, and each failure explained where it happens."""

import os
from collections.abc import Iterable, Iterator
from typing import TextIO

from mcpeak.reports.words import DOUBTFUL, failure_lines, first_of, row_lines, summary_line
from mcpeak.runner.events import (
    CaseFinished,
    CaseStarted,
    Event,
    Notice,
    RunFinished,
    SuiteFinished,
    SuiteStarted,
    Unstable,
)
from mcpeak.terminal import paint, printable, shorten
from mcpeak_recorder.base.plural import plural

_MARKS = {
    "passed": ("✓", "green"),
    "failed": ("✗", "red"),
    "timedOut": ("⧖", "red"),
    "skipped": ("-", "yellow"),
    "cancelled": ("⊘", "yellow"),
    "notRun": ("·", "dim"),
}
_MOST_LISTED = 10
_SCREENFUL = 30
_SAID_WIDTH = 120


class TerminalReport:
    def __init__(self, stream: TextIO, *, updates: bool = False) -> None:
        self._stream, self._updates = stream, updates
        self._path = ""
        self._is_live = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._started = self._total = self._not_run = self._finished = self._unstable = 0
        self._failed: list[str] = []
        self._unverified: list[str] = []
        self._after_blank = True

    def __call__(self, event: Event) -> None:
        if isinstance(event, CaseStarted) and not self._is_live:
            return
        erase = "\r\x1b[K" if self._is_live else ""
        self._stream.write(erase + "".join(self._spaced(self._lines(event))))
        if isinstance(event, CaseStarted):
            self._started += 1
            self._stream.write(self._paint(f"  … {self._started} of {self._total}", "dim"))
        self._stream.flush()

    def _spaced(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            is_blank = not line.strip()
            if not (is_blank and self._after_blank):
                yield "\n" if is_blank else line + "\n"
            self._after_blank = is_blank

    def _lines(self, event: Event) -> Iterable[str]:
        match event:
            case CaseFinished():
                return self._case_lines(event)
            case SuiteStarted(suite=suite, cases=cases):
                self._started, self._total, self._path = 0, len(cases), printable(suite.path)
                name = self._paint(printable(suite.name), "bold")
                return ["", f"{name}  {self._paint(self._path, 'dim')}", ""]
            case SuiteFinished(updated=updated) if updated:
                return ["", f"Updated {plural(updated, 'assertion')} in {self._path}."]
            case Notice(message, details):
                return self._warning(message, details)
            case Unstable():
                return self._unstable_lines(event)
            case RunFinished():
                return self._closing_lines(event)
        return ()

    def _case_lines(self, result: CaseFinished) -> Iterator[str]:
        self._finished += 1
        self._not_run += result.status == "notRun"
        if result.status == "notRun" and self._not_run > _MOST_LISTED:
            return
        title = self._title(*_MARKS[result.status], result.case.id, result.case.name)
        if result.skip_reason:
            title += self._paint(f"  (skipped: {printable(result.skip_reason)})", "yellow")
        elif self._updates and result.updates:
            title += self._paint("  (updated)", "yellow")
        yield title
        if result.diagnostics:
            self._failed.append(title)
            yield from ["", *_indented(failure_lines(result, self._paint)), ""]
            return
        for step in result.doubtful_steps:
            said = " ".join(step.answered.split())
            self._unverified.append(f"{result.case.id}: {shorten(said, _SAID_WIDTH)}")

    def _unstable_lines(self, unstable: Unstable) -> Iterator[str]:
        self._unstable += 1
        colour = "red" if unstable.newly_failing else "yellow"
        yield from ["", self._title("≠", colour, unstable.case_id, unstable.case_name)]
        yield from _indented(["The second pass went another way."])
        yield from _indented(row_lines(unstable.rows, self._paint, ("first", "second")))

    def _closing_lines(self, run: RunFinished) -> Iterator[str]:
        if self._unverified:
            yield from self._warning(
                f"{plural(len(self._unverified), 'expected error')} {DOUBTFUL}",
                first_of(self._unverified, _MOST_LISTED),
            )
        yield ""
        if run.compared is not None:
            yield f"Second pass: {self._unstable} of {plural(run.compared, 'case')} differed."
        yield from self._recording_lines(run)
        if self._failed and self._finished > _SCREENFUL:
            yield from ["", "Did not pass:", *first_of(self._failed, _SCREENFUL)]
        if uncalled := run.uncalled_tools:
            names = ", ".join(first_of(list(uncalled), _SCREENFUL))
            yield from ["", printable(f"No case called {plural(len(uncalled), 'tool')}: {names}.")]
        yield from ["", self._paint(summary_line(run.counts), "green" if run.passed else "red")]

    def _recording_lines(self, run: RunFinished) -> Iterator[str]:
        """Suites that ran at once have a summary each, which differ in little but their counts."""
        said: set[str] = set()
        for recording in run.recordings:
            first, *rest = recording.lines or [""]
            if not run.passed and not recording.misses:
                rest += recording.hints
            yield from map(printable, [first, *(line for line in rest if line not in said)])
            for warning in recording.warnings:
                if warning not in said:
                    message, *details = warning.splitlines()
                    yield from self._warning(message, details)
            said.update(rest, recording.warnings)

    def _title(self, mark: str, colour: str, case_id: str, case_name: str) -> str:
        name = "" if case_name == case_id else "  " + printable(case_name)
        return f"  {self._paint(mark, colour)} {printable(case_id)}{self._paint(name, 'dim')}"

    def _warning(self, message: str, details: Iterable[str]) -> list[str]:
        heading = f"{self._paint('Warning:', 'yellow')} {printable(message)}"
        return ["", heading, *(f"  {printable(line)}" for line in details), ""]

    def _paint(self, text: str, style: str) -> str:
        return paint(text, style, self._stream) if self._is_live else text


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"      {line}" for line in lines)
