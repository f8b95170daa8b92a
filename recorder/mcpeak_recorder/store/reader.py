"""Reading a recording: finished, partial, still being written, or the TypeScript tool's."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self, TypeVar

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import Exchange, Request
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.redaction.text import parse_json
from mcpeak_recorder.store import files, filters
from mcpeak_recorder.store.models import (
    Counts,
    HiddenTotal,
    HttpCall,
    Origin,
    RemainingUrls,
    ToolCall,
)
from mcpeak_recorder.store.opening import explained, is_typescript, opening
from mcpeak_recorder.store.schema import APPLICATION_ID
from mcpeak_recorder.store.tables import TOOL_CALL_COLUMNS, Tables, headers_from, tool_call_from
from mcpeak_recorder.store.totals import MAX_EXAMPLES

T = TypeVar("T")
Call = TypeVar("Call", ToolCall, HttpCall)

MAX_SUMMARY_LINES = 200

_HTTP_CALL_COLUMNS = """h.id, h.tool_call, h.method, h.host, h.url, h.status, h.state, h.failure,
    h.started_at, h.duration, h.content_type, h.request_size, h.response_size,
    t.case_id, t.tool, coalesce(t.arguments, 'null')"""
_WITH_TOOL_CALL = "http_calls h LEFT JOIN tool_calls t ON t.id = h.tool_call"


def open_recording(path: files.FilePath) -> "Recording":
    with opening(path) as tables:
        return Recording(os.fspath(path), tables)


def is_recording(path: files.FilePath) -> bool:
    """Whether a database is ours or the TypeScript tool's, without reading its calls."""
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

    def counts(self) -> Counts:
        tools, hosts, methods, statuses = (
            dict(self._totals(facet)) for facet in ("tool", "host", "method", "outcome")
        )
        return Counts(sum(tools.values()), sum(methods.values()), hosts, methods, statuses)

    def addresses(self) -> dict[str, str]:
        """The address that each host name was reached at most often."""
        totals = reversed(self._totals("address"))
        return {hostname: address for hostname, address, _ in totals}

    def hidden_totals(self) -> list[HiddenTotal]:
        return [HiddenTotal(*total) for total in self._totals("hidden", MAX_SUMMARY_LINES)]

    def remaining_urls(self, limit: int = MAX_SUMMARY_LINES) -> list[RemainingUrls]:
        """URLs that stand in bodies, arguments and answers, by host."""
        hosts = self._totals("url host", limit)
        return [RemainingUrls(host, times, self._url_examples(host)) for host, times in hosts]

    def hidden(self, call_id: int) -> list[Hidden]:
        with explained(self.path):
            return self._tables.notes("http_calls", call_id)

    def hidden_in_tool_call(self, call_id: int) -> list[Hidden]:
        with explained(self.path):
            return self._tables.notes("tool_calls", call_id)

    def tool_calls(
        self,
        *,
        tool: str | None = None,
        arguments: Any = None,
        search: str | None = None,
        after: int = 0,
        before: int | None = None,
        limit: int | None = None,
        answers: bool = False,
    ) -> list[ToolCall]:
        where = filters.Filter(tool, arguments)
        where.search_tool_calls(search, self.salt)
        answer = "answer" if answers else "'null'"
        page = where.page("t.id", "{}", after, before, limit)
        query = f"SELECT {TOOL_CALL_COLUMNS}, {answer} FROM tool_calls t {page}"
        calls = self._select(query, where.parameters, tool_call_from)
        return calls if before is None else calls[::-1]

    def http_calls(
        self,
        *,
        tool_call: int | None = None,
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
        by_tool = bool(tool) or arguments is not None
        unindexed = "+" if by_tool or tool_call is not None else ""
        where.equal("h.tool_call", tool_call)
        for column, value in (("host", host), ("method", method), ("outcome", str(status or ""))):
            where.equal(f"{unindexed}h.{column}", value)
        where.search_http_calls(search, self.salt)
        if by_tool:
            # Walking the tool's calls in their order stops at the page's end, with no sorting.
            bound = "SELECT tool_call, id FROM http_calls WHERE id = {}"
            source = "tool_calls t CROSS JOIN http_calls h ON t.id = h.tool_call"
            page = where.page("t.id, h.id", bound, after, before, limit)
        else:
            source, page = _WITH_TOOL_CALL, where.page("h.id", "{}", after, before, limit)
        calls = self._http_calls(f"{source} {page}", where.parameters)
        return calls if before is None else calls[::-1]

    def all_tool_calls(self, **filters: Any) -> Iterator[ToolCall]:
        return chain.from_iterable(_pages(partial(self.tool_calls, **filters)))

    def timeline(self) -> Iterator[tuple[ToolCall, list[HttpCall]]]:
        """Each tool call with its HTTP calls."""
        source = f"{_WITH_TOOL_CALL} WHERE h.tool_call BETWEEN :first AND :last ORDER BY h.id"
        for page in _pages(self.tool_calls):
            caused = defaultdict(list)
            for call in self._http_calls(source, {"first": page[0].id, "last": page[-1].id}):
                caused[call.tool_call].append(call)
            yield from ((call, caused[call.id]) for call in page)

    def all_exchanges(self) -> Iterator[tuple[HttpCall, Exchange]]:
        small: dict[int, Exchange] = {}
        for call in chain.from_iterable(_pages(self.http_calls)):
            if call.id not in small:
                small = self.small_exchanges(call.id)
            yield call, small.get(call.id) or self.exchange(call.id)

    def tool_call(self, id: int) -> ToolCall:
        with explained(self.path):
            call = self._tables.tool_call(id)
        if not call:
            raise self._missing("tool", id)
        return call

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

    def requests(self) -> Iterator[tuple[int, str | None, Request]]:
        """The id, case and request of each HTTP call, one at a time."""
        query = f"""SELECT h.id, t.case_id, h.method, h.url, m.headers, m.body
            FROM {_WITH_TOOL_CALL} JOIN messages m ON m.id = 2 * h.id ORDER BY h.id"""
        with explained(self.path):
            for id, case, method, url, headers, body in self._tables.database.execute(query):
                yield id, case, Request(method, url, headers_from(headers), body)

    def _http_calls(self, source: str, parameters: dict[str, Any]) -> list[HttpCall]:
        query = f"SELECT {_HTTP_CALL_COLUMNS} FROM {source}"
        return self._select(
            query, parameters, lambda row: HttpCall._make((*row[:-1], parse_json(row[-1])))
        )

    def _totals(self, facet: str, limit: int = -1) -> list[tuple[Any, ...]]:
        query = "SELECT value, times FROM totals WHERE facet = ? ORDER BY times DESC, value LIMIT ?"
        return self._select(query, [facet, limit], lambda row: (*json.loads(row[0]), row[1]))

    def _url_examples(self, host: str) -> list[str]:
        query = "SELECT value FROM totals WHERE facet = 'url' AND value BETWEEN ? AND ? LIMIT ?"
        start = f"[{json.dumps(host)},"
        bounds = [start, f"{start}~", MAX_EXAMPLES]
        return self._select(query, bounds, lambda row: json.loads(row[0])[1])

    def _select(self, query: str, parameters: Any, convert: Callable[[Any], T]) -> list[T]:
        with explained(self.path):
            return list(map(convert, self._tables.database.execute(query, parameters)))

    def _missing(self, kind: str, id: int) -> UserError:
        hint = f"List its calls with: mcpeak session show {self.path}"
        return UserError(f"The recording {self.path} has no {kind} call {id}.", hint)


def _pages(list_calls: Callable[..., list[Call]]) -> Iterator[list[Call]]:
    after = 0
    while page := list_calls(after=after, limit=200):
        yield page
        after = page[-1].id
