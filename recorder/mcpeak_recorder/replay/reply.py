"""What the responder sends for a request, in either version of HTTP."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from mcpeak_recorder.model import Headers, Request, Response

_OF_THE_OLD_CONNECTION = frozenset(
    ("connection", "keep-alive", "proxy-connection", "trailer", "transfer-encoding", "upgrade")
)
_OF_THE_OLD_BYTES = _OF_THE_OLD_CONNECTION | {"content-encoding", "content-length"}
_DIGESTS = (
    "content-digest",
    "content-md5",
    "digest",
    "repr-digest",
    "x-amz-checksum",
    "x-amz-crc32",
)


class Reply(NamedTuple):
    """After the response, if any, the exchange is complete, breaks off, or stays open."""

    response: Response | None
    ending: Literal["complete", "broken", "open"] = "complete"


Answer = Callable[[Request], tuple[Reply, float]]
"""Gives the reply, and the seconds to wait before sending it."""

# Of the statuses that say "not the API's answer", this is the one that clients do not retry.
NOT_RECORDED = Reply(
    Response(
        501,
        "Not Recorded",
        [("Content-Type", "application/json")],
        b'{"error": "MCPeak has no recorded answer for this request."}',
    )
)


def has_body(method: str, response: Response) -> bool:
    return method != "HEAD" and response.status not in (204, 304)


def headers_to_send(method: str, response: Response, complete: bool = True) -> Headers:
    """Bodies are stored decoded and redacted, so the headers about their bytes are made anew."""
    if not has_body(method, response):
        return [each for each in response.headers if each[0].lower() not in _OF_THE_OLD_CONNECTION]
    length = str(len(response.body))
    old = {name.lower(): value for name, value in response.headers}
    stale = _OF_THE_OLD_BYTES
    if old.get("content-encoding") or old.get("content-length", length) != length:
        stale = stale.union(name for name in old if name.startswith(_DIGESTS))
    headers = [each for each in response.headers if each[0].lower() not in stale]
    return [*headers, ("Content-Length", length)] if complete else headers
