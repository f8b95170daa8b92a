"""One conversation with a server: its opening, single requests, and what the server asks back."""

import logging
from itertools import count
from time import monotonic
from typing import Any

from mcpeak import __version__
from mcpeak.protocol import revisions
from mcpeak.protocol.client import replies
from mcpeak.protocol.client.answers import CAPABILITIES, Answers
from mcpeak.protocol.client.transport import (
    ClientError,
    ConnectionLost,
    MalformedReply,
    RequestTimeout,
    Transport,
    Unauthorized,
)
from mcpeak.protocol.conformance import violations_of
from mcpeak.protocol.operations import MAX_NOTIFICATIONS, REPORTS, exchange_of
from mcpeak.protocol.revisions import MODERN_VERSION, NAME_KEYS, Json, RpcError, member
from mcpeak_recorder import ClientExchange
from mcpeak_recorder.base import jsontext

_CLIENT_INFO = {"name": "mcpeak", "version": __version__}
_MODERN_META = {
    revisions.VERSION_KEY: MODERN_VERSION,
    revisions.CAPABILITIES_KEY: CAPABILITIES | {"roots": {}},
    revisions.CLIENT_INFO_KEY: _CLIENT_INFO,
    revisions.LOG_LEVEL_KEY: "debug",
}
log = logging.getLogger(__name__)


class RpcClient:
    def __init__(self, transport: Transport, *, is_stdio: bool) -> None:
        self._transport, self.is_stdio = transport, is_stdio
        self._ids = count(1)
        self._answers = Answers()
        self._roots_given: list[Json] | None = None
        self.is_modern = False
        self.opening: Json = {}
        """The result of `initialize` or `server/discover`."""
        self.tools_changed = False
        self.exchanges: list[ClientExchange] = []
        """What the server has asked and reported since `begin`."""
        self.breach: MalformedReply | None = None
        """The first of those messages that broke the revision's schema."""

    @property
    def opening_method(self) -> str:
        return "server/discover" if self.is_modern else "initialize"

    def open(self, era: str, timeout: float) -> None:
        """Some legacy stdio servers exit or go silent on `server/discover`, so it comes second."""
        both = ("legacy", "modern") if self.is_stdio else ("modern", "legacy")
        said = []
        for choice in both if era == "auto" else (era,):
            self.is_modern = choice == "modern"
            try:
                return self._discover(timeout) if self.is_modern else self._initialize(timeout)
            except RpcError as error:
                fault = replies.refusal(f"the {choice} opening", error)
            except ClientError as error:
                fault = error
            log.debug("The %s opening failed: %s", choice, fault.message)
            said.append(fault.message)
            is_garbled = self.is_stdio and isinstance(fault, MalformedReply)
            if is_garbled or isinstance(fault, ConnectionLost | RequestTimeout):
                raise ClientError("\n".join(said), fault.hint)
        if isinstance(fault, Unauthorized):
            raise fault
        hint = fault.hint if era == "auto" else "Try it without --era."
        raise self._transport.explain_refusal() or ClientError("\n".join(dict.fromkeys(said)), hint)

    def begin(self, answers: Answers, timeout: float) -> None:
        """From now on, the server's questions get these answers."""
        self._answers, self.exchanges, self.breach = answers, [], None
        # A legacy server keeps the roots that it was given, until it hears of a change.
        if not self.is_modern and self._roots_given not in (None, answers.roots):
            self._roots_given = answers.roots
            self._notify("notifications/roots/list_changed")
            # It asks again during the first round trip, and has taken the answer in by the second.
            for _ in range(2):
                self.ping(timeout)

    def ping(self, timeout: float) -> None:
        try:
            self.request("server/discover" if self.is_modern else "ping", {}, timeout)
        except RpcError as error:
            log.debug("The server is alive, but refuses a ping: %s", error.message)

    def request(
        self,
        method: str,
        params: Json,
        timeout: float,
        deadline: float | None = None,
        input_schema: object = None,
    ) -> Json:
        """Its result. Raises the server's RpcError, or ClientError."""
        request = self._message(method, params)
        deadline = deadline or monotonic() + timeout
        messages = self._transport.exchange(request, deadline, input_schema)
        try:
            while "method" in (message := next(messages)) or message.get("id") != request["id"]:
                if monotonic() > deadline:
                    raise TimeoutError
                self._attend(message)
        except TimeoutError:
            self._cancel(request["id"])
            check = "flushes each reply as one line" if self.is_stdio else "is not stuck"
            raise RequestTimeout(
                f"The server did not answer {method} within {timeout * 1000:,.0f} ms.",
                f"Check that it {check}, or allow more time with --start-timeout.",
            ) from None
        finally:
            messages.close()
        return replies.result_of(message)

    def answer(self, request: Json) -> Json:
        """Raises RpcError for a request that the client refuses."""
        result = None
        try:
            result = self._answers.result_for(request)
        finally:
            if request.get("method") != "ping":
                self.exchanges.append(exchange_of(request, result))
        self._roots_given = result.get("roots", self._roots_given)
        return result

    def breach_in(self, method: str, value: Json) -> MalformedReply | None:
        version = self._transport.version
        if not version or not (violations := violations_of(method, value, version)):
            return None
        what = method if value.get("method") == method else f"its answer to {method}"
        return replies.breach(what, violations, version)

    def _initialize(self, timeout: float) -> None:
        offer = {
            "protocolVersion": revisions.LATEST_LEGACY_VERSION,
            "capabilities": CAPABILITIES,
            "clientInfo": _CLIENT_INFO,
        }
        self.opening = self.request("initialize", offer, timeout)
        self._agree([self.opening.get("protocolVersion")], revisions.LEGACY_VERSIONS)
        self._notify("notifications/initialized")
        self._transport.listen(self._attend, None)

    def _discover(self, timeout: float) -> None:
        try:
            self.opening = self.request("server/discover", {}, timeout)
        except RpcError as error:
            if not replies.invites_retry(error, MODERN_VERSION):
                raise
            self.opening = self.request("server/discover", {}, timeout)
        self._agree(self.opening.get("supportedVersions"), (MODERN_VERSION,))
        if member(self.opening, "capabilities", "tools", "listChanged"):
            wanted = {"notifications": {"toolsListChanged": True}}
            self._transport.listen(self._attend, self._message(revisions.LISTEN, wanted))

    def _agree(self, offered: Any, spoken: tuple[str, ...]) -> None:
        mutual = [version for version in spoken if isinstance(offered, list) and version in offered]
        if not mutual:
            raise ClientError(
                f"The server offers the protocol versions {jsontext.compact(offered)}.",
                f"MCPeak speaks {', '.join((*revisions.LEGACY_VERSIONS, MODERN_VERSION))}.",
            )
        self._transport.version = mutual[-1]
        log.debug("The server speaks %s.", mutual[-1])

    def _message(self, method: str, params: Json) -> Json:
        request_id = next(self._ids)
        meta: Json = {"progressToken": request_id} if method in NAME_KEYS else {}
        if self.is_modern:
            meta |= _MODERN_META
        if meta:
            params = params | {"_meta": meta}
        return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}

    def _attend(self, message: Json) -> None:
        """Deal with what the server sends unasked."""
        method = message.get("method")
        self.breach = self.breach or self.breach_in(str(method), message)
        if method == "notifications/tools/list_changed":
            self.tools_changed = True
        elif method in REPORTS and len(self.exchanges) < MAX_NOTIFICATIONS:
            self.exchanges.append(exchange_of(message))
        elif method and "id" in message:
            try:
                response = {"jsonrpc": "2.0", "id": message["id"], "result": self.answer(message)}
            except RpcError as error:
                response = error.response(message["id"])
            self._transport.send(response)

    def _cancel(self, request_id: int) -> None:
        # Over modern HTTP, hanging up was the cancellation.
        if self._transport.version and (self.is_stdio or not self.is_modern):
            self._notify("notifications/cancelled", requestId=request_id, reason="timeout")

    def _notify(self, method: str, **params: object) -> None:
        notification: Json = {"jsonrpc": "2.0", "method": method}
        if params:
            notification["params"] = params
        self._transport.send(notification)
