"""One tool's cases, with what they cover and what the user should know about them."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mcpeak.generate.changes import Change
from mcpeak.generate.costs import MAX_VALUE_DEPTH, MAX_VALUE_SIZE
from mcpeak.generate.probes import MAX_FIELD_DEPTH, Place, Probe, Prober
from mcpeak.generate.real import Arguments, registered_in
from mcpeak.generate.samples import Sampler
from mcpeak.generate.shapes import Document
from mcpeak.generate.start import Start
from mcpeak.problems import preview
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
        self._tried: Counter[str] = Counter()
        self._covered: Counter[str] = Counter()
        self._mock = registered_in(tool)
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

    def rules(self) -> dict[str, tuple[int, int]]:
        return {rule: (self._covered[rule], total) for rule, total in self._tried.items()}

    def _probes(self, prober: Prober, start: Place) -> Iterator[Probe]:
        yield Probe(Change("success", "a valid input", ()), (), start.input, start.made_up)
        probes = prober.probes(start)
        yield from islice(probes, MAX_CASES_PER_TOOL)
        if next(probes, None):
            self.notes.append(f"only its first {MAX_CASES_PER_TOOL:,} rules have cases.")
        elif prober.met_depth_limit:
            self.notes.append(f"fields more than {MAX_FIELD_DEPTH} levels deep have no cases.")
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
        kept: dict[tuple[str, bool], bool] = {}
        for probe in probes:
            rule, key = probe.change.rule, (canonical(probe.input), probe.is_valid)
            self._tried[rule] += 1
            if (waiver := probe.change.waiver) and waiver not in self.notes:
                self.notes.append(waiver)
            if probe.input is None or waiver:
                continue
            if key not in kept:
                kept[key] = not self._mock or self._mock.passes(probe.input, probe.is_valid)
                (self.probes if kept[key] else self.unanswered).append(probe)
            self._covered[rule] += kept[key]


def _registered(rule: str, arguments: Arguments) -> Probe:
    values = preview(list(arguments.values()), 40)
    return Probe(
        Change(f"{rule}-{{}}-{values}", preview(arguments).replace("{}", "{ }"), ()), (), arguments
    )
