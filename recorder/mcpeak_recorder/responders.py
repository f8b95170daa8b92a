"""The chain that each request passes: the overrides, then the recording, then the real API."""

import logging
import re
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from mcpeak_recorder.base.urls import find_urls, split_url
from mcpeak_recorder.matching import Miss
from mcpeak_recorder.model import Request
from mcpeak_recorder.operations import (
    HttpCallLine,
    RunningOperation,
    RunningOperations,
    SentRequest,
)
from mcpeak_recorder.overrides import Override
from mcpeak_recorder.proxy.messages import is_launcher
from mcpeak_recorder.proxy.reply import NOT_RECORDED, Reply
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.summary import RECORD_THE_SERVER, Notes
lazy from mcpeak_recorder.replay.replayer import Replayer

_log = logging.getLogger(__name__)

_MCP_METHOD = rb'"method"\s*:\s*"(?:tools|resources|prompts|completion)\\?/'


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
        command: Sequence[str],
    ) -> None:
        self._operations, self._redactor, self._replayer = operations, redactor, replayer
        self._notes = notes
        self._named_origins = {split_url(url).base for url in find_urls(" ".join(command))}
        self._lock = threading.Lock()

    def decide(self, request: Request, *, is_whole: bool = True) -> Decision:
        """A request whose body is still arriving cannot be looked up in the recording."""
        cause, link_uncertain = self._operations.cause_of(request)
        override = self._take_note(request, cause)
        reply, is_relayed = None, self._is_relayed(request)
        if is_relayed:
            self._notes.relayed.add(split_url(request.url).base)
        if override and override.reply:
            reply, url = override.reply, self._redactor.request(request).url
            line = HttpCallLine(None, request.method, url, f"{override.outcome} (override)")
            cause.lines.append(line)
            self._notes.overridden += 1
            _log.debug("%s", line)
        elif self._replayer and is_relayed and cause.operation:
            reply = self._refuse(request, cause)
        elif self._replayer and is_whole:
            reply = self._replayer.answer(request, cause)
        return Decision(reply, override.delay if override else 0.0, cause, link_uncertain)

    def answer_offline(self, request: Request) -> tuple[Reply, float]:
        """The chain without the real API: a reply, and the seconds to wait before sending it."""
        if is_launcher(request.headers):
            return NOT_RECORDED, 0.0
        decision = self.decide(request)
        return decision.reply or NOT_RECORDED, decision.delay

    def _is_relayed(self, request: Request) -> bool:
        """Whether it is MCP for a server that the command names, as in `mcp-remote URL`."""
        if not self._named_origins or split_url(request.url).base not in self._named_origins:
            return False
        return b'"jsonrpc"' in request.body and re.search(_MCP_METHOD, request.body) is not None

    def _refuse(self, request: Request, cause: RunningOperation) -> Reply:
        """Its recorded answer would pass the case, whatever has become of that server."""
        url = self._redactor.request(request).url
        miss = Miss(
            cannot_replay=True,
            request=Request(request.method, url, []),
            headline=f"{split_url(url).base} is the server under test, which is never replayed.",
            next_steps=(RECORD_THE_SERVER,),
        )
        assert self._replayer
        self._replayer.refuse(miss, cause)
        return NOT_RECORDED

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
