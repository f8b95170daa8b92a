"""Answering HTTP/1 requests on one connection."""

import time
from io import BufferedReader

from mcpeak_recorder.base.http_framing import read_body
from mcpeak_recorder.proxy.bodies import BodyBuffer
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import (
    HEAD_LIMIT,
    build_request,
    limit_head,
    parse_head,
    request_url,
)
from mcpeak_recorder.proxy.reply import Answer, Reply, has_body, headers_to_send


def serve_http1(client: Client, incoming: BufferedReader, answer: Answer) -> None:
    head, authority = client.head, str(client.tunnel)
    while True:
        # Some clients send a blank line after a body.
        while not head:
            head = _read_head(incoming)
        method, target, version, headers, by_name = parse_head(head)
        if by_name.get("expect", "").lower() == "100-continue":
            client.socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        url = request_url(client.scheme, authority, target, headers)
        request, _ = build_request(method, url, headers, _read_body(incoming, by_name))
        reply, delay = answer(request)
        closes = version == "HTTP/1.0" or by_name.get("connection", "").lower() == "close"
        if delay:
            time.sleep(delay)
        client.socket.sendall(serialise(method, reply, closes))
        if reply.ending == "open":
            incoming.read(1)
        if closes or reply.ending != "complete":
            return
        head = b""


def _read_head(incoming: BufferedReader) -> bytes:
    """The lines up to a blank one."""
    # Nearly always, the whole head comes in one packet.
    if (end := incoming.peek().find(b"\r\n\r\n")) >= 0:
        return incoming.read(end + 4).strip(b"\r\n")
    head = bytearray()
    while (line := incoming.readline(HEAD_LIMIT + 1 - len(head))) != b"\r\n":
        head += line
        limit_head(len(head))
        if not line.endswith(b"\n"):
            raise ConnectionResetError
    return bytes(head)


def _read_body(incoming: BufferedReader, by_name: dict[str, str]) -> BodyBuffer:
    body = BodyBuffer()
    framing = by_name.get("transfer-encoding", ""), by_name.get("content-length", "")
    for piece in read_body(incoming, *framing):
        body.add(piece)
    return body


def serialise(method: str, reply: Reply, closes: bool = False) -> bytes:
    """An answer that is not complete goes as chunks, without the last."""
    response, complete = reply.response, reply.ending == "complete"
    if not response:
        return b""
    headers = headers_to_send(method, response, complete)
    body = response.body if has_body(method, response) else b""
    if not complete:
        headers.append(("Transfer-Encoding", "chunked"))
        body = body and b"%x\r\n%s\r\n" % (len(body), body)
    if closes:
        headers.append(("Connection", "close"))
    lines = [f"HTTP/1.1 {response.status} {response.reason}", *map(": ".join, headers), "", ""]
    return "\r\n".join(lines).encode("latin-1", "replace") + body
