"""Takes live calls, redacts them, and writes them in batches through aiosqlite."""

import asyncio
import logging
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import count
from typing import Any

import aiosqlite

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import Url, is_web_url, split_url
from mcpeak_recorder.model import (
    LATER_TOOLS,
    ClientExchange,
    Exchange,
    Facts,
    Interaction,
    Operation,
    RecordedCase,
    Request,
    ServerDescription,
)
from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.store.draft import Draft, Mode
from mcpeak_recorder.store.files import FilePath
from mcpeak_recorder.store.merging import Suites, Unchanged
from mcpeak_recorder.store.replacing import Saved
from mcpeak_recorder.store.rows import server_meta, storable
from mcpeak_recorder.store.scrub import renamed, scrubbed
from mcpeak_recorder.store.tables import Tables

_log = logging.getLogger(__name__)

_FLUSH_SECONDS = 0.1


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
        unchanged: Unchanged | None = None,
    ) -> None:
        """With `force`, a `new` run replaces the cases that it records, and keeps the others."""
        self._redactor = redactor
        self._first_tools: set[str] = set()
        self._draft = Draft(os.fspath(path), redactor, mode, force, unchanged)
        forwarded = forwarded or {}
        credentials = redactor.learn_environment(forwarded)
        self._uncalled = {
            name: split_url(redactor.request(Request("GET", forwarded[name], [])).url)
            for name in credentials
            if is_web_url(forwarded[name])
        }
        self._interaction_ids, self._http_call_ids = (count(n + 1) for n in self._draft.earlier_ids)
        self._running: dict[int, tuple[Interaction, list[Hidden], int]] = {}
        self._database: aiosqlite.Connection | None = None
        self._flusher: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        earlier = self._draft.tables.meta()
        self._set_meta(
            command=redactor.command(command),
            environment=sorted({*earlier["environment"], *forwarded}),
            credentials=sorted({*earlier["credentials"], *credentials}),
            variable_numbers=redactor.variable_numbers,
            stand_ins=earlier["stand_ins"]
            | redactor.stand_ins({name: forwarded[name] for name in credentials}),
            finished=False,
        )

    @property
    def saved(self) -> Saved:
        """After `close`."""
        return self._draft.saved

    async def open(self) -> None:
        self._database = await aiosqlite.Connection(lambda: self._draft.tables.database, 1)
        self._flusher = asyncio.create_task(self._flush_regularly())

    def describe_server(self, server: ServerDescription) -> None:
        """What the server was not asked this time stays as it was."""
        known = {key: value for key, value in server_meta(server).items() if value is not None}
        with self._draft.queueing:
            self._set_meta(**{key: self._redactor.value(value) for key, value in known.items()})
        names = {str(tool.get("name")) for tool in server.tools}
        self._first_tools = self._first_tools or names
        if later := sorted(names - self._first_tools):
            self.add_facts({LATER_TOOLS: self._redactor.value(later)})

    def name_variables(self, names: Iterable[str]) -> None:
        """Add to the names of the variables that the server needs."""
        added = set(names)
        self._draft.jobs.append(
            lambda tables: tables.set_meta(
                {"environment": sorted({*tables.meta()["environment"], *added})}
            )
        )

    def set_suites(self, suites: Suites) -> None:
        """Recording over a file drops the cases that these suites no longer have."""
        for suite, cases in suites.items():
            stored_suite, *stored = map(storable, self._redactor.value([suite, *cases]))
            self._draft.suites[stored_suite] = stored

    def begin_case(self, case: RecordedCase) -> None:
        with self._draft.queueing:
            id, suite = self._redactor.value([case.id, case.suite])
            started_at = case.started_at or time.time()
            facts = self._redactor.scrub_value(dict(case.facts))
            stored = replace(case, id=id, suite=suite, started_at=started_at, facts=facts)
            self._draft.jobs.append(lambda tables: tables.put_case(stored))

    def drop_case(self, case: str, suite: str = "") -> None:
        """Remove a case with all its calls."""
        with self._draft.queueing:
            case, suite = self._redactor.value([case, suite])
            self._draft.jobs.append(lambda tables: tables.drop_case(case, suite))

    def drop_interactions(self, ids: Sequence[int]) -> None:
        """Remove these with their HTTP calls."""
        with self._draft.queueing:
            self._draft.jobs.append(lambda tables: tables.drop_interactions(ids))

    def begin(self, operation: Operation, case: str | None = None, suite: str = "") -> int:
        """Gives the interaction's id."""
        notes: list[Hidden] = []
        with self._draft.queueing:
            params = self._redactor.arguments(operation.params, notes, in_suite=case is not None)
            case, suite, name = self._redactor.value([case, suite, operation.name])
            begun = Interaction(
                id=next(self._interaction_ids),
                operation=replace(operation, name=name, params=params),
                case=case,
                suite=suite,
                started_at=time.time(),
            )
            self._running[begun.id] = (begun, notes, self._redactor.generation)
            self._draft.jobs.append(partial(self._put_if_running, begun, notes))
        return begun.id

    def end(
        self,
        id: int,
        result: dict[str, Any] | None,
        error: str | None = None,
        exchanges: Sequence[ClientExchange] = (),
        error_code: int | None = None,
    ) -> None:
        with self._draft.queueing:
            begun, argument_notes, generation = self._running.pop(id)
            notes = argument_notes.copy()
            sent = [self._redactor.value(asdict(each), "client", notes) for each in exchanges]
            ended = replace(
                begun,
                exchanges=tuple(ClientExchange(**each) for each in sent),
                error=error and self._redactor.text(error),
                error_code=error_code,
                result=self._redactor.value(result, "answer", notes),
                is_error=isinstance(result, dict) and result.get("isError") is True,
                duration=max(0.0, time.time() - begun.started_at),
            )
            if generation != self._redactor.generation:
                ended = scrubbed(ended, self._redactor, notes)
                notes = renamed(notes, self._redactor)
            self._draft.jobs.append(lambda tables: tables.put_interaction(ended, notes))

    def add_facts(
        self,
        facts: Facts,
        *,
        case: tuple[str, str] | None = None,
        interaction: int | None = None,
        http_call: int | None = None,
    ) -> None:
        """Set these keys on a case (its id and suite), a call, or else the whole recording.

        The case or interaction must have begun, and the HTTP call must have been added.
        """
        with self._draft.queueing:
            facts = self._redactor.scrub_value(dict(facts))
            if interaction in self._running:
                begun, notes, generation = self._running[interaction]
                begun = replace(begun, facts={**begun.facts, **facts})
                self._running[interaction] = (begun, notes, generation)
                return
            if case:
                case = tuple(self._redactor.value(list(case)))
            self._draft.jobs.append(
                lambda tables: tables.add_facts(
                    facts, case=case, interaction=interaction, http_call=http_call
                )
            )

    def next_id(self) -> int:
        """Taken when a request starts, so that calls are in the order of their requests."""
        return next(self._http_call_ids)

    def add(self, exchange: Exchange) -> Exchange:
        """Gives the exchange as it is stored."""
        with self._draft.queueing:
            numbered = exchange if exchange.id else exchange._replace(id=self.next_id())
            stored, notes = self._redactor.exchange(numbered)
            if stored.facts:
                stored = stored._replace(facts=self._redactor.scrub_value(dict(stored.facts)))
            self._draft.http_calls.append((stored, notes))
            if self._uncalled:
                self._keep_stand_ins(split_url(stored.request.url))
        return stored

    def write(self) -> None:
        """After this, all that was added outlives a killed process. Not for the event loop."""
        self._draft.write()

    async def flush(self) -> None:
        """Like `write`, without blocking the event loop."""
        assert self._database
        await asyncio.to_thread(self._draft.turn.acquire)
        try:
            with self._draft.explained():
                batch = self._draft.take()
                for statement, rows in batch.statements:
                    await self._database.executemany(statement, rows)
                await asyncio.to_thread(self._draft.commit, batch)
        finally:
            self._draft.turn.release()

    async def close(self, finished: bool) -> str:
        """Gives the name of the file: the recording's own, the partial one, or the one set aside.

        A run that ended early with no call at all leaves no file, and the name is empty.
        """
        if self._flusher:
            self._closing.set()
            await self._flusher
        try:
            return self._draft.finish(finished)
        finally:
            if self._database:
                await self._database.close()

    async def _flush_regularly(self) -> None:
        closing = asyncio.create_task(self._closing.wait())
        while not (await asyncio.wait([closing], timeout=_FLUSH_SECONDS))[0]:
            try:
                await self.flush()
            except UserError as error:
                _log.debug("The close will report: %s", error)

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

    def _put_if_running(self, begun: Interaction, notes: list[Hidden], tables: Tables) -> None:
        """Most interactions end before their batch is written, and are then written only once."""
        if begun.id in self._running:
            tables.put_interaction(begun, notes)
