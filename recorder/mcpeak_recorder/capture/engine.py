"""Running mitmproxy's HTTP engine on one of the server's connections.

The engine does no I/O: it takes events and gives commands. Driving it directly, without a Master,
reads no mitmproxy configuration, keeps no global state, and spares a task for every hook.
"""

import asyncio
import collections
import time
from collections.abc import Callable
from typing import Any

from mitmproxy import connection, http
from mitmproxy.connection import ConnectionState
from mitmproxy.proxy import commands, events, layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import Layer
from mitmproxy.proxy.layers.http import HTTPMode

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.capture.flows import Flows
from mcpeak_recorder.capture.internals import OPTIONS, HttpWithoutTls
from mcpeak_recorder.capture.link import Link
from mcpeak_recorder.capture.upstream import Destination, Upstream, explain_failure
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.proxy.messages import HTTP2_PREFACE, Address, looks_like_http
from mcpeak_recorder.proxy.reply import Reply
from mcpeak_recorder.replay.http1 import serialise
from mcpeak_recorder.responders import Decision
from mcpeak_recorder.summary import Notes

_DIAL_ERRORS = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, UserError)


class Engine:
    """Carries the calls of one of the server's connections, with the connections that they need."""

    def __init__(self, client: Client, flows: Flows, upstream: Upstream, notes: Notes) -> None:
        self._client, self._flows, self._upstream, self._notes = client, flows, upstream, notes
        nowhere = ("", 0)
        self._peer = connection.Client(
            peername=nowhere, sockname=nowhere, state=ConnectionState.OPEN, tls=bool(client.tls)
        )
        self.link = Link(self, self._peer, client.head)
        self._links: dict[connection.Connection, Link] = {self._peer: self.link}
        self._dials: set[asyncio.Task[None]] = set()
        self._secure: set[Address] = set()
        self._replies: dict[object, tuple[str, Reply]] = {}
        self._layer: Layer | None = None
        self._events: collections.deque[events.Event] = collections.deque()

    def handle(self, event: events.Event) -> None:
        if not self._layer:
            if not isinstance(event, events.DataReceived):
                self.link.close()
                return
            self._layer = self._first_layer(event.data)
            self._events.append(events.Start())
        if isinstance(event, events.DataReceived) and event.connection is self._peer:
            self._limit_upload(len(event.data))
        self._events.append(event)
        try:
            while self._events:
                for command in self._layer.handle_event(self._events.popleft()):
                    self._obey(command, event)
        except Exception as error:  # The engine raises on what it cannot carry.
            self._notes.dropped(error)
            self._flows.abandon(self._peer, "connection dropped")
            self._events.clear()
            self.link.close()
        self._send()

    def forget(self, peer: connection.Connection, error: Exception | None) -> None:
        if link := self._links.pop(peer, None):
            link.resume_writing()
        if error and isinstance(peer, connection.Server) and peer.address:
            explain_failure(error, Address(*peer.address), self._notes)
        if peer is self._peer:
            self._flows.abandon(peer)
            for dial in self._dials:
                dial.cancel()
            self.to_the_others(self.link, lambda transport: transport.close())

    def to_the_others(self, link: Link, action: Callable[[asyncio.Transport], None]) -> None:
        for other in self._links.values():
            if other is not link and (transport := other.open_transport):
                action(transport)

    def _limit_upload(self, size: int) -> None:
        if self._dials:
            self.link.hold_back(size)

    def _send(self) -> None:
        for link in list(self._links.values()):
            link.flush()

    def _first_layer(self, data: bytes) -> Layer:
        context = Context(self._peer, OPTIONS)
        if not self._client.tunnel:
            return HttpWithoutTls(context, HTTPMode.regular, self._secure)
        assert self.link.transport
        if secured := self.link.transport.get_extra_info("ssl_object"):
            self._peer.sni = getattr(secured, "requested_name", None)
        if data.startswith(HTTP2_PREFACE):
            self._peer.alpn = b"h2"
        context.server.address, context.server.tls = self._client.tunnel, self._peer.tls
        if looks_like_http(data):
            return HttpWithoutTls(context, HTTPMode.transparent, self._secure)
        self._notes.not_http.add(str(self._client.tunnel))
        return layers.TCPLayer(context, ignore=True)

    def _obey(self, command: commands.Command, cause: events.Event) -> None:
        if isinstance(command, commands.StartHook):
            flow, done = command.args()[0], events.HookCompleted(command)
            decision = self._run_hook(command.name, flow, cause)
            if decision and decision.reply:
                self._divert(flow, decision.reply)
            if decision and decision.delay:
                asyncio.get_running_loop().call_later(decision.delay, self.handle, done)
            else:
                self._events.append(done)
        elif isinstance(command, commands.OpenConnection):
            self._connect(command)
        elif isinstance(command, commands.ConnectionCommand) and command.connection in self._links:
            link = self._links[command.connection]
            if isinstance(command, commands.SendData):
                link.outgoing.append(command.data)
            else:
                link.close(only_writing=getattr(command, "half_close", False))

    def _connect(self, command: commands.OpenConnection) -> None:
        if command.connection.address in self._replies:
            self._play_api(command)
            return
        dial = asyncio.create_task(self._open(command))
        self._dials.add(dial)
        dial.add_done_callback(self._dials.discard)

    def _divert(self, flow: http.HTTPFlow, reply: Reply) -> None:
        """Give a flow that has its reply an address of its own, which is never dialled."""
        flow.request.scheme, flow.request.host = "http", f"{flow.id}.invalid"
        self._replies[flow.request.host, flow.request.port] = flow.request.method, reply

    def _play_api(self, command: commands.OpenConnection) -> None:
        """Hand the engine the bytes that a replay sends, as if an API had sent them."""
        server = command.connection
        method, reply = self._replies.pop(server.address)
        server.state, server.timestamp_start = ConnectionState.OPEN, time.time()
        self._events.append(events.OpenConnectionCompleted(command, None))

        def answer() -> None:
            link = Link(self, server)
            if data := serialise(method, reply):
                link.data_received(data)
            if reply.ending != "open":
                link.connection_lost(None)

        asyncio.get_running_loop().call_soon(answer)

    def _run_hook(self, name: str, flow: Any, cause: events.Event) -> Decision | None:
        if name == "requestheaders":
            return self._flows.prepare(flow)
        if name == "request":
            return self._flows.begin(flow)
        if name == "responseheaders":
            self._flows.tee(flow)
        elif name == "response":
            with self._flows.finishing:
                self._send()  # The server reads its answer while ours is redacted.
                self._flows.finish(flow, "answered")
        elif name == "error":
            self._flows.fail(flow, self._failure_behind(cause))
        elif name == "tcp_message":
            flow.messages.clear()
        return None

    def _failure_behind(self, cause: events.Event) -> str:
        """Empty when the server under test gave up, which is no failure of the API."""
        if isinstance(cause, events.OpenConnectionCompleted) and cause.reply:
            return cause.reply
        return "" if getattr(cause, "connection", None) is self._peer else "connection reset"

    async def _open(self, command: commands.OpenConnection) -> None:
        server, link = command.connection, Link(self, command.connection)
        assert server.address
        address = Address(*server.address)
        tls = server.tls or address in self._secure
        http2 = self._peer.alpn == b"h2"
        to = Destination(address, self._peer.sni or address.host, tls, http2)
        try:
            link.transport = await self._upstream.connect(to, link)
            if server.timestamp_end:
                raise ConnectionResetError
        except _DIAL_ERRORS as error:
            failure = explain_failure(error, address, self._notes)
            self.handle(events.OpenConnectionCompleted(command, failure))
            return
        finally:
            self.link.stop_holding_back()
        secured = link.transport.get_extra_info("ssl_object")
        speaks_http2 = secured.selected_alpn_protocol() == "h2" if tls else http2
        if speaks_http2:
            server.alpn = b"h2"
        if not self._upstream.proxy_for(to):
            server.peername = link.transport.get_extra_info("peername")
        server.state, server.timestamp_start = ConnectionState.OPEN, time.time()
        self._links[server] = link
        self.handle(events.OpenConnectionCompleted(command, None))
