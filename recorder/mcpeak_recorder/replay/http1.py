"""Answering HTTP/1 requests on one connection."""

import socket

from mcpeak_recorder.exchange import Headers, Response, header
from mcpeak_recorder.proxy.bodies import Body
from mcpeak_recorder.proxy.messages import (
    HEAD_LIMIT,
    build_request,
    parse_head,
    request_url,
)
from mcpeak_recorder.replay.reply import Answer, has_body, headers_to_send


class _Incoming:
    def __init__(self, connection: socket.socket, already_read: bytes) -> None:
        self._connection, self._buffer = connection, already_read

    def until(self, end: bytes) -> bytes:
        while end not in self._buffer:
            if len(self._buffer) > HEAD_LIMIT:
                raise ValueError("The request's head is too long.")
            self._buffer += self._receive()
        found, _, self._buffer = self._buffer.partition(end)
        return found

    def copy(self, size: int, body: Body) -> None:
        while size > 0:
            data = self._buffer or self._receive()
            self._buffer = data[size:]
            size -= len(body.add(data[:size]))

    def _receive(self) -> bytes:
        if data := self._connection.recv(2**16):
            return data
        raise ConnectionResetError


def serve_http1(
    connection: socket.socket, already_read: bytes, scheme: str, authority: str, answer: Answer
) -> None:
    incoming = _Incoming(connection, already_read)
    while True:
        head = incoming.until(b"\r\n\r\n")
        method, target, headers = parse_head(head)
        if header(headers, "expect").lower() == "100-continue":
            connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        url = request_url(scheme, authority, target, headers)
        request, _ = build_request(method, url, headers, _read_body(incoming, headers))
        response, ending = answer(request)
        closes = header(headers, "connection").lower() == "close" or b" HTTP/1.0\r" in head
        if response:
            connection.sendall(_serialise(method, response, ending == "complete", closes))
        if ending == "open":
            connection.recv(1)
        if closes or ending != "complete":
            return


def _read_body(incoming: _Incoming, headers: Headers) -> Body:
    body = Body()
    if "chunked" not in header(headers, "transfer-encoding").lower():
        incoming.copy(int(header(headers, "content-length") or 0), body)
        return body
    while size := int(incoming.until(b"\r\n").partition(b";")[0], 16):
        incoming.copy(size, body)
        incoming.until(b"\r\n")
    while incoming.until(b"\r\n"):
        pass
    return body


def _serialise(method: str, response: Response, complete: bool, closes: bool) -> bytes:
    headers = headers_to_send(method, response, complete)
    body = response.body if has_body(method, response) else b""
    if not complete:
        headers.append(("Transfer-Encoding", "chunked"))
        body = body and b"%x\r\n%s\r\n" % (len(body), body)
    if closes:
        headers.append(("Connection", "close"))
    lines = [f"HTTP/1.1 {response.status} {response.reason}", *map(": ".join, headers), "", ""]
    return "\r\n".join(lines).encode("latin-1", "replace") + body
