"""Calls to rows and back. What comes in here is redacted already."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any

from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import Exchange, Headers, Request, Response, header
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.redaction.text import json_bytes, parse_json
from mcpeak_recorder.store.models import ToolCall
from mcpeak_recorder.store.totals import Totals, outcome

TOOL_CALL_COLUMNS = """t.id, t.case_id, t.tool, t.arguments, t.started_at, t.duration, t.is_error,
    t.error, (SELECT count(*) FROM http_calls WHERE tool_call = t.id)"""

_BATCH_BYTES = 1 << 15
_TEXTS = {
    "meta": ["value"],
    "tool_calls": ["case_id", "tool", "arguments", "error", "answer"],
    "http_calls": ["url", "failure", "reason"],
    "messages": ["headers", "body"],
}
_SURROGATES = {code: f"%{code & 0xFF:02X}" for code in range(0xD800, 0xE000)}


class Tables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self._totals = Totals()
        # The lowest key in each table from which `changed_texts` has to read.
        self._changed_from = dict.fromkeys(_TEXTS, 0)

    def commit(self) -> None:
        self._totals.save(self.database)
        sqlite3.Connection.commit(self.database)

    def meta(self) -> dict[str, Any]:
        rows = self.database.execute("SELECT key, value FROM meta")
        return {key: parse_json(value) for key, value in rows}

    def set_meta(self, values: dict[str, Any]) -> None:
        rows = [(key, to_json(value)) for key, value in values.items()]
        self.database.executemany("REPLACE INTO meta VALUES (?, ?)", rows)
        if values.keys() - {"numbered"}:
            self._changed_from["meta"] = 0

    def changed_texts(self) -> Iterator[bytes]:
        """What may hold a secret, in at least the rows that were written since the last call."""
        changed, self._changed_from = self._changed_from, {}
        for table, id in changed.items():
            rows = self._texts(table, "1", f"id >= {id}" if id else "1")
            yield from (text for _, text in rows)

    def texts_down_from(self, table: str, id: int) -> dict[int, bytes]:
        """What may hold a secret, in a batch of rows that begins with this one."""
        texts, size = {}, 0
        with closing(self._texts(table, "id", f"id <= {id} ORDER BY id DESC")) as rows:
            for row_id, text in rows:
                texts[row_id], size = text, size + len(text)
                if size > _BATCH_BYTES:
                    break
        return texts

    def _texts(self, table: str, key: str, where: str) -> sqlite3.Cursor:
        texts = " || ' ' || ".join(f"ifnull({column}, '')" for column in _TEXTS[table])
        return self.database.execute(
            f"SELECT {key}, CAST({texts} AS BLOB) FROM {table} WHERE {where}"
        )

    def last_ids(self) -> tuple[int, int]:
        """Of the tool calls, and of the HTTP calls."""
        query = "SELECT (SELECT max(id) FROM tool_calls), (SELECT max(id) FROM http_calls)"
        tool_call, http_call = self.database.execute(query).fetchone()
        return tool_call or 0, http_call or 0

    def notes(self, table: str, id: int) -> list[Hidden]:
        row = self.database.execute(f"SELECT hidden FROM {table} WHERE id = ?", [id]).fetchone()
        return [Hidden(*note) for note in json.loads(row[0])] if row else []

    def tool_call(self, id: int) -> ToolCall | None:
        query = f"SELECT {TOOL_CALL_COLUMNS}, answer FROM tool_calls t WHERE id = ?"
        row = self.database.execute(query, [id]).fetchone()
        return tool_call_from(row) if row else None

    def put_tool_call(self, call: ToolCall, notes: list[Hidden]) -> None:
        query = "SELECT tool, arguments || answer FROM tool_calls WHERE id = ?"
        if old := self.database.execute(query, [call.id]).fetchone():
            self._totals.count_tool_call(old[0], old[1], self.notes("tool_calls", call.id), -1)
        arguments, answer = to_json(call.arguments), to_json(call.answer)
        self._totals.count_tool_call(storable(call.tool), arguments + answer, notes, 1)
        self._put(
            "tool_calls",
            *(call.id, call.case, call.tool, arguments, call.started_at, call.duration),
            *(call.is_error, call.error, arguments_key(call.arguments), to_json(notes), answer),
        )

    def exchange(self, id: int, body_limit: int | None = None) -> Exchange | None:
        return next(iter(self.exchanges("h.id = :id", id, body_limit)), None)

    def exchanges(self, where: str, id: int, body_limit: int | None = None) -> list[Exchange]:
        bodies = "q.body, a.body" if body_limit is None else "NULL, NULL"
        query = f"""SELECT method, url, status, reason, q.headers, a.headers, {bodies}, state,
            failure, started_at, duration, address, request_not_kept, response_not_kept,
            http_version, tool_call, h.id FROM http_calls h LEFT JOIN messages q ON q.id = 2 * h.id
            LEFT JOIN messages a ON a.id = 2 * h.id + 1 WHERE {where}"""
        rows = self.database.execute(query, {"id": id}).fetchall()
        return [self._exchange_from(row, body_limit) for row in rows]

    def _exchange_from(self, row: tuple[Any, ...], body_limit: int | None) -> Exchange:
        method, url, status, reason, sent_headers, headers, sent, body, *rest = row
        if body_limit is not None:
            sent, body = (
                self.start_of("messages", "body", 2 * row[-1] + n, body_limit)[0] for n in (0, 1)
            )
        request = Request(method, url, headers_from(sent_headers), sent)
        response = None if status is None else Response(status, reason, headers_from(headers), body)
        return Exchange(request, response, *rest)

    def add_exchange(self, exchange: Exchange, notes: list[Hidden]) -> None:
        exchange = exchange._replace(
            request=exchange.request._replace(url=storable(exchange.request.url))
        )
        request, response = exchange.request, exchange.response or Response(0, "", [])
        self._totals.count_http_call(exchange, notes, 1)
        self._put(
            "http_calls",
            *(exchange.id, exchange.interaction, request.method, split_url(request.url).host),
            *(request.url, response.status if exchange.response else None),
            *(exchange.state, exchange.failure, exchange.started_at, exchange.duration),
            *(header(response.headers, "content-type"), len(request.body), len(response.body)),
            *(outcome(exchange), response.reason, exchange.address, exchange.request_not_kept),
            *(exchange.response_not_kept, exchange.http_version, to_json(notes)),
        )
        self._put("messages", 2 * exchange.id, json.dumps(request.headers), request.body)
        self._put("messages", 2 * exchange.id + 1, json.dumps(response.headers), response.body)

    def replace_exchange(self, old: Exchange, new: Exchange, notes: list[Hidden]) -> None:
        self._totals.count_http_call(old, self.notes("http_calls", old.id), -1)
        self.add_exchange(new, notes)

    def start_of(self, table: str, column: str, id: int, size: int) -> tuple[bytes, int]:
        """The first bytes of a value, and its whole size. substr() would load all of it."""
        with self.database.blobopen(table, column, id, readonly=True) as blob:
            return blob.read(size), len(blob)

    def _put(self, table: str, id: int, *values: object) -> None:
        self._changed_from[table] = min(id, self._changed_from.get(table, id))
        statement = f"REPLACE INTO {table} VALUES (?{', ?' * len(values)})"
        try:
            self.database.execute(statement, (id, *values))
        except UnicodeEncodeError:
            row = [storable(value) if isinstance(value, str) else value for value in values]
            self.database.execute(statement, (id, *row))


def tool_call_from(row: tuple[Any, ...]) -> ToolCall:
    id, case, tool, arguments, started_at, duration, is_error, error, http_calls, answer = row
    ending = (duration, bool(is_error), error, http_calls, parse_json(answer))
    return ToolCall(id, case, tool, parse_json(arguments), started_at, *ending)


def headers_from(stored: str) -> Headers:
    return list(_parsed_headers(stored))


@lru_cache(maxsize=64)
def _parsed_headers(stored: str) -> Headers:
    return [(name, value) for name, value in json.loads(stored)]


def arguments_key(arguments: Any) -> bytes:
    from hashlib import blake2b

    return blake2b(canonical(arguments or {}).encode(), digest_size=12).digest()


def to_json(value: Any) -> str:
    return json_bytes(value).decode()


def storable(text: str) -> str:
    """SQLite takes no lone surrogates, which stand for the bytes of a URL that are not UTF-8."""
    return text if text.isascii() or text.isprintable() else text.translate(_SURROGATES)
