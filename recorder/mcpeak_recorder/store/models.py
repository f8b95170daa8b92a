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
    typescript: bool = False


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
