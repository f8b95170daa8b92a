"""Responses that give each call its recorded answer: by state after a write, else in sequence.

Each call whose answer changed follows a flow of its own, which the writes that changed it move.
So no flow waits for another, and reads move nothing.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from mcpeak.export.calls import Answered
from mcpeak.export.causes import Writes
from mcpeak.generate.cases import Ids
from mcpeak.mock.state import MAIN_FLOW, START, flows_as_json
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import leaves

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class _Period:
    """Equal calls with no write between them that changed their answer."""

    causes: list[int]
    positions: list[int] = field(default_factory=list)
    state: str = START
    is_repeat: bool = False


def responses_for(
    calls: Sequence[Answered], heads: Sequence[Json], replies: Sequence[Json]
) -> list[Json]:
    """A call's head is its subject and claim. Its reply is the rest of a response for it alone."""
    return _Plan(calls, heads, replies).responses()


def flow_name(name: str, arguments: Json) -> str:
    values = [str(value)[:20] for _, value in leaves(arguments) if value != {}]
    return " ".join([name, *values[:4]])


class _Plan:
    def __init__(
        self, calls: Sequence[Answered], heads: Sequence[Json], replies: Sequence[Json]
    ) -> None:
        self._calls, self._heads, self._replies = calls, heads, replies
        self._texts = [canonical(reply) for reply in replies]
        self._writes = Writes(calls)
        equals: dict[str, list[int]] = defaultdict(list)
        for position, head in enumerate(heads):
            equals[canonical(head)].append(position)
        self._equals = list(equals.values())
        self._periods = [self._named(self._split(positions)) for positions in self._equals]
        self._flows = self._name_flows()
        self._moves = self._find_moves()

    def responses(self) -> list[Json]:
        return [
            self._response(period, flow)
            for periods, flow in zip(self._periods, self._flows, strict=True)
            for period in periods
            if not period.is_repeat
        ]

    def _split(self, positions: list[int]) -> list[_Period]:
        changes = {
            after: before
            for before, after in pairwise(positions)
            if self._texts[before] != self._texts[after]
        }
        changes_alone = any(not self._writes.exist_between(b, a) for a, b in changes.items())
        periods = [_Period(causes=[])]
        for position in positions:
            before = changes.get(position)
            # A write that is sent again explains its own new answer, such as the next id.
            if before is not None and not self._are_writes(before, position):
                causes = self._writes.blamed(before, position, changes_alone)
                blamed = [self._calls[cause].interaction.id for cause in causes]
                changed = self._calls[position].interaction.id
                log.debug("Call %s got a new answer, because of the writes %s", changed, blamed)
                if causes:
                    periods.append(_Period(causes=causes))
            periods[-1].positions.append(position)
        return periods

    def _are_writes(self, *positions: int) -> bool:
        return all(self._calls[position].is_write for position in positions)

    def _named(self, periods: list[_Period]) -> list[_Period]:
        """A read that has an earlier answer again is in that earlier state again."""
        names = Ids()
        by_answer: dict[str | None, str] = {}
        for period in periods:
            answers = {self._texts[position] for position in period.positions}
            is_steady = len(answers) == 1 and not self._are_writes(period.positions[0])
            answer = answers.pop() if is_steady else None
            if answer in by_answer:
                period.state, period.is_repeat = by_answer[answer], True
                continue
            if period.causes:
                period.state = names.take(f"after {self._calls[period.causes[-1]].name}")
            if answer:
                by_answer[answer] = period.state
        return periods

    def _name_flows(self) -> list[str]:
        """Calls that the same writes move in the same way share a flow."""
        courses = [
            tuple((*period.causes, period.state) for period in periods[1:])
            for periods in self._periods
        ]
        names, flows = Ids(), {}
        for course, positions in zip(courses, self._equals, strict=True):
            if course and course not in flows:
                call = self._calls[positions[0]]
                flows[course] = names.take(flow_name(call.name, call.arguments))
        if len(flows) == 1:
            return [MAIN_FLOW] * len(courses)
        return [flows.get(course, MAIN_FLOW) for course in courses]

    def _find_moves(self) -> dict[int, dict[str, str]]:
        moves: dict[int, dict[str, str]] = defaultdict(dict)
        for periods, flow in zip(self._periods, self._flows, strict=True):
            for period in periods:
                for cause in period.causes:
                    moves[cause][flow] = period.state
        previous = {b: a for positions in self._equals for a, b in pairwise(positions)}
        current: dict[str, str] = {}
        for position in range(len(self._calls)):
            # Closing what is closed changes nothing, but it is still the write that closes.
            if position in previous and self._are_writes(position):
                for flow, state in moves[previous[position]].items():
                    if current[flow] == state:
                        moves[position].setdefault(flow, state)
            current.update(moves[position])
        return moves

    def _response(self, period: _Period, flow: str) -> Json:
        steps = list(self._steps(period.positions))
        while len(steps) > 1 and canonical(steps[-1]) == canonical(steps[-2]):
            steps.pop()
        response = self._heads[period.positions[0]].copy()
        if period.state != START:
            response["state"] = flows_as_json({flow: period.state})
        return response | (steps[0] if len(steps) == 1 else {"sequence": steps})

    def _steps(self, positions: list[int]) -> Iterator[Json]:
        accepted = next((each for each in positions if self._are_writes(each)), None)
        for position in positions:
            # A declined call moves nothing, so its step may say where an accepted one leads.
            borrows = accepted is not None and self._calls[position].was_declined
            moves = self._moves[accepted if accepted is not None and borrows else position]
            reply = self._replies[position]
            yield reply | {"nextState": flows_as_json(moves)} if moves else reply
