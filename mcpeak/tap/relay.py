"""Carrying lines between a client on stdio and its server."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from time import monotonic
from typing import IO

from mcpeak.tap.conversation import Conversation
from mcpeak.tap.servers import TappedServer, lines_of

# How long a server may stay once its client has left: when idle, and when it owes an answer.
IDLE_SECONDS = 2
BUSY_SECONDS = 60
_POLL_SECONDS = 0.25
log = logging.getLogger(__name__)


class Relay:
    """A line is observed first, so that an answer which the client has seen is already on disk."""

    def __init__(
        self, conversation: Conversation, server: TappedServer, source: IO[bytes], sink: IO[bytes]
    ) -> None:
        self._conversation, self._server = conversation, server
        self._source, self._sink = source, sink
        self._hung_up = threading.Event()
        self._is_stopped = False

    def run(self) -> int:
        """Ends the server. Gives its exit status, or 0 when it had to be ended."""
        answers = threading.Thread(target=self._carry, args=(self._to_client,), daemon=True)
        status = None
        try:
            answers.start()
            threading.Thread(target=self._carry, args=(self._to_server,), daemon=True).start()
            status = self._wait()
        finally:
            self._server.close()
            if answers.is_alive():
                answers.join(IDLE_SECONDS if status is None else BUSY_SECONDS)
        return status or 0

    def stop(self) -> None:
        """From another thread."""
        self._is_stopped = True
        self._hung_up.set()

    def _wait(self) -> int | None:
        while self._server.wait(0) is None and not self._hung_up.wait(_POLL_SECONDS):
            pass
        since = monotonic()
        while (status := self._server.wait(_POLL_SECONDS)) is None and not self._is_stopped:
            patience = BUSY_SECONDS if self._conversation.is_waiting else IDLE_SECONDS
            if monotonic() - since > patience:
                break
        return status

    def _carry(self, direction: Callable[[], None]) -> None:
        try:
            direction()
        except OSError as error:
            log.debug("One side has hung up: %s", error)
        finally:
            self._hung_up.set()

    def _to_server(self) -> None:
        try:
            with self._source:
                for line in lines_of(self._source):
                    self._conversation.from_client(line, self)
                    self._server.send(line)
        finally:
            self._server.end_input()

    def _to_client(self) -> None:
        with self._sink, closing(self._server.lines()) as lines:
            for line in lines:
                self._conversation.from_server(line, self)
                self._sink.write(line)
                self._sink.flush()
