"""What the mock says when no response answers a call."""

from collections.abc import Callable, Collection, Iterable

from mcpeak.mock.arguments import includes
from mcpeak.mock.matching import Matcher
from mcpeak.mock.responses import claim_of, registered_arguments
from mcpeak.mock.state import State, describe, flows_in
from mcpeak.problems import Problem, preview, suggest
from mcpeak.protocol.revisions import Json
from mcpeak.schema import Violation
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import format_path
from mcpeak_recorder.base.plural import plural

MAX_CLOSEST = 5
_MAX_NAMES = 20
_COMPARED_LENGTH = 500


def unknown(kind: str, name: str, declared: Collection[str]) -> str:
    listing = _some(declared) or f"no {kind}s"
    return f"Unknown {kind} {preview(name)}.{suggest(name, declared)} The mock declares {listing}."


def no_resource(uri: str, declared: Collection[str]) -> str:
    if uri in declared:
        return f'The mock lists {preview(uri)}, but has no content for it. Give it a "text".'
    return f"Resource not found: {preview(uri, 300)}.{suggest(uri, declared)}"


def invalid(kind: str, name: str, violations: list[Violation]) -> str:
    outcome = '"isError": true' if kind == "tool" else 'a "fault"'
    return (
        f"Input validation error: {'; '.join(map(str, violations))}.\n"
        f"To make this rejection deliberate, add a response for {preview(name)} "
        f'with these "args" and {outcome}.'
    )


def broken_output(name: str, violations: list[Violation]) -> str:
    faults = "; ".join(map(str, violations))
    return f"The mock's answer for {preview(name)} breaks its outputSchema: {faults}."


def malformed(name: str, problems: list[Problem]) -> str:
    return f"The mock's answer for {preview(name)} is malformed once filled in: {problems[0]}"


def miss(name: str, arguments: Json, state: State, matcher: Matcher, responses: list[Json]) -> str:
    where = f" in the state {preview(str(state), 300)}" if matcher.conditional else ""
    lines = [f"The mock has no response for {preview(name)} with {preview(arguments, 300)}{where}."]
    claims = list(matcher.unconditional.items())
    claims += [(claim_of(responses[index]), index) for index in matcher.conditional]
    if claims:
        lines.append(f"Closest registered arguments, of {len(claims):,}:")
        nearest = closest(canonical(arguments), claims, lambda claim: claim[0])
        lines += [_compared(responses[index], arguments, state) for _, index in nearest]
    lines.append('Add a response with these "args", or one without "args" as a catch-all.')
    return "\n".join(lines)


def closest[T](wanted: str, candidates: Iterable[T], text_of: Callable[[T], str]) -> list[T]:
    """Rank by shared runs of three characters, which finds both equal fields and misspellings."""
    wanted = wanted[:_COMPARED_LENGTH]
    runs = [wanted[start : start + 3] for start in range(len(wanted))]

    def likeness(candidate: T) -> float:
        text = text_of(candidate)[:_COMPARED_LENGTH]
        return len([run for run in runs if run in text]) / (len(text) + len(runs))

    return sorted(candidates, key=likeness, reverse=True)[:MAX_CLOSEST]


def differing_fields(wanted: Json, arguments: Json, partial: bool) -> str:
    def differs(key: str) -> bool:
        if key not in wanted or key not in arguments:
            return True
        if partial:
            return not includes(arguments[key], wanted[key])
        return canonical(arguments[key]) != canonical(wanted[key])

    keys = wanted if partial else wanted | arguments
    return _some([format_path([key]) for key in keys if differs(key)])


def _compared(response: Json, arguments: Json, state: State) -> str:
    registered, partial = registered_arguments(response), "args" not in response
    needed = flows_in(response.get("state"))
    if fields := differing_fields(registered, arguments, partial):
        reason = f"differs in {fields}"
    elif not state.fits(needed):
        reason = f"only in the state {preview(describe(needed))}"
    else:
        reason = f"used up after {plural(response.get('times', 0), 'call')}"
    return f"  {'argsInclude ' if partial else ''}{preview(registered, 200)} ({reason})"


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(list(names)[:_MAX_NAMES]) + more
