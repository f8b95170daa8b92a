"""Answering HTTP/1 requests on one connection."""

import time
from io import BufferedReader

from mcpeak_recorder.proxy.bodies import Body
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import (
    HEAD_LIMIT,
    build_request,
    limit_head,
    parse_head,
    request_url,
)
from mcpeak_recorder.replay.reply import Answer, Reply, has_body, headers_to_send


def serve_http1(client: Client, incoming: BufferedReader, answer: Answer) -> None:
    head, authority = client.head, str(client.tunnel)
    while True:
        # Some clients send a blank line after a body.
        while not head:
            head = _read_fields(incoming)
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


def _read_line(incoming: BufferedReader, already: int = 0) -> bytes:
    line = incoming.readline(HEAD_LIMIT + 1 - already)
    if not line.endswith(b"\n"):
        limit_head(already + len(line))
        raise ConnectionResetError
    return line


def _read_fields(incoming: BufferedReader) -> bytes:
    """The lines up to a blank one: a head, or trailers."""
    lines = bytearray()
    while (line := _read_line(incoming, len(lines))) != b"\r\n":
        lines += line
    return bytes(lines)


def _read_body(incoming: BufferedReader, by_name: dict[str, str]) -> Body:
    body = Body()
    if "chunked" not in by_name.get("transfer-encoding", "").lower():
        _copy(incoming, int(by_name.get("content-length") or 0), body)
        return body
    while size := int(_read_line(incoming).partition(b";")[0], 16):
        _copy(incoming, size, body)
        _read_line(incoming)
    _read_fields(incoming)
    return body


def _copy(incoming: BufferedReader, size: int, body: Body) -> None:
    while size:
        if size < 0 or not (data := incoming.read(min(size, 2**20))):
            raise ValueError("The body is not as long as its request says.")
        size -= len(body.add(data))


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
