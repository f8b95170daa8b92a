"""What MCPeak sees of a server: what it was asked, and the HTTP calls that this caused."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Headers = list[tuple[str, str]]
State = Literal["answered", "failed", "unfinished"]

STARTUP = 0
"""The `tool_call` of an HTTP call that began while no tool call was running."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Operation:
    """One thing that a client asks of a server."""

    method: str
    """As MCP spells it, such as `tools/call`."""
    name: str = ""
    """The tool, the prompt, or the resource's URI."""
    params: Any = field(default_factory=dict)
    """The arguments of a tool or prompt; for any other method, the request's `params`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class ClientExchange:
    """What the server sent to its client during an operation, and the client's reply."""

    method: str
    """A request such as `elicitation/create`, or a notification of progress or of a log line."""
    params: Any
    result: Any = None
    """None for a notification, and for a request that the client refused."""


class Request(NamedTuple):
    method: str
    url: str
    headers: Headers
    body: bytes = b""


class Response(NamedTuple):
    status: int
    reason: str
    headers: Headers
    body: bytes = b""


class Exchange(NamedTuple):
    """Bodies are decoded from their content encoding. Times are in seconds.

    A body that was left out is empty, and its `*_not_kept` field gives the reason.
    """

    request: Request
    response: Response | None = None
    state: State = "answered"
    failure: str = ""
    started_at: float = 0.0
    duration: float = 0.0
    address: str = ""
    request_not_kept: str = ""
    response_not_kept: str = ""
    http_version: str = "HTTP/1.1"
    tool_call: int = STARTUP
    id: int = 0


def header(headers: Headers, name: str) -> str:
    """The value of the header with this lower-case name, its lines joined; empty when absent."""
    return ", ".join([value for key, value in headers if key.lower() == name])
