"""A contract suite for a list of tools."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mcpeak.generate.cases import (
    Case,
    Ids,
    call_case,
    hints_of,
    is_destructive,
    listing_case,
    named_tools,
    suite_of,
)
from mcpeak.generate.contract import Contract
from mcpeak.generate.places import field_name, field_names
from mcpeak.generate.probes import Probe
from mcpeak.generate.real import ALL_TOOLS, Arguments, Fixtures, registered_in
from mcpeak.generate.unique import has_stand_in, with_reference
from mcpeak.generate.update import Existing
from mcpeak.model.assertion_schemas import schema_problems
from mcpeak.model.references import escaped
from mcpeak.problems import preview, suggest
from mcpeak.protocol.revisions import member
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import JsonPath, value_at
from mcpeak_recorder.base.plural import plural

# By the rule, and the `$schema` that the library writes.
_LENIENCIES = {
    ("undeclared", "http://json-schema.org/draft-07/schema#"): (
        "Zod 3 accepts undeclared fields outside a strict() object"
    ),
    ("unique", None): "Pydantic accepts repeated items for a set",
}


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
    fixtures: Fixtures | None = None,
    recorded: Mapping[str, list[Arguments]] | None = None,
    include_destructive: bool = False,
    update: dict[str, Any] | None = None,
) -> Generated:
    """`tools` are as `tools/list` gives them. `update` is a valid suite to add to."""
    by_name, fixtures, recorded = named_tools(tools), fixtures or {}, recorded or {}
    if not by_name:
        raise UserError("There are no tools to generate from.", "Name a server that lists some.")
    suite = update or suite_of(suite_id, name, [])
    existing, cases = Existing(suite["cases"]), list(suite["cases"])
    ids = Ids(case["id"] for case in cases)
    withheld = set() if include_destructive else {n for n in by_name if is_destructive(by_name[n])}
    coverage = {tool: Coverage(tool, 0, {}) for tool in by_name}
    fields: set[str] = set()
    concerned: dict[str, list[str]] = {}
    for tool in (tool for tool in by_name if tool not in withheld):
        calls = existing.valid_inputs(tool) + sorted(recorded.get(tool, ()), key=len)
        contract = Contract(by_name[tool], fixtures, calls)
        fields |= contract.fields
        is_mocked = registered_in(by_name[tool]) is not None
        held, new, absent = existing.split(tool, contract.probes, is_mocked=is_mocked)
        cases += [_case(ids, by_name[tool], probe) for probe in new]
        for note in _notes_on(by_name[tool], contract, new, absent):
            concerned.setdefault(note, []).append(tool)
        coverage[tool] = Coverage(tool, len(held + new), contract.rules(held + new))
    notes = [f"{', '.join(names)}: {note}" for note, names in concerned.items()]
    notes += [*_notes_on_all(by_name, withheld, fixtures), *existing.misfits(by_name, withheld)]
    for field in sorted(fixtures.get(ALL_TOOLS, {}).keys() - fields):
        notes.append(f"The fixture {preview(field)} names no tool's field.{suggest(field, fields)}")
    _make_names_unique(cases, first_new=len(suite["cases"]))
    cases = cases or [listing_case("listed", by_name)]
    return Generated(suite | {"cases": cases}, notes, list(coverage.values()))


def _case(ids: Ids, tool: dict[str, Any], probe: Probe) -> Case:
    name = f"{tool['name']} {'accepts' if probe.is_valid else 'rejects'} {probe.words}"
    if probe.made_up:
        name += f" (made up: {field_names(probe.made_up)})"
    case_id = ids.take(probe.case_id(tool["name"]))
    case = call_case(case_id, name, tool["name"], probe.input, is_error=not probe.is_valid)
    output = tool.get("outputSchema") if probe.rule == "success" else None
    if isinstance(output, dict) and not schema_problems(output):
        case["assertions"].append({"type": "structuredContentMatchesSchema", "schema": output})
    if has_stand_in(probe.input):
        # References are filled in only in steps.
        step = {key: case.pop(key) for key in ("operation", "assertions")}
        case["steps"] = [with_reference(escaped(step))]
    return case


def _make_names_unique(cases: list[Case], first_new: int) -> None:
    """Reports that know a case by its name would show only one of two."""
    taken = {case["name"] for case in cases[:first_new]}
    for case in cases[first_new:]:
        if case["name"] in taken:
            case["name"] += f" ({case['id']})"
        taken.add(case["name"])


def _notes_on(
    tool: dict[str, Any], contract: Contract, new: list[Probe], absent: list[Probe]
) -> Iterator[str]:
    yield from contract.notes
    made_up: dict[JsonPath, str] = {}
    for probe in new:
        for path in probe.made_up:
            if path not in made_up:
                made_up[path] = preview(with_reference(value_at(probe.input, path)), 40)
    if made_up:
        yield f"made up {', '.join(f'{field_name(path)} = {made_up[path]}' for path in made_up)}."
    rules = {probe.rule for probe in new}
    for (rule, dialect), leniency in _LENIENCIES.items():
        if rule in rules and member(tool, "inputSchema", "$schema") == dialect:
            yield f"{leniency}. If the server is meant to, delete the {rule} cases."
    formats = [probe for probe in contract.untested if probe.rule == "format"]
    others = [probe for probe in contract.untested if probe.rule != "format"]
    for lead, probes in (
        ("left out, since a server may ignore a format", formats),
        ("left out, since no sound input tests the rule alone", others),
        ("left out, since the mock has no answer", contract.unanswered),
        ("not added, since the suite knows their fields (copy them from a new file)", absent),
    ):
        if ids := dict.fromkeys(probe.case_id(tool["name"]) for probe in probes):
            yield f"{lead}: {', '.join(ids)}."
    execution = tool.get("execution")
    if isinstance(execution, dict) and execution.get("taskSupport") == "required":
        yield "it runs only as a task, so the server may refuse its valid cases."


def _notes_on_all(
    tools: dict[str, dict[str, Any]], withheld: set[str], fixtures: Fixtures
) -> Iterator[str]:
    for name in fixtures:
        if name not in tools and name != ALL_TOOLS:
            yield f"The fixtures name no tool with {preview(name)}.{suggest(name, tools)}"
    if names := [name for name in tools if name in withheld]:
        yield f"Destructive, so not called without --include-destructive: {', '.join(names)}."
    if names := [name for name, tool in tools.items() if not hints_of(tool)]:
        yield f"Without annotations, so check that they are safe to call: {', '.join(names)}."
