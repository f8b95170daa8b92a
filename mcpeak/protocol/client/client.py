"""A thin MCP client that shows what the server really sent."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from time import monotonic
from typing import Any

from mcpeak import __version__
from mcpeak.model.target import Target
from mcpeak.process.tree import Spawn
from mcpeak.protocol import revisions
from mcpeak.protocol.client import replies
from mcpeak.protocol.client.answers import CAPABILITIES, Answers
from mcpeak.protocol.client.stdio import StdioTransport
from mcpeak.protocol.client.transport import (
    ClientError,
    ConnectionLost,
    MalformedReply,
    RequestTimeout,
    Transport,
    Unauthorized,
)
from mcpeak.protocol.conformance import compile_common_schemas, violations_of
from mcpeak.protocol.operations import exchange_of, params_of
from mcpeak.protocol.revisions import LISTINGS, MODERN_VERSION, NAME_KEYS, Json, RpcError, member
from mcpeak.target_secrets import learn_endpoint, redactor_for
from mcpeak.terminal import PASSAGE_WIDTH, first_lines, last_lines, shorten
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import CALL_TOOL, ClientExchange, Operation, ServerDescription
from mcpeak_recorder.redaction import Redactor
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
MAX_NOTIFICATIONS = 1000
"""Of one operation. Further ones are read, and left out of its exchanges."""

_CLIENT_INFO = {"name": "mcpeak", "version": __version__}
_MODERN_META = {
    revisions.VERSION_KEY: MODERN_VERSION,
    revisions.CAPABILITIES_KEY: CAPABILITIES | {"roots": {}},
    revisions.CLIENT_INFO_KEY: _CLIENT_INFO,
    revisions.LOG_LEVEL_KEY: "debug",
}
REPORTS = ("notifications/progress", "notifications/message")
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
        self._is_stdio = target.endpoint is None
        self._redactor = redactor or redactor_for(target)
        learn_endpoint(self._redactor, target.endpoint)
        try:
            self._transport = _transport_to(target, spawn, dial)
        except UserError as error:
            raise UserError(self._redactor.text(error.message), error.hint) from None
        self._ids = count(1)
        self._modern = False
        self._timeout = START_SECONDS
        self._answers = Answers()
        self._exchanges: list[ClientExchange] = []
        self._breach: MalformedReply | None = None
        self._roots_given: list[Json] | None = None
        self._instructions: str | None = None
        self.server_info: Json = {}
        self.capabilities: Json = {}
        self.tools: dict[str, Json] = {}
        """The tools of the last listing, by name."""
        self.tools_changed = False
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
    def noise(self) -> list[str]:
        """The first lines of output that were not JSON-RPC, redacted."""
        noise = b"\n".join(self._transport.noise).decode(errors="replace")
        return first_lines(self._redactor.text(noise), NOISE_LINES)

    @property
    def noise_count(self) -> int:
        return self._transport.noise_count

    def stderr_tail(self, lines: int = STDERR_LINES) -> list[str]:
        """The server's last lines on stderr, redacted."""
        return last_lines(self._redactor.text(self._transport.stderr()), lines)

    def take_stderr(self) -> str:
        """What the server wrote on stderr since this was last called, unredacted."""
        return self._transport.stderr(forget=True)

    def so_far(self) -> tuple[str, list[ClientExchange]]:
        """For another thread: the stderr not yet taken, and the running operation's exchanges."""
        return self._transport.output.text(forget=False), self._exchanges.copy()

    def explain(self, error: ClientError, stderr_lines: int = STDERR_LINES) -> UserError:
        """The error, fit to be shown, with what the server printed."""
        lines = [shorten(self._redactor.text(error.message), PASSAGE_WIDTH)]
        for name, said in (("stdout", self.noise), ("stderr", self.stderr_tail(stderr_lines))):
            lines += [f"Its {name}:", *(f"  {line}" for line in said)] if said else []
        return UserError("\n".join(lines), error.hint)

    def close(self) -> None:
        self._transport.close()

    def open(self, era: str = "auto", timeout: float = START_SECONDS) -> None:
        """Some legacy stdio servers exit or go silent on `server/discover`, so it comes second."""
        self._timeout = timeout
        compile_common_schemas()  # The server is still starting, so this costs no time.
        both = ("legacy", "modern") if self._is_stdio else ("modern", "legacy")
        said = []
        for choice in both if era == "auto" else (era,):
            self._modern = choice == "modern"
            try:
                return self._discover() if self._modern else self._initialize()
            except RpcError as error:
                fault = replies.refusal(f"the {choice} opening", error)
            except ClientError as error:
                fault = error
            log.debug("The %s opening failed: %s", choice, fault.message)
            said.append(fault.message)
            is_garbled = self._is_stdio and isinstance(fault, MalformedReply)
            if is_garbled or isinstance(fault, ConnectionLost | RequestTimeout | Unauthorized):
                raise ClientError("\n".join(said), fault.hint)
        hint = fault.hint if era == "auto" else "Try it without --era."
        raise self._transport.explain_refusal() or ClientError("\n".join(dict.fromkeys(said)), hint)

    def perform(
        self, operation: Operation, answers: Answers | None = None, timeout: float | None = None
    ) -> Outcome:
        """Ask the server, and answer what it asks meanwhile. A listing holds all of its pages."""
        self._answers = answers or Answers()
        self._exchanges, self._breach = [], None
        try:
            self._announce_roots()
            result = self._result_of(operation, timeout or self._timeout)
            self._refuse_breaches(operation.method)
        except (RpcError, ClientError) as error:
            return Outcome(error=error, exchanges=tuple(self._exchanges))
        return Outcome(result=result, exchanges=tuple(self._exchanges))

    def describe(self, timeout: float | None = None) -> ServerDescription:
        """List all that the server offers. Raises ClientError."""
        offers_tools = "tools" in self.capabilities or not self._offers("resources", "prompts")
        return ServerDescription(
            info=self.server_info,
            capabilities=self.capabilities,
            instructions=self._instructions,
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
            with suppress(RpcError):
                self._request("server/discover" if self._modern else "ping", {}, timeout)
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
            self._list_tools(timeout)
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
        earlier = (self.breaches.get(one) for one in ("initialize", "server/discover", listing))
        if breach := next(filter(None, earlier), self._breach):
            raise breach.with_traceback(None)

    def _breach_in(self, method: str, value: Json) -> MalformedReply | None:
        version = self._transport.version
        if not version or not (violations := violations_of(method, value, version)):
            return None
        what = method if value.get("method") == method else f"its answer to {method}"
        return replies.breach(what, violations, version)

    def _note_breach(self, method: str, result: Json) -> None:
        if breach := self._breach_in(method, result):
            self.breaches.setdefault(method, breach)

    def _all_rounds(self, method: str, params: Json, timeout: float) -> Json:
        """A modern server asks its questions in a result, and is then called again."""
        deadline = monotonic() + timeout
        inputs: Json = {}
        for _ in range(MAX_INPUT_ROUNDS):
            result = self._request(method, params | inputs, timeout, deadline)
            if breach := self._breach_in(method, result):
                raise breach
            if not self._modern or result.get("resultType") != "input_required":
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
                inputs.setdefault("inputResponses", {})[key] = self._answer(request)
            except RpcError:
                raise ClientError(
                    f"The server needs {request.get('method')} from its client.",
                    'Give the case an answer, as in "client": {"sampling": [{"content": …}]}.',
                ) from None
        return inputs

    def _announce_roots(self) -> None:
        """A legacy server keeps the roots that it was given, until it hears of a change."""
        if self._modern or self._roots_given in (None, self._answers.roots):
            return
        self._roots_given = self._answers.roots
        self._notify("notifications/roots/list_changed")
        # It asks again during the first round trip, and has taken the answer in by the second.
        for _ in range(2):
            self.is_responsive(self._timeout)

    def _list_tools(self, timeout: float) -> list[Json]:
        self.tools_changed = False
        tools = self._all_pages("tools/list", timeout)
        if self._modern and not self._is_stdio:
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
            page = self._request(method, params, timeout, deadline)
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

    def _initialize(self) -> None:
        offer = {
            "protocolVersion": revisions.LATEST_LEGACY_VERSION,
            "capabilities": CAPABILITIES,
            "clientInfo": _CLIENT_INFO,
        }
        result = self._request("initialize", offer, self._timeout)
        self._settle([result.get("protocolVersion")], revisions.LEGACY_VERSIONS, result)
        self._notify("notifications/initialized")
        self._transport.listen(self._attend, None)

    def _discover(self) -> None:
        try:
            result = self._request("server/discover", {}, self._timeout)
        except RpcError as error:
            if not replies.invites_retry(error, MODERN_VERSION):
                raise
            result = self._request("server/discover", {}, self._timeout)
        self._settle(result.get("supportedVersions"), (MODERN_VERSION,), result)
        if member(self.capabilities, "tools", "listChanged"):
            wanted = {"notifications": {"toolsListChanged": True}}
            self._transport.listen(self._attend, self._message(revisions.LISTEN, wanted))

    def _settle(self, offered: Any, spoken: tuple[str, ...], result: Json) -> None:
        mutual = [version for version in spoken if isinstance(offered, list) and version in offered]
        if not mutual:
            raise ClientError(
                f"The server offers the protocol versions {jsontext.compact(offered)}.",
                f"MCPeak speaks {', '.join((*revisions.LEGACY_VERSIONS, MODERN_VERSION))}.",
            )
        self._transport.version = mutual[-1]
        self._note_breach("server/discover" if self._modern else "initialize", result)
        self.server_info = replies.server_info_of(result)
        self.capabilities = replies.capabilities_of(result)
        self._instructions = result.get("instructions")
        log.debug("The server speaks %s and offers %s.", mutual[-1], list(self.capabilities))

    def _message(self, method: str, params: Json) -> Json:
        request_id = next(self._ids)
        meta: Json = {"progressToken": request_id} if method in NAME_KEYS else {}
        if self._modern:
            meta |= _MODERN_META
        if meta:
            params = params | {"_meta": meta}
        return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}

    def _request(
        self, method: str, params: Json, timeout: float, deadline: float | None = None
    ) -> Json:
        request = self._message(method, params)
        request_id = request["id"]
        schema = self.tools.get(params.get("name", ""), {}).get("inputSchema")
        deadline = deadline or monotonic() + timeout
        messages = self._transport.exchange(request, deadline, schema)
        try:
            while "method" in (message := next(messages)) or message.get("id") != request_id:
                if monotonic() > deadline:
                    raise TimeoutError
                self._attend(message)
        except TimeoutError:
            self._cancel(request_id)
            check = "flushes each reply as one line" if self._is_stdio else "is not stuck"
            raise RequestTimeout(
                f"The server did not answer {method} within {timeout * 1000:,.0f} ms.",
                f"Check that it {check}, or allow more time with --start-timeout.",
            ) from None
        finally:
            messages.close()
        return replies.result_of(message)

    def _attend(self, message: Json) -> None:
        """Deal with what the server sends unasked."""
        method = message.get("method")
        self._breach = self._breach or self._breach_in(str(method), message)
        if method == "notifications/tools/list_changed":
            self.tools_changed = True
        elif method in REPORTS and len(self._exchanges) < MAX_NOTIFICATIONS:
            self._exchanges.append(exchange_of(message))
        elif method and "id" in message:
            try:
                response = {"jsonrpc": "2.0", "id": message["id"], "result": self._answer(message)}
            except RpcError as error:
                response = error.response(message["id"])
            self._transport.send(response)

    def _answer(self, request: Json) -> Json:
        result = None
        try:
            result = self._answers.result_for(request)
        finally:
            if request.get("method") != "ping":
                self._exchanges.append(exchange_of(request, result))
        self._roots_given = result.get("roots", self._roots_given)
        return result

    def _cancel(self, request_id: int) -> None:
        # Over modern HTTP, hanging up was the cancellation.
        if self._transport.version and (self._is_stdio or not self._modern):
            self._notify("notifications/cancelled", requestId=request_id, reason="timeout")

    def _notify(self, method: str, **params: object) -> None:
        notification: Json = {"jsonrpc": "2.0", "method": method}
        self._transport.send(notification | {"params": params} if params else notification)


def _transport_to(target: Target, spawn: Spawn | None, dial: Dial | None) -> Transport:
    if target.endpoint:
        return HttpTransport(target.endpoint, target.launch, spawn, dial)
    assert target.launch, "A target has a command or a URL."
    return StdioTransport(target.launch, spawn, dial)
