"""Numbers at, inside and just outside a schema's limits, in exact arithmetic."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import reduce
from itertools import takewhile
from math import ceil, gcd, lcm
from typing import NamedTuple

from mcpeak.generate.shapes import Shape

# Zod states this limit on every integer, though the author set none.
_UNLIMITED = 2**53 - 1
_NEAR = 12
_MAX_STEPS = 2_000
# Leaves room to add steps without passing the largest float.
_LARGEST = 10**300

Number = int | float
Exact = int | Fraction


class Limit(NamedTuple):
    """`outward` is 1 for a maximum and -1 for a minimum."""

    value: Exact
    exclusive: bool
    outward: int


def limit_of(shape: Shape, outward: int) -> Limit | None:
    plain, strict = (
        ("maximum", "exclusiveMaximum") if outward > 0 else ("minimum", "exclusiveMinimum")
    )
    limits = [
        Limit(_exact(number), keyword == strict, outward)
        for keyword in (plain, strict)
        for number in shape.every(keyword)
        if number * outward < _UNLIMITED
    ]
    return min(limits, key=lambda one: (one.value * outward, not one.exclusive), default=None)


class Numbers:
    def __init__(self, shape: Shape) -> None:
        self._divisors = shape.every("multipleOf")
        self._is_integer = shape.kind == "integer"
        steps = [*map(_exact, self._divisors), *[1] * self._is_integer]
        self._step = reduce(_common_multiple, steps) if steps else None
        self.lower, self.upper = limit_of(shape, -1), limit_of(shape, 1)

    def inside(self) -> Iterator[Number]:
        """Upward from the allowed number nearest to 1, then downward."""
        low = self._edge(self.lower) if self.lower else -_LARGEST
        high = self._edge(self.upper) if self.upper else _LARGEST
        step = self._step or (Fraction(high - low, 4) if 0 < high - low < 4 else 1)
        near_one = step * ceil(Fraction(1, step)) if self._step else 1
        start = min(max(near_one, low), high)
        upward = (start + n * step for n in range(_MAX_STEPS))
        downward = (start - n * step for n in range(1, _MAX_STEPS))
        for values in (upward, downward):
            yield from self._agreed(takewhile(lambda value: low <= value <= high, values))

    def at(self, limit: Limit) -> Iterator[Number]:
        step = (self._step or 0) * limit.outward
        return self._agreed(self._edge(limit) - n * step for n in range(_NEAR))

    def beyond(self, limit: Limit) -> Iterator[Number]:
        step = (self._step or 1) * limit.outward
        first = limit.value if limit.exclusive and not self._step else self._edge(limit) + step
        return self._agreed(first + n * step for n in range(_NEAR))

    def between_multiples(self, value: Number) -> Iterator[Number]:
        offset = 1 if self._is_integer else Fraction(self._step or 1, 2)
        return (_number(_exact(value) + sign * offset) for sign in (1, -1))

    def _edge(self, limit: Limit) -> Exact:
        """The last allowed number, or one close to a limit that has no last."""
        if self._step:
            steps, rest = divmod(limit.value * limit.outward, self._step)
            return (steps - (limit.exclusive and not rest)) * self._step * limit.outward
        width = self.upper.value - self.lower.value if self.upper and self.lower else 1
        return limit.value - limit.exclusive * limit.outward * Fraction(min(width, 1), 100)

    def _agreed(self, values: Iterable[Exact]) -> Iterator[Number]:
        """Leave out multiples that float division denies, as it denies 0.3 of 0.1."""
        for number in map(_number, values):
            if all(isinstance(by, int) or (number / by).is_integer() for by in self._divisors):
                yield number


def _exact(number: Number) -> Exact:
    number = max(-_LARGEST, min(number, _LARGEST))
    return number if isinstance(number, int) else Fraction(str(number))


def _number(value: Exact) -> Number:
    return value.numerator if value.denominator == 1 else float(value)


def _common_multiple(a: Exact, b: Exact) -> Fraction:
    return Fraction(lcm(a.numerator, b.numerator), gcd(a.denominator, b.denominator))
