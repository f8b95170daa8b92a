"""Takes live calls, redacts them, and writes them in batches through aiosqlite."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import Url, is_web_url, split_url
from mcpeak_recorder.model import Exchange, Request
from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.store.draft import Draft, Mode
from mcpeak_recorder.store.files import FilePath
from mcpeak_recorder.store.models import ToolCall
from mcpeak_recorder.store.schema import STAND_IN
from mcpeak_recorder.store.scrub import renamed, scrubbed
from mcpeak_recorder.store.tables import Tables

if TYPE_CHECKING:
    import asyncio

    import aiosqlite

_FLUSH_SECONDS = 0.1
_JSON_STAND_IN = f'{{"Authorization": "{STAND_IN}"}}'


class Writer:
    """The plain methods may be called from any thread, also before `open`. Only `write` blocks."""

    def __init__(
        self,
        path: FilePath,
        redactor: Redactor,
        *,
        mode: Mode = "new",
        command: Sequence[str] = (),
        forwarded: Mapping[str, str] | None = None,
        force: bool = False,
    ) -> None:
        self._redactor = redactor
        self._draft = Draft(os.fspath(path), redactor, mode, force=force)
        forwarded = forwarded or {}
        credentials = redactor.learn_environment(forwarded)
        self._uncalled = {
            name: split_url(redactor.request(Request("GET", forwarded[name], [])).url)
            for name in credentials
            if is_web_url(forwarded[name])
        }
        self._tool_call_ids, self._http_call_ids = (count(n + 1) for n in self._draft.earlier_ids)
        self._running: dict[int, tuple[ToolCall, list[Hidden], int]] = {}
        self._database: aiosqlite.Connection | None = None
        self._flusher: asyncio.Task[None] | None = None
        earlier = self._draft.tables.meta()
        self._set_meta(
            command=redactor.command(command),
            environment=sorted({*earlier["environment"], *forwarded}),
            credentials=sorted({*earlier["credentials"], *credentials}),
            variable_numbers=redactor.launch.numbers,
            stand_ins=earlier["stand_ins"]
            | {name: _JSON_STAND_IN for name in credentials if forwarded[name].startswith("{")},
            finished=False,
        )

    async def open(self) -> None:
        # Imported here, so that the server under test can start meanwhile.
        import asyncio

        import aiosqlite

        self._database = await aiosqlite.Connection(lambda: self._draft.tables.database, 1)
        self._flusher = asyncio.create_task(self._flush_regularly())

    def describe_server(self, info: dict[str, Any], tools: list[dict[str, Any]]) -> None:
        with self._redactor.lock:
            self._set_meta(
                server_info=self._redactor.value(info), tools=self._redactor.value(tools)
            )

    def name_variables(self, names: Iterable[str]) -> None:
        """Add to the names of the variables that the server needs."""
        added = set(names)
        self._draft.jobs.append(
            lambda tables: tables.set_meta(
                {"environment": sorted({*tables.meta()["environment"], *added})}
            )
        )

    def begin_tool_call(self, case: str | None, tool: str, arguments: Any) -> int:
        notes: list[Hidden] = []
        with self._redactor.lock:
            redacted = self._redactor.arguments(arguments, notes)
            case, tool = self._redactor.value([case, tool])
            call = ToolCall(next(self._tool_call_ids), case, tool, redacted, time.time())
            self._running[call.id] = (call, notes, self._redactor.secrets.chased)
            self._draft.jobs.append(partial(self._put_if_running, call, notes))
        return call.id

    def end_tool_call(self, id: int, answer: Any, error: str | None = None) -> None:
        with self._redactor.lock:
            call, argument_notes, chased = self._running.pop(id)
            notes = argument_notes.copy()
            error = error and self._redactor.text(error)
            redacted = self._redactor.value(answer, "answer", notes)
            call = call._replace(duration=max(0.0, time.time() - call.started_at), error=error)
            if chased != self._redactor.secrets.chased:
                call = scrubbed(call, self._redactor, notes)
                notes = renamed(notes, self._redactor)
            is_error = isinstance(answer, dict) and answer.get("isError") is True
            call = call._replace(is_error=is_error, answer=redacted)
            self._draft.jobs.append(lambda tables: tables.put_tool_call(call, notes))

    def next_id(self) -> int:
        """Taken when a request starts, so that calls are in the order of their requests."""
        return next(self._http_call_ids)

    def add(self, exchange: Exchange) -> Exchange:
        """Gives the exchange as it is stored."""
        with self._redactor.lock:
            numbered = exchange if exchange.id else exchange._replace(id=self.next_id())
            stored, notes = self._redactor.exchange(numbered)
            self._draft.jobs.append(lambda tables: tables.add_exchange(stored, notes))
            if self._uncalled:
                self._keep_stand_ins(split_url(stored.request.url))
        return stored

    def write(self) -> None:
        """After this, all that was added outlives a killed process. Any thread may call it."""
        self._draft.write()

    async def flush(self) -> None:
        """Like `write`, but on aiosqlite's thread."""
        assert self._database
        await self._database.commit()

    async def close(self, finished: bool) -> str:
        """Gives the name of the file: the recording's own, or else the partial one.

        A run that ended early with no call at all leaves no file, and the name is empty.
        """
        if self._flusher and self._database:
            self._flusher.cancel()
            with suppress(UserError):
                await self.flush()
        try:
            return self._draft.finish(finished)
        finally:
            if self._database:
                await self._database.close()

    async def _flush_regularly(self) -> None:
        import asyncio

        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            # The failure is kept, and the next flush or the close reports it.
            with suppress(UserError):
                await self.flush()

    def _keep_stand_ins(self, called: Url) -> None:
        """Replay needs a URL in a webhook's variable. It is kept once a call shows it anyway."""
        stand_ins = {
            name: self._redactor.scrub_value(url.base + url.path + url.rest)
            for name, url in self._uncalled.items()
            if url.base == called.base and called.path.startswith(url.path.rstrip("/"))
        }
        for name in stand_ins:
            del self._uncalled[name]
        if stand_ins:
            self._draft.jobs.append(
                lambda tables: tables.set_meta(
                    {"stand_ins": tables.meta()["stand_ins"] | stand_ins}
                )
            )

    def _set_meta(self, **values: Any) -> None:
        self._draft.jobs.append(lambda tables: tables.set_meta(values))

    def _put_if_running(self, call: ToolCall, notes: list[Hidden], tables: Tables) -> None:
        """Most calls end before their batch is written, and are then written only once."""
        if call.id in self._running:
            tables.put_tool_call(call, notes)
