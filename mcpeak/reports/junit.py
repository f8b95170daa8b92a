"""JUnit XML, for CI systems."""

import os
import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mcpeak.files import write_atomic
from mcpeak.reports.words import failure_lines, plain, row_lines
from mcpeak.runner.events import CaseFinished, Event, RunFinished, SuiteStarted, Unstable
from mcpeak.shown import Shown

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


class JunitReport:
    def __init__(self, path: str, shown: Shown) -> None:
        self._path, self._shown = path, shown
        self._root = Element("testsuites")
        self._suite_id = ""

    def __call__(self, event: Event) -> None:
        match event:
            case SuiteStarted(suite):
                self._suite_id = self._shown.text(suite["id"])
                SubElement(self._root, "testsuite", name=self._shown.text(suite["name"]))
            case CaseFinished():
                self._add_result(event)
            case Unstable(newly_failing=True):
                lines = row_lines(event.rows, plain, ("first", "second"))
                name = f"{event.case['name']} (second pass)"
                self._add_fault(name, "failure", "UNSTABLE", ["It passed only once.", *lines])
            case RunFinished():
                self._add_run_faults(event)
                self._write()

    def _add_result(self, result: CaseFinished) -> None:
        name = result.case["name"]
        if diagnostics := result.diagnostics:
            kind = "error" if result.operation_fault else "failure"
            element = self._add_fault(name, kind, diagnostics[0].code, list(failure_lines(result)))
        else:
            element = self._add_case(name)
            if result.status != "passed":
                SubElement(element, "skipped", message="The run was stopped.")
        element.set("time", f"{result.seconds:.3f}")

    def _add_run_faults(self, run: RunFinished) -> None:
        """CI reads this file in place of the exit status, so a failed run must show in it."""
        if stop := run.stop_reason:
            self._add_fault("(run)", "error", stop.code, [*stop.message.splitlines(), stop.hint])
        elif run.recording and run.recording.misses and self._root.find("*/*/failure") is None:
            lines = [line for miss in run.recording.misses for line in miss.lines()]
            self._add_fault("(replay)", "failure", "REPLAY_MISS", lines)

    def _add_case(self, name: str) -> Element:
        name = self._shown.text(name)
        return SubElement(self._root[-1], "testcase", classname=self._suite_id, name=name)

    def _add_fault(self, name: str, kind: str, code: str, lines: list[str]) -> Element:
        case = self._add_case(name)
        SubElement(case, kind, type=code).text = "\n".join(lines)
        return case

    def _write(self) -> None:
        for group in (self._root, *self._root):
            for attribute, tag in _COUNTED.items():
                group.set(attribute, str(sum(1 for _ in group.iter(tag))))
            seconds = sum(float(case.get("time", 0)) for case in group.iter("testcase"))
            group.set("time", f"{seconds:.3f}")
        for fault in self._root.iterfind("*/*/*[@type]"):
            fault.text = self._shown.scrub(fault.text or "")
            fault.set("message", fault.text.partition("\n")[0])
        indent(self._root)
        text = _NOT_IN_XML.sub("\ufffd", tostring(self._root, encoding="unicode"))
        os.makedirs(os.path.dirname(os.path.abspath(self._path)), exist_ok=True)
        write_atomic(self._path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode())
