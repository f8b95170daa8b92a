"""How far a replay has come: which calls were sent, and what the API would have held by then."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from mcpeak_recorder.matching.index import Index, RecordedCall, RecordedInteraction


class Progress:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.process = 0
        """Counts the starts of the server."""
        self.begun: set[RecordedInteraction] = set()
        self.sent: dict[RecordedCall, int] = {}
        """Calls that had their turn, and in which process."""
        self.lent: set[RecordedCall] = set()
        self.origins_called: set[str] = set()
        self._waiting: dict[RecordedInteraction, dict[RecordedCall, None]] = {}
        self._first_unsent: dict[int, int] = {}
        self._latest: dict[tuple[int, str], RecordedCall] = {}
        self._latest_write: dict[tuple[int, str], RecordedCall] = {}
        self._last_write: dict[str | None, RecordedCall] = {}

    def start_server(self) -> None:
        self.process += 1
        self.origins_called.clear()

    def begin(self, interaction: RecordedInteraction) -> None:
        if interaction not in self.begun:
            self.begun.add(interaction)
            unsent = (call for call in interaction.calls if call not in self.sent)
            self._waiting[interaction] = dict.fromkeys(unsent)

    def note_sent(self, call: RecordedCall) -> None:
        self.sent[call] = self.process
        self._waiting.get(call.interaction, {}).pop(call, None)
        if not self._index.is_login(call):
            self.origins_called.add(call.origin)
        _keep_later(self._latest, _lane(call), call)
        if not self._index.is_write(call):
            return
        _keep_later(self._latest_write, _lane(call), call)
        for origin in (call.origin, None):
            last = self._last_write.get(origin)
            if not last or last.interaction is not call.interaction or last.id < call.id:
                self._last_write[origin] = call

    def offer_again(self, interactions: set[RecordedInteraction]) -> None:
        """A case may be run again, as when a test is retried."""
        for interaction in interactions:
            self.begun.remove(interaction)
            self._first_unsent.clear()
            for call in interaction.calls:
                self.sent.pop(call, None)
                self._latest.pop(_lane(call), None)
                self._latest_write.pop(_lane(call), None)
            self._last_write = {
                origin: call
                for origin, call in self._last_write.items()
                if call.interaction is not interaction
            }

    def first_unsent(self, calls: list[RecordedCall]) -> int:
        """Its position in one of the index's lists. Remembering it keeps a long replay linear."""
        if len(calls) <= 1:
            return 0
        position = self._first_unsent.get(id(calls), 0)
        while position < len(calls) and calls[position] in self.sent:
            position += 1
        self._first_unsent[id(calls)] = position
        return position

    def give_up_on(self, interaction: RecordedInteraction) -> None:
        """Wait for none of its calls any more."""
        self._waiting.pop(interaction, None)

    def is_awaited(self, call: RecordedCall) -> bool:
        return call in self._waiting.get(call.interaction, ())

    def awaited_by(self, call: RecordedCall) -> RecordedCall | None:
        """An unsent call that had ended before this one began, where their order matters."""
        for earlier in self._waiting.get(call.interaction, ()) if call.keeps_order else ():
            if earlier.id >= call.id:
                break
            is_before = earlier.ended_at < call.started_at and _lane(earlier) == _lane(call)
            if (
                is_before
                and earlier.keeps_order
                and any(map(self._index.is_write, (earlier, call)))
            ):
                return earlier
        return None

    def overtaken_by(self, call: RecordedCall) -> RecordedCall | None:
        """A call that was sent already, though it began only after this one had ended."""
        if not call.interaction.operation or not call.keeps_order or call.link_uncertain:
            return None
        later = self._latest.get(_lane(call))
        if later and call.ended_at < later.started_at and not self._index.is_write(call):
            later = self._latest_write.get(_lane(call))
        return later if later and call.ended_at < later.started_at else None

    def position(self, origin: str | None = None, at: RecordedInteraction | None = None) -> int:
        """The id of the call up to which writes have happened: in an interaction, or this run."""
        last = self._last_write.get(origin)
        if at is None:
            return last.id if last else 0
        return max(at.position, last.id if last and last.interaction is at else 0)

    def writes_between(
        self, one: int, other: int, origin: str | None = None
    ) -> Iterator[RecordedCall]:
        """The recorded writes that lie between two positions."""
        writes = self._writes_by_origin.get(origin, [])
        start, end = (bisect_right(writes, at, key=_id_of) for at in sorted((one, other)))
        return (writes[index] for index in range(start, end))

    def unsent_writes(self, interaction: RecordedInteraction) -> list[RecordedCall]:
        unsent = (call for call in interaction.calls if call not in self.sent)
        return [call for call in unsent if not call.link_uncertain and self._index.is_write(call)]

    @cached_property
    def _writes_by_origin(self) -> dict[str | None, list[RecordedCall]]:
        writes: dict[str | None, list[RecordedCall]] = defaultdict(list)
        for call in filter(self._index.is_write, self._index.calls.values()):
            writes[call.origin].append(call)
            writes[None].append(call)
        return writes


def _id_of(call: RecordedCall) -> int:
    return call.id


def _lane(call: RecordedCall) -> tuple[int, str]:
    """Order counts among the calls that one interaction made to one API."""
    return call.interaction.id, call.url.origin


def _keep_later[K](latest: dict[K, RecordedCall], key: K, call: RecordedCall) -> None:
    if call.keeps_order and (key not in latest or latest[key].started_at < call.started_at):
        latest[key] = call
