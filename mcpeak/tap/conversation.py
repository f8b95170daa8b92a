"""Following a client and a server, to tell the recording of their tools and calls."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from mcpeak.protocol.client.replies import server_info_of
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.calls import Call
from mcpeak_recorder.harness import Harness


class _Request(NamedTuple):
    method: Any
    params: Json
    call: Call | None


class Conversation:
    """Lines that are not JSON-RPC are no business of ours, and are passed over."""

    def __init__(self, session: Harness) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._open: dict[str, _Request] = {}
        self._info: Json = {}
        self._tools: list[Json] = []

    @property
    def is_waiting(self) -> bool:
        return bool(self._open)

    def from_client(self, line: bytes) -> None:
        for message in _messages(line):
            method, params = message.get("method"), _object(message.get("params"))
            if method == "notifications/cancelled":
                self._abandon(canonical(params.get("requestId")), "The client cancelled the call.")
            elif method and "id" in message:
                self._begin(canonical(message["id"]), method, params)

    def from_server(self, line: bytes) -> None:
        for message in _messages(line):
            if "method" not in message and (request := self._take(canonical(message.get("id")))):
                self._settle(request, message)

    def end(self) -> None:
        for key in list(self._open):
            self._abandon(key, "The server stopped before it answered.")

    def _begin(self, key: str, method: Any, params: Json) -> None:
        self._abandon(key, "The client used the request's id again.")
        call = None
        if method == "tools/call" and isinstance(name := params.get("name"), str) and name:
            call = self._session.begin_call(None, name, params.get("arguments") or {})
        with self._lock:
            self._open[key] = _Request(method, params, call)

    def _take(self, key: str) -> _Request | None:
        with self._lock:
            return self._open.pop(key, None)

    def _abandon(self, key: str, reason: str) -> None:
        if (request := self._take(key)) and request.call:
            self._session.end_call(request.call, None, reason)

    def _settle(self, request: _Request, reply: Json) -> None:
        result, error = _object(reply.get("result")), _object(reply.get("error"))
        if request.call and error:
            reason = f"MCP error {error.get('code')}: {error.get('message')}"
            self._session.end_call(request.call, None, reason)
        elif request.call:
            self._session.end_call(request.call, result)
        elif request.method == "tools/list" and isinstance(page := result.get("tools"), list):
            earlier = self._tools if request.params.get("cursor") is not None else []
            self._tools = earlier + [tool for tool in page if isinstance(tool, dict)]
            self._session.describe_server(self._info or server_info_of(result), self._tools)
        elif request.method in ("initialize", "server/discover"):
            self._info = server_info_of(result) or self._info


def _messages(line: bytes) -> Iterator[Json]:
    with suppress(ValueError):
        value = jsontext.parse(line.decode(errors="replace"))
        yield from map(_object, value if isinstance(value, list) else [value])


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
