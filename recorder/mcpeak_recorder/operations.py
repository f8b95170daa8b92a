"""The operations that are running, and which of them caused a request."""

import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.matching import Miss
from mcpeak_recorder.model import STARTUP, Exchange, Operation, Request
from mcpeak_recorder.overrides import Override
from mcpeak_recorder.redaction import Redactor

_SEARCHED_CHARACTERS = 2**16
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")


class HttpCallLine(NamedTuple):
    """One HTTP call, redacted. `outcome` is a status or a word."""

    id: int | None
    """Its row in the recording, if it has one."""
    method: str
    url: str
    outcome: str

    def __str__(self) -> str:
        return f"{self.method} {self.url} -> {self.outcome}"


@dataclass(frozen=True, kw_only=True, slots=True)
class SentRequest:
    """A request as the server sent it. It is not redacted, so it must never be shown or stored."""

    request: Request
    at: float
    """By `time.monotonic`."""
    override: Override | None
    """The override that answered it, if one did."""


@dataclass(frozen=True, kw_only=True, slots=True)
class OperationReport:
    """What an operation caused. All but `sent` is redacted."""

    http_calls: list[HttpCallLine]
    misses: list[Miss]
    sent: list[SentRequest]


class RunningOperation:
    """An operation between its start and its end. Without one, the time outside any."""

    def __init__(
        self,
        operation: Operation | None = None,
        case: str | None = None,
        suite: str = "",
        overrides: Sequence[Override] = (),
    ) -> None:
        self.operation, self.case, self.suite, self.overrides = operation, case, suite, overrides
        self.row: int | None = None if operation else STARTUP
        """Its interaction's id in the recording that is being written, once it has one."""
        self.live_calls = 0
        """How many of its HTTP calls the real API has had."""
        self.is_discarded = False
        self.sent: list[SentRequest] = []
        self.lines: list[HttpCallLine] = []
        self.misses: list[Miss] = []
        self._unanswered: dict[int, Request] = {}

    @cached_property
    def argument_phrases(self) -> set[str]:
        values = _scalars(self.operation.params) if self.operation else ()
        return {phrase for value in values if (phrase := _phrase(value)).strip()}

    def started(self, row: int, live: Request) -> None:
        self._unanswered[row] = live

    def finished(self, stored: Exchange) -> None:
        request, response = stored.request, stored.response
        outcome = stored.failure or stored.state
        if response and stored.state == "answered":
            outcome = str(response.status)
        if self.operation:
            self.lines.append(HttpCallLine(stored.id, request.method, request.url, outcome))
        self._unanswered.pop(stored.id, None)

    def missed(self, miss: Miss) -> None:
        self.misses.append(miss)
        self.lines.append(HttpCallLine(None, miss.request.method, miss.request.url, "miss"))

    def report(self, redactor: Redactor) -> OperationReport:
        unanswered = [
            HttpCallLine(row, live.method, redactor.request(live).url, "unfinished")
            for row, live in list(self._unanswered.items())
        ]
        lines = [line._replace(url=redactor.readable(line.url)) for line in self.lines + unanswered]
        return OperationReport(http_calls=lines, misses=list(self.misses), sent=list(self.sent))


class RunningOperations:
    """Safe across threads."""

    def __init__(self) -> None:
        self.outside = RunningOperation()
        self._running: list[RunningOperation] = []
        self._lock = threading.Lock()

    def add(self, running: RunningOperation) -> None:
        with self._lock:
            self._running.append(running)

    def remove(self, running: RunningOperation) -> None:
        with self._lock:
            self._running.remove(running)

    def cause_of(self, request: Request) -> tuple[RunningOperation, bool]:
        """The operation that caused a request, and whether that is uncertain.

        Of several, it is the one whose arguments show in the request, where they explain all that
        any other's do and more.
        """
        with self._lock:
            running = self._running.copy()
        if len(running) <= 1:
            return (running[0] if running else self.outside), False
        text = _searchable(request)
        found = {each: {p for p in each.argument_phrases if p in text} for each in running}
        best = max(reversed(running), key=lambda each: (_size(found[each]), -len(each.sent)))
        rivals = (found[each] for each in running if each is not best)
        return best, not all(_explains_more(found[best], rival) for rival in rivals)


def _explains_more(phrases: set[str], others: set[str]) -> bool:
    covers = all(any(other in phrase for phrase in phrases) for other in others)
    return covers and _size(phrases) > _size(others)


def _size(phrases: set[str]) -> int:
    return sum(map(len, phrases))


def _scalars(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)
        elif value is not None and not isinstance(value, bool):
            yield str(value)


def _searchable(request: Request) -> str:
    url = split_url(request.url)
    body = request.body[:_SEARCHED_CHARACTERS].decode(errors="replace")
    text = unquote_plus(f"{url.path}{url.rest} {body}")
    return _phrase(_JSON_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text))


def _phrase(text: str) -> str:
    """The words between spaces, so that `41` is found in `/users/41` and not in `/users/141`."""
    return " ".join(["", *re.findall(r"[^\W_]+", text[:_SEARCHED_CHARACTERS].lower()), ""])
