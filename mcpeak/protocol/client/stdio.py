"""The client's side of stdio: one thread that polls the server's three pipes."""

import os
import selectors
import sys
import threading
from collections import deque
from contextlib import suppress
from subprocess import PIPE, TimeoutExpired
from time import monotonic
from typing import IO, Any, cast
lazy import socket

from mcpeak.model.target import Launch
from mcpeak.process.tree import ProcessTree, Spawn, describe_exit
from mcpeak.protocol.client.transport import (
    CRASH_HINT,
    START_HINT,
    Attend,
    ConnectionLost,
    Inbox,
    Messages,
    Transport,
    refuse_oversized,
    rpc_messages,
)
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base import jsontext
lazy from mcpeak.net.connections import Dial, dial_directly
lazy from mcpeak.protocol.client.launched import endpoint_among, has_unread_input

_CHUNK_BYTES = 64 * 1024
# A descendant may hold the pipes open, so the server's death has to be looked for.
_LIVENESS_SECONDS = 0.1
_EXIT_SECONDS = 1.0
# What looks like a garbled reply may be a log line, with the real reply on its heels.
_GARBLED_SECONDS = 1.0
# After this much silence at its start, we look whether the server listens on a port instead.
_SILENT_SECONDS = 2.0


class StdioTransport(Transport):
    def __init__(self, launch: Launch, spawn: Spawn | None, dial: Dial | None) -> None:
        super().__init__()
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
        self._tree = ProcessTree(
            launch.command, launch.environment(), spawn, cwd=launch.cwd, **pipes
        )
        child = self._tree.child
        self._input, self._output, self._errors = map(
            _pollable, (child.stdin, child.stdout, child.stderr)
        )
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._output, selectors.EVENT_READ, self._read_output)
        self._selector.register(self._errors, selectors.EVENT_READ, self._read_errors)
        self._unsent = bytearray()
        self._partial_line = bytearray()
        self._lines: deque[bytes] = deque()
        self._dial = dial
        self._probed_ports: set[int] = set()
        self._next_port_check = monotonic() + _SILENT_SECONDS
        self._closed = False
        # Another thread may close the transport, to interrupt a request.
        self._using_pipes = threading.RLock()

    def exchange(self, request: Json, deadline: float, schema: Any = None) -> Messages:
        self.send(request)
        return self._messages_after(request, deadline)

    def _messages_after(self, request: Json, deadline: float) -> Messages:
        with Inbox(self, request) as inbox:
            while (line := self._next_line(deadline)) is not None:
                yield from inbox.messages_in(line)
                if inbox.garbled:
                    deadline = min(deadline, monotonic() + _GARBLED_SECONDS)
            inbox.refuse_garbled()
        if not self.version and (ports := self._tree.listening_ports()):
            raise _listens_instead(f"http://localhost:{ports[0]}/mcp")
        raise TimeoutError

    def listen(self, attend: Attend, subscription: Json | None) -> None:
        """What comes is read along with the next response."""
        if subscription:
            self.send(subscription)

    def send(self, message: Json) -> None:
        with self._using_pipes:
            waiting = bool(self._unsent)
            self._unsent += jsontext.encode(message) + b"\n"
            if not waiting and not self._write():
                self._selector.register(self._input, selectors.EVENT_WRITE, self._write_rest)

    def has_ended(self) -> bool:
        return self._tree.child.poll() is not None

    def stderr(self, forget: bool = False) -> str:
        with self._using_pipes:
            if not self._closed:
                self._poll(0)
        return super().stderr(forget)

    def close(self) -> None:
        """End the input, give the server a moment to leave, and end whatever is left."""
        with self._using_pipes:
            if not self._closed:
                self._close()

    def _close(self) -> None:
        try:
            # After Ctrl-C in the middle of a write, what is unsent does not tell.
            with suppress(KeyError):
                self._selector.unregister(self._input)
            self._input.close()
            self._drain()
        finally:
            self._tree.end()
            self._closed = True
            for resource in (self._selector, self._output, self._errors):
                resource.close()

    def _drain(self) -> None:
        """Read the server's last words. Those on stdout may be noise."""
        deadline = monotonic() + _EXIT_SECONDS
        while self._selector.get_map() and monotonic() < deadline:
            is_quiet = not self._poll(_LIVENESS_SECONDS)
            while self._lines:
                if not rpc_messages(line := self._lines.popleft()):
                    self.note_noise(line)
            del self._partial_line[_CHUNK_BYTES:]
            if is_quiet and self._tree.child.poll() is not None:
                break
        self.note_noise(bytes(self._partial_line))

    def _next_line(self, deadline: float) -> bytes | None:
        while not self._lines:
            remaining = deadline - monotonic()
            if remaining <= 0:
                return None
            with self._using_pipes:
                self._await_output(min(remaining, _LIVENESS_SECONDS))
            if not self.version and monotonic() > self._next_port_check:
                self._next_port_check = monotonic() + _SILENT_SECONDS
                self._refuse_http_server()
        return self._lines.popleft()

    def _refuse_http_server(self) -> None:
        """A stdio server may listen too, so only one that has not read its input is probed."""
        ports = set(self._tree.listening_ports()) - self._probed_ports
        if ports and has_unread_input(self._input):
            self._probed_ports |= ports
            if url := endpoint_among(ports, self._dial or dial_directly):
                raise _listens_instead(url)

    def _await_output(self, seconds: float) -> None:
        if self._output.closed:
            raise self._loss()
        self._poll(seconds)
        refuse_oversized(len(self._partial_line))
        if not self._lines and self._tree.child.poll() is not None and not self._read_output():
            raise self._loss()

    def _loss(self) -> ConnectionLost:
        try:
            ending = describe_exit(self._tree.child.wait(_EXIT_SECONDS))
        except TimeoutExpired:
            ending = "closed its stdout"
        self.close()
        hint = CRASH_HINT if self.version else START_HINT
        return ConnectionLost(f"The server {ending} before it answered.", hint)

    def _poll(self, seconds: float) -> bool:
        ready = self._selector.select(seconds)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def _write(self) -> bool:
        """Whether everything has gone out."""
        try:
            del self._unsent[: self._input.write(self._unsent) or 0]
        except OSError, ValueError:
            # The server is gone. Reading will find out how.
            self._unsent.clear()
        return not self._unsent

    def _write_rest(self) -> None:
        if self._write():
            self._selector.unregister(self._input)

    def _read(self, pipe: IO[bytes]) -> bytes:
        chunk = None if pipe.closed else pipe.read(_CHUNK_BYTES)
        if chunk == b"":
            self._selector.unregister(pipe)
            pipe.close()
        return chunk or b""

    def _read_output(self) -> bool:
        chunk = self._read(self._output)
        *lines, rest = chunk.split(b"\n")
        if lines and self._partial_line:
            lines[0] = bytes(self._partial_line) + lines[0]
            self._partial_line.clear()
        self._lines.extend(lines)
        self._partial_line += rest
        return bool(chunk)

    def _read_errors(self) -> None:
        self.output.add(self._read(self._errors))


def _listens_instead(url: str) -> ConnectionLost:
    return ConnectionLost(
        "The server listens on a port, and does not answer on stdio.",
        f"If it serves MCP over HTTP, put --url {url} before the command.",
    )


def _pollable(pipe: IO[bytes] | None) -> IO[bytes]:
    assert pipe
    if sys.platform == "win32":
        return _through_socket(pipe)
    os.set_blocking(pipe.fileno(), False)
    return pipe


def _through_socket(pipe: IO[bytes]) -> IO[bytes]:
    """Windows can poll sockets only, so a thread carries the bytes between a pipe and one."""

    def carry() -> None:
        with suppress(OSError), pipe, far:
            if pipe.writable():
                while chunk := far.recv(_CHUNK_BYTES):
                    pipe.write(chunk)
            else:
                while chunk := pipe.read(_CHUNK_BYTES):
                    far.sendall(chunk)

    near, far = socket.socketpair()
    near.setblocking(False)
    threading.Thread(target=carry, daemon=True).start()
    with near:
        return cast(IO[bytes], near.makefile("rwb", buffering=0))
