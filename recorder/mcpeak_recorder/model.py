"""What MCPeak sees of a server: what it was asked, and the HTTP calls that this caused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Headers = list[tuple[str, str]]
State = Literal["answered", "failed", "unfinished"]
Facts = Mapping[str, Any]
"""What was learnt about a part of a recording, as JSON under a key for each subject.

Facts never name a call by its id: calls are numbered afresh when cases are replaced.
"""

STARTUP = 0
"""The `interaction` of an HTTP call that began while no operation was running."""
LATER_TOOLS = "later_tools"
"""A fact of a recording: the tools that its server listed only after some call."""
CALL_TOOL = "tools/call"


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
    """One HTTP call. Bodies are decoded from their content encoding. Times are in seconds.

    A body that was left out is empty, and its `*_not_kept` field gives the reason. A response
    whose call is not `answered` broke off, and its body is the part that came.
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
    interaction: int = STARTUP
    id: int = 0
    link_uncertain: bool = False
    """Operations overlapped, and another than `interaction` may have caused this call."""
    facts: Facts = {}  # noqa: RUF012 (a Mapping, so never changed)


@dataclass(frozen=True, kw_only=True, slots=True)
class Interaction:
    """An operation, all that it caused, and how it ended. Times are in seconds."""

    operation: Operation
    exchanges: Sequence[ClientExchange] = ()
    result: dict[str, Any] | None = None
    error: str | None = None
    """Why there is no result."""
    error_code: int | None = None
    """Set when the server answered with a JSON-RPC error."""
    is_error: bool = False
    """The result has `isError`. Known also in a list that leaves the results out."""
    http_calls: Sequence[Exchange] = ()
    http_count: int = 0
    """Known also in a list that leaves the HTTP calls out."""
    case: str | None = None
    suite: str = ""
    """Empty outside a suite, and in format version 1."""
    id: int = 0
    started_at: float = 0.0
    duration: float | None = None
    """None until it ends."""
    facts: Facts = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class RecordedCase:
    """One run of a case. Its interactions name it by `suite` and `case`."""

    id: str
    suite: str = ""
    unique: str = ""
    """What `{{unique}}` stood for."""
    started_at: float = 0.0
    facts: Facts = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class ServerDescription:
    """What a server says of itself, each part as MCP spells it."""

    info: dict[str, Any] = field(default_factory=dict)
    capabilities: dict[str, Any] = field(default_factory=dict)
    instructions: str | None = None
    tools: list[dict[str, Any]] = field(default_factory=list)
    resources: list[dict[str, Any]] | None = None
    """None, here and below, when the server was not asked."""
    resource_templates: list[dict[str, Any]] | None = None
    prompts: list[dict[str, Any]] | None = None


def header(headers: Headers, name: str) -> str:
    """The value of the header with this lower-case name, its lines joined; empty when absent."""
    return ", ".join([value for key, value in headers if key.lower() == name])
