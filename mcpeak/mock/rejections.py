"""What the mock says when no response answers a call."""

from collections.abc import Collection, Mapping

from mcpeak.mock.cards import registered_arguments
from mcpeak.problems import preview, suggest
from mcpeak.protocol.revisions import Json
from mcpeak.schema import Violation
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import format_path

MAX_CLOSEST = 5
_MAX_NAMES = 20
_COMPARED_LENGTH = 500


def unknown_tool(name: str, tools: Collection[str]) -> str:
    declared = _some(tools) or "no tools"
    return f"Unknown tool {preview(name)}.{suggest(name, tools)} The mock declares {declared}."


def broken_schema(name: str, violations: list[Violation]) -> str:
    return (
        f"Input validation error: {'; '.join(map(str, violations))}.\n"
        f"To make this rejection deliberate, add a response for {preview(name)} "
        'with these "args" and "isError": true.'
    )


def miss(name: str, arguments: Json, slots: Mapping[str, int], responses: list[Json]) -> str:
    lines = [f"The mock has no response for {preview(name)} with {preview(arguments, 300)}."]
    if slots:
        lines.append(f"Closest registered arguments, of {len(slots):,}:")
        lines += [
            _compared(responses[slots[claim]], arguments) for claim in _closest(arguments, slots)
        ]
    lines.append('Add a response with these "args", or one without "args" as a catch-all.')
    return "\n".join(lines)


def _closest(arguments: Json, claims: Collection[str]) -> list[str]:
    """Rank by shared runs of three characters, which finds both equal fields and misspellings."""
    wanted = canonical(arguments)[:_COMPARED_LENGTH]
    runs = [wanted[start : start + 3] for start in range(len(wanted))]

    def likeness(claim: str) -> float:
        text = claim[:_COMPARED_LENGTH]
        return len([run for run in runs if run in text]) / (len(text) + len(runs))

    return sorted(claims, key=likeness, reverse=True)[:MAX_CLOSEST]


def _compared(response: Json, arguments: Json) -> str:
    registered, partial = registered_arguments(response), "argsInclude" in response
    differing = [
        format_path([key])
        for key in (registered if partial else registered | arguments)
        if key not in registered
        or key not in arguments
        or canonical(registered[key]) != canonical(arguments[key])
    ]
    kind = "argsInclude " if partial else ""
    return f"  {kind}{preview(registered, 200)} (differs in {_some(differing)})"


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(list(names)[:_MAX_NAMES]) + more
