"""The reports for programs: one JSON document at the end, or one line an event."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, TextIO

from mcpeak.model.suite import Case, Json, Suite
from mcpeak.output_redaction import OutputRedactor
from mcpeak.reports.words import summary_line
from mcpeak.runner.events import (
    STATUSES,
    CaseFinished,
    CaseStarted,
    Diagnostic,
    Event,
    Notice,
    RunFinished,
    StepResult,
    SuiteFinished,
    SuiteStarted,
    Unstable,
)
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import format_path
lazy from mcpeak_recorder import Summary

_RECORDING_COUNTS = ("recorded", "replayed", "unused")
_RECORDING_TEXTS = ("lines", "warnings", "hints")


class EventReport:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._output: OutputRedactor

    def __call__(self, event: Event) -> None:
        if isinstance(event, SuiteStarted):
            self._output = event.output
        kind = type(event).__name__
        line = {"event": kind[0].lower() + kind[1:], **describe(event, self._output)}
        print(jsontext.compact(line), file=self._stream, flush=True)


class JsonReport:
    """One suite gives its report. Several give their reports under `suites`."""

    def __init__(self, stream: TextIO, *, several: bool) -> None:
        self._stream, self._several = stream, several
        self._reports: list[Json] = []
        self._outputs: list[OutputRedactor] = []
        self._counts: Counter[str] = Counter()
        self._extras: dict[str, list[Json]] = {"notices": [], "unstable": []}

    def __call__(self, event: Event) -> None:
        if isinstance(event, SuiteStarted):
            self._outputs.append(event.output)
        described = describe(event, self._outputs[-1])
        match event:
            case SuiteStarted():
                self._counts = Counter()
                report = {"schemaVersion": 1, "suite": described["suite"], "status": "passed"}
                self._reports.append(report | {"cases": []})
            case CaseFinished():
                self._counts.update(event.counted)
                self._reports[-1]["cases"].append(described)
            case SuiteFinished(stop_reason=stop_reason):
                summary = _summary(self._counts)
                passed = summary["passed"] + summary["skipped"] == summary["total"]
                status = _status(passed, stop_reason)
                self._reports[-1] |= {"status": status, **described, "summary": summary}
            case Notice():
                self._extras["notices"].append(described)
            case Unstable():
                self._extras["unstable"].append(described)
            case RunFinished():
                self._write(described)

    def _write(self, run: Json) -> None:
        report = {"schemaVersion": 1, "suites": self._reports}
        if not self._several:
            report = self._reports[0]
        del run["line"]
        report |= run | {key: found for key, found in self._extras.items() if found}
        for output in set(self._outputs):
            report = output.scrub(report)
        print(jsontext.pretty(report), file=self._stream)


def describe(event: Event, output: OutputRedactor) -> Json:
    """An event as `--events` prints it. `output` is that of its suite's start."""
    match event:
        case SuiteStarted(suite=suite, cases=cases):
            listed = [_identity(case) for case in cases]
            started = {"suite": _identity(suite), "path": suite.path, "cases": listed}
            return dict(output.value(started))
        case CaseStarted(case=case):
            return {"id": output.text(case.id)}
        case CaseFinished():
            return _case(event, output)
        case Notice(message, details):
            return {"message": message, "details": details}
        case SuiteFinished():
            return _present(
                stopReason=_diagnostic(event.stop_reason), updated=event.updated or None
            )
        case Unstable():
            rows = [row._asdict() for row in event.rows]
            return {"suite": event.suite_id, "id": event.case_id, "rows": rows}
    return _present(
        status=_status(event.passed, event.stop_reason),
        stopReason=_diagnostic(event.stop_reason),
        summary=_summary(event.counts),
        line=summary_line(event.counts),
        uncalledTools=event.uncalled_tools or None,
        compared=event.compared,
        recording=_recording(event.recordings) if event.recordings else None,
    )


def _case(result: CaseFinished, output: OutputRedactor) -> Json:
    """At the top are the keys of the step that decided the case."""
    described = {"spec": output.value(result.case.to_json())}
    described |= _step(result.deciding_step, output)
    faults = [*described.get("diagnostics", ()), *map(_diagnostic, result.faults)]
    evidence = described.get("evidence", {"call": "", "answer": ""})
    evidence = evidence | {"stderr": result.stderr, "rerun": result.rerun}
    updates = [
        {"path": format_path(each.path), "before": output.value(each.before), "after": each.after}
        for each in result.updates
    ]
    described |= _present(
        status=result.status,
        skipReason=output.text(result.skip_reason) or None,
        durationMs=round(result.seconds * 1000, 1),
        diagnostics=faults or None,
        evidence=evidence if any(evidence.values()) else None,
        updates=updates or None,
        replayCause=result.replay_cause,
    )
    if result.status in ("cancelled", "skipped"):
        described["operation"]["status"] = result.status
    count = len(result.case.steps)
    if result.case.is_flow:
        described["steps"] = [_step(step, output) for step in result.steps[:count]]
    if result.case.cleanup:
        described["cleanup"] = [_step(step, output) for step in result.steps[count:]]
    return described


def _step(result: StepResult, output: OutputRedactor) -> Json:
    specs = output.value([assertion.to_json() for assertion in result.step.assertions])
    statuses = ["failed" if verdict else "passed" for verdict in result.verdicts]
    assertions = [
        _present(spec=spec, status=status or "notRun", diagnostic=_diagnostic(verdict))
        for spec, status, verdict in zip_longest(specs, statuses, result.verdicts)
    ]
    operation = _present(
        status="completed" if result.answer is not None else result.status,
        timeoutMs=result.timeout_ms,
        diagnostic=_diagnostic(result.operation_fault),
    )
    evidence = {"call": result.called, "answer": result.answered}
    return _present(
        status=result.status,
        operation=operation,
        assertions=assertions,
        rejectionBasis=result.rejection_basis,
        diagnostics=[_diagnostic(fault) for fault in result.faults] or None,
        toolCallId=(result.interaction and result.interaction.id) or None,
        httpCalls=[call._asdict() for call in result.http_calls] or None,
        evidence=evidence if any(evidence.values()) else None,
    )


def _diagnostic(diagnostic: Diagnostic | None) -> Json | None:
    if diagnostic is None:
        return None
    rows = [row._asdict() for row in diagnostic.rows]
    return _present(
        **diagnostic._asdict() | {"rows": rows or None, "details": diagnostic.details or None}
    )


def _recording(summaries: Sequence[Summary]) -> Json:
    """Added up, where suites had recordings of their own or ran at once."""
    described: Json = {"mode": summaries[0].mode, "path": summaries[0].path}
    for key in _RECORDING_COUNTS:
        described[key] = sum(getattr(summary, key) for summary in summaries)
    for key in _RECORDING_TEXTS:
        described[key] = [text for summary in summaries for text in getattr(summary, key)]
    return described | {"misses": sum(len(summary.misses) for summary in summaries)}


def _summary(counts: Counter[str]) -> dict[str, int]:
    by_status = {str(status): counts[status] for status in STATUSES}
    unverified = counts["rejectionUnverified"]
    return {"total": sum(by_status.values()), **by_status, "rejectionUnverified": unverified}


def _status(passed: bool, stop_reason: Diagnostic | None) -> str:
    return "aborted" if stop_reason else "passed" if passed else "failed"


def _identity(part: Suite | Case) -> Json:
    return {"id": part.id, "name": part.name}


def _present(**members: Any) -> Json:
    return {key: value for key, value in members.items() if value is not None}
