"""The one form of an HTTP call, which recording and replay both convert to."""

from typing import Literal, NamedTuple

Headers = list[tuple[str, str]]
State = Literal["answered", "failed", "unfinished"]

STARTUP = 0
"""The `tool_call` of an HTTP call that began while no tool call was running."""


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
