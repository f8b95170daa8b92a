"""Following a client and a server, to tell the harness of their operations."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from mcpeak.protocol.client.replies import capabilities_of, server_info_of
from mcpeak.protocol.operations import MAX_NOTIFICATIONS, REPORTS, exchange_of, operation_of
from mcpeak.protocol.revisions import LISTEN, LISTINGS, NAME_KEYS, Json, member
from mcpeak_recorder import (
    ClientExchange,
    Harness,
    Miss,
    Operation,
    RunningOperation,
    ServerDescription,
)
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.errors import UserError

# A client lists tools for its own needs, so that only describes the server.
_RECORDED = {*NAME_KEYS, *LISTINGS, "completion/complete"} - {"tools/list"}
_DESCRIBED = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resource_templates",
    "prompts/list": "prompts",
}


@dataclass(kw_only=True, eq=False)
class _Interaction:
    """It may take several requests: the rounds of a modern question, or the pages of a list."""

    operation: Operation
    running: RunningOperation | None
    exchanges: list[ClientExchange] = field(default_factory=list)
    progress_token: object = None
    is_first_page: bool = True
    last_result: Json = field(default_factory=dict)


class Conversation:
    """Safe across threads. Whatever is not JSON-RPC is no business of ours, and is passed over.

    A `scope` keeps apart the request ids of different clients.
    """

    def __init__(
        self,
        harness: Harness,
        on_miss: Callable[[Miss], object] | None = None,
        on_failure: Callable[[UserError], object] | None = None,
    ) -> None:
        self._harness, self._on_miss, self._on_failure = harness, on_miss, on_failure
        self._lock = threading.RLock()
        self._requests: dict[tuple[object, str], _Interaction] = {}
        self._paused: list[_Interaction] = []
        self._questions: dict[str, tuple[Json, _Interaction | None]] = {}
        self._listed: dict[str, list[Json]] = {}
        self._roots: ClientExchange | None = None
        self._has_ended = False
        self.server = ServerDescription()
        self.failure: UserError | None = None
        """Why recording stopped working, as on a full disk. The client keeps its server."""

    @property
    def is_waiting(self) -> bool:
        return bool(self._requests)

    def from_client(self, data: bytes, scope: object = None) -> None:
        for message in messages_in(data):
            self._guarded(self._hear_client, message, scope)

    def from_server(self, data: bytes, scope: object = None) -> None:
        for message in messages_in(data):
            self._guarded(self._hear_server, message, scope)

    def end(self) -> None:
        """Whatever is said after this is ignored."""
        with self._lock:
            for key in list(self._requests):
                self._guarded(self._abandon, key, "The server stopped before it answered.")
            for interaction in self._paused.copy():
                self._guarded(self._give_up, interaction)
            self._has_ended = True

    def _guarded(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            with self._lock:
                if not self._has_ended:
                    step(*arguments)
        except UserError as error:
            if self._on_failure and not self.failure:
                self._on_failure(error)
            self.failure = error

    def _hear_client(self, message: Json, scope: object) -> None:
        method, params = message.get("method"), _object(message.get("params"))
        if method == "notifications/cancelled":
            key = scope, canonical(params.get("requestId"))
            self._abandon(key, "The client cancelled the call.")
        elif isinstance(method, str) and method != LISTEN and "id" in message:
            key = scope, canonical(message["id"])
            self._abandon(key, "The client used the request's id again.")
            operation = operation_of(method, params)
            interaction = self._resumed(operation, params) or self._begin(operation)
            interaction.progress_token = member(params, "_meta", "progressToken")
            interaction.is_first_page = params.get("cursor") is None
            self._requests[key] = interaction
        elif not method and (asked := self._questions.pop(canonical(message.get("id")), None)):
            question, causer = asked
            exchange = exchange_of(question, message.get("result"))
            if causer:
                causer.exchanges.append(exchange)
            if exchange.method == "roots/list":
                self._roots = exchange if member(exchange.result, "roots") else None

    def _hear_server(self, message: Json, scope: object) -> None:
        method = message.get("method")
        if not method:
            if interaction := self._requests.pop((scope, canonical(message.get("id"))), None):
                self._settle(interaction, message)
        elif "id" in message and method != "ping":
            self._questions[canonical(message["id"])] = message, self._cause_of(message, scope)
        elif method in REPORTS:
            causer = self._cause_of(message, scope)
            if causer and len(causer.exchanges) < MAX_NOTIFICATIONS:
                causer.exchanges.append(exchange_of(message))

    def _cause_of(self, message: Json, scope: object) -> _Interaction | None:
        """Only progress names its request. Anything else goes to the latest one."""
        token = member(message, "params", "progressToken")
        for (its_scope, _), interaction in reversed(self._requests.items()):
            fits = token is None or token == interaction.progress_token
            if its_scope == scope and interaction.running and fits:
                return interaction
        return None

    def _begin(self, operation: Operation) -> _Interaction:
        is_named = operation.name or operation.method not in NAME_KEYS
        if operation.method not in _RECORDED or not is_named:
            return _Interaction(operation=operation, running=None)
        # A list whose next page is not asked for must not claim the HTTP calls that follow.
        for paused in self._paused.copy():
            if paused.operation.method in LISTINGS and paused.running:
                self._give_up(paused)
        return _Interaction(operation=operation, running=self._harness.begin(operation))

    def _resumed(self, operation: Operation, params: Json) -> _Interaction | None:
        for interaction in self._paused:
            if interaction.operation == operation and _continues(interaction.last_result, params):
                self._paused.remove(interaction)
                questions = _object(interaction.last_result.get("inputRequests"))
                interaction.exchanges += [
                    exchange_of(_object(question), member(params, "inputResponses", key))
                    for key, question in questions.items()
                ]
                return interaction
        return None

    def _settle(self, interaction: _Interaction, response: Json) -> None:
        method = interaction.operation.method
        result = interaction.last_result = _object(response.get("result"))
        if error := _object(response.get("error")):
            code = error.get("code")
            reason = f"MCP error {code}: {error.get('message')}"
            self._end(interaction, None, reason, code if isinstance(code, int) else None)
        elif result.get("resultType") == "input_required":
            self._paused.append(interaction)
        elif method in LISTINGS:
            self._add_page(interaction, result)
        elif method in ("initialize", "server/discover"):
            instructions = result.get("instructions")
            self._describe(result, capabilities=capabilities_of(result), instructions=instructions)
        else:
            self._end(interaction, result)

    def _add_page(self, interaction: _Interaction, page: Json) -> None:
        method = interaction.operation.method
        items = [] if interaction.is_first_page else self._listed.get(method, [])
        if isinstance(added := page.get(LISTINGS[method]), list):
            items = self._listed[method] = items + [one for one in added if isinstance(one, dict)]
            self._describe(page, **{_DESCRIBED[method]: items})
        if page.get("nextCursor") is None:
            self._end(interaction, {LISTINGS[method]: items})
        else:
            self._paused.append(interaction)

    def _describe(self, result: Json, **parts: Any) -> None:
        self.server = replace(self.server, info=server_info_of(result) or self.server.info, **parts)
        # A client that leaves before it has listed anything must not empty an earlier list.
        if self.server.tools or self.server.resources or self.server.prompts:
            self._harness.describe_server(self.server)

    def _abandon(self, key: tuple[object, str], reason: str) -> None:
        if interaction := self._requests.pop(key, None):
            self._end(interaction, None, reason)

    def _give_up(self, paused: _Interaction) -> None:
        self._paused.remove(paused)
        self._end(paused, None, "The client did not ask for the rest of the answer.")

    def _end(
        self,
        interaction: _Interaction,
        result: Json | None,
        error: str | None = None,
        code: int | None = None,
    ) -> None:
        if not interaction.running:
            return
        exchanges = interaction.exchanges
        if self._roots and not any(exchange.method == "roots/list" for exchange in exchanges):
            # A legacy server asks once, and the answer bears on all that it does later.
            exchanges = [self._roots, *exchanges]
        report = self._harness.end(
            interaction.running, result, error, error_code=code, exchanges=exchanges
        )
        if self._on_miss:
            for miss in report.misses:
                self._on_miss(miss)


def messages_in(data: bytes) -> Iterator[Json]:
    try:
        value = jsontext.parse(data.decode(errors="replace"))
    except ValueError:
        return
    yield from map(_object, value if isinstance(value, list) else [value])


def _continues(result: Json, params: Json) -> bool:
    if result.get("resultType") != "input_required":
        return params.get("cursor") == result.get("nextCursor")
    has_input = "inputResponses" in params or "requestState" in params
    return has_input and params.get("requestState") == result.get("requestState")


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
