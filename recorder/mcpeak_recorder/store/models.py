"""What a recording holds, as its reader returns it. Times are in seconds."""

from typing import Any, NamedTuple

from mcpeak_recorder.model import State


class Origin(NamedTuple):
    command: list[str]
    environment: list[str]
    """Names of the forwarded variables."""
    credentials: list[str]
    """Those of them that held a credential."""
    started_at: float
    finished: bool
    server_info: dict[str, Any]
    tools: list[dict[str, Any]]
    typescript: bool = False


class ToolCall(NamedTuple):
    id: int
    case: str | None
    tool: str
    arguments: Any
    started_at: float
    duration: float | None = None
    """None until the call ends."""
    is_error: bool = False
    error: str | None = None
    """Why there is no answer."""
    http_calls: int = 0
    answer: dict[str, Any] | None = None


class HttpCall(NamedTuple):
    """A line in a list of calls: no headers, no bodies."""

    id: int
    interaction: int
    method: str
    host: str
    url: str
    status: int | None
    state: State
    failure: str
    started_at: float
    duration: float
    content_type: str
    request_size: int
    response_size: int
    case: str | None
    tool: str | None
    arguments: Any
    link_uncertain: bool

    @property
    def tool_call(self) -> int:
        return self.interaction


class Counts(NamedTuple):
    tool_calls: int
    http_calls: int
    hosts: dict[str, int]
    methods: dict[str, int]
    statuses: dict[str, int]
    """Keyed by the status code as text, or by `failed` or `unfinished`."""


class HiddenTotal(NamedTuple):
    place: str
    name: str
    rule: str
    times: int


class RemainingUrls(NamedTuple):
    host: str
    times: int
    examples: list[str]
