"""What a suite already holds, so that an update adds to it and changes nothing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcpeak.generate.budget import TooComplex
from mcpeak.generate.cases import Case, slug
from mcpeak.generate.document import Document
from mcpeak.generate.probes import Probe
from mcpeak.generate.real import Arguments
from mcpeak.generate.unique import with_stand_in
from mcpeak.model.references import references_in
from mcpeak.problems import preview
from mcpeak.schema import InvalidSchema
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import JsonPath

_VIOLATION = re.compile(
    r"(missing|type|enum|range|multiple|length|pattern|items|unique|fields|undeclared)\b"
)


class Existing:
    """Of a flow, only the tools are known: its inputs depend on earlier answers."""

    def __init__(self, cases: list[Case]) -> None:
        self._cases = cases
        self._calls: dict[str, list[Case]] = {}
        for case in filter(None, map(_as_one_call, cases)):
            self._calls.setdefault(case["operation"]["tool"], []).append(case)

    def valid_inputs(self, tool: str) -> list[Arguments]:
        """The first of them, which holds the values that someone may have corrected."""
        return [_input(case) for case in self._calls.get(tool, ()) if _expected(case) is False][:1]

    def split(
        self, tool: str, probes: list[Probe], *, is_mocked: bool
    ) -> tuple[list[Probe], list[Probe], list[Probe]]:
        """Those that it holds, those for a new tool or field, and those perhaps deleted by hand."""
        if not (cases := self._calls.get(tool)):
            return [], probes, []
        prefix = f"{slug(tool)}-"
        calls = {(canonical(_input(case)), _expected(case) is not True) for case in cases}
        ours = {case["id"]: case for case in cases if case["id"].startswith(prefix)}
        fields = {path for case in ours.values() for path in _fields_in(_input(case), ())}
        # A mock gives no valid case until it has an answer, so none can have been deleted.
        awaits_answer = is_mocked and not self.valid_inputs(tool)
        held, new, absent = list[Probe](), list[Probe](), list[Probe]()
        for probe in probes:
            if (canonical(probe.input), probe.is_valid) in calls or probe.case_id(tool) in ours:
                held.append(probe)
            elif awaits_answer and probe.is_valid:
                new.append(probe)
            elif _without_indexes(probe.path) in fields:
                absent.append(probe)
            else:
                new.append(probe)
        return held, new, absent

    def misfits(self, tools: dict[str, dict[str, Any]], withheld: set[str]) -> Iterator[str]:
        for case in self._cases:
            steps = [*case.get("steps", [case]), *case.get("cleanup", ())]
            called = [step["operation"].get("tool") for step in steps]
            listed = [each.get("tool") for step in steps for each in step.get("assertions", ())]
            for name in dict.fromkeys(filter(None, called + listed)):
                if name not in tools and not any(references_in(name)):
                    yield f"{case['id']} no longer fits: there is no tool {preview(name)}."
                elif name in withheld and name in called:
                    yield f"{case['id']} calls {name}, which is destructive."
        for name in (name for name in self._calls if name in tools):
            # The tool's own notes say what is wrong with such a schema.
            with suppress(InvalidSchema, TooComplex):
                document = Document(tools[name].get("inputSchema"))
                for case in self._calls[name]:
                    if reason := _misfit(case, document):
                        yield f"{case['id']} no longer fits: {reason}."


def _as_one_call(case: Case) -> Case | None:
    """A case that calls one tool with a known input, with its operation at the top."""
    if "steps" in case:
        step, *others = with_stand_in(case["steps"])
        if others or any(references_in(step["operation"])):
            return None
        case = {"id": case["id"], "assertions": []} | step
    return case if "tool" in case["operation"] else None


def _misfit(case: Case, document: Document) -> str:
    if _expected(case) is not True:
        return _why_not_valid(_input(case), document)
    prefix = f"{slug(case['operation']['tool'])}-"
    # Other rejections are the server's own business, such as an unknown city.
    if not case["id"].startswith(prefix) or not _VIOLATION.match(case["id"], len(prefix)):
        return ""
    violations = document.validator.violations(_input(case))
    if len(violations) > 1:
        return f"it now breaks several rules ({violations[0]}; {violations[1]})"
    return "" if violations else "the schema now allows its input"


def _why_not_valid(arguments: Arguments, document: Document) -> str:
    if violations := document.validator.violations(arguments):
        return str(violations[0])
    for name in arguments:
        if all(shape.declared and not shape.field(name).schemas for shape in document.root.shapes):
            return f"there is no field {preview(name)}"
    return ""


def _input(case: Case) -> Arguments:
    return case["operation"].get("input") or {}


def _expected(case: Case) -> bool | None:
    return next((one["expected"] for one in case["assertions"] if one["type"] == "isError"), None)


def _fields_in(value: Any, path: JsonPath) -> Iterator[JsonPath]:
    yield path
    if isinstance(value, dict):
        for name, field in value.items():
            yield from _fields_in(field, (*path, name))
    elif isinstance(value, list):
        for item in value:
            yield from _fields_in(item, path)


def _without_indexes(path: JsonPath) -> JsonPath:
    return tuple(step for step in path if isinstance(step, str))
