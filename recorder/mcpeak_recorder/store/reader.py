"""Reading a recording: finished, partial, still being written, or the TypeScript tool's."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import Exchange, Facts, Interaction, RecordedCase, Request
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.store import files, filters, rows
from mcpeak_recorder.store.models import Counts, HiddenTotal, HttpCall, Origin
from mcpeak_recorder.store.opening import explained, is_typescript, opening
from mcpeak_recorder.store.schema import APPLICATION_ID, version_of
from mcpeak_recorder.store.tables import Tables
lazy from mcpeak_recorder.store.search import Search

MAX_SUMMARY_LINES = 200

_HTTP_CALL_COLUMNS = """h.id, h.tool_call, h.method, h.host, h.url, h.status, h.state, h.failure,
    h.started_at, h.duration, h.content_type, h.request_size, h.response_size,
    t.case_id, t.tool, coalesce(t.arguments, 'null'), h.link_uncertain"""
_WITH_TOOL_CALL = "http_calls h LEFT JOIN tool_calls t ON t.id = h.tool_call"


def open_recording(path: files.FilePath) -> Recording:
    with opening(path) as tables:
        return Recording(os.fspath(path), tables)


def is_recording(path: files.FilePath) -> bool:
    """Whether a file or folder is ours or the TypeScript tool's, without reading its calls."""
    if os.path.isdir(path):
        return os.path.isfile(os.path.join(path, files.MAIN_FILE))
    with suppress(sqlite3.Error), closing(files.connect_read_only(path)) as database:
        application = database.execute("PRAGMA application_id").fetchone()[0]
        return application == APPLICATION_ID or is_typescript(database)
    return False


class Recording:
    """Lists come in the order of their ids. A page is asked for with `after` or `before` an id."""

    def __init__(self, path: str, tables: Tables) -> None:
        self.path = path
        self._tables = tables
        meta = tables.meta()
        self.origin = Origin(**{name: meta[name] for name in Origin._fields if name in meta})
        self.server = rows.server_from(meta)
        self.version = version_of(tables.database)
        self.facts: Facts = meta.get("facts", {"format": 1} if self.version == 1 else {})
        """`format` is 1, here and on a case, for what was recorded in that version."""
        self.identity: str = meta.get("identity") or f"{meta['salt'][:8]}{meta['started_at']:.0f}"
        """Stays while the recording grows. Under another identity, an id may mean another call."""
        self.salt = bytes.fromhex(meta["salt"])
        self.numbered: int = meta["numbered"]
        self.variable_numbers: dict[str, int] = meta["variable_numbers"]
        self.stand_ins: dict[str, str] = meta["stand_ins"]
        """For a credential that was a URL which the server called: that URL, redacted."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._tables.database.close()

    def check_whole(self) -> None:
        """Finds damage that would otherwise show only when a call is read."""
        ((verdict,),) = self._select("PRAGMA quick_check(1)", [], tuple)
        with explained(self.path):
            if verdict != "ok":
                raise ValueError(verdict.splitlines()[-1])

    def copy_into(self, database: sqlite3.Connection) -> None:
        self._tables.database.backup(database)

    def freeze(self) -> None:
        """Keep seeing the file as it is now, which spares each later read the locking."""
        self._tables.database.execute("SAVEPOINT frozen")

    def require_ours(self, action: str) -> None:
        if self.origin.typescript:
            raise UserError(
                f"{self.path} was recorded by MCPeak for TypeScript, and cannot be {action}.",
                "Record it again with --record-session and --force. It still opens for viewing.",
            )

    @cached_property
    def in_progress(self) -> bool:
        return not self.origin.finished and files.is_locked(self.path)

    def revision(self) -> str:
        """Changes whenever a call is added or ends."""
        query = """SELECT (SELECT total(times) FROM totals WHERE facet IN ('tool', 'method')),
            (SELECT count(duration)
                FROM (SELECT duration FROM tool_calls ORDER BY id DESC LIMIT 200))"""
        ((calls, ended),) = self._select(query, [], tuple)
        return f"{self.identity}-{calls:.0f}-{ended}-{self.origin.finished:d}"

    def cases(self) -> list[RecordedCase]:
        with explained(self.path):
            return self._tables.cases()

    def counts(self) -> Counts:
        tools, hosts, methods, statuses = (
            dict(self._totals(facet)) for facet in ("tool", "host", "method", "outcome")
        )
        return Counts(sum(tools.values()), sum(methods.values()), hosts, methods, statuses)

    def addresses(self) -> dict[str, str]:
        """The address that each host name was reached at most often."""
        totals = reversed(self._totals("address"))
        return {hostname: address for hostname, address, _ in totals}

    def hidden_totals(self, limit: int = MAX_SUMMARY_LINES) -> list[HiddenTotal]:
        return [HiddenTotal(*total) for total in self._totals("hidden", limit)]

    def hidden(self, call_id: int) -> list[Hidden]:
        with explained(self.path):
            return self._tables.notes("http_calls", call_id)

    def hidden_in_tool_call(self, call_id: int) -> list[Hidden]:
        with explained(self.path):
            return self._tables.notes("tool_calls", call_id)

    def interactions(
        self,
        *,
        method: str | None = None,
        name: str | None = None,
        params: Any = None,
        case: str | None = None,
        suite: str | None = None,
        search: str | None = None,
        after: int = 0,
        before: int | None = None,
        limit: int | None = None,
        results: bool = False,
        http: bool = False,
    ) -> list[Interaction]:
        """`results` loads results and client exchanges, and `http` the HTTP calls."""
        where = filters.Filter(name, params)
        for column, value in (("t.method", method), ("t.case_id", case), ("t.suite", suite)):
            where.equal(column, value)
        where.search_interactions(self._search(search))
        ending = "t.exchanges, t.answer" if results else "'[]', 'null'"
        page = where.page("t.id", "{}", after, before, limit)
        query = f"SELECT {rows.INTERACTION_COLUMNS}, {ending} FROM tool_calls t {page}"
        found = self._select(query, where.parameters, rows.interaction_from)
        if http:
            found = [replace(each, http_calls=self.exchanges_of(each.id)) for each in found]
        return found if before is None else found[::-1]

    def all_interactions(
        self, *, results: bool = True, http: bool = False, **filters: Any
    ) -> Iterator[Interaction]:
        """A page at a time, so that memory does not grow with the recording."""
        for page in _pages(partial(self.interactions, results=results, **filters)):
            for each in page:
                yield replace(each, http_calls=self.exchanges_of(each.id)) if http else each

    def interaction(self, id: int, *, results: bool = True, http: bool = False) -> Interaction:
        for found in self.interactions(after=id - 1, before=id + 1, results=results, http=http):
            return found
        raise self._missing("tool", id)

    def exchanges_of(self, interaction: int) -> list[Exchange]:
        """The HTTP calls of an interaction, or with `STARTUP` those outside any."""
        with explained(self.path):
            return self._tables.exchanges("h.tool_call = :id ORDER BY h.id", interaction)

    def http_calls(
        self,
        *,
        interaction: int | None = None,
        case: str | None = None,
        tool: str | None = None,
        arguments: Any = None,
        host: str | None = None,
        method: str | None = None,
        status: int | str | None = None,
        search: str | None = None,
        after: int = 0,
        before: int | None = None,
        limit: int | None = None,
    ) -> list[HttpCall]:
        """`status` is a code, `failed` or `unfinished`."""
        where = filters.Filter(tool, arguments)
        where.equal("t.case_id", case)
        by_tool = bool(tool or case) or arguments is not None
        unindexed = "+" if by_tool or interaction is not None else ""
        where.equal("h.tool_call", interaction)
        for column, value in (("host", host), ("method", method), ("outcome", str(status or ""))):
            where.equal(f"{unindexed}h.{column}", value)
        where.search_http_calls(self._search(search))
        if by_tool:
            # Walking the tool's calls in their order stops at the page's end, with no sorting.
            bound = "SELECT tool_call, id FROM http_calls WHERE id = {}"
            source = "tool_calls t CROSS JOIN http_calls h ON t.id = h.tool_call"
            page = where.page("t.id, h.id", bound, after, before, limit)
        else:
            source, page = _WITH_TOOL_CALL, where.page("h.id", "{}", after, before, limit)
        calls = self._http_calls(f"{source} {page}", where.parameters)
        return calls if before is None else calls[::-1]

    def outline(self, **filters: Any) -> Iterator[tuple[Interaction, list[HttpCall]]]:
        """Each interaction with the lines of its HTTP calls: no results, headers or bodies."""
        source = f"{_WITH_TOOL_CALL} WHERE h.tool_call BETWEEN :first AND :last ORDER BY h.id"
        for page in _pages(partial(self.interactions, **filters)):
            caused = defaultdict(list)
            for call in self._http_calls(source, {"first": page[0].id, "last": page[-1].id}):
                caused[call.interaction].append(call)
            yield from ((each, caused[each.id]) for each in page)

    def all_exchanges(self) -> Iterator[tuple[HttpCall, Exchange]]:
        small: dict[int, Exchange] = {}
        for call in chain.from_iterable(_pages(self.http_calls)):
            if call.id not in small:
                small = self.small_exchanges(call.id)
            yield call, small.get(call.id) or self.exchange(call.id)

    def answer_start(self, id: int, limit: int) -> tuple[bytes, int]:
        """The start of the JSON of a listed tool call's answer, and its whole size in bytes."""
        with explained(self.path):
            return self._tables.start_of("tool_calls", "answer", id, limit)

    def http_call(self, id: int) -> HttpCall:
        for call in self._http_calls(f"{_WITH_TOOL_CALL} WHERE h.id = :id", {"id": id}):
            return call
        raise self._missing("HTTP", id)

    def exchange(self, id: int, body_limit: int | None = None) -> Exchange:
        with explained(self.path):
            exchange = self._tables.exchange(id, body_limit)
        if not exchange:
            raise self._missing("HTTP", id)
        return exchange

    def small_exchanges(self, first: int) -> dict[int, Exchange]:
        """Of the 32 calls from this one on, those with small bodies."""
        where = "h.id BETWEEN :id AND :id + 31 AND request_size + response_size < 65536"
        with explained(self.path):
            return {each.id: each for each in self._tables.exchanges(where, first)}

    def requests(self) -> Iterator[Exchange]:
        """Each HTTP call without its response, one at a time."""
        query = """SELECT method, url, headers, CAST(body AS BLOB),
                started_at, duration, tool_call, h.id, link_uncertain, facts
            FROM http_calls h JOIN messages m ON m.id = 2 * h.id ORDER BY h.id"""
        with explained(self.path):
            for method, url, headers, body, *rest in self._tables.database.execute(query):
                started_at, duration, interaction, id, link_uncertain, facts = rest
                yield Exchange(
                    Request(method, url, rows.headers_from(headers), body),
                    started_at=started_at,
                    duration=duration or 0.0,
                    interaction=interaction,
                    id=id,
                    link_uncertain=bool(link_uncertain),
                    facts=rows.facts_from(facts),
                )

    def _search(self, text: str | None) -> Search | None:
        return Search(text, self.salt, self._tables.database) if text and text.strip() else None

    def _http_calls(self, source: str, parameters: dict[str, Any]) -> list[HttpCall]:
        query = f"SELECT {_HTTP_CALL_COLUMNS} FROM {source}"
        return self._select(query, parameters, _http_call_from)

    def _totals(self, facet: str, limit: int = -1) -> list[tuple[Any, ...]]:
        query = "SELECT value, times FROM totals WHERE facet = ? ORDER BY times DESC, value LIMIT ?"
        return self._select(query, [facet, limit], lambda row: (*json.loads(row[0]), row[1]))

    def _select[T](self, query: str, parameters: Any, convert: Callable[[Any], T]) -> list[T]:
        with explained(self.path):
            return list(map(convert, self._tables.database.execute(query, parameters)))

    def _missing(self, kind: str, id: int) -> UserError:
        hint = f"List its calls with: mcpeak session show {self.path}"
        return UserError(f"The recording {self.path} has no {kind} call {id}.", hint)


def _http_call_from(row: rows.Row) -> HttpCall:
    *columns, params, link_uncertain = row
    return HttpCall._make((*columns, rows.from_json(params), bool(link_uncertain)))


def _pages[Row: (Interaction, HttpCall)](
    list_calls: Callable[..., list[Row]],
) -> Iterator[list[Row]]:
    after = 0
    while page := list_calls(after=after, limit=200):
        yield page
        after = page[-1].id
