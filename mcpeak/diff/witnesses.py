"""Values that a shape allows and another schema may refuse. A validator has the last word."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from mcpeak.generate.numbers import Numbers, limit_of
from mcpeak.generate.samples import Sample, Sampler
from mcpeak.generate.shapes import Shape
from mcpeak.generate.strings import strings

_TRIES = 40
_MAX_SIZE = 100_000
_ODD_STRINGS = ("", " ", "A", "0", "-", "é")


def candidates(sampler: Sampler, shape: Shape, limits: Shape) -> Iterator[Any]:
    """Plain values first, then those at the edges of `shape` and just past `limits`."""
    plain = list(islice(sampler.of_shape(shape), _TRIES))
    yield from (sample.value for sample in plain[:1])
    if shape.json_type == "number":
        yield from _numbers(shape, limits)
    elif shape.kind == "string":
        for length in _sizes(shape, limits, "Length"):
            yield from islice(strings(shape, length), _TRIES)
        yield from _ODD_STRINGS
    elif shape.kind == "array":
        for length in (*_sizes(shape, limits, "Items"), 1, 2):
            if sample := sampler.with_length(shape, Sample([]), length):
                yield sample.value
    elif shape.kind == "object" and (
        base := sampler.with_fields(shape, Sample({}), shape.required)
    ):
        for size in (*_sizes(shape, limits, "Properties"), len(shape.named) + 1):
            if sample := sampler.with_size(shape, base, size):
                yield sample.value
    yield from (sample.value for sample in plain[1:])


def holding(
    sampler: Sampler, shape: Shape, step: str | int, values: Iterable[Any]
) -> Iterator[Any]:
    """Objects or arrays of this shape with each of the values at `step`."""
    bases = [sample.value for sample in islice(sampler.of_shape(shape), 3)]
    for value in islice(values, _TRIES):
        for base in bases:
            if isinstance(step, str) and isinstance(base, dict):
                sample = sampler.with_fields(shape, Sample(base | {step: value}), [step])
                yield from [sample.value] if sample else []
            elif isinstance(step, int) and isinstance(base, list):
                sample = sampler.with_length(shape, Sample(base), max(len(base), step + 1))
                yield from (
                    [[*sample.value[:step], value, *sample.value[step + 1 :]]] if sample else []
                )


def _sizes(shape: Shape, limits: Shape, unit: str) -> list[int]:
    most = limits.most(f"max{unit}")
    sizes = [
        shape.least(f"min{unit}"),
        None if most is None else most + 1,
        shape.most(f"max{unit}"),
    ]
    return [size for size in sizes if size is not None and size <= _MAX_SIZE]


def _numbers(shape: Shape, limits: Shape) -> Iterator[Any]:
    own = Numbers(shape)
    for outward in (-1, 1):
        if limit := limit_of(limits, outward):
            yield from own.beyond(limit)
        if limit := limit_of(shape, outward):
            yield from own.at(limit)
    with suppress(OverflowError):
        for number in islice(own.inside(), 3):
            yield from (number + part for part in (0.5, -0.5, 0.001, -0.001))
