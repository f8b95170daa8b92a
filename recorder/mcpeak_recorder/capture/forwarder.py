"""The event loop, in a thread of its own, in which live HTTP is forwarded and written down."""

import asyncio
import socket
import threading
from collections.abc import Coroutine
from typing import Any

from mcpeak_recorder.capture.engine import Engine
from mcpeak_recorder.capture.flows import Flows
from mcpeak_recorder.capture.upstream import Upstream
from mcpeak_recorder.proxy.gate import Client
from mcpeak_recorder.responders import Responders
from mcpeak_recorder.summary import Notes
from mcpeak_recorder.transcript import Transcript


class Forwarder:
    def __init__(
        self, responders: Responders, transcript: Transcript, upstream: Upstream, notes: Notes
    ) -> None:
        self._flows = Flows(responders, transcript, upstream, notes)
        self._upstream, self._notes = upstream, notes
        self._loop = asyncio.SelectorEventLoop()
        self._loop.set_exception_handler(lambda _, context: notes.dropped(context.get("exception")))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run[T](self, work: Coroutine[Any, Any, T]) -> T:
        """Run it in the loop, and wait for it."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def serve(self, client: Client) -> None:
        adopted = client._replace(socket=socket.socket(fileno=client.socket.detach()))
        asyncio.run_coroutine_threadsafe(self._adopt(adopted), self._loop)

    def settle(self) -> None:
        """Wait until the transcript has each answer that the server has."""
        with self._flows.finishing:
            pass

    def end_open_calls(self) -> None:
        """Write down what has arrived of them."""

        async def abandon() -> None:
            self._flows.abandon()

        self.run(abandon())

    def close(self) -> None:
        try:
            self.run(_cancel_other_tasks())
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


async def _cancel_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in filter(None, others):
        task.cancel()
    await asyncio.gather(*filter(None, others), return_exceptions=True)
