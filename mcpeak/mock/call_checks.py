"""Assertions on the calls that a mock got."""

from collections.abc import Sequence
from typing import NamedTuple

from mcpeak.mock.arguments import includes
from mcpeak.mock.rejections import closest, differing_fields
from mcpeak.mock.server import Call
from mcpeak.problems import preview
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.plural import plural

_MAX_LISTED = 20


class Expected(NamedTuple):
    tool: str
    arguments: Json | None
    """None for any."""
    partial: bool

    def fits(self, call: Call) -> bool:
        if call.tool != self.tool or self.arguments is None:
            return call.tool == self.tool
        if self.partial:
            return includes(call.arguments, self.arguments)
        return canonical(call.arguments) == canonical(self.arguments)

    def __str__(self) -> str:
        if self.arguments is None:
            return self.tool
        return (
            f"{self.tool} with {'at least ' if self.partial else ''}{preview(self.arguments, 200)}"
        )


def count_failure(calls: Sequence[Call], expected: Expected, times: int | None) -> str | None:
    """`times` is None for at least one."""
    numbers = [number for number, call in enumerate(calls) if expected.fits(call)]
    if len(numbers) == times or (numbers and times is None):
        return None
    wanted = "a call" if times is None else plural(times, "call")
    heading = f"Expected {wanted} of {expected}, but got {len(numbers)}."
    return f"{heading}\n{_listing(calls, numbers) if numbers else _closest(calls, expected)}"


def order_failure(calls: Sequence[Call], order: Sequence[Expected]) -> str | None:
    """Other calls may come between those expected."""
    start = 0
    for expected in order:
        numbers = [number for number, call in enumerate(calls) if expected.fits(call)]
        later = next((number for number in numbers if number >= start), None)
        if later is not None:
            start = later + 1
            continue
        heading = f"Expected a call of {expected}"
        heading += f" after call {start}, {calls[start - 1].tool}." if start else "."
        if numbers:
            return f"{heading}\nIt came only earlier:\n{_listing(calls, numbers)}"
        return f"{heading}\n{_closest(calls, expected)}"
    return None


def misses_failure(calls: Sequence[Call]) -> str | None:
    numbers = [number for number, call in enumerate(calls) if call.answer.is_unanswered]
    if not numbers:
        return None
    heading = f"The mock had no response for {plural(len(numbers), 'call')}:"
    return f"{heading}\n{_listing(calls, numbers)}\n{calls[numbers[0]].answer.reason}"


def _closest(calls: Sequence[Call], expected: Expected) -> str:
    if not calls:
        return "The mock got no calls."
    numbers = [n for n, call in enumerate(calls) if call.tool == expected.tool] or range(len(calls))
    wanted = expected.tool + canonical(expected.arguments or {})
    number, *_ = closest(wanted, numbers, lambda n: calls[n].tool + canonical(calls[n].arguments))
    call = calls[number]
    fields = "its name"
    if call.tool == expected.tool:
        fields = differing_fields(expected.arguments or {}, call.arguments, expected.partial)
    heading = f"The closest of {plural(len(calls), 'call')} differs in {fields}:"
    return f"{heading}\n{_listing(calls, [number])}"


def _listing(calls: Sequence[Call], numbers: Sequence[int]) -> str:
    lines = [
        f"  call {number + 1}: {calls[number].tool} {preview(calls[number].arguments, 200)}"
        for number in numbers[:_MAX_LISTED]
    ]
    if len(numbers) > _MAX_LISTED:
        lines.append(f"  and {len(numbers) - _MAX_LISTED:,} more, in mock.calls")
    return "\n".join(lines)
