"""Says why a request has no answer, or what the server no longer sent, and what to do next."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.base.urls import Url
from mcpeak_recorder.matching.bodies import Fields
from mcpeak_recorder.matching.comparison import Comparison, LiveRequest
from mcpeak_recorder.matching.counterparts import Counterparts
from mcpeak_recorder.matching.fields import METHOD, ORIGIN, is_loopback
from mcpeak_recorder.matching.index import Index, RecordedCall
from mcpeak_recorder.matching.miss import SHOWN_DIFFERENCES, Difference, Miss, title
from mcpeak_recorder.matching.progress import Progress
from mcpeak_recorder.matching.rules import ORDER, spell_rules
from mcpeak_recorder.matching.turn import Turn
from mcpeak_recorder.model import Request
from mcpeak_recorder.redaction import Redactor, placeholders
lazy from mcpeak_recorder.review.routes import Routes

_MAX_CANDIDATES = 20
_OTHER_ARGUMENTS = "That call was recorded with other tool arguments."
_IGNORE = "If that changes in each run, put this under [matching] in mcpeak.toml:"
_OTHER_HOST = "If a variable held the API's address when recording, set it, and name it with --env."
_RECORD_NEW = "If the call is new, run again with --record-missing."


class _Candidate(NamedTuple):
    call: RecordedCall
    differing: list[JsonPath]


class Explanations:
    def __init__(
        self,
        index: Index,
        progress: Progress,
        comparison: Comparison,
        counterparts: Counterparts,
        redactor: Redactor,
    ) -> None:
        self._index, self._progress, self._redactor = index, progress, redactor
        self._comparison, self._counterparts = comparison, counterparts
        self._fields_of = lru_cache(maxsize=2)(self._read_fields)

    def no_answer(self, live: LiveRequest, turn: Turn) -> Miss:
        request = Request(live.request.method, live.request.url, [])
        candidates = (self._candidate(call, live) for call in self._neighbours(live, turn))
        closest = min(candidates, key=lambda each: self._distance(each, turn), default=None)
        details, rule = ["The recording has no HTTP calls."], ""
        differences: tuple[Difference, ...] = ()
        if closest:
            differences = self._differences(closest, live)
            details = list(self._details(closest, differences, turn))
            rule = self._rule(closest, live, turn)
        is_changed = closest is not None and self._is_pending(closest.call, turn)
        next_steps = [_IGNORE, f"  {rule}"] if rule else []
        if closest and self._is_same_call_elsewhere(closest, turn):
            next_steps.append(_OTHER_HOST)
        elif closest and ORIGIN in closest.differing and not is_loopback(live.url):
            next_steps.append(_background_step(live.url))
        return Miss(
            cannot_replay=turn.is_unrecorded,
            request=request,
            headline=f"No recorded answer for {self._live_title(live, closest)}",
            details=tuple(details),
            next_steps=(*next_steps, _record_step(turn, is_new=not is_changed)),
            closest=closest.call.id if closest else None,
            differences=differences,
            rule=rule,
        )

    def cannot_replay(self, request: Request, reason: str, next_step: str) -> Miss:
        """`request` is redacted."""
        name = title(request.method, self._routes.reveal(request.url))
        return Miss(
            cannot_replay=True,
            request=Request(request.method, request.url, []),
            headline=f"{name} cannot be replayed: {reason}.",
            next_steps=(next_step,),
        )

    def unsent(self, call: RecordedCall, turn: Turn) -> Miss:
        steps = [] if is_loopback(call.url) else [_background_step(call.url)]
        return Miss(
            request=Request(call.method, str(call.url), []),
            headline=f"The server no longer sends a write: call {call.id}, {self.name(call)}",
            next_steps=(*steps, _record_step(turn, is_new=False)),
            closest=call.id,
        )

    def out_of_order(self, call: RecordedCall, later: RecordedCall, turn: Turn) -> Miss:
        rule = self._ignore_line(spell_rules(self._route(call, []), [ORDER]))
        return Miss(
            request=Request(call.method, str(call.url), []),
            headline=f"The server asked in another order: call {call.id}, {self.name(call)}",
            details=(
                f"was recorded before call {later.id}, {self.name(later)}, and came after it.",
            ),
            next_steps=(_IGNORE, f"  {rule}", _record_step(turn, is_new=False)),
            closest=call.id,
            rule=rule,
        )

    def closest_unsent(
        self, live: LiveRequest, turn: Turn
    ) -> tuple[RecordedCall, list[JsonPath]] | None:
        """The operation's own call that differs only in values, and the fields that do."""
        calls = (*(turn.counterpart.calls if turn.counterpart else ()), *self._index.outside.calls)
        unsent = (call for call in calls if call not in self._progress.sent)
        candidates = []
        for call in islice((c for c in unsent if c.method == live.request.method), _MAX_CANDIDATES):
            candidate, shared = (
                self._candidate(call, live),
                self._fields_of(call).keys() & live.fields,
            )
            if candidate.differing and shared.issuperset(candidate.differing):
                candidates.append(candidate)
        on_origin = (each for each in candidates if ORIGIN not in each.differing)
        return min(on_origin, key=lambda each: len(each.differing), default=None)

    def name(self, call: RecordedCall) -> str:
        return title(call.method, self._routes.reveal(str(call.url), call.interaction.id))

    def _is_same_call_elsewhere(self, closest: _Candidate, turn: Turn) -> bool:
        places = {name[0] for name in closest.differing}
        is_elsewhere = ORIGIN in closest.differing and METHOD not in closest.differing
        return is_elsewhere and "path" not in places and self._is_pending(closest.call, turn)

    def _live_title(self, live: LiveRequest, closest: _Candidate | None) -> str:
        """A segment that both have reads the same in both."""
        url = live.request.url
        if closest:
            url = self._routes.reveal(url, closest.call.interaction.id)
        return title(live.request.method, self._readable(url, live))

    def _readable(self, text: str, live: LiveRequest) -> str:
        """Route words and small numbers are shown, and so is what the arguments have in clear."""
        shown = jsontext.compact(self._redactor.value(jsontext.parse(live.arguments or "{}")))

        def from_arguments(label: str) -> str:
            revealed = self._redactor.reveal(label)
            return revealed if f'"{revealed}"' in shown else label

        text = self._routes.reveal(text)
        return placeholders.LABEL.sub(lambda label: from_arguments(label[0]), text)

    def _differences(self, closest: _Candidate, live: LiveRequest) -> tuple[Difference, ...]:
        recorded, differences = self._fields_of(closest.call), []
        for name in closest.differing[:SHOWN_DIFFERENCES]:
            old, new = recorded.get(name), live.fields.get(name)
            if name[0] in ("path", "header"):
                old = old and self._routes.reveal(old, closest.call.interaction.id)
                new = new and self._readable(new, live)
            differences.append(Difference.of(name, old, new))
        return tuple(differences)

    def _details(
        self, closest: _Candidate, differences: tuple[Difference, ...], turn: Turn
    ) -> Iterator[str]:
        call = closest.call
        if not differences:
            yield f"It equals call {call.id}, but {self._why_unavailable(call, turn)}."
            return
        yield f"Closest is call {call.id}: {self.name(call)}"
        yield from (f"  {difference}" for difference in differences)
        if more := len(closest.differing) - len(differences):
            yield f"  and {more:,} more"
        if any(each.sent is None and _is_credential(each) for each in differences):
            yield "That call had a credential which the server no longer sends."
        if self._had_other_arguments(call, turn):
            yield _OTHER_ARGUMENTS

    def _why_unavailable(self, call: RecordedCall, turn: Turn) -> str:
        if not self._index.is_write(call):
            return "a write lies between the two, and may have changed the answer"
        if call in self._progress.sent:
            return "each equal call has given its answer"
        owner = call.interaction.case
        return f"that write belongs to {f'the case {owner[1]}' if owner else 'another operation'}"

    def _rule(self, closest: _Candidate, live: LiveRequest, turn: Turn) -> str:
        """None for what follows from the arguments, or is missing: that hides a change."""
        recorded, differing = self._fields_of(closest.call), closest.differing
        if not differing or METHOD in differing or ORIGIN in differing:
            return ""
        if turn.is_unrecorded or self._had_other_arguments(closest.call, turn):
            return ""
        if not all(name in recorded and name in live.fields for name in differing):
            return ""
        rules = spell_rules(self._route(closest.call, differing), differing)
        return self._ignore_line(rules) if len(rules) <= SHOWN_DIFFERENCES else ""

    def _ignore_line(self, rules: list[str]) -> str:
        present = [rule.text for rule in self._index.reader.rules]
        return f"ignore = {json.dumps([*present, *rules], ensure_ascii=False)}"

    def _route(self, call: RecordedCall, differing: list[JsonPath]) -> str:
        """Ids stand as `*`. A word that is not known stays a label, which rules may hold."""
        segments = []
        for position, segment in enumerate((call.url.path or "/").split("/")[1:]):
            word = self._routes.reveal(segment)
            is_argument = word != self._routes.reveal(segment, call.interaction.id)
            varies = ("path", position) in (*differing, *call.loose)
            segments.append("*" if varies or is_argument or word.isdigit() else word)
        host = "" if is_loopback(call.url) else call.url.host
        return f"{call.method} {host}/{'/'.join(segments)}"

    def _had_other_arguments(self, call: RecordedCall, turn: Turn) -> bool:
        if not turn.operation or not call.interaction.operation:
            return False
        return not self._counterparts.is_equal(call.interaction, turn.operation)

    def _candidate(self, call: RecordedCall, live: LiveRequest) -> _Candidate:
        return _Candidate(call, self._comparison.differences(call, self._fields_of(call), live))

    def _distance(self, candidate: _Candidate, turn: Turn) -> tuple[int, ...]:
        call, differing = candidate
        return (
            ORIGIN in differing,
            not self._is_pending(call, turn),
            any(name[0] == "path" for name in differing),
            METHOD in differing,
            len(differing),
            self._had_other_arguments(call, turn),
            call in self._progress.sent,
        )

    def _is_pending(self, call: RecordedCall, turn: Turn) -> bool:
        return call.interaction is turn.counterpart and call not in self._progress.sent

    def _neighbours(self, live: LiveRequest, turn: Turn) -> list[RecordedCall]:
        """A bounded number: the equal ones, its own, and those of the same route or else API."""
        equal = [calls[-1] for calls in self._index.alike(live.fields) if calls]
        calls = turn.counterpart.calls if turn.counterpart else []
        unsent = [call for call in calls if call not in self._progress.sent]
        route = _route_key(live.request.method, live.fields[ORIGIN], live.url, self._redactor)
        on_route = self._by_route.get(route, [])
        own = [call for call in on_route if call.interaction is turn.counterpart]
        own.sort(key=self._progress.sent.__contains__)
        wider = self._by_route.get(live.fields[ORIGIN]) or self._index.calls.values()
        groups = (equal, own, unsent, on_route or wider)
        return list(dict.fromkeys(c for group in groups for c in islice(group, _MAX_CANDIDATES)))

    def _read_fields(self, call: RecordedCall) -> Fields:
        return self._index.fields_of(self._index.exchange(call.id).request)

    @cached_property
    def _by_route(self) -> dict[str, list[RecordedCall]]:
        """Also by origin alone."""
        found = defaultdict(list)
        for call in self._index.calls.values():
            found[_route_key(call.method, call.origin, call.url, self._redactor)].append(call)
            found[call.origin].append(call)
        return found

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self._index.recording)


def _route_key(method: str, origin: str, url: Url, redactor: Redactor) -> str:
    return f"{method} {origin}{placeholders.SECRET.sub('', redactor.label_path(url.path))}"


def _is_credential(difference: Difference) -> bool:
    return placeholders.holds_credential(difference.recorded or "")


def _record_step(turn: Turn, *, is_new: bool) -> str:
    if turn.is_unrecorded:
        return "To record the case, run again with --record-missing."
    again = "record it again"
    if turn.recorded_case:
        again = "record the case again, with --record-session FILE --force in place of --session"
    step = f"If the change is meant, {again}."
    return f"{step} {_RECORD_NEW}" if is_new and turn.recorded_case else step


def _background_step(url: Url) -> str:
    line = f"background = {json.dumps([url.host])}"
    return f"If that host only gets telemetry, put {line} under [matching] in mcpeak.toml."
