"""JUnit XML, for CI systems."""

import os
import re
from itertools import chain, count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mcpeak.files import write_atomic
from mcpeak.output_redaction import OutputRedactor
from mcpeak.reports.words import failure_lines, plain, row_lines
from mcpeak.runner.events import CaseFinished, Event, RunFinished, SuiteStarted, Unstable

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


class JunitReport:
    def __init__(self, path: str) -> None:
        self._path = path
        self._root = Element("testsuites")
        self._suite_id = ""
        self._outputs: list[OutputRedactor] = []
        self._names: set[tuple[str, str]] = set()

    def __call__(self, event: Event) -> None:
        match event:
            case SuiteStarted(suite=suite, output=output):
                self._outputs.append(output)
                self._suite_id = output.text(suite.id)
                SubElement(self._root, "testsuite", name=output.text(suite.name))
            case CaseFinished():
                self._add_result(event)
            case Unstable(newly_failing=True):
                lines = ["It passed only once.", *row_lines(event.rows, plain, ("first", "second"))]
                case = self._add_case(f"{event.case_name} (second pass)", event.case_id)
                add_fault(case, "failure", "UNSTABLE", lines)
            case RunFinished():
                self._add_run_faults(event)
                self._write()

    def _add_result(self, result: CaseFinished) -> None:
        case = self._add_case(result.case.name, result.case.id)
        case.set("time", f"{result.seconds:.3f}")
        if diagnostics := result.diagnostics:
            kind = "error" if result.deciding_step.operation_fault else "failure"
            add_fault(case, kind, diagnostics[0].code, list(failure_lines(result)))
        elif result.status != "passed":
            reason = self._outputs[-1].text(result.skip_reason) or "The run was stopped."
            SubElement(case, "skipped", message=reason)

    def _add_run_faults(self, run: RunFinished) -> None:
        """CI reads this file in place of the exit status, so a failed run must show in it."""
        if stop := run.stop_reason:
            lines = [*stop.message.splitlines(), stop.hint]
            add_fault(self._add_case("(run)"), "error", stop.code, lines)
        elif not run.passed and self._root.find("*/*/*[@type]") is None:
            lines = [line for each in run.recordings for line in each.warnings or each.lines]
            add_fault(self._add_case("(replay)"), "failure", "REPLAY_MISS", lines)

    def _add_case(self, name: str, case_id: str = "") -> Element:
        """GitLab drops a case whose class and name it has seen before."""
        name, case_id = map(self._outputs[-1].text, (name, case_id))
        numbered = (f"{name} ({case_id} {number})" for number in count(2))
        spellings = chain([name, f"{name} ({case_id})"], numbered)
        name = next(each for each in spellings if (self._suite_id, each) not in self._names)
        self._names.add((self._suite_id, name))
        return SubElement(self._root[-1], "testcase", classname=self._suite_id, name=name)

    def _write(self) -> None:
        for fault in self._root.iterfind("*/*/*[@type]"):
            for output in set(self._outputs):
                fault.text = output.scrub(fault.text)
        write_junit(self._path, self._root)


def write_junit(path: str, root: Element) -> None:
    """Adds the totals, and a message to each fault."""
    for group in (root, *root):
        for attribute, tag in _COUNTED.items():
            group.set(attribute, str(sum(1 for _ in group.iter(tag))))
        seconds = sum(float(case.get("time", 0)) for case in group.iter("testcase"))
        group.set("time", f"{seconds:.3f}")
    for fault in root.iterfind("*/*/*[@type]"):
        fault.set("message", _headline(fault.text or ""))
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    write_atomic(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode())


def add_fault(case: Element, kind: str, code: str, lines: list[str]) -> None:
    SubElement(case, kind, type=code).text = "\n".join(lines)


def _headline(text: str) -> str:
    """The first line, with those that it leads up to."""
    first, _, rest = text.partition("\n")
    return f"{first} {_headline(rest)}" if first.endswith(":") and rest else first
