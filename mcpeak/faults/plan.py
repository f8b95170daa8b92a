"""Learning from a healthy replay which routes each tool calls, and what it answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from mcpeak.faults.model import Dependency, Plan
from mcpeak.generate.cases import hints_of, is_destructive
from mcpeak.model.references import as_text
from mcpeak.model.suite import Case, Json, Suite
from mcpeak.problems import preview, suggest
from mcpeak.runner.case import run_case
from mcpeak.runner.events import CaseFinished, StepResult
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.runner.setup import Selection, open_server
from mcpeak_recorder import CALL_TOOL, Exchange, Override, Request, Routes, open_recording
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import leaves
from mcpeak_recorder.base.urls import split_url

_NEXT_STEP = "Record a case in which it succeeds, and check that `mcpeak test --session` passes."
_ROUTE_WORD = re.compile(r"[A-Za-z._$:-]*|v?\d\.\d|v\d+\w*|oauth2")


def make_plan(
    selection: Selection,
    faults: Sequence[str],
    tools: Sequence[str] = (),
    *,
    include_destructive: bool,
) -> Plan:
    """Without `tools`, for all of them. Raises UserError when there is nothing to try."""
    assert selection.setup.recording
    with open_server([selection]) as server, open_recording(selection.setup.recording) as recording:
        server.ready()
        planner = _Planner(selection.suite, server, Routes(recording), include_destructive)
        cases = list(planner.runnable(selection.cases))
        first_pass = [run_case(selection.suite, case, server) for case in cases]
        # What differs on a second server differs in each run.
        server.stop()
        second_pass = [run_case(selection.suite, case, server) for case in cases]
        for index, results in enumerate(zip(first_pass, second_pass, strict=True)):
            planner.add(*results, earlier=cases[:index])
        found, notes = planner.dependencies(), planner.notes()
    called = {dependency.tool for dependency in found}
    if unknown := next((tool for tool in tools if tool not in called), None):
        cause = f"No case shows {preview(unknown)} calling an API.{suggest(unknown, called)}"
        raise UserError(" ".join([cause, *notes]), _NEXT_STEP)
    if not found:
        raise UserError(" ".join(["No case shows a tool calling an API.", *notes]), _NEXT_STEP)
    chosen = [dependency for dependency in found if dependency.tool in (tools or called)]
    return Plan(dependencies=chosen, faults=faults, left_out=notes)


class _Planner:
    def __init__(
        self, suite: Suite, server: ServerUnderTest, routes: Routes, include_destructive: bool
    ) -> None:
        self._suite, self._server, self._routes = suite, server, routes
        self._output = server.output
        tools = server.tools
        self._withheld = {n for n in tools if is_destructive(tools[n]) and not include_destructive}
        self._skipped_tools: dict[str, None] = {}
        self._failed_cases: list[str] = []
        self._found: dict[tuple[str, str], Dependency] = {}

    def runnable(self, cases: Sequence[Case]) -> Iterator[Case]:
        """Each as far as its first destructive step. In a replay there is nothing to clean up."""
        for case in cases:
            steps = []
            for step in case.steps:
                if step.operation.method == CALL_TOOL and step.operation.name in self._withheld:
                    self._skipped_tools[step.operation.name] = None
                    break
                steps.append(step)
            if steps and not case.skip and not case.uses_api:
                yield replace(case, steps=steps, cleanup=())

    def add(self, first: CaseFinished, second: CaseFinished, earlier: Sequence[Case]) -> None:
        known = set[str]()
        for index, (step, again) in enumerate(zip(first.steps, second.steps, strict=True)):
            if step.diagnostics or again.diagnostics:
                self._failed_cases.append(first.case.id)
                return
            assert step.interaction and step.http and step.answer and again.answer
            operation = step.interaction.operation
            known |= {as_text(leaf) for _, leaf in leaves(operation.params)}
            if operation.method != CALL_TOOL or step.answer.get("isError"):
                continue
            case = replace(first.case, steps=first.case.steps[: index + 1])
            for sent in step.http.sent:
                route = _route(sent.request, known)
                if (operation.name, route) not in self._found:
                    dependency = self._dependency(case, earlier, step, again.answer, route)
                    self._found[operation.name, route] = dependency

    def dependencies(self) -> list[Dependency]:
        return sorted(self._found.values(), key=lambda dependency: dependency.tool)

    def notes(self) -> list[str]:
        notes = []
        if names := ", ".join(self._skipped_tools):
            notes.append(f"Destructive, so not called without --include-destructive: {names}.")
        if ids := ", ".join(self._failed_cases):
            notes.append(f"Left out, since they fail in a healthy replay: {ids}.")
        return [self._output.text(note) for note in notes]

    def _dependency(
        self, case: Case, earlier: Sequence[Case], step: StepResult, again: Json, route: str
    ) -> Dependency:
        assert step.interaction and step.http and step.answer
        tool = step.interaction.operation.name
        requests = [sent.request for sent in step.http.sent]
        first = next(filter(Override(route=route).covers, requests))
        shown = self._without_hidden_segments(route, first)
        alike = list(filter(Override(route=shown).covers, requests))
        in_suite: Json = {"route": shown}
        if not all(map(Override(route=route).covers, alike)):
            in_suite["call"] = alike.index(first) + 1
        return Dependency(
            tool=self._output.text(tool),
            route=shown,
            case_id=self._output.text(case.id),
            suite=self._suite,
            case=case,
            earlier=earlier,
            real_route=route,
            in_suite=in_suite,
            may_write=hints_of(self._server.tools.get(tool, {})).get("readOnlyHint") is not True,
            healthy_answers=(step.answer, again),
            healthy_requests=requests,
        )

    def _without_hidden_segments(self, route: str, request: Request) -> str:
        stored = self._output.redactor.request(request)
        readable = self._routes.route(Exchange(stored)).split("/")[1:]
        real = route.split("/")[1:]
        segments = ("*" if was == "*" else now for was, now in zip(real, readable, strict=False))
        return f"{request.method} {split_url(stored.url).hostname}/{'/'.join(segments)}"


def _route(request: Request, arguments: set[str]) -> str:
    """With `*` for each segment that is an id, or that the case supplied."""
    url = split_url(request.url)
    segments = [
        segment if _ROUTE_WORD.fullmatch(segment) and unquote(segment) not in arguments else "*"
        for segment in url.path.split("/")[1:]
    ]
    return f"{request.method} {url.hostname}/{'/'.join(segments)}"
