"""Which of the recorded calls that a request matches may answer it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from mcpeak_recorder.matching.comparison import Comparison, LiveRequest
from mcpeak_recorder.matching.counterparts import is_same_tool
from mcpeak_recorder.matching.fields import is_loopback
from mcpeak_recorder.matching.index import Index, RecordedCall, RecordedInteraction
from mcpeak_recorder.matching.progress import Progress
from mcpeak_recorder.matching.turn import Turn
from mcpeak_recorder.matching.values import Pair

type Use = Literal["in-turn", "borrowed", "early"]
"""A call that is borrowed keeps its turn. An early one belongs to the next interaction."""
type _Test = Callable[[RecordedCall], bool]


class Choice(NamedTuple):
    call: RecordedCall
    pairs: list[Pair]
    use: Use


class Chooser:
    """Looks from the operation's own calls outward. It changes nothing."""

    def __init__(self, index: Index, progress: Progress, comparison: Comparison) -> None:
        self._index, self._progress, self._comparison = index, progress, comparison

    def choose(self, live: LiveRequest, turn: Turn, last: Turn) -> Choice | None:
        """`last` is the operation that began last."""
        may_take = partial(self._may_take, turn=turn)
        may_borrow = partial(self._may_borrow, turn=turn if turn.operation else last)
        return (
            self._choose_own(live, turn)
            or self._find(live, turn, None, may_take, "in-turn")
            or self._find(live, turn, None, may_borrow, "borrowed")
            or self._choose_early(live, turn, last)
        )

    def _choose_own(self, live: LiveRequest, turn: Turn) -> Choice | None:
        if not (own := turn.counterpart):
            return None
        due = self._find(live, turn, own, self._is_next, "in-turn")
        if due and (due.pairs or _is_exact(due.call, live)):
            return due
        # Any credential stands for another, but the very same one is the better match.
        again = self._find(live, turn, own, self._may_repeat, "borrowed")
        if again and (not due or _is_exact(again.call, live)):
            return again
        return due or self._find(live, turn, own, self._is_unsent, "in-turn")

    def _choose_early(self, live: LiveRequest, turn: Turn, last: Turn) -> Choice | None:
        """A call made just after an operation's answer may have been recorded with the next."""
        if not last.counterpart or last.is_new_case:
            return None
        following = self._index.interactions.get(last.counterpart.id + 1)
        return self._find(live, turn, following, self._is_unsent, "early") if following else None

    def _find(
        self,
        live: LiveRequest,
        turn: Turn,
        within: RecordedInteraction | None,
        is_allowed: _Test,
        use: Use,
    ) -> Choice | None:
        """The first call in turn, or the last to borrow. Another port must be the only one."""
        on_other_ports: dict[str, Choice] = {}
        for calls in self._index.alike(live.fields, within):
            for call in reversed(calls) if use == "borrowed" else self._from_first_unsent(calls):
                if call.url.origin in on_other_ports or not is_allowed(call):
                    continue
                pairs = self._comparison.pairs_if_same(call, live)
                if pairs is None:
                    continue
                if call.url.origin == live.url.origin or call.url.port == live.url.port:
                    return Choice(call, pairs, use)
                on_other_ports[call.url.origin] = Choice(call, pairs, use)
        if len(on_other_ports) == 1 and not _is_known_port(live, turn):
            return next(iter(on_other_ports.values()))
        return None

    def _from_first_unsent(self, calls: list[RecordedCall]) -> Iterator[RecordedCall]:
        start = self._progress.first_unsent(calls)
        return (calls[position] for position in range(start, len(calls)))

    def _is_unsent(self, call: RecordedCall) -> bool:
        return call not in self._progress.sent

    def _is_next(self, call: RecordedCall) -> bool:
        return self._is_unsent(call) and not self._progress.overtaken_by(call)

    def _may_repeat(self, call: RecordedCall) -> bool:
        """A read may be sent again until a write follows it, and so may what starts a server."""
        if self._is_unsent(call):
            return False
        if not self._index.is_write(call):
            return self._index.is_login(call) or not self._progress.overtaken_by(call)
        return not call.interaction.operation and self._progress.sent[call] < self._progress.process

    def _may_take(self, call: RecordedCall, turn: Turn) -> bool:
        """Whether an unsent call of another interaction is as much this one's."""
        owner = call.interaction
        if not self._is_unsent(call):
            return False
        if owner.is_format_1 or call.is_background or call.link_uncertain:
            return True
        if not owner.operation:
            return not turn.is_new_case
        is_same_step = turn.counterpart and turn.counterpart.operation == owner.operation
        if is_same_step and turn.recorded_case and turn.recorded_case == owner.case:
            return True  # --record-missing added it.
        if not self._index.is_write(call):
            return False
        if owner in self._progress.begun:
            return True  # It was sent in the background, and is late.
        if turn.operation and not turn.counterpart and owner.case is None:
            return is_same_tool(owner.operation, turn.operation)
        own_calls = turn.counterpart.calls if turn.counterpart else ()
        is_needed = any(own.origin == call.origin and own.id > call.id for own in own_calls)
        return is_needed and self._sets_up(call)

    def _sets_up(self, call: RecordedCall) -> bool:
        """Whether it is what a server does before its first use of an API, in any case."""
        if call.origin in self._progress.origins_called or call is call.interaction.calls[-1]:
            return False
        calls = (each for each in self._index.calls.values() if each.origin == call.origin)
        return next(each for each in calls if not self._index.is_login(each)) is call

    def _may_borrow(self, call: RecordedCall, turn: Turn) -> bool:
        if self._index.is_write(call):
            return False
        if self._index.is_login(call) or call.is_background or call.interaction.is_format_1:
            return True
        position = self._progress.position(call.origin, turn.counterpart)
        writes = self._progress.writes_between(call.id, position, call.origin)
        # When recording, a case that did not ask had the answer cached from one that is not run.
        was_cached = turn.recorded_case and call.id <= position and self._is_unsent(call)
        if was_cached and call.interaction not in self._progress.begun:
            return not any(_is_related(write, call) for write in writes)
        return not any(writes)


def _is_exact(call: RecordedCall, live: LiveRequest) -> bool:
    return call.loose.items() <= live.fields.items()


def _is_known_port(live: LiveRequest, turn: Turn) -> bool:
    """Then the request did not move with its API, but went to another."""
    calls = turn.counterpart.calls if turn.counterpart else ()
    return any(is_loopback(call.url) and call.url.port == live.url.port for call in calls)


def _is_related(write: RecordedCall, read: RecordedCall) -> bool:
    one, other = (call.url.path.rstrip("/") + "/" for call in (write, read))
    return one.startswith(other) or other.startswith(one)
