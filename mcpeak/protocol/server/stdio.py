"""Serving on standard input and output, one message a line."""

import os
import sys
import threading
from contextlib import suppress
from typing import Any, BinaryIO

from mcpeak.protocol.revisions import MAX_MESSAGE_BYTES, NAME_KEYS, Json, RpcError, member
from mcpeak.protocol.server.core import Server, encode_response, malformed_response
from mcpeak.protocol.server.peer import Channel, Fault
from mcpeak.protocol.server.requests import parse_message, request_id
from mcpeak.protocol.server.workers import run_in_background

MAX_RUNNING_CALLS = 256


def serve_stdio(server: Server) -> None:
    """Serve until the input ends. From here on, prints and child processes cannot use the pipes."""
    with open(os.dup(0), "rb") as source, open(os.devnull, "rb") as nothing:
        sink = open(os.dup(1), "wb")  # noqa: SIM115 - a cancelled call may outlive this function
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        serve_streams(server, source, sink)


def serve_streams(server: Server, source: BinaryIO, sink: BinaryIO) -> None:
    connection = _Connection(server, sink)
    while line := source.readline(MAX_MESSAGE_BYTES + 1):
        if len(line) > MAX_MESSAGE_BYTES or not line.isspace():
            connection.receive(line)
        while line and not line.endswith(b"\n"):
            line = source.readline(1 << 20)
    connection.finish()


class _Connection(Channel):
    def __init__(self, server: Server, sink: BinaryIO) -> None:
        super().__init__()
        self._server = server
        self._sink = sink
        self._writing = threading.Lock()
        self._room = threading.Semaphore(MAX_RUNNING_CALLS)
        self._awaited: dict[threading.Event, object] = {}
        self._has_input = True

    def receive(self, line: bytes) -> None:
        try:
            message = parse_message(line)
        except RpcError as error:
            self.send(error.response())
            return
        method = member(message, "method")
        if method == "notifications/initialized":
            self._server.subscriptions.add_legacy(self)
        if method == "notifications/cancelled":
            self._cancel(request_id(message, "params", "requestId"))
        elif self._may_wait(message):
            self._start(message)
        else:
            self._write(self._response_to(message))

    def finish(self) -> None:
        self._has_input = False
        for done in self._awaited.copy():
            done.wait()

    def send(self, message: Json) -> None:
        self._write(encode_response(message))

    def is_open(self) -> bool:
        return self._has_input

    def _may_wait(self, message: Any) -> bool:
        if isinstance(message, list):
            return any(self._may_wait(one) for one in message if isinstance(one, dict))
        method = str(member(message, "method"))
        name = member(message, "params", NAME_KEYS[method]) if method in NAME_KEYS else None
        return isinstance(name, str) and self._server.may_wait(method, name)

    def _response_to(self, message: Any) -> bytes:
        try:
            response = self._server.respond(message, self)
        except Fault as fault:
            if fault.kind == "exit":
                os._exit(1)
            return malformed_response(message) if fault.kind == "malformed" else b""
        return b"" if response is None else encode_response(response)

    def _start(self, message: Any) -> None:
        self._room.acquire()
        done = threading.Event()
        self._awaited[done] = request_id(message)
        run_in_background(lambda: self._run(message, done))

    def _run(self, message: Any, done: threading.Event) -> None:
        try:
            response = self._response_to(message)
            if done in self._awaited:
                self._write(response)
        finally:
            self._awaited.pop(done, None)
            self._room.release()
            done.set()

    def _cancel(self, cancelled: object) -> None:
        if cancelled is None:
            return
        self._server.subscriptions.remove(self, cancelled)
        for done, running in self._awaited.copy().items():
            if running == cancelled:
                self._awaited.pop(done, None)

    def _write(self, line: bytes) -> None:
        if line:
            # A client that has left also closes our input, which ends the loop.
            with self._writing, suppress(OSError):
                self._sink.write(line + b"\n")
                self._sink.flush()
