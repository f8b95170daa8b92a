"""Finding the response for some arguments in some state, in a few look-ups however many exist."""

from collections.abc import Callable, Iterator

from mcpeak.mock.arguments import Outline, cut, outline_of
from mcpeak.mock.responses import CATCH_ALL, INCLUDES, claim_of
from mcpeak.mock.state import MAIN_FLOW, State, flows_in
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.canonical import canonical


class Matcher:
    """The responses of one tool, resource or prompt, by their index in the definition."""

    def __init__(self) -> None:
        self.unconditional: dict[str, int] = {}
        self.conditional: dict[int, Json] = {}
        """The responses that have a `state` or `times`."""
        self._outlines: frozenset[Outline] = frozenset()
        self._limited: dict[str, list[int]] = {}
        # By claim, the first flow that they name, and its state.
        self._stateful: dict[tuple[str, str, str], list[int]] = {}
        self._other_flows: dict[str, set[str]] = {}
        """For each claim, the flows besides the main one that it is filed under."""

    def add(self, index: int, response: Json) -> int:
        """Give the index of the first response that has this one's slot, perhaps its own."""
        claim = claim_of(response)
        if "argsInclude" in response:
            outline = outline_of(response["argsInclude"])
            if outline not in self._outlines:
                self._outlines |= {outline}
        if state := response.get("state"):
            flow, name = (MAIN_FLOW, state) if isinstance(state, str) else min(state.items())
            if flow != MAIN_FLOW:
                self._other_flows.setdefault(claim, set()).add(flow)
            rivals = self._stateful.setdefault((claim, flow, name), [])
        elif "times" in response:
            rivals = self._limited.setdefault(claim, [])
        else:
            return self.unconditional.setdefault(claim, index)
        if "times" not in response:
            for rival in rivals:
                other = self.conditional[rival]
                if "times" not in other and flows_in(other["state"]) == flows_in(state):
                    return rival
        rivals.append(index)
        self.conditional[index] = response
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
            index
            for flow in (MAIN_FLOW, *self._other_flows.get(claim, ()))
            for index in self._stateful.get((claim, flow, state.of(flow)), ())
            if self._applies(index, state)
        ]
        if len(applying) > 1:
            applying.sort(key=self._rank)
        return applying[0] if applying else None

    def _in_any_state(self, claim: str, state: State) -> int | None:
        for index in self._limited.get(claim, ()):
            if self._applies(index, state):
                return index
        return self.unconditional.get(claim)

    def _applies(self, index: int, state: State) -> bool:
        response = self.conditional[index]
        is_used_up = "times" in response and state.uses.get(index, 0) >= response["times"]
        return not is_used_up and state.fits(flows_in(response.get("state")))

    def _rank(self, index: int) -> tuple[int, bool, int]:
        response = self.conditional[index]
        return -len(flows_in(response["state"])), "times" not in response, index
