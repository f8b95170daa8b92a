"""Finding the response for some arguments in some state, in a few look-ups however many exist."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcpeak.mock.arguments import Outline, cut, outline_of
from mcpeak.mock.responses import CATCH_ALL, INCLUDES, claim_of
from mcpeak.mock.state import Flows, State, flows_in
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.canonical import canonical


class _Conditional(NamedTuple):
    response: int
    state: Flows
    times: int | None

    def applies(self, state: State) -> bool:
        is_used_up = self.times is not None and state.uses.get(self.response, 0) >= self.times
        return not is_used_up and state.fits(self.state)

    def rank(self) -> tuple[int, bool, int]:
        return -len(self.state), self.times is None, self.response


class Matcher:
    """The responses of one tool, resource or prompt, by their index in the definition."""

    def __init__(self) -> None:
        self.unconditional: dict[str, int] = {}
        self.conditional: list[int] = []
        self._outlines: frozenset[Outline] = frozenset()
        self._limited: dict[str, list[_Conditional]] = {}
        # By claim, then by the first flow that they name, then by its state.
        self._stateful: dict[str, dict[str, dict[str, list[_Conditional]]]] = {}

    def add(self, index: int, response: Json) -> int:
        """Give the index of the first response that has this one's slot, perhaps its own."""
        claim = claim_of(response)
        if "argsInclude" in response:
            outline = outline_of(response["argsInclude"])
            if outline not in self._outlines:
                self._outlines |= {outline}
        if not response.get("state") and "times" not in response:
            return self.unconditional.setdefault(claim, index)
        added = _Conditional(index, flows_in(response.get("state")), response.get("times"))
        if added.state:
            flow, name = min(added.state.items())
            rivals = self._stateful.setdefault(claim, {}).setdefault(flow, {}).setdefault(name, [])
        else:
            rivals = self._limited.setdefault(claim, [])
        if added.times is None:
            for rival in rivals:
                if rival.times is None and rival.state == added.state:
                    return rival.response
        rivals.append(added)
        self.conditional.append(index)
        return index

    def indices(self) -> list[int]:
        return sorted([*self.unconditional.values(), *self.conditional])

    def match(
        self, arguments: Json, state: State, is_valid: Callable[[Json], bool]
    ) -> tuple[str, int] | None:
        """The rule and the response. Only `args` answer arguments that are not valid."""
        exact = canonical(arguments)
        if self._stateful:
            in_state = self._best(self._in_state, exact, arguments, state, is_valid)
            if in_state:
                return in_state
        return self._best(self._in_any_state, exact, arguments, state, is_valid)

    def _best(
        self,
        find: Callable[[str, State], int | None],
        exact: str,
        arguments: Json,
        state: State,
        is_valid: Callable[[Json], bool],
    ) -> tuple[str, int] | None:
        if (index := find(exact, state)) is not None:
            return "exact", index
        found = [find(claim, state) for claim in self._partial_claims(arguments)]
        included = [index for index in found if index is not None]
        index = min(included) if included else find(CATCH_ALL, state)
        if index is None or not is_valid(arguments):
            return None
        return "include" if included else "catch-all", index

    def _partial_claims(self, arguments: Json) -> Iterator[str]:
        for outline in self._outlines:
            yield INCLUDES + canonical(cut(arguments, outline))

    def _in_state(self, claim: str, state: State) -> int | None:
        applying = [
            candidate
            for flow, by_state in self._stateful.get(claim, {}).items()
            for candidate in by_state.get(state.of(flow), ())
            if candidate.applies(state)
        ]
        if len(applying) > 1:
            applying.sort(key=_Conditional.rank)
        return applying[0].response if applying else None

    def _in_any_state(self, claim: str, state: State) -> int | None:
        for candidate in self._limited.get(claim, ()):
            if candidate.applies(state):
                return candidate.response
        return self.unconditional.get(claim)
