"""The core of every MCP server here: tools, in both eras, on any transport."""

import threading
from collections.abc import Callable
from typing import Any

from mcpeak.protocol.revisions import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    LATEST_LEGACY_VERSION,
    LEGACY_VERSIONS,
    METHOD_NOT_FOUND,
    MODERN_VERSION,
    SERVER_INFO_KEY,
    SUBSCRIPTION_KEY,
    Json,
    RpcError,
    member,
)
from mcpeak.protocol.server import requests
from mcpeak.protocol.server.requests import request_id
from mcpeak_recorder.base import jsontext

Send = Callable[[Json], None]
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}


class Server:
    """Each request is served in its own era, so nothing is kept between requests.

    `call` may run in several threads at once. A server whose tools can change sets `changing`,
    and calls `announce_change` when they have.
    """

    def __init__(
        self,
        name: str,
        version: str,
        tools: Callable[[], list[Json]],
        call: Callable[[str, Json], Json],
        *,
        changing: bool = False,
    ) -> None:
        self.info = {"name": name, "version": version}
        self.tools = tools
        self.call = call
        self.changing = changing
        self._description: Json = {"capabilities": {"tools": {"listChanged": changing}}}
        # Each way to reach a client, with the id of its subscription; legacy clients have none.
        self.listeners: set[tuple[Send, object]] = set()
        self._announcing = threading.Lock()

    def may_wait(self, tool: str) -> bool:
        """Whether a call of this tool needs a thread of its own, so that others can pass it."""
        return True

    def handle(self, message: Any, send: Send | None = None) -> Json | None:
        """The response to a message, if it gets one. `send` reaches the same client later."""
        if requests.is_response(message):
            return None
        try:
            requests.check_shape(message)
            result = self._dispatch(message, send)
        except RpcError as error:
            return error.response(request_id(message))
        except Exception as error:
            # The text of an exception may hold credentials.
            fault = RpcError(INTERNAL_ERROR, f"The server failed with {type(error).__name__}.")
            return fault.response(request_id(message))
        return None if result is None else {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def respond(self, payload: Any, send: Send | None = None) -> Json | list[Json] | None:
        """Like `handle`, and also for the batches of revision 2025-03-26."""
        if payload and isinstance(payload, list):
            return [reply for message in payload if (reply := self.handle(message, send))] or None
        return self.handle(payload, send)

    def announce_change(self) -> None:
        with self._announcing:
            for send, subscription in self.listeners.copy():
                send(_notification("tools/list_changed", subscription))

    def _dispatch(self, message: Json, send: Send | None) -> Json | None:
        method, params = message["method"], message.get("params") or {}
        if "id" not in message:
            if send and method == "notifications/initialized":
                self.listeners.add((send, None))
            return None
        if not requests.is_modern(message):
            return self._legacy(method, params)
        requests.check_version(requests.declared_version(message))
        if method == requests.LISTEN and send and self.changing:
            self._subscribe(send, message["id"], params)
            return None
        result = self._modern(method, params)
        meta = {**result.get("_meta", {}), SERVER_INFO_KEY: self.info}
        return {**result, "resultType": "complete", "_meta": meta}

    def _modern(self, method: str, params: Json) -> Json:
        if method == "server/discover":
            return {"supportedVersions": [MODERN_VERSION], **self._description, **_NOT_CACHED}
        if method == "tools/list":
            return {"tools": self.tools(), **_NOT_CACHED}
        return self._call_tool(method, params)

    def _legacy(self, method: str, params: Json) -> Json:
        if method == "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in LEGACY_VERSIONS else LATEST_LEGACY_VERSION
            return {"protocolVersion": version, "serverInfo": self.info, **self._description}
        if method == "ping":
            return {}
        # Legacy clients refuse the whole message when structured output is not an object.
        if method == "tools/list":
            return {"tools": [_with_object_output(tool) for tool in self.tools()]}
        result = self._call_tool(method, params)
        if isinstance(result.get("structuredContent", {}), dict):
            return result
        return _without(result, "structuredContent")

    def _call_tool(self, method: str, params: Json) -> Json:
        if method != "tools/call":
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            raise RpcError(INVALID_PARAMS, 'A call needs a "name", and "arguments" as an object.')
        return self.call(name, arguments or {})

    def _subscribe(self, send: Send, subscription: object, params: Json) -> None:
        wanted = member(params, "notifications", "toolsListChanged") is True
        granted = {"toolsListChanged": True} if wanted else {}
        # No change may come before the acknowledgement, or be lost just after it.
        with self._announcing:
            send(_notification("subscriptions/acknowledged", subscription, notifications=granted))
            if wanted:
                self.listeners.add((send, subscription))


def encode_response(response: Json | list[Json]) -> bytes:
    """A result that JSON cannot hold becomes an error, since its client is waiting."""
    try:
        return jsontext.encode(response)
    except TypeError, ValueError, RecursionError:
        fault = RpcError(INTERNAL_ERROR, "The server's result is not a JSON value.")
        return jsontext.encode(fault.response(request_id(response)))


def _notification(name: str, subscription: object, **params: object) -> Json:
    if subscription is not None:
        params["_meta"] = {SUBSCRIPTION_KEY: subscription}
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


def _with_object_output(tool: Json) -> Json:
    fits = member(tool, "outputSchema", "type") == "object"
    return tool if fits else _without(tool, "outputSchema")


def _without(members: Json, key: str) -> Json:
    return {name: value for name, value in members.items() if name != key}
