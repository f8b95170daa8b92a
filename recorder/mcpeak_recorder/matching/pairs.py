"""The live values that stand for recorded ones: later requests keep them, and answers echo them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from mcpeak_recorder.base.jsonpath import format_path
from mcpeak_recorder.matching.values import Pair
from mcpeak_recorder.matching.variation import REASONS, Reason
from mcpeak_recorder.model import Response
from mcpeak_recorder.redaction import Redactor, placeholders
from mcpeak_recorder.redaction.text import to_bytes, to_text

# A shorter value may stand anywhere by chance.
_DISTINCTIVE_LENGTH = 5
_SHORTEST_ECHOED_TIME = 10
_NAMED_FIELDS = 5
_WORD_OF_LENGTH = rb"(?<![A-Za-z0-9])(?=([\w.:+/=-]{%d})(?![A-Za-z0-9]))"


class Pairs:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._varied: dict[Reason, dict[str, None]] = defaultdict(dict)
        self._echoes: dict[bytes, bytes] = {}
        self._lengths: set[int] = set()
        self._hidden_lengths: set[int] = set()
        self._live_of: dict[str, tuple[str, int]] = {}
        """By the recorded value's label: the live value, and the call that first had it."""
        self._recorded_of: dict[str, str] = {}

    def forget_process(self) -> None:
        """A server that starts again makes its values again."""
        self._live_of.clear()
        self._recorded_of.clear()

    def forget_calls(self, calls: set[int]) -> None:
        """So does a case that is run again."""
        self._live_of = {key: pair for key, pair in self._live_of.items() if pair[1] not in calls}

    def conflicts(self, pairs: Iterable[Pair], call: int) -> list[Pair]:
        """One recorded value stands for one live value, and no two stand for the same."""
        return [pair for pair in pairs if _is_id(pair) and self._conflicts(pair, call)]

    def add(self, pairs: Iterable[Pair], call: int) -> None:
        for pair in pairs:
            steps = (None if isinstance(step, int) else step for step in pair.field)
            name = format_path(pair.field if pair.field[0] == "path" else steps)
            self._varied[pair.reason][name] = None
            if _is_id(pair):
                label = self._redactor.label(pair.recorded)
                self._live_of[label] = pair.live, self._live_of.get(label, ("", call))[1]
                self._recorded_of[pair.live] = label
                self._redactor.pair(label, pair.live)
            if _is_id(pair) or _is_stamp(pair):
                self.echo(pair.recorded, pair.live, pair.length)

    def echo(self, recorded: str, live: str, length: int) -> None:
        """From now on, answers have the live value in place of the recorded one."""
        if length >= _DISTINCTIVE_LENGTH:
            self._echoes[to_bytes(recorded)] = to_bytes(live)
            self._lengths.add(length)
            if placeholders.LABEL.fullmatch(recorded):
                self._hidden_lengths.add(length)

    def echoed(self, response: Response, own: Iterable[Pair]) -> Response:
        """`own` are the pairs of the request that it answers."""
        body = self._replace(_with_short_ids(response.body, own))
        if not self._echoes:
            return response._replace(body=body)
        headers = [
            (name, value if name.lower() == "content-length" else self._replace_text(value))
            for name, value in response.headers
        ]
        return response._replace(headers=headers, body=body)

    def as_recorded(self, text: str) -> str:
        """A client may hand back an id that an answer echoed."""
        for recorded, live in self._echoes.items():
            text = text.replace(to_text(live), to_text(recorded))
        return text

    def lines(self) -> list[str]:
        lines = []
        for reason, fields in self._varied.items():
            names = ", ".join(list(fields)[:_NAMED_FIELDS])
            if len(fields) > _NAMED_FIELDS:
                names += f" and {len(fields) - _NAMED_FIELDS} more"
            lines.append(f"Allowed to vary: {names} ({REASONS[reason]}).")
        return lines

    def _conflicts(self, pair: Pair, call: int) -> bool:
        label = self._redactor.label(pair.recorded)
        live, first_call = self._live_of.get(label, (pair.live, call))
        # A call that is sent again may draw its own values again.
        changed = live != pair.live and first_call != call
        return changed or self._recorded_of.get(pair.live, label) != label

    def _replace_text(self, text: str) -> str:
        return to_text(self._replace(to_bytes(text)))

    def _replace(self, data: bytes) -> bytes:
        for length in self._lengths:
            pieces: list[bytes] = []
            position = 0
            for match in re.finditer(_WORD_OF_LENGTH % length, data):
                if match.start() >= position and (live := self._live_for(match[1])):
                    pieces += data[position : match.start()], live
                    position = match.end(1)
            data = b"".join([*pieces, data[position:]])
        return data

    def _live_for(self, word: bytes) -> bytes | None:
        if word not in self._echoes and len(word) in self._hidden_lengths:
            word = placeholders.label(self._redactor.salt, word).encode()
        return self._echoes.get(word)


def _is_id(pair: Pair) -> bool:
    return pair.reason != "time" and pair.length >= _DISTINCTIVE_LENGTH


def _is_stamp(pair: Pair) -> bool:
    """A time of day that names or marks something, unlike the ends of a query's window."""
    is_window = pair.field[0] == "query" or pair.field[-1] in ("start", "end", "time", "from", "to")
    has_time_of_day = pair.length > _SHORTEST_ECHOED_TIME or pair.live.isdigit()
    return pair.length >= _SHORTEST_ECHOED_TIME and has_time_of_day and not is_window


def _with_short_ids(body: bytes, pairs: Iterable[Pair]) -> bytes:
    """A short id is echoed only in its own answer, under the name that the request gave it."""
    short = {
        (to_bytes(str(pair.field[-1])), to_bytes(pair.recorded)): to_bytes(pair.live)
        for pair in pairs
        if pair.reason != "time" and not _is_id(pair)
    }
    if not short:
        return body
    replaced: list[bytes] = []
    depth = position = 0
    tokens = rb'"([^"\\]*)"\s*:\s*"?([\w.-]+)(?:"|(?=[\s,}]))|"(?:[^"\\]|\\.)*+"|[{}]'
    for match in re.finditer(tokens, body):
        depth += {b"{": 1, b"}": -1}.get(match[0], 0)
        if depth == 1 and (live := short.get((match[1], match[2]))):
            replaced += body[position : match.start(2)], live
            position = match.end(2)
    return b"".join([*replaced, body[position:]])
