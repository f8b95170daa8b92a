"""Looking requests up in a recording, and keeping count of hits and misses."""

import threading

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.calls import Call, Calls
from mcpeak_recorder.matching import Matcher, Miss
from mcpeak_recorder.model import Exchange, Request, Response
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import is_launcher
from mcpeak_recorder.redaction import Redactor, holds_placeholder
from mcpeak_recorder.replay.reply import Reply
from mcpeak_recorder.replay.responder import respond
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import Recording
from mcpeak_recorder.store.schema import STAND_IN
from mcpeak_recorder.summary import MOST_NAMED, Notes

# Of the statuses that say "not the API's answer", this is the one that clients do not retry.
_MISS = Reply(
    Response(
        501,
        "Not Recorded",
        [("Content-Type", "application/json")],
        b'{"error": "MCPeak has no recorded answer for this request."}',
    )
)


class _Unanswerable(Miss):
    """A miss that no matching rule can mend, so `rule` holds the reason."""

    def lines(self) -> list[str]:
        return [f"{self.request.method} {self.request.url} cannot be replayed: {self.rule}."]


class Replayer:
    def __init__(
        self,
        recording: Recording,
        settings: Settings,
        redactor: Redactor,
        calls: Calls,
        notes: Notes,
    ) -> None:
        self._recording, self._redactor = recording, redactor
        self._calls, self._notes = calls, notes
        self._lock = threading.Lock()
        self._matcher = Matcher(recording, redactor, settings)
        self.cases = self._matcher.cases

    def serve(self, client: Client) -> None:
        respond(client, self._answer, self._notes)

    def answer_if_recorded(self, request: Request) -> Reply | None:
        """None lets the request go to the API."""
        found = self._match(request)
        if not isinstance(found, Miss):
            return self._replay(found)
        sent = f"{request.url} {request.headers} {request.body.decode('latin-1')}"
        if STAND_IN not in sent and not holds_placeholder(sent):
            return None
        why = (
            "it is new, and was not sent because it holds a stand-in or a redacted value. Forward "
            "the credential with --env, or record everything again with --record-session --force"
        )
        return self._miss(_Unanswerable(found.request, None, [], why))

    def has_seen(self, call: Call) -> bool:
        arguments = self._redactor.value(call.arguments)
        with self._lock:
            equal = self._recording.tool_calls(tool=call.tool, arguments=arguments)
        return any(recorded.case == call.case for recorded in equal)

    def rewind(self) -> None:
        with self._lock:
            self._matcher.rewind()

    def finish(self, note_unused: bool) -> None:
        """Closes the recording, since Windows would not let an open one be replaced."""
        with self._lock:
            unused = self._matcher.unused() if note_unused else []
            examples = [self._recording.http_call(row) for row in unused[:MOST_NAMED]]
            self._recording.close()
        self._notes.unused = len(unused)
        self._notes.unused_examples = [
            f"#{call.id} {call.method} {call.host} ({call.case or call.tool or 'start-up'})"
            for call in examples
        ]

    def _answer(self, request: Request) -> Reply:
        if is_launcher(request.headers):
            return _MISS
        found = self._match(request)
        return self._miss(found) if isinstance(found, Miss) else self._replay(found)

    def _match(self, request: Request) -> Exchange | Miss:
        call = self._calls.current
        call.take_in()
        arguments = (call.arguments or {}) if call.tool else None
        with self._lock:
            try:
                return self._matcher.match(request, call.case, arguments)
            except UserError as error:
                why = error.message.rstrip(".")
                return _Unanswerable(self._redactor.request(request), None, [], why)

    def _miss(self, miss: Miss) -> Reply:
        self._calls.current.missed(miss)
        self._notes.misses.append(miss)
        return _MISS

    def _replay(self, stored: Exchange) -> Reply:
        if stored.response_not_kept:
            why = f"its answer was not kept, being {stored.response_not_kept}"
            return self._miss(_Unanswerable(stored.request, stored, [], why))
        with self._lock:
            self._notes.replayed += 1
        self._calls.current.finished(stored)
        response = stored.response and self._redactor.restore(stored.response)
        if stored.state == "answered":
            return Reply(response)
        return Reply(response, "broken" if stored.failure else "open")
