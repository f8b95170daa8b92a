"""Gives each live request the recorded call that answers it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from mcpeak_recorder.matching.bodies import Fields, body_fields
from mcpeak_recorder.matching.holes import Mask, fits, has_holes, mask_of
from mcpeak_recorder.matching.key import Keys
from mcpeak_recorder.matching.miss import Difference, Miss, ignore_rule
from mcpeak_recorder.model import Exchange, Request
from mcpeak_recorder.redaction import Redactor, placeholders
from mcpeak_recorder.redaction.text import json_bytes
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import Recording

_ANY_CASE = object()
_MAX_CANDIDATES = 20


class Matcher:
    """Keeps only hashes and ids in memory. For one thread at a time."""

    def __init__(self, recording: Recording, redactor: Redactor, settings: Settings) -> None:
        recording.require_ours("replayed")
        recording.freeze()
        redactor.resume(recording.salt, recording.numbered, recording.variable_numbers)
        self._recording = recording
        self._redactor = redactor
        self._settings = settings
        self._keys = Keys(redactor.paths, settings.ignore)
        self.cases: set[str | None] = set()
        self._ids: list[int] = []
        self._queues: dict[int, list[int]] = defaultdict(list)
        self._masks: dict[int, set[Mask]] = defaultdict(set)
        self._holes: dict[int, tuple[str, ...]] = {}
        self._neighbours: dict[int, list[int]] = defaultdict(list)
        self._ahead: dict[int, Exchange] = {}
        self.rewind()
        for id, case, fields in self._recorded():
            self._index(id, case, fields)

    def rewind(self) -> None:
        self._used: set[int] = set()
        self._positions: dict[int, int] = {}

    def unused(self) -> list[int]:
        return [id for id in self._ids if id not in self._used]

    def match(
        self, request: Request, case: str | None = None, arguments: object = None
    ) -> Exchange | Miss:
        """`case` and `arguments` are those of the tool call that is running."""
        redacted = self._redactor.request(request)
        fields = self._keys.fields(redacted)
        id = self._choose(fields, case, may_repeat=request.method == "GET")
        if id is None:
            return self._miss(redacted, fields, case, arguments)
        self._used.add(id)
        return self._read(id)

    def _read(self, id: int) -> Exchange:
        """Calls mostly come in recorded order, and a row costs far less in a batch than alone."""
        if id not in self._ahead and id - 1 in self._used and id + 1 not in self._used:
            self._ahead = self._recording.small_exchanges(id)
        return self._ahead.get(id) or self._recording.exchange(id)

    def _recorded(self) -> Iterator[tuple[int, str | None, Fields]]:
        for id, case, request in self._recording.requests():
            yield id, case, self._stored_fields(request)

    def _stored_fields(self, request: Request) -> Fields:
        # Names and patterns may have been added since, and they change the live request too.
        has_rules = self._settings.names or self._settings.patterns
        return self._keys.fields(self._redactor.request(request) if has_rules else request)

    def _index(self, id: int, case: str | None, fields: Fields) -> None:
        self._ids.append(id)
        self.cases.add(case)
        keys = [_key(fields)]
        if mask := mask_of(fields):
            self._masks[hash(frozenset(fields))].add(mask)
            self._holes[id] = tuple(fields[name] for name in mask)
            keys.append(_key(fields, mask))
        for key in keys:
            self._queues[hash((key, case))].append(id)
            self._queues[hash((key, _ANY_CASE))].append(id)

    def _choose(self, fields: Fields, case: str | None, *, may_repeat: bool) -> int | None:
        """Calls of the same case come first, and among them those with the same placeholders."""
        exact = _key(fields)
        own = hash((exact, case))
        if id := next(self._unused_in(own), None):
            return id
        masks: list[Mask] = [()]
        if not (may_repeat and own in self._queues):
            masks += sorted(self._masks.get(hash(frozenset(fields)), ()))
        queues = [
            (hash((_key(fields, mask), scope)), mask)
            for scope in (case, _ANY_CASE)
            for mask in masks
        ]
        for queue, mask in queues:
            if id := self._first_fit(self._unused_in(queue), mask, fields):
                return id
        for queue, mask in queues if may_repeat else ():
            if id := self._first_fit(reversed(self._queues.get(queue, ())), mask, fields):
                return id
        return None

    def _unused_in(self, queue: int) -> Iterator[int]:
        ids = self._queues.get(queue, ())
        position = self._positions.get(queue, 0)
        while position < len(ids) and ids[position] in self._used:
            position = self._positions[queue] = position + 1
        return (ids[at] for at in range(position, len(ids)) if ids[at] not in self._used)

    def _first_fit(self, ids: Iterable[int], mask: Mask, fields: Fields) -> int | None:
        tried = set()
        for id in ids:
            if (holes := self._holes[id] if mask else ()) not in tried:
                pairs = zip(holes, mask, strict=True)
                if all(fits(recorded, fields[name], self._redactor) for recorded, name in pairs):
                    return id
                tried.add(holes)
        return None

    def _miss(self, request: Request, fields: Fields, case: str | None, arguments: object) -> Miss:
        given = None if arguments is None else _json_fields(self._redactor.value(arguments))
        misses = (self._beside(id, request, fields, given) for id in self._candidates(fields, case))
        return min(misses, key=self._distance, default=Miss(request, None, [], ""))

    def _beside(self, id: int, request: Request, fields: Fields, arguments: Fields | None) -> Miss:
        exchange = self._recording.exchange(id)
        differences = self._differences(self._stored_fields(exchange.request), fields)
        # Ignoring what follows from the arguments would give one question another's answer.
        if arguments is not None and self._had_other_arguments(id, arguments):
            return Miss(request, exchange, differences, "", has_other_arguments=True)
        return Miss(request, exchange, differences, ignore_rule(differences, self._settings.ignore))

    def _distance(self, miss: Miss) -> tuple[int, ...]:
        names = [difference.field for difference in miss.differences]
        route = (
            "origin" in names,
            any(name.startswith("path[") for name in names),
            "method" in names,
        )
        is_used = miss.closest is not None and miss.closest.id in self._used
        return *route, len(names), miss.has_other_arguments, is_used

    def _had_other_arguments(self, id: int, given: Fields) -> bool:
        call = self._recording.http_call(id)
        return bool(call.tool and self._differences(_json_fields(call.arguments or {}), given))

    def _candidates(self, fields: Fields, case: str | None) -> Iterable[int]:
        """A bounded number, from the narrowest circles around the request that have any."""
        if not self._neighbours:
            for id, its_case, recorded in self._recorded():
                for circle in _circles(recorded, its_case):
                    self._neighbours[circle].append(id)
        equal = self._queues.get(hash((_key(fields), _ANY_CASE)), [])[-1:]
        near = (id for circle in _circles(fields, case) for id in self._neighbours.get(circle, ()))
        return dict.fromkeys([*equal, *islice(near, _MAX_CANDIDATES)])

    def _differences(self, recorded: Fields, live: Fields) -> list[Difference]:
        pairs = (Difference(name, recorded.get(name), live.get(name)) for name in recorded | live)
        return [pair for pair in pairs if not self._agree(*pair)]

    def _agree(self, name: str, recorded: str | None, live: str | None) -> bool:
        if recorded == live or recorded is None or live is None:
            return recorded == live
        return has_holes(name, recorded) and fits(recorded, live, self._redactor)


def _key(fields: Fields, mask: Mask = ()) -> int:
    if mask:
        return hash((mask, frozenset((fields | dict.fromkeys(mask, "")).items())))
    return hash(frozenset(fields.items()))


def _json_fields(value: object) -> Fields:
    return body_fields(json_bytes(value), "json")


def _circles(fields: Fields, case: str | None) -> list[int]:
    names = (name for name in fields if name in ("method", "origin") or name.startswith("path["))
    route = placeholders.SECRET.sub("", " ".join(fields[name] for name in names))
    circles = [(route, case), (route,), (fields.get("origin"), case), (fields.get("origin"),), ()]
    return list(map(hash, circles))
