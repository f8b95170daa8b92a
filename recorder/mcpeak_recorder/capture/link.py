"""One socket of the engine: to the server under test, or to an API."""

import asyncio
import contextlib
import time
from typing import TYPE_CHECKING, cast

from mitmproxy import connection
from mitmproxy.connection import ConnectionState
from mitmproxy.proxy import events

if TYPE_CHECKING:
    from mcpeak_recorder.capture.engine import Engine


class Link(asyncio.Protocol):
    transport: asyncio.Transport | None = None

    def __init__(
        self, engine: "Engine", peer: connection.Connection, already_read: bytes = b""
    ) -> None:
        self._engine, self._peer, self._already_read = engine, peer, already_read
        self.outgoing: list[bytes] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if self._already_read:
            self.data_received(self._already_read)

    def data_received(self, data: bytes) -> None:
        self._engine.handle(events.DataReceived(self._peer, data))

    def eof_received(self) -> bool:
        self._end(self._peer.state & ~ConnectionState.CAN_READ)
        return bool(self.transport and self.transport.can_write_eof())

    def connection_lost(self, error: Exception | None) -> None:
        self._end(ConnectionState.CLOSED)
        self._engine.forget(self._peer, error)

    def pause_writing(self) -> None:
        self._engine.to_the_others(self, lambda transport: transport.pause_reading())

    def resume_writing(self) -> None:
        self._engine.to_the_others(self, lambda transport: transport.resume_reading())

    def flush(self) -> None:
        if self.outgoing and self.transport and not self.transport.is_closing():
            self.transport.write(b"".join(self.outgoing))
        self.outgoing.clear()

    def close(self, only_writing: bool = False) -> None:
        self.flush()
        if self.transport and only_writing and self.transport.can_write_eof():
            self._peer.state &= ~ConnectionState.CAN_WRITE
            with contextlib.suppress(OSError):
                self.transport.write_eof()
        elif self.transport:
            self._peer.state = ConnectionState.CLOSED
            self.transport.close()

    def _end(self, state: ConnectionState) -> None:
        self._peer.state = state
        if self._peer.timestamp_end is None:
            self._peer.timestamp_end = time.time()
            self._engine.handle(events.ConnectionClosed(self._peer))
