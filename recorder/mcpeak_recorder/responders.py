"""The chain that each request passes: the overrides, then the recording, then the real API."""

import logging
import threading
import time
from typing import NamedTuple

from mcpeak_recorder.model import Request
from mcpeak_recorder.operations import (
    HttpCallLine,
    RunningOperation,
    RunningOperations,
    SentRequest,
)
from mcpeak_recorder.overrides import Override
from mcpeak_recorder.proxy.messages import is_launcher
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.replay.reply import NOT_RECORDED, Reply
from mcpeak_recorder.summary import Notes
lazy from mcpeak_recorder.replay.replayer import Replayer

_log = logging.getLogger(__name__)


class Decision(NamedTuple):
    """Who answers a request."""

    reply: Reply | None
    """None sends it to the real API."""
    delay: float
    cause: RunningOperation
    link_uncertain: bool


class Responders:
    """Safe across threads."""

    def __init__(
        self,
        operations: RunningOperations,
        redactor: Redactor,
        replayer: Replayer | None,
        notes: Notes,
    ) -> None:
        self._notes = notes
        self._operations, self._redactor, self._replayer = operations, redactor, replayer
        self._lock = threading.Lock()

    def decide(self, request: Request, *, is_whole: bool = True) -> Decision:
        """A request whose body is still arriving cannot be looked up in the recording."""
        cause, link_uncertain = self._operations.cause_of(request)
        override = self._take_note(request, cause)
        reply = None
        if override and override.reply:
            reply, url = override.reply, self._redactor.request(request).url
            line = HttpCallLine(None, request.method, url, f"{override.outcome} (override)")
            cause.lines.append(line)
            self._notes.overridden += 1
            _log.debug("%s", line)
        elif self._replayer and is_whole:
            reply = self._replayer.answer(request, cause)
        return Decision(reply, override.delay if override else 0.0, cause, link_uncertain)

    def answer_offline(self, request: Request) -> tuple[Reply, float]:
        """The chain without the real API: a reply, and the seconds to wait before sending it."""
        if is_launcher(request.headers):
            return NOT_RECORDED, 0.0
        decision = self.decide(request)
        return decision.reply or NOT_RECORDED, decision.delay

    def _take_note(self, request: Request, cause: RunningOperation) -> Override | None:
        """Add the request to those that its operation sent, and give its override."""
        if not cause.operation:
            return None
        with self._lock:
            override = next((o for o in cause.overrides if _applies(o, request, cause)), None)
            answering = override if override and override.reply else None
            sent = SentRequest(request=request, at=time.monotonic(), override=answering)
            cause.sent.append(sent)
        return override


def _applies(override: Override, request: Request, cause: RunningOperation) -> bool:
    if not override.covers(request):
        return False
    if override.call is not None:
        return override.call == 1 + sum(override.covers(each.request) for each in cause.sent)
    return override.times is None or override.times > sum(
        s.override is override for s in cause.sent
    )
