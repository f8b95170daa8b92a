"""Finds out which parts of requests a server makes anew in each run. A shape alone is no proof."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.matching.bodies import Fields
from mcpeak_recorder.matching.fields import METHOD, ORIGIN, FieldReader
from mcpeak_recorder.matching.miss import common_length
from mcpeak_recorder.matching.times import DAY, TIME, find_times, read_time
from mcpeak_recorder.matching.values import UUID, Pair, in_clear
from mcpeak_recorder.matching.variation import (
    Reason,
    Variation,
    as_facts,
    label_around,
    variations_in,
)
from mcpeak_recorder.model import Exchange, Facts, Operation
from mcpeak_recorder.redaction import Redactor, placeholders
from mcpeak_recorder.redaction.text import to_bytes
lazy from mcpeak_recorder.store.editing import editing

type _Span = tuple[int, int]

_DRAW_LENGTH = 8
_SHORT_IDS = range(4, _DRAW_LENGTH)
_ANY_DRAW = "?"
_MAX_EXAMINED_BYTES = 1 << 20
_REMEMBERED_ANSWERS = 20
_LONGEST_PLAIN = 200
_MOST_REMEMBERED = 10_000
_RELATIVE_SECONDS = 800 * DAY
_NEW_BY_NAME = re.compile(r"idempoten|nonce")
_WORD_START = re.compile(r"(?<![A-Za-z0-9])(?=([\w+/-]{8}))", re.ASCII)
_DRAWN = re.compile(rf"{UUID}|[0-9a-fA-F]{{8,}}(?![A-Za-z])|[\w+/-]+=*", re.ASCII)
_WORD = re.compile(rf"{UUID}|[0-9]+:[0-9][0-9]:[0-9.]+|[0-9]+\.[0-9]+|[A-Za-z0-9]+")
_MAY_BE_GENERATED = re.compile(r"""(?x)
    [0-9]{5}                                           # 48213
  | (?=[A-Za-z0-9]{6}) [A-Za-z]* [0-9]+ [A-Za-z]       # k3j9x2
  | ^(?=.*[0-9]) [0-9a-f]{6,}$                         # fade42
  | :[0-9][0-9]:                                       # 11:47:44, in a date of unknown form
  | (?:[a-z]{0,2}[A-Z]){5}[a-z]                        # qTzRwKbNpA
""")


class _Call(NamedTuple):
    sent_at: float
    arguments: str
    case: tuple[str, str] | None


def known_variations(facts: Facts, fields: Fields) -> list[Variation]:
    """What was learnt about a call, and what a convention says of it."""
    variations = [each for each in variations_in(facts) if each.field in fields]
    learnt = {each.field for each in variations}
    for name, value in fields.items():
        is_rpc_id = name[-1] == "id" and (*name[:-1], "jsonrpc") in fields
        if is_rpc_id and name not in learnt and (text := value.strip('"')):
            variations.append(Variation(field=name, reason="convention", text=text))
    return variations


class Evidence:
    """Looks at calls while they are recorded, and learns more from a second run.

    `given` are texts that the server was started with.
    """

    def __init__(
        self, redactor: Redactor, new_draws: Callable[[], list[str]], given: Iterable[str] = ()
    ) -> None:
        self._redactor, self._new_draws = redactor, new_draws
        self._reader = FieldReader(redactor)
        self._given = " ".join(given)
        self.began_at = time.time()
        self._draws: set[str] = set()
        self._draw_starts: set[str] = set()
        """A word this short may equal the start of a draw by chance, so it is only a suspect."""
        self._answers = deque[bytes](maxlen=_REMEMBERED_ANSWERS)
        self._plain: set[tuple[JsonPath, str]] = set()
        """Fields that were examined before, with nothing found."""
        self._hidden_texts: dict[str, str] = {}
        self.doubtful: set[tuple[str, str] | None] = set()
        """The suite and id of each case that sent what may be generated and was not seen drawn.

        None stands for the time outside any case.
        """
        self.has_other_connections = False
        """Than HTTP. A second run must not reach what they reached."""
        self.learnt: dict[int, list[Variation]] = {}
        """From the second run, by the id of the call."""

    def examine(
        self, stored: Exchange, operation: Operation | None, case: tuple[str, str] | None
    ) -> Facts:
        """The facts to keep with a call that has just been redacted."""
        draws = self._new_draws()
        self._draws.update(draws)
        if len(self._draw_starts) > _MOST_REMEMBERED:
            self._draw_starts.clear()
        self._draw_starts.update(draw[:length] for draw in draws for length in _SHORT_IDS)
        if _ANY_DRAW in draws:
            self._plain.clear()
        request = stored.request
        if len(request.body) > _MAX_EXAMINED_BYTES:
            request = request._replace(body=b"")
        arguments = jsontext.compact([operation.name, operation.params]) if operation else ""
        call, variations = _Call(stored.started_at, arguments, case), []
        for field, value in self._reader.read(request).items():
            if (field, value) not in self._plain and field not in (METHOD, ORIGIN):
                variations += self._examine_field(field, value, call)
        if stored.response:
            self._answers.append(stored.response.body[:_MAX_EXAMINED_BYTES])
        return as_facts(variations) if variations else {}

    def changed(
        self, field: JsonPath, recorded: str, live: str, redactor: Redactor
    ) -> list[Variation]:
        """What differs in a field that the same code sent twice. `redactor` is the second run's."""
        old = self._hidden_texts.get(recorded) or in_clear(field, recorded, self._redactor)
        spans = _differing_spans(old, in_clear(field, live, redactor))
        # A time in clear keeps its own rule, under which a wider window misses.
        times = (
            [] if _is_hidden(field, recorded) else [match.span() for match, _ in find_times(old)]
        )
        others = [span for span in spans if not any(_overlap(span, each) for each in times)]
        return self._variations(field, recorded, old, others or spans, "changed")

    def drop_unconfirmed(self, call: int, variations: list[Variation], pairs: list[Pair]) -> None:
        """A header that was taken for new in each request may have stayed the same."""
        changed = {pair.field for pair in pairs}
        kept = [
            each
            for each in variations
            if each.field in changed or (each.reason, each.field[0]) != ("convention", "header")
        ]
        if kept != variations:
            self.learnt[call] = kept

    def save(self, path: str) -> None:
        """Add what the second run learnt to the recording."""
        if self.learnt:
            with editing(path) as tables:
                for call, variations in self.learnt.items():
                    tables.add_facts(as_facts(variations), http_call=call)

    def _examine_field(self, field: JsonPath, value: str, call: _Call) -> list[Variation]:
        text = in_clear(field, value, self._redactor)
        searched = placeholders.SECRET.sub(lambda secret: " " * len(secret[0]), text)
        drawn = list(self._drawn_spans(searched))
        times = [
            (match.span(), moment)
            for match, moment in find_times(searched)
            if abs(moment.seconds - call.sent_at) < _RELATIVE_SECONDS
            and match[0] not in call.arguments
        ]
        suspects = self._suspects(field, _without(searched, drawn))
        if not (suspects or drawn or times):
            if len(value) <= _LONGEST_PLAIN and len(self._plain) < _MOST_REMEMBERED:
                self._plain.add((field, value))
            return []
        if text != value:
            self._hidden_texts[value] = text
        if any(self._is_unexplained(word, call.arguments) for word in suspects):
            self.doubtful.add(call.case)
            if field[0] == "header" and _NEW_BY_NAME.search(str(field[1])):
                # That holds until a second run shows otherwise.
                return self._variations(field, value, text, [(0, len(text))], "convention")
        if not times or not _is_hidden(field, value):
            return self._variations(field, value, text, drawn, "drawn")
        # A replay cannot find the times in a hidden field by itself.
        if drawn or len(times) > 1:
            spans = [*drawn, *(span for span, _ in times)]
            return self._variations(field, value, text, spans if drawn else [], "drawn")
        ((span, moment),) = times
        (variation,) = self._variations(field, value, text, [span], "time")
        offset = moment.seconds - call.sent_at
        return [replace(variation, time=(offset, moment.form, moment.has_zone))]

    def _suspects(self, field: JsonPath, text: str) -> list[str]:
        """Once a server has drawn a value whose spelling is not known, any word may be it."""
        words = _WORD.findall(TIME.sub(lambda at: " " if read_time(at) else at[0], text))
        if _ANY_DRAW in self._draws and field[0] != "header":
            return words
        return [w for w in words if w in self._draw_starts or _MAY_BE_GENERATED.search(w)]

    def _drawn_spans(self, text: str) -> Iterator[_Span]:
        end = 0
        for start in _WORD_START.finditer(text) if self._draws else ():
            is_drawn = start[1] in self._draws or start[1].lower() in self._draws
            if is_drawn and start.start() >= end and (drawn := _DRAWN.match(text, start.start())):
                end = drawn.end()
                yield drawn.span()

    def _is_unexplained(self, word: str, arguments: str) -> bool:
        if word in arguments or word in self._given:
            return False
        data = to_bytes(word)
        return not any(data in answer for answer in reversed(self._answers))

    def _variations(
        self, field: JsonPath, stored: str, text: str, spans: list[_Span], reason: Reason
    ) -> list[Variation]:
        """`text` is the field in clear. None of it is kept that the stored field does not show."""
        if not spans:
            return []
        if not _is_hidden(field, stored):
            parts = dict.fromkeys(text[start:end] for start, end in spans)
            shown = (part if part in stored else self._redactor.label(part) for part in parts)
            return [Variation(field=field, reason=reason, text=part) for part in shown if part]
        start, end = min(spans)[0], max(end for _, end in spans)
        hidden = Variation(
            field=field,
            reason=reason,
            text=self._redactor.label(text[start:end]),
            lengths=(start, end - start, len(text) - end),
            around=label_around(text[:start], text[end:], self._redactor),
        )
        return [hidden]


def _is_hidden(field: JsonPath, value: str) -> bool:
    return field[0] in ("path", "header") and bool(placeholders.LABEL.search(value))


def _overlap(one: _Span, other: _Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _without(text: str, spans: list[_Span]) -> str:
    starts = [0, *(end for _, end in spans)]
    ends = [*(start for start, _ in spans), len(text)]
    return " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _differing_spans(old: str, new: str) -> list[_Span]:
    """Whole words of `old`. Neighbours are joined, since an id may hold any punctuation."""
    words, new_words = list(_WORD.finditer(old)), _WORD.findall(new)
    is_aligned = _WORD.sub("w", old) == _WORD.sub("w", new)
    if is_aligned:
        pairs = zip(words, new_words, strict=True)
        spans = [word.span() for word, other in pairs if word[0] != other]
    else:
        start = common_length(old, new)
        end = max(start, len(old) - common_length(old[::-1], new[::-1]))
        touched = [word.span() for word in words if word.end() >= start and word.start() <= end]
        spans = [(min([start, *(a for a, _ in touched)]), max([end, *(b for _, b in touched)]))]
    joined: list[_Span] = []
    for start, end in spans:
        if joined and start - joined[-1][1] <= 1:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
