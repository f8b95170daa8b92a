"""Whether a live request asks what a recorded call asked."""

from dataclasses import dataclass

from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.base.urls import Url
from mcpeak_recorder.matching.bodies import Fields
from mcpeak_recorder.matching.clock import ServerClock
from mcpeak_recorder.matching.headers import VALIDATORS
from mcpeak_recorder.matching.index import (
    Index,
    RecordedCall,
    cookies_set_by,
    counted_fields,
    is_remembered,
)
from mcpeak_recorder.matching.pairs import Pairs
from mcpeak_recorder.matching.progress import Progress
from mcpeak_recorder.matching.values import Pair, ValueComparer
from mcpeak_recorder.model import Exchange, Request
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.redaction.vocabulary import names_credential


@dataclass(frozen=True, kw_only=True, slots=True)
class LiveRequest:
    """Redacted."""

    request: Request
    url: Url
    fields: Fields
    arguments: str = ""
    """The JSON of its operation's arguments."""


class Comparison:
    def __init__(
        self, index: Index, progress: Progress, pairs: Pairs, redactor: Redactor, clock: ServerClock
    ) -> None:
        self._index, self._progress, self._pairs = index, progress, pairs
        self._values = ValueComparer(redactor, clock.explains)
        self._cookies_given: set[str] = set()
        self._validators_given: set[str] = set()

    def note_answer(self, exchange: Exchange) -> None:
        """The server may send its cookies and validators back."""
        self._cookies_given.update(cookies_set_by(exchange))
        for name, value in exchange.response.headers if exchange.response else ():
            if name.lower() in ("etag", "last-modified"):
                self._validators_given.add(value)

    def pairs_if_same(self, call: RecordedCall, live: LiveRequest) -> list[Pair] | None:
        """For a call that the index found, whose other fields are equal."""
        pairs: list[Pair] = []
        for name, recorded in call.loose.items():
            found = self._compare(call, name, recorded, live)
            if found is None:
                return None
            pairs += found
        if self._pairs.conflicts(pairs, call.id) or self._remembered_differences(call, live):
            return None
        return pairs

    def differences(
        self, call: RecordedCall, recorded: Fields, live: LiveRequest
    ) -> list[JsonPath]:
        """The fields that keep any call from matching. `recorded` are its own."""
        old = counted_fields(recorded, call.interaction.is_format_1)
        new = counted_fields(live.fields, call.interaction.is_format_1)
        differing = []
        for name in old | new:
            if name in call.loose and name in new:
                pairs = self._compare(call, name, old[name], live)
                if pairs is None or self._pairs.conflicts(pairs, call.id):
                    differing.append(name)
            elif old.get(name) != new.get(name):
                differing.append(name)
        return differing + self._remembered_differences(call, live)

    def _compare(
        self, call: RecordedCall, name: JsonPath, recorded: str, live: LiveRequest
    ) -> list[Pair] | None:
        if recorded == live.fields[name]:
            return []
        known = self._index.circumstances(call, live.arguments)
        return self._values.compare(name, recorded, live.fields[name], known)

    def _remembered_differences(self, call: RecordedCall, live: LiveRequest) -> list[JsonPath]:
        differing = []
        for name in dict.fromkeys([*call.remembered, *filter(is_remembered, live.fields)]):
            if call.remembered.get(name) == live.fields.get(name):
                continue
            if name in VALIDATORS:
                counts = self._validator_counts(call, live.fields.get(name))
            elif call.interaction.is_format_1:
                counts = _is_credential(name) and not any(map(_is_credential, live.fields))
            else:
                counts = self._cookie_counts(call, name, live)
            if counts:
                differing.append(name)
        return differing

    def _validator_counts(self, call: RecordedCall, sent: str | None) -> bool:
        """A whole answer serves whatever a client has cached, and "not modified" does not."""
        response = self._index.exchange(call.id).response
        if call.method not in ("GET", "HEAD") or (response and response.status == 304):
            return True
        is_from_cache = sent is None or sent in self._validators_given
        return not (is_from_cache or call.interaction.is_format_1)

    def _cookie_counts(self, call: RecordedCall, name: JsonPath, live: LiveRequest) -> bool:
        cookie, recorded = str(name[-1]), call.remembered.get(name)
        is_given = cookie in self._cookies_given
        if recorded is None:
            return not is_given
        if name not in live.fields:
            return is_given or not self._was_set_in_skipped_case(cookie)
        is_same = self._compare(call, name, recorded, live) is not None
        return not (is_same or (is_given and self._was_set_in_skipped_case(cookie)))

    def _was_set_in_skipped_case(self, cookie: str) -> bool:
        setters = (call.interaction for call in self._index.cookie_setters.get(cookie, ()))
        return any(each.operation and each not in self._progress.begun for each in setters)


def _is_credential(field: JsonPath) -> bool:
    return field[0] == "header" and field[1] != "cookie" and names_credential(str(field[1]))
