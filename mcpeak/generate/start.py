"""The valid input that a tool's other cases each change in one place."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from mcpeak.generate.document import Document
from mcpeak.generate.places import Place
from mcpeak.generate.real import Arguments
from mcpeak.generate.samples import Sample, Sampler
from mcpeak.generate.shapes import Node
from mcpeak.problems import preview, suggest

_TRIES = 20


class Start:
    """Teaches the sampler the real values: fixtures, then `calls` in their order."""

    def __init__(
        self, document: Document, sampler: Sampler, fixtures: Arguments, calls: list[Arguments]
    ) -> None:
        self._document, self._sampler, self._calls = document, sampler, calls
        self._shapes = document.root.shapes
        self._fixed = {name: s for name, value in fixtures.items() if (s := self._fit(name, value))}
        self.faults = [
            self._fault(name, fixtures[name]) for name in fixtures if name not in self._fixed
        ]
        self._real: dict[str, Sample] = {}
        called = ((name, Sample(value)) for call in calls for name, value in call.items())
        for name, sample in chain(self._fixed.items(), called):
            if name not in self._real:
                for node in self._fields(name, sample.value):
                    self._real[name] = sample
                    sampler.prefer(node, sample)

    def place(self) -> Place | None:
        for fields in chain(self._from_calls(), self._from_schema()):
            if self._document.verdict(fields):
                made_up = ((name,) for name in fields if self._is_made_up(name, fields[name]))
                return Place(fields, made_up=tuple(made_up))
        return None

    def _from_calls(self) -> Iterator[Arguments]:
        for call in self._calls:
            for shape in self._shapes:
                if whole := self._sampler.with_fields(shape, Sample(call), shape.required):
                    yield _overlaid(whole.value, self._fixed)

    def _from_schema(self) -> Iterator[Arguments]:
        for sample in islice(self._sampler.of_node(self._document.root), _TRIES):
            yield _overlaid(sample.value, self._real)
            yield sample.value

    def _fields(self, name: str, value: Any) -> list[Node]:
        nodes = (shape.field(name) for shape in self._shapes)
        return [node for node in nodes if self._document.fits(node.schemas, value)]

    def _fit(self, name: str, value: Any) -> Sample | None:
        """A fixture for an object may give only some of its fields."""
        nodes = [node for shape in self._shapes if (node := shape.field(name)).schemas]
        options = (
            self._sampler.with_fields(shape, Sample(value), shape.required)
            for node in nodes
            for shape in node.shapes
            if shape.kind == "object" and isinstance(value, dict)
        )
        samples = filter(None, chain([Sample(value)], options))
        return next((s for s in samples if nodes and self._fields(name, s.value)), None)

    def _fault(self, name: str, value: Any) -> str:
        declared = [name for shape in self._shapes for name in shape.declared]
        if name not in declared:
            return f"the fixture {preview(name)} names no field.{suggest(name, declared)}"
        violations = self._document.validator.violations({name: value})
        reason = next((f" ({one})" for one in violations if one.path[:1] == (name,)), "")
        return f"the fixture {preview(name)} breaks the schema{reason}, so it was not used."

    def _is_made_up(self, name: str, value: Any) -> bool:
        if name in self._real:
            return self._real[name].made_up
        firsts = (self._sampler.first(shape.field(name)) for shape in self._shapes)
        return Sample(value, made_up=False) not in firsts


def _overlaid(fields: Arguments, real: dict[str, Sample]) -> Arguments:
    return {name: real[name].value if name in real else value for name, value in fields.items()}
