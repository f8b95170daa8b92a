"""Which tool call is running, and the HTTP calls that began during it."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from mcpeak_recorder.model import CALL_TOOL, STARTUP, Exchange, Operation, Request

if TYPE_CHECKING:
    from mcpeak_recorder.matching import Miss
    from mcpeak_recorder.redaction import Redactor
    from mcpeak_recorder.store.writer import Writer


class HttpCallLine(NamedTuple):
    """`id` is the call's row in the recording; a miss has none. `outcome` is a status or a word."""

    id: int | None
    method: str
    url: str
    outcome: str

    def __str__(self) -> str:
        return f"{self.method} {self.url} -> {self.outcome}"


class CallReport(NamedTuple):
    """Redacted, and ready to show."""

    http_calls: list[HttpCallLine]
    misses: list[Miss]


class Call:
    """A tool call, or the time outside any."""

    def __init__(self, case: str | None = None, tool: str = "", arguments: Any = None) -> None:
        self.case, self.tool, self.arguments = case, tool, arguments
        self.row: int | None = None if tool else STARTUP
        self.waiting: dict[int, Request] = {}
        self.lines: list[HttpCallLine] = []
        self.misses: list[Miss] = []
        self.put_off: Callable[[], None] | None = None

    def take_in(self) -> None:
        """Do what was put off at the call's start: best while the server works on it."""
        if work := self.put_off:
            work()
            self.put_off = None

    def started(self, row: int, live: Request) -> None:
        self.waiting[row] = live

    def finished(self, stored: Exchange) -> None:
        request, response = stored.request, stored.response
        outcome = stored.failure or stored.state
        if response and stored.state == "answered":
            outcome = str(response.status)
        if self.tool:
            self.lines.append(HttpCallLine(stored.id, request.method, request.url, outcome))
        self.waiting.pop(stored.id, None)

    def missed(self, miss: Miss) -> None:
        self.misses.append(miss)
        self.lines.append(HttpCallLine(None, miss.request.method, miss.request.url, "miss"))

    def report(self, redactor: Redactor) -> CallReport:
        waiting = [
            HttpCallLine(row, live.method, redactor.request(live).url, "unfinished")
            for row, live in list(self.waiting.items())
        ]
        return CallReport(self.lines + waiting, self.misses)


class Calls:
    writer: Writer

    def __init__(self) -> None:
        self.outside = Call()
        self._running = [self.outside]
        self._lock = threading.Lock()

    @property
    def current(self) -> Call:
        """Of tool calls that overlap, the latest to begin."""
        return self._running[-1]

    def begin(self, call: Call) -> None:
        self._running.append(call)

    def end(self, call: Call) -> None:
        self._running.remove(call)

    def row_of(self, call: Call) -> int:
        """The call's row in the recording, added when it is first needed."""
        with self._lock:
            if call.row is None:
                call.row = self.writer.begin(
                    Operation(method=CALL_TOOL, name=call.tool, params=call.arguments), call.case
                )
            return call.row
