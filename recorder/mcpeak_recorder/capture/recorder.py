"""The event loop, in a thread of its own, in which live HTTP is forwarded and written down."""

import asyncio
import socket
import threading

from mcpeak_recorder.capture.engine import Engine
from mcpeak_recorder.capture.flows import Flows
from mcpeak_recorder.capture.upstream import Upstream
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.store.writer import Writer
from mcpeak_recorder.summary import Notes


class Recorder:
    def __init__(self, writer: Writer, flows: Flows, upstream: Upstream, notes: Notes) -> None:
        self._writer, self._flows, self._upstream, self._notes = writer, flows, upstream, notes
        self._loop = asyncio.SelectorEventLoop()
        self._loop.set_exception_handler(lambda _, context: notes.dropped(context.get("exception")))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._opened = asyncio.run_coroutine_threadsafe(writer.open(), self._loop)

    def serve(self, client: Client) -> None:
        adopted = client._replace(socket=socket.socket(fileno=client.socket.detach()))
        asyncio.run_coroutine_threadsafe(self._adopt(adopted), self._loop)

    def settle(self) -> None:
        """Wait until the writer has each answer that the server has."""
        with self._flows.finishing:
            pass

    def close(self, finished: bool) -> str:
        try:
            return asyncio.run_coroutine_threadsafe(self._close(finished), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _adopt(self, client: Client) -> None:
        engine = Engine(client, self._flows, self._upstream, self._notes)
        try:
            await self._loop.connect_accepted_socket(
                lambda: engine.link, client.socket, ssl=client.tls
            )
        except OSError:
            self._notes.refused.add(str(client.tunnel))

    async def _close(self, finished: bool) -> str:
        await asyncio.wait([asyncio.wrap_future(self._opened)])
        self._flows.abandon()
        try:
            return str(await self._writer.close(finished))
        finally:
            others = [task for task in asyncio.all_tasks() if task is not asyncio.current_task()]
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
