"""The server behind a tap, as lines in and lines out, whichever transport it speaks."""

import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from queue import SimpleQueue
from subprocess import PIPE, TimeoutExpired
from time import monotonic
from typing import IO, Protocol, cast

from mcpeak.model.target import Endpoint, Launch, Target
from mcpeak.process.tree import ProcessTree
from mcpeak.protocol.client.client import START_SECONDS
from mcpeak.protocol.client.transport import ClientError
from mcpeak.protocol.revisions import INTERNAL_ERROR, MAX_MESSAGE_BYTES, Json, RpcError, member
from mcpeak.tap.conversation import Conversation, messages_in
from mcpeak.terminal import printable
from mcpeak_recorder import Harness
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak.protocol.client.http import FOREVER_SECONDS, HttpTransport


class TappedServer(Protocol):
    def send(self, line: bytes) -> None: ...

    def end_input(self) -> None: ...

    def lines(self) -> Generator[bytes]: ...

    def wait(self, seconds: float) -> int | None:
        """Its exit status, if it has ended by then."""

    def close(self) -> None: ...


def start_server(target: Target, harness: Harness, conversation: Conversation) -> TappedServer:
    if target.endpoint:
        return _OverHttp(open_endpoint(target.endpoint, target.launch, harness), conversation)
    assert target.launch, "A target has a command or a URL."
    return _OverStdio(target.launch, harness)


def open_endpoint(endpoint: Endpoint, launch: Launch | None, harness: Harness) -> HttpTransport:
    """A server that we start is listening when this returns."""
    transport = HttpTransport(endpoint, launch, harness.spawn, harness.connect)
    try:
        if not launch:
            harness.start()
        transport.await_start(monotonic() + START_SECONDS)
    except BaseException as error:
        transport.close()
        if isinstance(error, ClientError):
            message = harness.redactor.text(f"{error.message}\n{transport.stderr()}".strip())
            raise UserError(message, error.hint) from None
        raise
    return transport


def lines_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.readline(MAX_MESSAGE_BYTES), b"")


class _OverStdio:
    """Every byte passes unchanged, and its stderr is ours."""

    def __init__(self, launch: Launch, harness: Harness) -> None:
        options = {"stdin": PIPE, "stdout": PIPE, "cwd": launch.cwd}
        self._tree = ProcessTree(launch.command, launch.environment(), harness.spawn, **options)
        self._input = cast(IO[bytes], self._tree.child.stdin)

    def send(self, line: bytes) -> None:
        self._input.write(line)
        self._input.flush()

    def end_input(self) -> None:
        self._input.close()

    def lines(self) -> Generator[bytes]:
        with cast(IO[bytes], self._tree.child.stdout) as output:
            yield from lines_of(output)

    def wait(self, seconds: float) -> int | None:
        with suppress(TimeoutExpired):
            return self._tree.child.wait(seconds)
        return None

    def close(self) -> None:
        self._tree.end()


class _OverHttp:
    """Each message becomes a POST, and each request has a thread that awaits its response."""

    def __init__(self, transport: HttpTransport, conversation: Conversation) -> None:
        self._transport, self._conversation = transport, conversation
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        self._has_input = True
        self._changed = threading.Event()

    def send(self, line: bytes) -> None:
        for message in messages_in(line):
            if message.get("method") == "initialize":
                # What follows needs the session that this opens.
                self._exchange(message)
            elif "method" in message and "id" in message:
                threading.Thread(target=self._exchange, args=(message,), daemon=True).start()
            else:
                self._transport.send(message)
            if message.get("method") == "notifications/initialized":
                self._transport.listen(self._pass_on, None)

    def end_input(self) -> None:
        self._has_input = False
        self._changed.set()

    def lines(self) -> Generator[bytes]:
        for line in iter(self._lines.get, b""):
            yield line
            self._changed.set()

    def wait(self, seconds: float) -> int | None:
        self._changed.clear()
        if not self._has_input and not self._conversation.is_waiting:
            return 0
        self._changed.wait(seconds)
        return None

    def close(self) -> None:
        self._transport.close()
        self._show_output()
        self._lines.put(b"")

    def _exchange(self, request: Json) -> None:
        name = member(request, "params", "name")
        tools = self._conversation.server.tools
        schema = next((tool.get("inputSchema") for tool in tools if tool.get("name") == name), None)
        messages = self._transport.exchange(request, monotonic() + FOREVER_SECONDS, schema)
        try:
            with closing(messages):
                while "method" in (message := next(messages)) or message.get("id") != request["id"]:
                    self._pass_on(message)
                if request["method"] == "initialize":
                    self._transport.version = member(message, "result", "protocolVersion")
                self._pass_on(message)
        except ClientError as error:
            self._pass_on(RpcError(INTERNAL_ERROR, str(error)).response(request["id"]))

    def _pass_on(self, message: Json) -> None:
        self._lines.put(jsontext.encode(message) + b"\n")
        self._show_output()

    def _show_output(self) -> None:
        if output := self._transport.stderr(forget=True):
            print(printable(output), end="", file=sys.stderr, flush=True)
