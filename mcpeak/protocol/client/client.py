"""A thin MCP client that shows what the server really sent."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

from mcpeak.model.target import Target
from mcpeak.process.log_lines import lines_that_matter
from mcpeak.process.tree import Spawn
from mcpeak.protocol import revisions
from mcpeak.protocol.client import replies
from mcpeak.protocol.client.answers import Answers
from mcpeak.protocol.client.rpc import RpcClient
from mcpeak.protocol.client.stdio import StdioTransport
from mcpeak.protocol.client.transport import (
    ClientError,
    MalformedReply,
    Transport,
)
from mcpeak.protocol.conformance import compile_common_schemas
from mcpeak.protocol.operations import params_of
from mcpeak.protocol.revisions import LISTINGS, Json, RpcError, member
from mcpeak.target_secrets import learn_endpoint, redactor_for
from mcpeak.terminal import PASSAGE_WIDTH, first_lines, last_lines, shorten
from mcpeak_recorder import CALL_TOOL, ClientExchange, Operation, Redactor, ServerDescription
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak.net.connections import Dial
lazy from mcpeak.protocol.client.http import HttpTransport
lazy from mcpeak.protocol.headers import annotation_problem

ERAS = ("auto", "legacy", "modern")
START_SECONDS = 30.0
STDERR_LINES = 20
NOISE_LINES = 20
MAX_PAGES = 10_000
MAX_LISTED = 100_000
MAX_LISTING_BYTES = 64 * 1024 * 1024
MAX_INPUT_ROUNDS = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome:
    """How an operation ended: with a result or with an error. Nothing in it is redacted."""

    result: Json | None = None
    error: RpcError | ClientError | None = None
    """The server's own JSON-RPC error, or why there is no usable answer."""
    exchanges: Sequence[ClientExchange] = ()


def connect(
    target: Target,
    *,
    era: str = "auto",
    timeout: float = START_SECONDS,
    spawn: Spawn | None = None,
    redactor: Redactor | None = None,
) -> Client:
    """Start or reach a server and open the conversation. Use the client in a `with` block."""
    client = Client(target, spawn, redactor)
    try:
        client.open(era, timeout)
    except BaseException as error:
        client.__exit__(type(error), error, None)
        raise
    return client


class Client:
    """Making one starts the server, and `open` waits for it. A harness gives `spawn` and `dial`."""

    def __init__(
        self,
        target: Target,
        spawn: Spawn | None = None,
        redactor: Redactor | None = None,
        dial: Dial | None = None,
    ) -> None:
        self._redactor = redactor or redactor_for(target)
        learn_endpoint(self._redactor, target.endpoint)
        try:
            self._transport = _transport_to(target, spawn, dial)
        except UserError as error:
            raise UserError(self._redactor.text(error.message), error.hint) from None
        self._rpc = RpcClient(self._transport, is_stdio=target.endpoint is None)
        self._timeout = START_SECONDS
        self.server_info: Json = {}
        self.capabilities: Json = {}
        self.tools: dict[str, Json] = {}
        """The tools of the last listing, by name."""
        self.breaches: dict[str, MalformedReply] = {}
        """Where the opening and the last listings break the revision's schema, by method."""
        self.dropped: dict[str, str] = {}
        """The names of the tools that the protocol makes clients leave out, with the reason."""
        self.dropped_tools: list[Json] = []

    def __enter__(self) -> Client:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.close()
        if isinstance(error, ClientError):
            raise self.explain(error) from None

    @property
    def protocol_version(self) -> str | None:
        return self._transport.version

    @property
    def tools_changed(self) -> bool:
        return self._rpc.tools_changed

    @property
    def noise(self) -> list[str]:
        """The first lines of output that were not JSON-RPC, redacted."""
        noise = b"\n".join(self._transport.noise).decode(errors="replace")
        return first_lines(self._redactor.text(noise), NOISE_LINES)

    @property
    def noise_count(self) -> int:
        return self._transport.noise_count

    def has_ended(self) -> bool:
        return self._transport.has_ended()

    def stderr_tail(self, lines: int = STDERR_LINES) -> list[str]:
        """The server's last lines on stderr, redacted."""
        return last_lines(self._redactor.text(lines_that_matter(self._transport.stderr())), lines)

    def take_stderr(self) -> str:
        """What the server wrote on stderr since this was last called, unredacted."""
        return self._transport.stderr(forget=True)

    def so_far(self) -> tuple[str, list[ClientExchange]]:
        """For another thread: the stderr not yet taken, and the running operation's exchanges."""
        return self._transport.output.text(forget=False), self._rpc.exchanges.copy()

    def explain(self, error: ClientError, stderr_lines: int = STDERR_LINES) -> UserError:
        """The error, fit to be shown, with what the server printed."""
        lines = [shorten(self._redactor.text(error.message), PASSAGE_WIDTH)]
        for name, said in (("stdout", self.noise), ("stderr", self.stderr_tail(stderr_lines))):
            lines += [f"Its {name}:", *(f"  {line}" for line in said)] if said else []
        return UserError("\n".join(lines), error.hint)

    def close(self) -> None:
        self._transport.close()

    def open(self, era: str = "auto", timeout: float = START_SECONDS) -> None:
        self._timeout = timeout
        compile_common_schemas()  # The server is still starting, so this costs no time.
        self._rpc.open(era, timeout)
        self._note_breach(self._rpc.opening_method, self._rpc.opening)
        self.server_info = replies.server_info_of(self._rpc.opening)
        self.capabilities = replies.capabilities_of(self._rpc.opening)

    def perform(
        self, operation: Operation, answers: Answers | None = None, timeout: float | None = None
    ) -> Outcome:
        """Ask the server, and answer what it asks meanwhile. A listing holds all of its pages."""
        timeout = timeout or self._timeout
        try:
            self._rpc.begin(answers or Answers(), timeout)
            result = self._result_of(operation, timeout)
            self._refuse_breaches(operation.method)
        except (RpcError, ClientError) as error:
            return Outcome(error=error, exchanges=tuple(self._rpc.exchanges))
        return Outcome(result=result, exchanges=tuple(self._rpc.exchanges))

    def describe(self, timeout: float | None = None) -> ServerDescription:
        """List all that the server offers. Raises ClientError."""
        offers_tools = "tools" in self.capabilities or not self._offers("resources", "prompts")
        return ServerDescription(
            info=self.server_info,
            capabilities=self.capabilities,
            instructions=self._rpc.opening.get("instructions"),
            tools=self.list_tools(timeout) if offers_tools else [],
            resources=self._list_if_offered("resources/list", timeout),
            resource_templates=self._list_if_offered("resources/templates/list", timeout),
            prompts=self._list_if_offered("prompts/list", timeout),
        )

    def list_tools(self, timeout: float | None = None) -> list[Json]:
        try:
            return self._list_tools(timeout or self._timeout)
        except RpcError as error:
            raise replies.refusal("tools/list", error) from None

    def call_tool(self, name: str, arguments: Any, timeout: float | None = None) -> Json:
        """The tool's result, or its error raised."""
        operation = Operation(method=CALL_TOOL, name=name, params=arguments)
        outcome = self.perform(operation, timeout=timeout)
        if outcome.error:
            raise outcome.error
        return outcome.result or {}

    def is_responsive(self, timeout: float) -> bool:
        try:
            self._rpc.ping(timeout)
        except ClientError:
            return False
        return True

    def _offers(self, *features: str) -> bool:
        return any(feature in self.capabilities for feature in features)

    def _list_if_offered(self, method: str, timeout: float | None) -> list[Json] | None:
        if not self._offers(method.partition("/")[0]):
            return []
        try:
            return self._all_pages(method, timeout or self._timeout)
        except RpcError as error:
            # Many servers that offer resources have no handler for templates.
            log.debug("The server refused %s: %s", method, error.message)
            return [] if error.code == revisions.METHOD_NOT_FOUND else None

    def _result_of(self, operation: Operation, timeout: float) -> Json:
        method = operation.method
        if method == "tools/list":
            return {"tools": self._list_tools(timeout)}
        if method in LISTINGS:
            return {LISTINGS[method]: self._all_pages(method, timeout)}
        if method == CALL_TOOL and self._may_be_new(operation.name):
            self.list_tools(timeout)
        self._refuse_breaches(method)
        if method == CALL_TOOL and (fault := self.dropped.get(operation.name)):
            message = f"Clients must not call {operation.name}: {fault}."
            raise ClientError(message, "Fix its input schema.")
        return self._all_rounds(method, params_of(operation), timeout)

    def _may_be_new(self, tool: str) -> bool:
        """Word of a change can come after the result of the call that made it."""
        can_change = member(self.capabilities, "tools", "listChanged")
        return bool(can_change and self.tools and tool not in self.tools)

    def _refuse_breaches(self, method: str) -> None:
        """An official client that refuses the opening, or a list, can use nothing in it."""
        listing = method if method in LISTINGS else f"{method.partition('/')[0]}/list"
        earlier = self.breaches.get(self._rpc.opening_method) or self.breaches.get(listing)
        if breach := earlier or self._rpc.breach:
            raise breach.with_traceback(None)

    def _note_breach(self, method: str, result: Json) -> None:
        if breach := self._rpc.breach_in(method, result):
            self.breaches.setdefault(method, breach)

    def _all_rounds(self, method: str, params: Json, timeout: float) -> Json:
        """A modern server asks its questions in a result, and is then called again."""
        deadline = monotonic() + timeout
        schema = self.tools.get(params.get("name", ""), {}).get("inputSchema")
        inputs: Json = {}
        for _ in range(MAX_INPUT_ROUNDS):
            result = self._rpc.request(method, params | inputs, timeout, deadline, schema)
            if breach := self._rpc.breach_in(method, result):
                raise breach
            if not self._rpc.is_modern or result.get("resultType") != "input_required":
                return result
            inputs = self._inputs_for(result)
        raise ClientError(
            f"The server still asks for input after {MAX_INPUT_ROUNDS} rounds.",
            'MCPeak declines each question that has no answer under "client" in the case.',
        )

    def _inputs_for(self, result: Json) -> Json:
        inputs = {"requestState": result["requestState"]} if "requestState" in result else {}
        for key, request in result.get("inputRequests", {}).items():
            try:
                inputs.setdefault("inputResponses", {})[key] = self._rpc.answer(request)
            except RpcError:
                raise ClientError(
                    f"The server needs {request.get('method')} from its client.",
                    'Give the case an answer, as in "client": {"sampling": [{"content": …}]}.',
                ) from None
        return inputs

    def _list_tools(self, timeout: float) -> list[Json]:
        self._rpc.tools_changed = False
        tools = self._all_pages("tools/list", timeout)
        if self._rpc.is_modern and not self._rpc.is_stdio:
            faults = {tool["name"]: annotation_problem(tool.get("inputSchema")) for tool in tools}
            self.dropped = {name: fault for name, fault in faults.items() if fault}
            self.dropped_tools = [tool for tool in tools if tool["name"] in self.dropped]
            tools = [tool for tool in tools if tool["name"] not in self.dropped]
        self.tools = {tool["name"]: tool for tool in tools}
        return tools

    def _all_pages(self, method: str, timeout: float) -> list[Json]:
        deadline = monotonic() + timeout
        most_bytes = self._transport.bytes_received + MAX_LISTING_BYTES
        key = LISTINGS[method]
        items: list[Json] = []
        cursors: set[str] = set()
        params: Json = {}
        self.breaches.pop(method, None)
        while True:
            page = self._rpc.request(method, params, timeout, deadline)
            self._note_breach(method, page)
            items += replies.items_of(page, key)
            if len(items) > MAX_LISTED or self._transport.bytes_received > most_bytes:
                limits = f"{MAX_LISTED:,} {key} or {MAX_LISTING_BYTES >> 20} MB"
                raise ClientError(
                    f"{method} holds more than {limits}.",
                    "Check that its last page has no nextCursor.",
                )
            if (cursor := page.get("nextCursor")) is None:
                return items
            if not isinstance(cursor, str) or cursor in cursors or len(cursors) >= MAX_PAGES:
                cursor = jsontext.compact(cursor)
                raise MalformedReply(f"{method} never reaches its end (nextCursor is {cursor}).")
            cursors.add(cursor)
            params = {"cursor": cursor}


def _transport_to(target: Target, spawn: Spawn | None, dial: Dial | None) -> Transport:
    if target.endpoint:
        return HttpTransport(target.endpoint, target.launch, spawn, dial)
    assert target.launch, "A target has a command or a URL."
    return StdioTransport(target.launch, spawn, dial)
