"""Findings as cases of a suite, which fail until the server is fixed."""

import os
from collections.abc import Sequence
from dataclasses import replace

from mcpeak.faults.model import Trial
from mcpeak.files import update_json, write_json
from mcpeak.generate.cases import slug
from mcpeak.model.references import escaped
from mcpeak.model.suite import Assertion, Case, Step, Suite, load_suite_json

_FAILS_SAFELY = Assertion(type="failsSafely", expected={})
_IS_ERROR = Assertion(type="isError", expected=True)


def as_case(trial: Trial, patience: float) -> Case:
    dependency = trial.dependency
    verdicts = [finding.verdict for finding in trial.findings if finding.fails]
    *before, healthy = _as_flow(dependency.case)
    needs_error = {"false-success", "protocol-error"} & {f.verdict for f in trial.findings}
    failing = replace(
        healthy,
        api=[dependency.in_suite | {"fault": trial.fault}],
        assertions=[_IS_ERROR, _FAILS_SAFELY] if needs_error else [_FAILS_SAFELY],
        save={},
        timeout_ms=round(patience * 1000),
    )
    # A server can also go down just after its answer.
    afterwards = [replace(healthy, assertions=(), save={})] if "crash" in verdicts else []
    return replace(
        dependency.case,
        id=slug(f"{dependency.tool} {dependency.route} {trial.fault}"),
        name=f"{dependency.tool} survives {trial.fault} on {dependency.route}",
        steps=[*before, failing, *afterwards],
        is_flow=True,
        replays_as=dependency.case.replays_as or dependency.case.id,
    )


def _as_flow(case: Case) -> Sequence[Step]:
    """In a flow, braces would be references."""
    if case.is_flow:
        return case.steps
    [step] = case.steps
    return [replace(step, operation=replace(step.operation, params=escaped(step.operation.params)))]


def save_cases(path: str, cases: Sequence[Case]) -> int:
    """Add those that the suite lacks, and give their number. The file need not exist."""
    if not os.path.exists(path):
        suite = Suite(id=slug(os.path.basename(path).partition(".")[0]), name="Faults", cases=[])
        document, write = suite.to_json(), write_json
    else:
        document, write = load_suite_json(path), update_json
    taken = {case["id"] for case in document["cases"]}
    new = {case.id: case.to_json() for case in cases if case.id not in taken}
    if new:
        document["cases"] += new.values()
        write(path, document)
    return len(new)
