"""Carrying the bytes between our stdio and a server's, unchanged."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from subprocess import Popen, TimeoutExpired
from time import monotonic
from typing import IO

from mcpeak.process.tree import ProcessTree
from mcpeak.protocol.revisions import MAX_MESSAGE_BYTES
from mcpeak.tap.conversation import Conversation
from mcpeak.terminal import printable
from mcpeak_recorder.base.errors import UserError

# How long a server may stay once its client has left: when idle, and when it owes an answer.
IDLE_SECONDS = 2
BUSY_SECONDS = 60
_POLL_SECONDS = 0.25


class Relay:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._hung_up = threading.Event()
        self._is_over = False
        self.failure: UserError | None = None

    def run(self, tree: ProcessTree) -> int:
        """The server's exit status, or 0 when it had to be ended."""
        child = tree.child
        threading.Thread(target=self._to_server, args=(child.stdin,), daemon=True).start()
        answers = threading.Thread(target=self._to_client, args=(child.stdout,), daemon=True)
        answers.start()
        try:
            return self._wait(child)
        finally:
            tree.end()
            answers.join(BUSY_SECONDS if child.returncode >= 0 else IDLE_SECONDS)
            self._observe(self._conversation.end)
            self._is_over = True

    def _wait(self, child: Popen[bytes]) -> int:
        while child.poll() is None and not self._hung_up.wait(_POLL_SECONDS):
            pass
        since = monotonic()
        while monotonic() - since < (
            BUSY_SECONDS if self._conversation.is_waiting else IDLE_SECONDS
        ):
            with suppress(TimeoutExpired):
                return child.wait(_POLL_SECONDS)
        return 0

    def _to_server(self, server: IO[bytes]) -> None:
        # Not sys.stdin, whose lock Python needs at exit while this thread may still hold it.
        with suppress(OSError), open(0, "rb", closefd=False) as client, server:
            self._carry(client, server, self._conversation.from_client)
        self._hung_up.set()

    def _to_client(self, server: IO[bytes]) -> None:
        with suppress(OSError), server, open(1, "wb", closefd=False) as client:
            self._carry(server, client, self._conversation.from_server)
        self._hung_up.set()

    def _carry(self, source: IO[bytes], sink: IO[bytes], observer: Callable[[bytes], None]) -> None:
        """A line is observed first, so that an answer the client has seen is already on disk."""
        while (line := source.readline(MAX_MESSAGE_BYTES)) and not self._is_over:
            self._observe(observer, line)
            sink.write(line)
            sink.flush()

    def _observe(self, observer: Callable[..., None], *lines: bytes) -> None:
        """The client keeps its server even when the recording fails, as on a full disk."""
        try:
            observer(*lines)
        except UserError as error:
            if not self.failure:
                print(f"mcpeak record: {printable(error.message)}", file=sys.stderr)
            self.failure = error
