"""What the client and the server both know about MCP's revisions and JSON-RPC."""

from typing import Any

Json = dict[str, Any]

LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
LATEST_LEGACY_VERSION = LEGACY_VERSIONS[-1]
MODERN_VERSION = "2026-07-28"

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO_KEY = "io.modelcontextprotocol/clientInfo"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"
# Our own servers say here why they rejected a call.
OFFER_KEY = "mcpeak/mock"
RULE_KEY = "mcpeak/rule"

FEATURES = ("tools", "resources", "prompts")
LISTEN = "subscriptions/listen"
NAME_KEYS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
"""The methods that act on one thing, and the parameter that names it. They may ask for input."""
LISTINGS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
"""The methods that give pages, and where a page holds its items."""

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

MAX_MESSAGE_BYTES = 256 * 1024 * 1024


def member(value: Any, *keys: str) -> Any:
    """The value under nested keys of JSON whose shape is not yet known, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class RpcError(Exception):
    """The `error` of a JSON-RPC response."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data

    def response(self, request_id: object = None) -> Json:
        error: Json = {"code": self.code, "message": self.message}
        if self.data is not None:
            error["data"] = self.data
        return {"jsonrpc": "2.0", "id": request_id, "error": error}
