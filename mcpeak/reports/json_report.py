"""The reports for programs: one JSON document at the end, or one line an event."""

from collections import Counter
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TextIO

from mcpeak.protocol.revisions import Json
from mcpeak.reports.words import summary_line
from mcpeak.runner.events import (
    STATUSES,
    CaseFinished,
    CaseStarted,
    Diagnostic,
    Event,
    Notice,
    RunFinished,
    SuiteFinished,
    SuiteStarted,
    Unstable,
)
from mcpeak.shown import Shown
from mcpeak_recorder.base import jsontext

if TYPE_CHECKING:
    from mcpeak_recorder.summary import Summary


class EventReport:
    def __init__(self, stream: TextIO, shown: Shown) -> None:
        self._stream, self._shown = stream, shown

    def __call__(self, event: Event) -> None:
        kind = type(event).__name__
        line = {"event": kind[0].lower() + kind[1:], **describe(event, self._shown)}
        print(jsontext.compact(line), file=self._stream, flush=True)


class JsonReport:
    """One suite gives its report. Several give their reports under `suites`."""

    def __init__(self, stream: TextIO, shown: Shown, several: bool) -> None:
        self._stream, self._shown, self._several = stream, shown, several
        self._reports: list[Json] = []
        self._counts: Counter[str] = Counter()
        self._extras: dict[str, list[Json]] = {"notices": [], "unstable": []}

    def __call__(self, event: Event) -> None:
        described = describe(event, self._shown)
        match event:
            case SuiteStarted():
                self._counts = Counter()
                report = {"schemaVersion": 1, "suite": described["suite"], "status": "passed"}
                self._reports.append(report | {"cases": []})
            case CaseFinished():
                self._counts.update(event.counted)
                self._reports[-1]["cases"].append(described)
            case SuiteFinished(stop_reason):
                summary = _summary(self._counts)
                status = _status(summary["passed"] == summary["total"], stop_reason)
                self._reports[-1] |= {"status": status, **described, "summary": summary}
            case Notice() | Unstable():
                self._extras["notices" if isinstance(event, Notice) else "unstable"] += [described]
            case RunFinished():
                self._write(described)

    def _write(self, run: Json) -> None:
        report = (
            {"schemaVersion": 1, "suites": self._reports} if self._several else self._reports[0]
        )
        del run["line"]
        extras = {key: found for key, found in self._extras.items() if found}
        print(jsontext.pretty(self._shown.scrub(report | run | extras)), file=self._stream)


def describe(event: Event, shown: Shown) -> Json:
    match event:
        case SuiteStarted(suite, path, cases):
            listed = [_identity(case) for case in cases]
            return dict(shown.value({"suite": _identity(suite), "path": path, "cases": listed}))
        case CaseStarted(case):
            return {"id": shown.text(case["id"])}
        case CaseFinished():
            return _case(event, shown)
        case Notice(message, details):
            return {"message": message, "details": details}
        case SuiteFinished(stop_reason):
            return _present(stopReason=_diagnostic(stop_reason))
        case Unstable(suite, case, rows):
            ids = {"suite": shown.text(suite["id"]), "id": shown.text(case["id"])}
            return ids | {"rows": [row._asdict() for row in rows]}
    return _present(
        status=_status(event.passed, event.stop_reason),
        stopReason=_diagnostic(event.stop_reason),
        summary=_summary(event.counts),
        line=summary_line(event.counts),
        compared=event.compared,
        recording=event.recording and _recording(event.recording),
    )


def _case(result: CaseFinished, shown: Shown) -> Json:
    spec = shown.value(result.case)
    statuses = ["failed" if verdict else "passed" for verdict in result.verdicts]
    assertions = [
        _present(spec=assertion, status=status or "notRun", diagnostic=_diagnostic(verdict))
        for assertion, status, verdict in zip_longest(spec["assertions"], statuses, result.verdicts)
    ]
    operation = _present(
        status="completed" if result.answer is not None else result.status,
        timeoutMs=result.timeout_ms,
        diagnostic=_diagnostic(result.operation_fault),
    )
    return _present(
        spec=spec,
        status=result.status,
        operation=operation,
        assertions=assertions,
        rejectionBasis=result.rejection_basis,
        durationMs=round(result.seconds * 1000, 1),
        diagnostics=[_diagnostic(fault) for fault in result.faults] or None,
        toolCallId=result.tool_call_id,
        httpCalls=[call._asdict() for call in result.http_calls] or None,
        evidence=result.evidence._asdict() if any(result.evidence) else None,
    )


def _diagnostic(diagnostic: Diagnostic | None) -> Json | None:
    if diagnostic is None:
        return None
    rows = [row._asdict() for row in diagnostic.rows]
    return _present(
        **diagnostic._asdict() | {"rows": rows or None, "details": diagnostic.details or None}
    )


def _recording(summary: Summary) -> Json:
    wanted = ("mode", "path", "recorded", "replayed", "unused", "lines", "warnings", "hints")
    return {key: getattr(summary, key) for key in wanted} | {"misses": len(summary.misses)}


def _summary(counts: Counter[str]) -> dict[str, int]:
    by_status = {str(status): counts[status] for status in STATUSES}
    unverified = counts["rejectionUnverified"]
    return {"total": sum(by_status.values()), **by_status, "rejectionUnverified": unverified}


def _status(passed: bool, stop_reason: Diagnostic | None) -> str:
    return "aborted" if stop_reason else "passed" if passed else "failed"


def _identity(part: Json) -> Json:
    return {"id": part["id"], "name": part["name"]}


def _present(**members: Any) -> Json:
    return {key: value for key, value in members.items() if value is not None}
