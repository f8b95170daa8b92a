"""Reading a recording: finished, partial, still being written, or the TypeScript tool's."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import Any, Self, TypeVar

from mcpeak_recorder.errors import UserError
from mcpeak_recorder.exchange import Exchange, Request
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
from mcpeak_recorder.store.schema import APPLICATION_ID, VERSION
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
    if not os.path.isfile(path):
        left = f"{path}{files.PARTIAL}"
        raise UserError(
            f"There is no recording at {path}.",
            f"An unfinished run left {left}. Look at that, or record again."
            if os.path.isfile(left)
            else "Check the path, or record one with --record-session.",
        )
    with _explained(path):
        database = files.connect_read_only(path)
        try:
            return Recording(os.fspath(path), _checked(path, database))
        except BaseException:
            database.close()
            raise


def is_recording(path: files.FilePath) -> bool:
    """Whether a database is ours or the TypeScript tool's, without reading its calls."""
    with suppress(sqlite3.Error), closing(files.connect_read_only(path)) as database:
        application = database.execute("PRAGMA application_id").fetchone()[0]
        return application == APPLICATION_ID or _is_typescript(database)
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
        with _explained(self.path):
            return self._tables.notes("http_calls", call_id)

    def hidden_in_tool_call(self, call_id: int) -> list[Hidden]:
        with _explained(self.path):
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
        caused = (
            f"SELECT 1 FROM http_calls h WHERE tool_call = t.id AND ({filters.HTTP_CALL_HAS_TEXT})"
        )
        own = (filters.TOOL_CALL_HAS_TEXT, filters.ANSWER_HAS_TEXT)
        where.search(search, self.salt, *own, f"EXISTS ({caused})")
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
        where.search(search, self.salt, filters.TOOL_CALL_HAS_TEXT, filters.HTTP_CALL_HAS_TEXT)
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
        return _all_pages(partial(self.tool_calls, **filters))

    def all_http_calls(self) -> Iterator[HttpCall]:
        return _all_pages(self.http_calls)

    def tool_call(self, id: int) -> ToolCall:
        with _explained(self.path):
            call = self._tables.tool_call(id)
        if not call:
            raise self._missing("tool", id)
        return call

    def answer_start(self, id: int, limit: int) -> tuple[bytes, int]:
        """The start of the JSON of a listed tool call's answer, and its whole size in bytes."""
        with _explained(self.path):
            return self._tables.start_of("tool_calls", "answer", id, limit)

    def http_call(self, id: int) -> HttpCall:
        for call in self._http_calls(f"{_WITH_TOOL_CALL} WHERE h.id = :id", {"id": id}):
            return call
        raise self._missing("HTTP", id)

    def exchange(self, id: int, body_limit: int | None = None) -> Exchange:
        with _explained(self.path):
            exchange = self._tables.exchange(id, body_limit)
        if not exchange:
            raise self._missing("HTTP", id)
        return exchange

    def small_exchanges(self, first: int) -> list[Exchange]:
        """Of the 32 calls from this one on, those with small bodies."""
        where = "h.id BETWEEN :id AND :id + 31 AND request_size + response_size < 65536"
        with _explained(self.path):
            return self._tables.exchanges(where, first)

    def requests(self) -> Iterator[tuple[int, str | None, Request]]:
        """The id, case and request of each HTTP call, one at a time."""
        query = f"""SELECT h.id, t.case_id, h.method, h.url, m.headers, m.body
            FROM {_WITH_TOOL_CALL} JOIN messages m ON m.id = 2 * h.id ORDER BY h.id"""
        with _explained(self.path):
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
        with _explained(self.path):
            return list(map(convert, self._tables.database.execute(query, parameters)))

    def _missing(self, kind: str, id: int) -> UserError:
        hint = f"List its calls with: mcpeak session show {self.path}"
        return UserError(f"The recording {self.path} has no {kind} call {id}.", hint)


def _all_pages(list_calls: Callable[..., list[Call]]) -> Iterator[Call]:
    after = 0
    while page := list_calls(after=after, limit=200):
        yield from page
        after = page[-1].id


@contextmanager
def _explained(path: files.FilePath) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, ValueError, TypeError, LookupError, OverflowError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from None
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY):
            hint = "Check its permissions, and that no other program holds it."
            raise UserError(f"Cannot read the recording {path}: {error}.", hint) from None
        raise UserError(
            f"The recording {path} is damaged or cut short ({error}).",
            "Restore it from version control, or record it again with --force.",
        ) from None


def _checked(path: files.FilePath, database: sqlite3.Connection) -> Tables:
    application, version, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_size")
    )
    if application == APPLICATION_ID and version > VERSION:
        raise UserError(
            f"The recording {path} has format version {version}; this MCPeak reads {VERSION}.",
            "Upgrade MCPeak.",
        )
    # SQLite notices missing pages, but reads a cut last page as zeros.
    if os.path.getsize(path) % page_size and not os.path.exists(f"{path}-wal"):
        raise ValueError("its last page is incomplete")
    if application == APPLICATION_ID:
        return Tables(database)
    if not _is_typescript(database):
        raise _foreign(path)
    from mcpeak_recorder.store.typescript import converted

    tables = converted(path, database)
    database.close()
    return tables


def _is_typescript(database: sqlite3.Connection) -> bool:
    query = "SELECT count(*) FROM sqlite_master WHERE name IN ('meta', 'sessions', 'interactions')"
    return bool(database.execute(query).fetchone()[0] == 3)


def _foreign(path: files.FilePath) -> UserError:
    return UserError(
        f"{path} is not an MCPeak recording.",
        "Name a file that --record-session wrote. One kept in Git LFS has to be fetched first.",
    )
