"""The results of the trials for a terminal, as JSON and as JUnit XML."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

from mcpeak.faults.model import FIXES, Dependency, Finding, Plan, Trial, Verdict
from mcpeak.model.suite import Json
from mcpeak.reports.junit import add_fault, write_junit
from mcpeak.reports.words import Paint, first_of, plain, sections
from mcpeak.terminal import printable
from mcpeak_recorder.base.plural import plural

type Rerun = Callable[[Trial], str]

MARKS = {
    "ok": "·",
    "inconclusive": "?",
    "false-success": "false",
    "repeated-write": "repeat",
    "retry-storm": "storm",
    "protocol-error": "rpc",
}
"""The outcomes that are shortened in a grid."""
_MOST_LINES = 8


@dataclass(frozen=True, kw_only=True)
class Cause:
    """The trials that one verdict was given to. They tend to need one fix."""

    finding: Finding
    trials: Sequence[Trial]


@dataclass(frozen=True, kw_only=True)
class Results:
    plan: Plan
    trials: Sequence[Trial]
    """In the order of the grid."""
    rerun: Rerun

    @classmethod
    def of(cls, plan: Plan, ended: Sequence[Trial], rerun: Rerun) -> Results:
        cells = {(trial.dependency, trial.fault): trial for trial in ended}
        trials = [cells[row, fault] for row in plan.dependencies for fault in plan.faults]
        return cls(plan=plan, trials=trials, rerun=rerun)

    @property
    def passed(self) -> bool:
        return not any(trial.fails for trial in self.trials)

    @property
    def findings(self) -> list[tuple[Trial, Finding]]:
        return [(trial, finding) for trial in self.trials for finding in trial.findings]

    def causes(self) -> list[Cause]:
        """Routes that get a verdict under the very same faults share a helper, as a rule."""
        by_route = defaultdict[tuple[Verdict, Dependency], list[Trial]](list)
        for trial, finding in self.findings:
            if not finding.allowed_because:
                by_route[finding.verdict, trial.dependency].append(trial)
        grouped = defaultdict[tuple[Verdict, tuple[str, ...]], list[Trial]](list)
        for (verdict, _), trials in by_route.items():
            grouped[verdict, tuple(trial.fault for trial in trials)] += trials
        causes = [
            Cause(
                finding=next(f for f in trials[0].findings if f.verdict == verdict), trials=trials
            )
            for (verdict, _), trials in grouped.items()
        ]
        return sorted(causes, key=lambda cause: list(FIXES).index(cause.finding.verdict))


def summary_line(trials: Sequence[Trial]) -> str:
    """Such as `2 false-success, 14 handled  (16 trials)`."""
    counts = Counter(trial.outcome for trial in trials)
    named = [name for name in (*FIXES, "allowed", "inconclusive") if counts[name]]
    parts = [*(f"{counts[name]} {name}" for name in named), f"{counts['ok']} handled"]
    return f"{', '.join(parts)}  ({plural(len(trials), 'trial')})"


def terminal_lines(results: Results, paint: Paint) -> Iterator[str]:
    yield from _grid(results, paint)
    for cause in results.causes():
        yield ""
        yield from _cause_lines(cause, results.rerun, paint)
    inconclusive = defaultdict[tuple[Dependency, str], list[str]](list)
    for trial in results.trials:
        if trial.inconclusive:
            inconclusive[trial.dependency, trial.inconclusive].append(trial.fault)
    if inconclusive or results.plan.left_out:
        yield ""
    for (row, reason), faults in inconclusive.items():
        yield printable(f"Inconclusive: {row.tool}, {', '.join(faults)} on {row.route}. {reason}")
    yield from map(printable, results.plan.left_out)
    yield ""
    yield paint(summary_line(results.trials), "green" if results.passed else "red")


def _grid(results: Results, paint: Paint) -> Iterator[str]:
    faults, rows = results.plan.faults, results.plan.dependencies
    cells = {(trial.dependency, trial.fault): trial for trial in results.trials}
    marks = {key: MARKS.get(trial.outcome, trial.outcome) for key, trial in cells.items()}
    widths = [max(len(fault), *(len(marks[row, fault]) for row in rows)) for fault in faults]
    tool_width = max(len(printable(row.tool)) for row in rows)
    heads = map(str.ljust, faults, widths, strict=True)
    yield paint("  ".join([" " * tool_width, *heads]).rstrip(), "bold")
    for row in rows:
        painted = (
            paint(marks[row, fault].ljust(width), "red" if cells[row, fault].fails else "dim")
            for fault, width in zip(faults, widths, strict=True)
        )
        route = paint(printable(row.route), "dim")
        yield "  ".join([printable(row.tool).ljust(tool_width), *painted, route])


def _cause_lines(cause: Cause, rerun: Rerun, paint: Paint) -> Iterator[str]:
    first, finding = cause.trials[0], cause.finding
    tools = ", ".join(dict.fromkeys(trial.dependency.tool for trial in cause.trials))
    faults = ", ".join(dict.fromkeys(trial.fault for trial in cause.trials))
    verdict = paint(finding.verdict, "red" if finding.fails else "yellow")
    yield f"{verdict}  {printable(tools)}  under {faults}"
    for line in _finding_lines(first, finding, rerun, paint):
        yield f"    {line}".rstrip()


def _finding_lines(trial: Trial, finding: Finding, rerun: Rerun, paint: Paint) -> Iterator[str]:
    yield finding.reason
    yield paint(f"→ {FIXES[finding.verdict]}", "cyan")
    evidence = {
        "Called": trial.called.splitlines(),
        "HTTP": first_of(list(trial.http_calls), _MOST_LINES),
        "Answer": first_of(trial.answer.splitlines(), _MOST_LINES) or ["none"],
        "Stderr": trial.stderr if finding.verdict in ("crash", "leak") else (),
        "Rerun": [rerun(trial)],
    }
    yield from sections(evidence, paint)


def as_json(results: Results) -> Json:
    def described(trial: Trial, finding: Finding) -> Json:
        return _place(trial) | {
            "verdict": finding.verdict,
            "reason": finding.reason,
            "fix": FIXES[finding.verdict],
            "answer": trial.answer,
            "httpCalls": list(trial.http_calls),
            "stderr": list(trial.stderr),
            "rerun": results.rerun(trial),
        }

    found = results.findings
    return {
        "schemaVersion": 1,
        "status": "passed" if results.passed else "failed",
        "findings": [described(trial, f) for trial, f in found if not f.allowed_because],
        "allowed": [
            _place(trial) | {"verdict": finding.verdict, "reason": finding.allowed_because}
            for trial, finding in found
            if finding.allowed_because
        ],
        "inconclusive": [
            _place(trial) | {"reason": trial.inconclusive}
            for trial in results.trials
            if trial.inconclusive
        ],
        "leftOut": list(results.plan.left_out),
        "summary": {"trials": len(results.trials), **Counter(t.outcome for t in results.trials)},
    }


def _place(trial: Trial) -> Json:
    row = trial.dependency
    return {"tool": row.tool, "case": row.case_id, "route": row.route, "fault": trial.fault}


def save_junit(results: Results, path: str) -> None:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="faults")
    names = Counter[tuple[str, str]]()
    for trial in results.trials:
        tool, name = trial.dependency.tool, f"{trial.fault} on {trial.dependency.route}"
        # Two routes look alike where their segments are hidden.
        names[tool, name] += 1
        if names[tool, name] > 1:
            name += f" ({names[tool, name]})"
        case = SubElement(suite, "testcase", classname=tool, name=name, time=f"{trial.seconds:.3f}")
        if failed := next((finding for finding in trial.findings if finding.fails), None):
            lines = _finding_lines(trial, failed, results.rerun, plain)
            add_fault(case, "failure", failed.verdict, list(lines))
        elif trial.inconclusive:
            SubElement(case, "skipped", message=trial.inconclusive)
    write_junit(path, root)
