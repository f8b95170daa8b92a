"""One socket of the engine: to the server under test, or to an API."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Protocol, cast

from mitmproxy import connection
from mitmproxy.connection import ConnectionState
from mitmproxy.proxy import events

_MOST_HELD_BACK = 2**20


class Listener(Protocol):
    """What a link tells of its socket."""

    def handle(self, event: events.Event) -> None: ...

    def forget(self, peer: connection.Connection, error: Exception | None) -> None: ...

    def to_the_others(self, link: Link, action: Callable[[asyncio.Transport], None]) -> None: ...


class Link(asyncio.Protocol):
    transport: asyncio.Transport | None = None

    def __init__(
        self, engine: Listener, peer: connection.Connection, already_read: bytes = b""
    ) -> None:
        self._engine, self._peer, self._already_read = engine, peer, already_read
        self.outgoing: list[bytes] = []
        self._held_back = 0

    @property
    def open_transport(self) -> asyncio.Transport | None:
        return self.transport if self.transport and not self.transport.is_closing() else None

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

    def hold_back(self, size: int) -> None:
        """While an API is being dialled, the engine would queue an upload of any size."""
        self._held_back += size
        if self._held_back > _MOST_HELD_BACK and (transport := self.open_transport):
            transport.pause_reading()

    def stop_holding_back(self) -> None:
        if self._held_back > _MOST_HELD_BACK and (transport := self.open_transport):
            transport.resume_reading()
        self._held_back = 0

    def flush(self) -> None:
        if self.outgoing and (transport := self.open_transport):
            transport.write(b"".join(self.outgoing))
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
