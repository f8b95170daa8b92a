"""One tool's cases, with what they cover and what the user should know about them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from mcpeak.generate.budget import TooComplex
from mcpeak.generate.changes import Change
from mcpeak.generate.costs import MAX_VALUE_DEPTH, MAX_VALUE_SIZE
from mcpeak.generate.document import Document
from mcpeak.generate.places import Place, field_names
from mcpeak.generate.probes import Probe, Prober
from mcpeak.generate.real import ALL_TOOLS, Arguments, Fixtures, registered_in
from mcpeak.generate.samples import Sampler
from mcpeak.generate.start import Start
from mcpeak.generate.unique import UniqueNames, with_stand_in
from mcpeak.problems import preview
from mcpeak.schema import InvalidSchema
from mcpeak_recorder.base.canonical import canonical

MAX_CASES_PER_TOOL = 1_000

_SIMPLIFY = "Simplify its unions, patterns or sizes, or write its cases by hand."
_UNSATISFIED = (
    "no valid input was found, so it has no cases. Its schema allows none, needs a fixture, or "
    f"demands over {MAX_VALUE_DEPTH} levels or {MAX_VALUE_SIZE:,} values and characters."
)


class Contract:
    """The probes of one tool. `calls` are real arguments, best first."""

    def __init__(self, tool: dict[str, Any], fixtures: Fixtures, calls: list[Arguments]) -> None:
        self.fields: set[str] = set()
        self._tool = tool
        self.probes: list[Probe] = []
        self.unanswered: list[Probe] = []
        self.untested: list[Probe] = []
        self.notes: list[str] = []
        self._testers: list[tuple[str, Probe]] = []
        self._mock = registered_in(tool)
        try:
            self._document = Document(tool.get("inputSchema"))
            self._derive(fixtures, calls)
        except InvalidSchema as error:
            self.notes.append(f"its input schema is invalid, so it has {self._extent}: {error}.")
        except TooComplex, RecursionError:
            self.notes.append(
                f"its schema takes too much work, so it has {self._extent}. {_SIMPLIFY}"
            )

    @property
    def _extent(self) -> str:
        return "cases for only some of its rules" if self._testers else "no cases"

    def rules(self, held: list[Probe]) -> dict[str, tuple[int, int]]:
        """For each kind of rule, how many the `held` probes test, and how many there are."""
        counts: dict[str, tuple[int, int]] = {}
        in_suite = set(held)
        for rule, tester in self._testers:
            done, total = counts.get(rule, (0, 0))
            counts[rule] = (done + (tester in in_suite), total + 1)
        return counts

    def _derive(self, fixtures: Fixtures, calls: list[Arguments]) -> None:
        self.fields = {name for shape in self._document.root.shapes for name in shape.declared}
        shared = fixtures.get(ALL_TOOLS, {})
        own = {name: shared[name] for name in shared if name in self.fields}
        own |= fixtures.get(self._tool["name"], {})
        accepted = sorted(self._mock.accepted, key=len) if self._mock else []
        sampler = Sampler()
        start = Start(self._document, sampler, with_stand_in(own), calls + accepted)
        self.notes += start.faults
        if place := start.place():
            self._collect(self._probes(Prober(self._document, sampler), place))
        else:
            self.notes.append(_UNSATISFIED)

    def _probes(self, prober: Prober, start: Place) -> Iterator[Probe]:
        yield Probe(Change("success", "a valid input", ()), (), start.input, start.made_up)
        probes = prober.probes(start)
        yield from islice(probes, MAX_CASES_PER_TOOL)
        if next(probes, None):
            self.notes.append(f"only its first {MAX_CASES_PER_TOOL:,} rules have cases.")
        if prober.passed_over:
            names = field_names(list(prober.passed_over))
            self.notes.append(f"too deep or too often used for cases inside them: {names}.")
        for arguments in self._mock.accepted if self._mock else ():
            if self._document.validator.is_valid(arguments):
                yield _registered("example", arguments)
            else:
                shown = preview(arguments)
                self.notes.append(f"the mock answers {shown}, which breaks the schema.")
        for arguments in self._mock.rejected if self._mock else ():
            yield _registered("rejects", arguments)

    def _collect(self, probes: Iterator[Probe]) -> None:
        """Rules whose inputs are equal share the first one's case."""
        firsts: dict[tuple[str, bool], Probe] = {}
        unique = UniqueNames(self._tool, self._document)
        for probe in probes:
            first = firsts.setdefault((canonical(probe.input), probe.is_valid), probe)
            self._testers.append((probe.rule, first))
            if probe.input is None:
                self.untested.append(probe)
            elif first is not probe:
                continue
            elif not self._mock:
                unique.apply(probe)
                self.probes.append(probe)
            elif self._mock.passes(probe.input, probe.is_valid):
                self.probes.append(probe)
            else:
                self.unanswered.append(probe)


def _registered(rule: str, arguments: Arguments) -> Probe:
    label = f"{rule}-{{}}-{preview(list(arguments.values()), 40)}"
    return Probe(Change(label, preview(arguments).replace("{}", "{ }"), ()), (), arguments)
