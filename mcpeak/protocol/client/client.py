"""A thin MCP client that shows what the server really sent."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import monotonic
from typing import Any

from mcpeak import __version__
from mcpeak.model.target import StdioTarget, Target
from mcpeak.process.tree import Spawn
from mcpeak.protocol import revisions
from mcpeak.protocol.client import replies
from mcpeak.protocol.client.stdio import StdioTransport
from mcpeak.protocol.client.transport import (
    ClientError,
    ConnectionLost,
    MalformedReply,
    RequestTimeout,
    Transport,
)
from mcpeak.protocol.revisions import MODERN_VERSION, Json, RpcError
from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import PASSAGE_WIDTH, first_lines, last_lines, shorten
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.redaction import Redactor

ERAS = ("auto", "legacy", "modern")
START_SECONDS = 30.0
STDERR_LINES = 20
NOISE_LINES = 20
MAX_TOOL_PAGES = 10_000
MAX_TOOLS = 100_000
MAX_LISTING_BYTES = 64 * 1024 * 1024
MAX_INPUT_ROUNDS = 10

_CLIENT_INFO = {"name": "mcpeak", "version": __version__}
_MODERN_META = {
    revisions.VERSION_KEY: MODERN_VERSION,
    revisions.CAPABILITIES_KEY: {},
    revisions.CLIENT_INFO_KEY: _CLIENT_INFO,
}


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


Meanwhile = Callable[[], object] | None


class Client:
    """Making one starts the server, and `open` waits for it."""

    def __init__(
        self, target: Target, spawn: Spawn | None = None, redactor: Redactor | None = None
    ) -> None:
        self._is_stdio = isinstance(target, StdioTarget)
        self._redactor = redactor or redactor_for(target)
        try:
            self._transport = _transport_to(target, spawn)
        except UserError as error:
            raise UserError(self._redactor.text(error.message), error.hint) from None
        self._ids = count(1)
        self._modern = False
        self._timeout = START_SECONDS
        self.server_info: Json = {}
        self.tools: dict[str, Json] = {}
        """The tools of the last listing, by name."""
        self.tools_changed = False
        self.dropped: dict[str, str] = {}
        """The tools that the protocol makes clients leave out, with the reason."""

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
            said.append(fault.message)
            is_garbled = self._is_stdio and isinstance(fault, MalformedReply)
            if is_garbled or isinstance(fault, ConnectionLost | RequestTimeout):
                raise ClientError("\n".join(said), fault.hint)
        raise ClientError("\n".join(said), fault.hint if era == "auto" else "Try it without --era.")

    def list_tools(self, timeout: float | None = None) -> list[Json]:
        self.tools_changed = False
        tools = self._all_pages(timeout or self._timeout)
        if self._modern and not self._is_stdio:
            from mcpeak.protocol.headers import annotation_problem

            faults = {tool["name"]: annotation_problem(tool.get("inputSchema")) for tool in tools}
            self.dropped = {name: fault for name, fault in faults.items() if fault}
            tools = [tool for tool in tools if tool["name"] not in self.dropped]
        self.tools = {tool["name"]: tool for tool in tools}
        return tools

    def call_tool(
        self, name: str, arguments: Any, timeout: float | None = None, meanwhile: Meanwhile = None
    ) -> Json:
        """The tool's result, or RpcError. `meanwhile` is called while the server works."""
        if name in self.dropped:
            raise ClientError(
                f"Clients must not call {name}: {self.dropped[name]}.", "Fix its input schema."
            )
        timeout = timeout or self._timeout
        deadline = monotonic() + timeout
        params = {"name": name, "arguments": arguments}
        inputs: Json = {}
        for _ in range(MAX_INPUT_ROUNDS):
            result = self._request("tools/call", params | inputs, timeout, deadline, meanwhile)
            if not self._modern or result.get("resultType") != "input_required":
                return replies.checked_tool_result(result)
            inputs = replies.inputs_for(result)
        raise ClientError(
            f"The tool still asks for input after {MAX_INPUT_ROUNDS} rounds.",
            "MCPeak declines every question. Give the tool what it needs as arguments.",
        )

    def is_responsive(self, timeout: float) -> bool:
        try:
            with suppress(RpcError):
                self._request("server/discover" if self._modern else "ping", {}, timeout)
        except ClientError:
            return False
        return True

    def _all_pages(self, timeout: float) -> list[Json]:
        deadline = monotonic() + timeout
        most_bytes = self._transport.bytes_received + MAX_LISTING_BYTES
        tools: list[Json] = []
        cursors: set[str] = set()
        params: Json = {}
        while True:
            try:
                page = self._request("tools/list", params, timeout, deadline)
            except RpcError as error:
                raise replies.refusal("tools/list", error) from None
            tools += replies.tools_of(page)
            if len(tools) > MAX_TOOLS or self._transport.bytes_received > most_bytes:
                limits = f"{MAX_TOOLS:,} tools or {MAX_LISTING_BYTES >> 20} MB"
                raise ClientError(
                    f"tools/list holds more than {limits}.",
                    "Check that its last page has no nextCursor.",
                )
            if (cursor := page.get("nextCursor")) is None:
                return tools
            if not isinstance(cursor, str) or cursor in cursors or len(cursors) >= MAX_TOOL_PAGES:
                cursor = jsontext.compact(cursor)
                raise MalformedReply(f"tools/list never reaches its end (nextCursor is {cursor}).")
            cursors.add(cursor)
            params = {"cursor": cursor}

    def _initialize(self) -> None:
        offer = {
            "protocolVersion": revisions.LATEST_LEGACY_VERSION,
            "capabilities": {},
            "clientInfo": _CLIENT_INFO,
        }
        result = self._request("initialize", offer, self._timeout)
        self._settle([result.get("protocolVersion")], revisions.LEGACY_VERSIONS, result)
        self._transport.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def _discover(self) -> None:
        try:
            result = self._request("server/discover", {}, self._timeout)
        except RpcError as error:
            if not replies.invites_retry(error, MODERN_VERSION):
                raise
            result = self._request("server/discover", {}, self._timeout)
        self._settle(result.get("supportedVersions"), (MODERN_VERSION,), result)

    def _settle(self, offered: Any, spoken: tuple[str, ...], result: Json) -> None:
        mutual = [version for version in spoken if isinstance(offered, list) and version in offered]
        if not mutual:
            raise ClientError(
                f"The server offers the protocol versions {jsontext.compact(offered)}.",
                f"MCPeak speaks {', '.join((*revisions.LEGACY_VERSIONS, MODERN_VERSION))}.",
            )
        self._transport.version = mutual[-1]
        self.server_info = replies.server_info_of(result)

    def _request(
        self,
        method: str,
        params: Json,
        timeout: float,
        deadline: float | None = None,
        meanwhile: Meanwhile = None,
    ) -> Json:
        request_id = next(self._ids)
        params = params | {"_meta": _MODERN_META} if self._modern else params
        request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        schema = self.tools.get(params.get("name", ""), {}).get("inputSchema")
        deadline = deadline or monotonic() + timeout
        messages = self._transport.exchange(request, deadline, schema)
        try:
            if meanwhile:
                meanwhile()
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
        if message.get("method") == "notifications/tools/list_changed":
            self.tools_changed = True
        elif "method" in message and "id" in message:
            self._transport.send(replies.response_to(message))

    def _cancel(self, request_id: int) -> None:
        # Over modern HTTP, hanging up was the cancellation.
        if self._transport.version and (self._is_stdio or not self._modern):
            params = {"requestId": request_id, "reason": "timeout"}
            self._transport.send(
                {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}
            )


def _transport_to(target: Target, spawn: Spawn | None) -> Transport:
    if isinstance(target, StdioTarget):
        return StdioTransport(target, spawn)
    from mcpeak.protocol.client.http import HttpTransport

    return HttpTransport(target)
