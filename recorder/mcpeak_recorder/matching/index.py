"""A recording's calls, found by their fields. Bodies stay in the file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.base.urls import Url, split_url
from mcpeak_recorder.matching.bodies import Fields
from mcpeak_recorder.matching.evidence import known_variations
from mcpeak_recorder.matching.fields import ORIGIN, FieldReader
from mcpeak_recorder.matching.headers import COUNTED_IN_FORMAT_1, VALIDATORS
from mcpeak_recorder.matching.rules import ORDER
from mcpeak_recorder.matching.times import Period
from mcpeak_recorder.matching.values import Circumstances, may_vary
from mcpeak_recorder.matching.variation import Variation
from mcpeak_recorder.matching.writes import SAFE_METHODS, is_login, is_write
from mcpeak_recorder.model import STARTUP, Exchange, Facts, Operation, Request
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import Recording

type CaseKey = tuple[str, str]
"""A suite's id, and a case's."""
type Mask = frozenset[JsonPath]
"""The fields of a recorded request that need not be equal to the live ones."""

_LONGEST_STARTUP_SECONDS = 10


@dataclass(kw_only=True, slots=True, eq=False)
class RecordedInteraction:
    """Without an operation, the time outside any."""

    id: int = STARTUP
    operation: Operation | None = None
    case: CaseKey | None = None
    started_at: float = 0.0
    zone: str = ""
    is_format_1: bool = False
    calls: list[RecordedCall] = field(default_factory=list)
    position: int = 0
    """The id of the last call of the interactions before it."""


@dataclass(kw_only=True, slots=True, eq=False)
class RecordedCall:
    id: int
    interaction: RecordedInteraction
    method: str
    url: Url
    origin: str
    """The same for all ports on loopback."""
    started_at: float
    ended_at: float
    loose: Fields
    """The fields that need not be equal to the live ones."""
    remembered: Fields
    """Cookies and validators, which a client takes from earlier answers.

    In format 1, also the headers that do not count.
    """
    variations: list[Variation]
    link_uncertain: bool
    is_background: bool
    keeps_order: bool


class Index:
    def __init__(self, recording: Recording, redactor: Redactor, settings: Settings) -> None:
        self.recording = recording
        self.reader = FieldReader(redactor, settings.ignore)
        self._redactor, self._settings = redactor, settings
        self.cases = {(case.suite, case.id): case for case in recording.cases()}
        self.outside = self._interaction(recording.facts)
        self.interactions = {each.id: each for each in self._read_interactions()}
        self.calls: dict[int, RecordedCall] = {}
        self._equal: dict[int, list[RecordedCall]] = defaultdict(list)
        self._masks: dict[int, dict[Mask, None]] = defaultdict(dict)
        self._kinds: dict[int, tuple[bool, bool]] = {}
        self._ahead: dict[int, Exchange] = {}
        self._last_read = 0
        for exchange in recording.requests():
            self._add(exchange)
        position = 0
        for interaction in self.interactions.values():
            interaction.position = position
            position = max([position, *(call.id for call in interaction.calls)])
        self.has_format_1 = any(call.interaction.is_format_1 for call in self.calls.values())

    @property
    def started_at(self) -> float:
        """When the recorded server started, near enough."""
        first = next(iter(self.interactions.values()), None)
        starts = [each.started_at for each in (first, *self.outside.calls[:1]) if each]
        began = self.recording.origin.started_at
        return (
            began
            if not starts or 0 <= min(starts) - began < _LONGEST_STARTUP_SECONDS
            else min(starts)
        )

    def alike(
        self, fields: Fields, interaction: RecordedInteraction | None = None
    ) -> Iterator[list[RecordedCall]]:
        """The calls with equal fields, and then those that differ only in fields that may."""
        scope = interaction.id if interaction else None
        for is_format_1 in (False, True) if self.has_format_1 else (False,):
            counted = counted_fields(fields, is_format_1)
            yield self._equal.get(hash((_key(counted), is_format_1, scope)), [])
            for mask in self._masks.get(hash(frozenset(counted)), ()):
                yield self._equal.get(hash((_key(counted, mask), is_format_1, scope)), [])

    def exchange(self, id: int) -> Exchange:
        """Calls mostly come in recorded order, and a row costs far less in a batch than alone."""
        if id not in self._ahead and id == self._last_read + 1:
            self._ahead = self.recording.small_exchanges(id)
        self._last_read = id
        return self._ahead.get(id) or self.recording.exchange(id)

    def fields_of(self, stored: Request) -> Fields:
        # Names and patterns may have been added since, and they change the live request too.
        has_rules = self._settings.names or self._settings.patterns
        return self.reader.read(self._redactor.request(stored) if has_rules else stored)

    def circumstances(self, call: RecordedCall, live_arguments: str) -> Circumstances:
        interaction = call.interaction
        operation = interaction.operation
        start = interaction.started_at
        if not operation:
            start = call.started_at - _LONGEST_STARTUP_SECONDS
        return Circumstances(
            period=Period(min(start, call.started_at), call.started_at, interaction.zone),
            variations=call.variations,
            arguments=jsontext.compact(operation.params) if operation else "",
            hidden_arguments=live_arguments if interaction.is_format_1 else "",
        )

    def is_write(self, call: RecordedCall) -> bool:
        return call.method not in SAFE_METHODS and not call.is_background and self._kind(call)[0]

    def is_login(self, call: RecordedCall) -> bool:
        return call.method == "POST" and self._kind(call)[1]

    def is_background(self, url: Url) -> bool:
        hosts = map(str.lower, self._settings.background)
        return any(fnmatchcase(url.hostname, host) or url.host == host for host in hosts)

    @cached_property
    def cookie_setters(self) -> dict[str, list[RecordedCall]]:
        setters = defaultdict(list)
        for _, exchange in self.recording.all_exchanges():
            for name in cookies_set_by(exchange):
                setters[name].append(self.calls[exchange.id])
        return setters

    def _kind(self, call: RecordedCall) -> tuple[bool, bool]:
        if call.id not in self._kinds:
            exchange, salt = self.exchange(call.id), self.recording.salt
            self._kinds[call.id] = is_write(exchange, salt), is_login(exchange, salt)
        return self._kinds[call.id]

    def _read_interactions(self) -> Iterator[RecordedInteraction]:
        for each in self.recording.all_interactions(results=False):
            key = None if each.case is None else (each.suite, each.case)
            case = self.cases.get(key) if key else None
            interaction = self._interaction(case.facts if case else self.recording.facts)
            interaction.id, interaction.operation = each.id, each.operation
            interaction.case, interaction.started_at = key, each.started_at
            yield interaction

    def _interaction(self, facts: Facts) -> RecordedInteraction:
        zone = str(facts.get("timeZone", ""))
        return RecordedInteraction(zone=zone, is_format_1=facts.get("format") == 1)

    def _add(self, exchange: Exchange) -> None:
        interaction = self.interactions.get(exchange.interaction, self.outside)
        request, url = exchange.request, split_url(exchange.request.url)
        all_fields = self.fields_of(request)
        fields = counted_fields(all_fields, interaction.is_format_1)
        variations = known_variations(exchange.facts, fields)
        varying = {variation.field for variation in variations}
        rules = self.reader.rules_for(request.method, url)
        call = self.calls[exchange.id] = RecordedCall(
            id=exchange.id,
            interaction=interaction,
            method=request.method,
            url=url,
            origin=fields[ORIGIN],
            started_at=exchange.started_at,
            ended_at=exchange.started_at + exchange.duration,
            loose={
                name: value
                for name, value in fields.items()
                if name in varying or may_vary(name, value)
            },
            remembered={name: all_fields[name] for name in all_fields.keys() - fields.keys()},
            variations=variations,
            link_uncertain=exchange.link_uncertain,
            is_background=self.is_background(url),
            keeps_order=not any(rule.covers_field(ORDER) for rule in rules),
        )
        interaction.calls.append(call)
        keys = [_key(fields)]
        if mask := frozenset(call.loose):
            self._masks[hash(frozenset(fields))][mask] = None
            keys.append(_key(fields, mask))
        for key in keys:
            self._equal[hash((key, interaction.is_format_1, interaction.id))].append(call)
            self._equal[hash((key, interaction.is_format_1, None))].append(call)


def counted_fields(fields: Fields, is_format_1: bool) -> Fields:
    """The fields by which calls are found. Format 1 hid most headers beyond comparing."""
    return {
        name: value
        for name, value in fields.items()
        if name[0] != "header"
        or (name[1] in COUNTED_IN_FORMAT_1 if is_format_1 else not is_remembered(name))
    }


def cookies_set_by(exchange: Exchange) -> list[str]:
    headers = exchange.response.headers if exchange.response else ()
    return [value.partition("=")[0] for name, value in headers if name.lower() == "set-cookie"]


def is_remembered(name: JsonPath) -> bool:
    return name[:2] == ("header", "cookie") or name in VALIDATORS


def _key(fields: Fields, mask: Mask = frozenset()) -> int:
    if mask:
        return hash((mask, frozenset((fields | dict.fromkeys(mask, "")).items())))
    return hash(frozenset(fields.items()))
