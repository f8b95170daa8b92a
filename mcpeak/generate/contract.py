"""One tool's cases, with what they cover and what the user should know about them."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mcpeak.generate.changes import Change
from mcpeak.generate.costs import MAX_VALUE_DEPTH, MAX_VALUE_SIZE
from mcpeak.generate.probes import Place, Probe, Prober, value_at
from mcpeak.generate.real import Arguments, registered_in
from mcpeak.generate.samples import Sampler
from mcpeak.generate.shapes import Document
from mcpeak.generate.start import Start
from mcpeak.problems import JsonPath, format_path, preview
from mcpeak.schema import InvalidSchema
from mcpeak_recorder.canonical import canonical

MAX_CASES_PER_TOOL = 1_000

_UNSATISFIED = (
    "no valid input was found, so it has no cases. Its schema allows none, needs a fixture, or "
    f"demands over {MAX_VALUE_DEPTH} levels or {MAX_VALUE_SIZE:,} values and characters."
)


class Contract:
    """`calls` are real arguments, best first."""

    def __init__(self, tool: dict[str, Any], fixtures: Arguments, calls: list[Arguments]) -> None:
        self.probes: list[Probe] = []
        self.unanswered: list[Probe] = []
        self.notes: list[str] = []
        self.tried: Counter[str] = Counter()
        self.covered: Counter[str] = Counter()
        self._tool, self._mock = tool, registered_in(tool)
        try:
            self._document = Document(tool.get("inputSchema"))
        except InvalidSchema as error:
            self.notes.append(f"its input schema is invalid, so it has no cases: {error}.")
            return
        accepted = sorted(self._mock.accepted, key=len) if self._mock else []
        sampler = Sampler()
        start = Start(self._document, sampler, fixtures, calls + accepted)
        self.notes += start.faults
        if place := start.place():
            self._collect(self._probes(Prober(self._document, sampler), place))
        else:
            self.notes.append(_UNSATISFIED)

    def made_up(self) -> dict[JsonPath, Any]:
        """The first made-up value of each field in the valid cases."""
        values: dict[JsonPath, Any] = {}
        for probe in self.probes:
            for path in made_up_in(probe):
                values.setdefault(path, value_at(probe.input, path))
        return values

    def _probes(self, prober: Prober, start: Place) -> Iterator[Probe]:
        yield Probe(Change("success", "a valid input", ()), (), start.input, start.made_up)
        probes = prober.probes(self._document.root, start)
        yield from islice(probes, MAX_CASES_PER_TOOL)
        if next(probes, None):
            self.notes.append(f"only its first {MAX_CASES_PER_TOOL:,} rules have cases.")
        for arguments in self._mock.accepted if self._mock else ():
            if self._document.validator.is_valid(arguments):
                yield _registered("example", arguments)
            else:
                self.notes.append(
                    f"the mock answers {preview(arguments)}, which breaks the schema."
                )
        for arguments in self._mock.rejected if self._mock else ():
            yield _registered("rejects", arguments)

    def _collect(self, probes: Iterator[Probe]) -> None:
        accepted, rejected = (set(map(canonical, calls)) for calls in (self._mock or ((), ()))[:2])
        ignored = _ignored_rules(self._tool["inputSchema"])
        seen: dict[tuple[str, bool], bool] = {}
        for probe in probes:
            rule, key = probe.change.rule, canonical(probe.input)
            usable = probe.input is not None and rule not in ignored
            if usable and (key, probe.is_valid) not in seen:
                if probe.is_valid and self._mock and key not in accepted:
                    usable = self._mock.catch_all and key not in rejected
                    self.unanswered += [] if usable or key in rejected else [probe]
                elif not probe.is_valid:
                    usable = key not in accepted
                self.probes += [probe] if usable else []
                seen[key, probe.is_valid] = usable
            self.tried[rule] += 1
            self.covered[rule] += usable and seen[key, probe.is_valid]
        self.notes += [note for rule, note in ignored.items() if rule in self.tried]


def made_up_in(probe: Probe) -> list[JsonPath]:
    """Leaves out a value that the probe itself set from the schema's limits or lists."""
    if not probe.is_valid:
        return []
    changed = probe.change.label.startswith(
        ("bound", "branch-enum", "branch-boolean", "branch-without")
    )
    return [
        path for path in probe.made_up if not (changed and path[: len(probe.path)] == probe.path)
    ]


def describe(probe: Probe) -> str:
    return probe.change.words.replace("{}", format_path(probe.path) or "the input", 1)


def _registered(rule: str, arguments: Arguments) -> Probe:
    values = preview(list(arguments.values()), 40)
    return Probe(
        Change(f"{rule}-{{}}-{values}", preview(arguments).replace("{}", "{ }"), ()), (), arguments
    )


def _ignored_rules(schema: Any) -> dict[str, str]:
    """Rules that the library which wrote this schema states and does not enforce."""
    keys = list(schema) if isinstance(schema, dict) else []
    if keys[-1:] == ["$schema"] and "draft-07" in schema["$schema"]:
        return {"undeclared": "undeclared fields are not tried: Zod 3 drops them without an error."}
    if "title" in keys and "$schema" not in keys:
        return {"unique": "repeated items are not tried: Pydantic merges them without an error."}
    return {}
