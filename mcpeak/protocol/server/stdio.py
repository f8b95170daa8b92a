"""Serving on standard input and output, one message a line."""

import os
import sys
import threading
from contextlib import suppress
from typing import Any, BinaryIO

from mcpeak.protocol.revisions import MAX_MESSAGE_BYTES, Json, RpcError, member
from mcpeak.protocol.server.core import Server, encode_response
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


class _Connection:
    def __init__(self, server: Server, sink: BinaryIO) -> None:
        self._server = server
        self._sink = sink
        self._writing = threading.Lock()
        self._room = threading.Semaphore(MAX_RUNNING_CALLS)
        self._awaited: dict[threading.Event, object] = {}

    def receive(self, line: bytes) -> None:
        try:
            message = parse_message(line)
        except RpcError as error:
            self._send(error.response())
            return
        method, tool = member(message, "method"), member(message, "params", "name")
        if method == "tools/call" and isinstance(tool, str) and self._server.may_wait(tool):
            self._start(message)
        elif method == "notifications/cancelled":
            self._cancel(request_id(message, "params", "requestId"))
        else:
            self._send(self._server.respond(message, self._send))

    def finish(self) -> None:
        for done in self._awaited.copy():
            done.wait()

    def _start(self, message: Json) -> None:
        self._room.acquire()
        done = threading.Event()
        self._awaited[done] = request_id(message)
        run_in_background(lambda: self._run(message, done))

    def _run(self, message: Json, done: threading.Event) -> None:
        try:
            response = self._server.handle(message)
            if done in self._awaited:
                self._send(response)
        finally:
            self._awaited.pop(done, None)
            self._room.release()
            done.set()

    def _cancel(self, cancelled: object) -> None:
        if cancelled is None:
            return
        self._server.listeners.discard((self._send, cancelled))
        for done, running in self._awaited.copy().items():
            if running == cancelled:
                self._awaited.pop(done, None)

    def _send(self, message: Any) -> None:
        if message is not None:
            data = encode_response(message) + b"\n"
            # A client that has left also closes our input, which ends the loop.
            with self._writing, suppress(OSError):
                self._sink.write(data)
                self._sink.flush()
