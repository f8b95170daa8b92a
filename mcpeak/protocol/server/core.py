"""The core of every MCP server here: a table of methods, in both eras, on any transport."""

from typing import Any

from mcpeak.protocol.revisions import (
    FEATURES,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    LATEST_LEGACY_VERSION,
    LEGACY_VERSIONS,
    LISTEN,
    LISTINGS,
    METHOD_NOT_FOUND,
    MODERN_VERSION,
    RESOURCE_NOT_FOUND,
    SERVER_INFO_KEY,
    Json,
    RpcError,
    member,
)
from mcpeak.protocol.server import requests
from mcpeak.protocol.server.methods import LEGACY_ONLY, Methods
from mcpeak.protocol.server.peer import Channel, Fault, InputRequired, Peer, Session
from mcpeak.protocol.server.requests import request_id
from mcpeak.protocol.server.subscriptions import Subscriptions
from mcpeak_recorder.base import jsontext

_CACHEABLE = {*LISTINGS, "resources/read", "server/discover"}
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
_CAPABILITY_OF = {"completion/complete": "completions", "logging/setLevel": "logging"}


class Server:
    """Serves each request in its own era. Handlers may run in several threads at once.

    The capabilities follow from `methods`, which can be replaced, as can `instructions`.
    A server whose lists can change sets `changing`, and calls `announce_change` when they have.
    """

    def __init__(
        self,
        name: str,
        version: str,
        methods: Methods,
        *,
        instructions: str | None = None,
        changing: bool = False,
    ) -> None:
        self.info = {"name": name, "version": version}
        self.methods = methods
        self.instructions = instructions
        self.changing = changing
        self.subscriptions = Subscriptions()

    @property
    def announces(self) -> bool:
        """Whether a client has anything to listen for."""
        return self.changing or "resources/subscribe" in self.methods

    def capabilities(self) -> Json:
        methods = self.methods
        offered: Json = {
            feature: {"listChanged": self.changing}
            for feature in FEATURES
            if f"{feature}/list" in methods
        }
        if "resources/subscribe" in methods:
            offered.setdefault("resources", {})["subscribe"] = True
        return offered | {name: {} for method, name in _CAPABILITY_OF.items() if method in methods}

    def may_wait(self, method: str, name: str) -> bool:
        """Whether this tool, prompt or resource needs a thread: to sleep, or to ask the client."""
        return True

    def input_schema(self, tool: object) -> object:
        """For checking a modern request's headers."""
        list_tools = self.methods.get("tools/list")
        tools = list_tools({}, Peer(Channel(), {}, is_modern=True))["tools"] if list_tools else ()
        return next((one.get("inputSchema") for one in tools if one["name"] == tool), None)

    def announce_change(self, *features: str) -> None:
        """Of `tools`, `prompts` or `resources`. Without any, of all that are offered."""
        for feature in features or [name for name in self.capabilities() if name in FEATURES]:
            self.subscriptions.announce_list(feature)

    def announce_update(self, uri: str) -> None:
        self.subscriptions.announce_resource(uri)

    def handle(self, message: Any, channel: Channel | None = None) -> Json | None:
        """The response to a message, if it gets one. A handler's `Fault` is passed on."""
        channel = channel or Channel()
        if requests.is_response(message):
            if inbox := channel.session.questions.get(request_id(message)):
                inbox.put(message)
            return None
        try:
            requests.check_shape(message)
            result = self._dispatch(message, channel) if "id" in message else None
        except RpcError as error:
            return error.response(request_id(message))
        except Fault:
            raise
        except Exception as error:
            # The text of an exception may hold credentials.
            fault = RpcError(INTERNAL_ERROR, f"The server failed with {type(error).__name__}.")
            return fault.response(request_id(message))
        return None if result is None else {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def respond(self, payload: Any, channel: Channel | None = None) -> Json | list[Json] | None:
        """Like `handle`, and also for the batches of revision 2025-03-26."""
        if payload and isinstance(payload, list):
            return [reply for one in payload if (reply := self.handle(one, channel))] or None
        return self.handle(payload, channel)

    def _dispatch(self, request: Json, channel: Channel) -> Json | None:
        method, params = request["method"], request.get("params") or {}
        if not requests.is_modern(request):
            return self._legacy(method, params, Peer(channel, params, is_modern=False))
        requests.check_version(requests.declared_version(request))
        if method == LISTEN and self.announces:
            self.subscriptions.add(channel, request, self.capabilities())
            return None
        result = self._modern(method, params, Peer(channel, params, is_modern=True))
        return result | {"_meta": {**result.get("_meta", {}), SERVER_INFO_KEY: self.info}}

    def _modern(self, method: str, params: Json, peer: Peer) -> Json:
        if method in LEGACY_ONLY:
            raise _not_found(method)
        try:
            if method == "server/discover":
                result = {"supportedVersions": [MODERN_VERSION], **self._description()}
            else:
                result = self._run(method, params, peer)
        except InputRequired as pause:
            return pause.result | {"resultType": "input_required"}
        except RpcError as error:
            if error.code == RESOURCE_NOT_FOUND and method == "resources/read":
                raise RpcError(INVALID_PARAMS, error.message, error.data) from None
            raise
        caching = _NOT_CACHED if method in _CACHEABLE else {}
        return {**result, **caching, "resultType": "complete"}

    def _legacy(self, method: str, params: Json, peer: Peer) -> Json:
        if method == "initialize":
            return self._initialize(params, peer.session)
        if method == "ping":
            return {}
        result = self._run(method, params, peer)
        # Legacy clients refuse the whole message when structured output is not an object.
        if method == "tools/list":
            return result | {"tools": [_with_object_output(tool) for tool in result["tools"]]}
        if isinstance(result.get("structuredContent", {}), dict):
            return result
        return _without(result, "structuredContent")

    def _initialize(self, params: Json, session: Session) -> Json:
        asked, capabilities = params.get("protocolVersion"), params.get("capabilities")
        session.version = asked if asked in LEGACY_VERSIONS else LATEST_LEGACY_VERSION
        session.capabilities = capabilities if isinstance(capabilities, dict) else {}
        return {"protocolVersion": session.version, "serverInfo": self.info, **self._description()}

    def _description(self) -> Json:
        description: Json = {"capabilities": self.capabilities()}
        if self.instructions:
            description["instructions"] = self.instructions
        return description

    def _run(self, method: str, params: Json, peer: Peer) -> Json:
        if (handler := self.methods.get(method)) is None:
            raise _not_found(method)
        requests.check_params(method, params)
        return handler(params, peer)


def encode_response(response: Json | list[Json]) -> bytes:
    """A result that JSON cannot hold becomes an error, since its client is waiting."""
    try:
        return jsontext.encode(response)
    except TypeError, ValueError, RecursionError:
        fault = RpcError(INTERNAL_ERROR, "The server's result is not a JSON value.")
        return jsontext.encode(fault.response(request_id(response)))


def malformed_response(request: object) -> bytes:
    """What the fault `malformed` sends: a response that breaks off."""
    return b'{"jsonrpc":"2.0","id":%b,"result":{"content":[' % jsontext.encode(request_id(request))


def _not_found(method: str) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")


def _with_object_output(tool: Json) -> Json:
    fits = member(tool, "outputSchema", "type") == "object"
    return tool if fits else _without(tool, "outputSchema")


def _without(members: Json, key: str) -> Json:
    return {name: value for name, value in members.items() if name != key}
