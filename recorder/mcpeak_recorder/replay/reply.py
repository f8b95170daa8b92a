"""What the responder sends for a request, in either version of HTTP."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from mcpeak_recorder.exchange import Headers, Request, Response, header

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


Answer = Callable[[Request], Reply]


def has_body(method: str, response: Response) -> bool:
    return method != "HEAD" and response.status not in (204, 304)


def headers_to_send(method: str, response: Response, complete: bool = True) -> Headers:
    """Bodies are stored decoded and redacted, so the headers about their bytes are made anew."""
    with_body = has_body(method, response)
    stale = _OF_THE_OLD_BYTES if with_body else _OF_THE_OLD_CONNECTION
    headers = [field for field in response.headers if field[0].lower() not in stale]
    length = str(len(response.body))
    if with_body and (
        header(response.headers, "content-encoding")
        or header(response.headers, "content-length") not in ("", length)
    ):
        headers = [field for field in headers if not field[0].lower().startswith(_DIGESTS)]
    if with_body and complete:
        headers.append(("Content-Length", length))
    return headers
