"""A contract suite for a list of tools."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mcpeak.generate.cases import (
    Case,
    Ids,
    call_case,
    hints_of,
    listing_case,
    named_tools,
    slug,
    suite_of,
)
from mcpeak.generate.contract import Contract, describe, made_up_in
from mcpeak.generate.probes import Probe
from mcpeak.generate.real import Arguments
from mcpeak.generate.update import Existing
from mcpeak.problems import format_path, preview, suggest
from mcpeak.schema import InvalidSchema, Schema
from mcpeak.terminal import plural
from mcpeak_recorder.errors import UserError


class Coverage(NamedTuple):
    """`rules` gives, for each kind of rule, how many have a case and how many there are."""

    tool: str
    cases: int
    rules: dict[str, tuple[int, int]]

    def __str__(self) -> str:
        rules = ", ".join(f"{rule} {done}/{total}" for rule, (done, total) in self.rules.items())
        return f"{self.tool}: {plural(self.cases, 'case')}" + (rules and f" ({rules})")


class Generated(NamedTuple):
    suite: dict[str, Any]
    notes: list[str]
    coverage: list[Coverage]


def generate_suite(
    tools: Sequence[Any],
    *,
    suite_id: str = "contract",
    name: str = "Contract",
    fixtures: Mapping[str, Arguments] | None = None,
    recorded: Mapping[str, list[Arguments]] | None = None,
    include_destructive: bool = False,
    update: dict[str, Any] | None = None,
) -> Generated:
    """`tools` are as `tools/list` gives them. `update` is a valid suite to add to."""
    by_name, fixtures, recorded = named_tools(tools), fixtures or {}, recorded or {}
    if not by_name:
        raise UserError("The server lists no tools.", "Check that it is the server you meant.")
    suite = update or suite_of(suite_id, name, [])
    existing, cases = Existing(suite["cases"]), list(suite["cases"])
    ids = Ids(case["id"] for case in cases)
    withheld = {
        name for name, tool in by_name.items() if _is_destructive(tool) and not include_destructive
    }
    notes, coverage = [], []
    for name, tool in by_name.items():
        if name in withheld:
            coverage.append(Coverage(name, 0, {}))
            continue
        calls = existing.valid_inputs(name) + sorted(recorded.get(name, ()), key=len)
        contract = Contract(tool, fixtures.get(name, {}), calls)
        absent = [probe for probe in contract.probes if not existing.holds(name, probe)]
        cases += [_case(ids, tool, one) for one in absent if not existing.knows_field(name, one)]
        labels = (slug(_label(name, one)) for one in absent if existing.knows_field(name, one))
        if not_added := ", ".join(label for label in labels if label not in ids):
            notes.append(f"{name}: not added, since the suite knows their fields: {not_added}.")
        notes += [f"{name}: {note}" for note in _notes_on(tool, contract)]
        rules = {rule: (contract.covered[rule], total) for rule, total in contract.tried.items()}
        coverage.append(Coverage(name, len(contract.probes), rules))
    notes += _notes_on_all(by_name, withheld, fixtures)
    notes += existing.misfits(by_name, withheld)
    cases = cases or [listing_case("listed", by_name)]
    return Generated(suite | {"cases": cases}, notes, coverage)


def _case(ids: Ids, tool: dict[str, Any], probe: Probe) -> Case:
    name = f"{tool['name']} {'accepts' if probe.is_valid else 'rejects'} {describe(probe)}"
    if made_up := made_up_in(probe):
        name += (
            f" (made up: {', '.join(map(format_path, made_up[:5]))}{', …' * (len(made_up) > 5)})"
        )
    case_id = ids.take(_label(tool["name"], probe))
    case = call_case(case_id, name, tool["name"], probe.input, is_error=not probe.is_valid)
    if probe.change.rule == "success" and _is_schema(output := tool.get("outputSchema")):
        case["assertions"].append({"type": "structuredContentMatchesSchema", "schema": output})
    return case


def _label(tool: str, probe: Probe) -> str:
    return f"{tool}-{probe.change.label.replace('{}', '-'.join(map(str, probe.path)), 1)}"


def _is_schema(value: Any) -> bool:
    try:
        return isinstance(value, dict) and bool(Schema(value))
    except InvalidSchema:
        return False


def _is_destructive(tool: dict[str, Any]) -> bool:
    return hints_of(tool).get("destructiveHint") is True


def _notes_on(tool: dict[str, Any], contract: Contract) -> Iterator[str]:
    yield from contract.notes
    if made_up := contract.made_up():
        values = (f"{format_path(path)} = {preview(value, 40)}" for path, value in made_up.items())
        yield f"made up {', '.join(values)}."
    if contract.unanswered:
        labels = (slug(_label(tool["name"], probe)) for probe in contract.unanswered)
        yield f"left out, since the mock has no answer: {', '.join(labels)}."
    if (
        isinstance(execution := tool.get("execution"), dict)
        and execution.get("taskSupport") == "required"
    ):
        yield "it runs only as a task, so the server may refuse its valid cases."


def _notes_on_all(
    tools: dict[str, dict[str, Any]], withheld: set[str], fixtures: Mapping[str, Arguments]
) -> Iterator[str]:
    for name in fixtures:
        if name not in tools:
            yield f"The fixtures name no tool with {preview(name)}.{suggest(name, tools)}"
    if names := [name for name in tools if name in withheld]:
        yield f"Destructive, so not called without --include-destructive: {', '.join(names)}."
    if names := [name for name, tool in tools.items() if not hints_of(tool)]:
        yield f"Without annotations, so check that they are safe to call: {', '.join(names)}."
