"""A regression suite from a server's real calls."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mcpeak.export.calls import Answered, Exported, answered_calls, left_out, no_tools
from mcpeak.export.expectations import content_assertions
from mcpeak.generate.cases import (
    Case,
    Ids,
    call_case,
    is_destructive,
    listing_case,
    named_tools,
    slug,
    suite_of,
)
from mcpeak.problems import preview
from mcpeak.protocol.revisions import Json
from mcpeak.runner.events import CaseFinished
from mcpeak_recorder.store.reader import Recording

Replay = Callable[[list[Case]], Iterable[CaseFinished]]
"""Runs cases against the server in replay. The answers come back redacted."""


class _Draft(NamedTuple):
    call: Answered
    case: Case
    answers: list[Json]
    """The recorded answer, then every other that the case has to accept."""


def suite_from_recording(
    recording: Recording,
    *,
    suite_id: str = "regression",
    replay: Replay | None = None,
    include_destructive: bool = False,
) -> Exported:
    """Always a valid suite. `include_destructive` lets the replay call such tools."""
    notes: list[str] = []
    ids, tools = Ids(), named_tools(recording.origin.tools)
    drafts = list(_drafts(answered_calls(recording, notes), ids))
    called = {draft.call.tool for draft in drafts}
    destructive = {name for name in called if is_destructive(tools.get(name, {}))}
    if destructive:
        notes.append(f"The suite calls destructive tools: {', '.join(sorted(destructive))}.")
    if replay:
        withheld = set() if include_destructive else destructive
        if withheld:
            notes.append("Those were not replayed; --include-destructive does that.")
        notes += _replayed(replay, [draft for draft in drafts if draft.call.tool not in withheld])
    cases = [listing_case(ids.take("listed"), tools)] if tools else []
    cases += [draft.case for draft in drafts if _complete(draft, notes)]
    if not cases:
        raise no_tools()
    return Exported(suite_of(suite_id, suite_id, cases), notes)


def _drafts(calls: Iterable[Answered], ids: Ids) -> Iterator[_Draft]:
    """A mock gives equal calls the first one's answer, so a repeat has to accept that too."""
    firsts: dict[tuple[str, str], Json] = {}
    for call in calls:
        first = firsts.setdefault(call.key, call.answer)
        # Replay prefers the answers that were recorded under the same case id.
        case_id = ids.take(call.case or slug(call.tool))
        name = f"{call.tool} {preview(call.arguments, 60)}"
        case = call_case(case_id, name, call.tool, call.arguments, is_error=call.answer["isError"])
        yield _Draft(call, case, [call.answer] if first == call.answer else [call.answer, first])


def _replayed(replay: Replay, drafts: list[_Draft]) -> Iterator[str]:
    for draft, result in zip(drafts, replay([draft.case for draft in drafts]), strict=True):
        if faults := list(filter(None, (result.operation_fault, *result.faults))):
            lines = (faults[0].message, *faults[0].details)
            yield f"{draft.case['id']} fails in replay: {' '.join(map(str.strip, lines))}"
        elif result.answer:
            draft.answers.append(result.answer)


def _complete(draft: _Draft, notes: list[str]) -> bool:
    """Add the assertions on content, unless not even the outcome can be relied on."""
    answer, *others = draft.answers
    if any(other.get("isError", False) != answer["isError"] for other in others):
        notes.append(left_out(draft.call, "it succeeds at times, and fails at others"))
        return False
    draft.case["assertions"] += (assertions := content_assertions(answer, others))
    if not assertions:
        notes.append(f"{draft.case['id']} checks only isError, as its answer is not one text.")
    elif others and assertions != (strict := content_assertions(answer, [])):
        hidden = set(strict[0].get("ignore", ()))
        varying = [path for path in assertions[0].get("ignore", ()) if path not in hidden]
        what = ", ".join(varying) or "its answer"
        notes.append(f"{draft.case['id']} is loose about {what}, which differs between calls.")
    return True
