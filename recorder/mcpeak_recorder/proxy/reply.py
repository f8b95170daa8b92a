"""What the responder sends for a request, in either version of HTTP."""

from collections.abc import Callable
from typing import Literal, NamedTuple
lazy import base64
lazy import hashlib
lazy import zlib

from mcpeak_recorder.model import Headers, Request, Response

_OF_THE_OLD_CONNECTION = frozenset(
    ("connection", "keep-alive", "proxy-connection", "trailer", "transfer-encoding", "upgrade")
)
_OF_THE_OLD_BYTES = _OF_THE_OLD_CONNECTION | {"content-encoding", "content-length"}
_CHECKSUMS = (
    "content-digest",
    "content-md5",
    "digest",
    "repr-digest",
    "x-amz-checksum",
    "x-amz-crc32",
    "x-checksum",
    "x-goog-hash",
    "x-ms-blob-content-md5",
    "x-ms-content-crc64",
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
    headers = [each for each in response.headers if each[0].lower() not in _OF_THE_OLD_BYTES]
    checksums = [each for each in headers if each[0].lower().startswith(_CHECKSUMS)]
    if checksums and not _is_proven_intact(response.body, checksums):
        headers = [each for each in headers if each not in checksums]
    if complete:
        headers.append(("Content-Length", str(len(response.body))))
    return headers


def _is_proven_intact(body: bytes, checksums: Headers) -> bool:
    """Whether one of them still holds. Clients accept a missing checksum, but no wrong one."""
    claimed = " ".join(value for _, value in checksums)
    crc = zlib.crc32(body)
    digests = [crc.to_bytes(4)]
    for algorithm in ("md5", "sha1", "sha256", "sha512"):
        digests.append(hashlib.new(algorithm, body, usedforsecurity=False).digest())
    return str(crc) in claimed.split() or any(
        base64.b64encode(digest).decode() in claimed or digest.hex() in claimed.lower()
        for digest in digests
    )
