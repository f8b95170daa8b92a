"""A server that we start and that listens on a port, whether it was meant to or not."""

import logging
import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import closing
from subprocess import PIPE, STDOUT
from time import monotonic
from typing import IO
lazy import fcntl
lazy import termios

from mcpeak.model.target import Launch
from mcpeak.net.connections import NETWORK_ERRORS, Connections, Dial
from mcpeak.process.tree import ProcessTree, Spawn, describe_exit
from mcpeak.protocol.client.transport import ConnectionLost, OutputTail
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import Url

_PROBE_SECONDS = 0.5
_PING = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
_PING_HEADERS = [
    ("Accept", "application/json, text/event-stream"),
    ("Content-Type", "application/json"),
    ("Content-Length", str(len(_PING))),
]
log = logging.getLogger(__name__)


class LaunchedServer:
    """The process behind an endpoint. All that it prints counts as its stderr."""

    def __init__(
        self, launch: Launch, url: Url, output: OutputTail, spawn: Spawn | None, dial: Dial
    ) -> None:
        self._url = url
        if _is_taken(url, dial):
            raise UserError(
                f"Something already listens on {url.host}, and would be tested in its place.",
                "Stop it, choose another port, or leave out the command to test what is running.",
            )
        # Its stdin stays open, since some servers leave when that ends.
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": STDOUT, "bufsize": 0}
        self._tree = ProcessTree(
            launch.command, launch.environment(), spawn, cwd=launch.cwd, **pipes
        )
        self._output = output
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def ending(self, patience: float = 0) -> str | None:
        """Finishes the sentence "The server …", if it and all that it started have ended."""
        self._reader.join(patience)
        status = self._tree.child.poll()
        if status is None or (status == 0 and self._reader.is_alive()):
            return None
        return describe_exit(status)

    def not_listening(self, seconds: float) -> ConnectionLost:
        message = f"The server did not listen on {self._url.host} within {seconds:.0f} s."
        if ports := ", ".join(map(str, self._tree.listening_ports())):
            return ConnectionLost(f"{message} It listens on port {ports}.", "Correct --url.")
        hint = "Check that the command serves HTTP, or allow more time with --start-timeout."
        return ConnectionLost(message, hint)

    def close(self) -> None:
        self._tree.end()
        self._reader.join(_PROBE_SECONDS)
        assert self._tree.child.stdin
        self._tree.child.stdin.close()

    def _read_output(self) -> None:
        pipe = self._tree.child.stdout
        assert pipe
        with pipe:
            while chunk := pipe.read(1 << 16):
                self._output.add(chunk)


def has_unread_input(pipe: IO[bytes]) -> bool:
    if sys.platform == "win32" or pipe.closed:
        return False
    return any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))


def endpoint_among(ports: Iterable[int], dial: Dial) -> str | None:
    """The URL at which one of a command's own ports speaks MCP, if it has the usual path."""
    for port in sorted(ports):
        origin = f"http://localhost:{port}"
        try:
            with closing(Connections(origin, dial)) as connections:
                connection = connections.take(monotonic() + _PROBE_SECONDS)
                with connections.send(connection, "POST", "/mcp", _PING_HEADERS, _PING) as response:
                    if b'"jsonrpc"' in response.read1(1 << 16):
                        return f"{origin}/mcp"
        except NETWORK_ERRORS as error:
            log.debug("Port %d is no MCP endpoint: %s", port, error)
    return None


def _is_taken(url: Url, dial: Dial) -> bool:
    try:
        connection: socket.socket = dial(url.hostname, url.port, _PROBE_SECONDS)
    except OSError:
        return False
    connection.close()
    return True
