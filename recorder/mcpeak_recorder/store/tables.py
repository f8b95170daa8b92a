"""Reads and writes the rows of one database. What comes in here is redacted already."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import starmap
from typing import Any

from mcpeak_recorder.model import Exchange, Facts, Interaction, RecordedCase
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.store import rows
from mcpeak_recorder.store.totals import Totals

Statements = list[tuple[str, list[rows.Row]]]

_BATCH_BYTES = 1 << 15
_TEXTS = {
    "meta": ["value"],
    "cases": ["suite", "case_id", "facts"],
    "tool_calls": [
        *("suite", "case_id", "tool", "arguments", "error", "facts", "exchanges", "answer")
    ],
    "http_calls": ["url", "failure", "reason", "facts"],
    "messages": ["headers", "body"],
}
_CASE_COLUMNS = "suite, case_id, unique_value, started_at, facts"
_ADD_CASE = f"""INSERT INTO cases ({_CASE_COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5)
    ON CONFLICT (suite, case_id)"""


class Tables:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self._totals = Totals()
        # The lowest key in each table from which `changed_texts` has to read.
        self._changed_from = dict.fromkeys(_TEXTS, 0)

    def commit(self) -> None:
        self._totals.save(self.database)
        self.database.commit()

    def meta(self) -> dict[str, Any]:
        stored = self.database.execute("SELECT key, value FROM meta")
        return {key: rows.from_json(value) for key, value in stored}

    def set_meta(self, values: dict[str, Any]) -> None:
        stored = [(key, rows.to_json(value)) for key, value in values.items()]
        self.database.executemany("REPLACE INTO meta VALUES (?, ?)", stored)
        if values.keys() - {"numbered"}:
            self._changed_from["meta"] = 0

    def changed_texts(self) -> Iterator[bytes]:
        """What may hold a secret, in at least the rows that were written since the last call."""
        changed, self._changed_from = self._changed_from, {}
        for table, id in changed.items():
            texts = self._texts(table, "1", f"id >= {id}" if id else "1")
            yield from (text for _, text in texts)

    def texts_down_from(self, table: str, id: int) -> dict[int, bytes]:
        """What may hold a secret, in a batch of rows that begins with this one."""
        texts, size = {}, 0
        with closing(self._texts(table, "id", f"id <= {id} ORDER BY id DESC")) as found:
            for row_id, text in found:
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
        """Of the interactions, and of the HTTP calls."""
        query = "SELECT (SELECT max(id) FROM tool_calls), (SELECT max(id) FROM http_calls)"
        interaction, http_call = self.database.execute(query).fetchone()
        return interaction or 0, http_call or 0

    def notes(self, table: str, id: int) -> list[Hidden]:
        row = self.database.execute(f"SELECT hidden FROM {table} WHERE id = ?", [id]).fetchone()
        return rows.notes_from(row[0]) if row else []

    def cases(self) -> list[RecordedCase]:
        query = f"SELECT {_CASE_COLUMNS} FROM cases ORDER BY id"
        return list(map(rows.case_from, self.database.execute(query)))

    def put_case(self, case: RecordedCase) -> None:
        """A case that is there already keeps its place."""
        self.add([case], [], [])

    def replace_cases(self, cases: Iterable[RecordedCase]) -> None:
        self.database.execute("DELETE FROM cases")
        for case in cases:
            self.put_case(case)

    def drop_case(self, case: str, suite: str) -> None:
        """Remove a case with its interactions and their HTTP calls."""
        names = [rows.storable(case), rows.storable(suite)]
        query = "SELECT id FROM tool_calls WHERE case_id = ? AND suite = ?"
        self.drop_interactions([id for (id,) in self.database.execute(query, names)])
        self.database.execute("DELETE FROM cases WHERE case_id = ? AND suite = ?", names)

    def drop_interactions(self, ids: Iterable[int]) -> None:
        """Remove them with their HTTP calls."""
        for id in ids:
            for exchange in self.exchanges("h.tool_call = :id", id):
                self.remove_exchange(exchange)
            self._uncount_interaction(id)
            self.database.execute("DELETE FROM tool_calls WHERE id = ?", [id])

    def interaction(self, id: int) -> Interaction | None:
        """Without its HTTP calls."""
        columns = f"{rows.INTERACTION_COLUMNS}, exchanges, answer"
        row = self.database.execute(f"SELECT {columns} FROM tool_calls t WHERE id = ?", [id])
        return next(map(rows.interaction_from, row.fetchall()), None)

    def put_interaction(self, interaction: Interaction, notes: list[Hidden]) -> None:
        """Add or replace its row. Its HTTP calls are added apart."""
        self._uncount_interaction(interaction.id)
        self.add([], [(interaction, notes)], [])
        if interaction.case is not None:
            case = RecordedCase(
                id=interaction.case, suite=interaction.suite, started_at=interaction.started_at
            )
            self.database.execute(f"{_ADD_CASE} DO NOTHING", rows.case_row(case))

    def add(
        self,
        cases: Sequence[RecordedCase],
        interactions: Sequence[tuple[Interaction, list[Hidden]]],
        http_calls: Sequence[tuple[Exchange, list[Hidden]]],
    ) -> None:
        """Many rows at once. The interactions and HTTP calls must be new."""
        if cases:
            self._changed("cases", 0)
            update = f"{_ADD_CASE} DO UPDATE SET unique_value = ?3, started_at = ?4, facts = ?5"
            self.database.executemany(update, map(rows.case_row, cases))
        if interactions:
            self.database.executemany(rows.PUT_INTERACTION, starmap(self._counted, interactions))
        self.run(self.statements_adding(http_calls))

    def exchange(self, id: int, body_limit: int | None = None) -> Exchange | None:
        if body_limit is None:
            return next(iter(self.exchanges("h.id = :id", id)), None)
        query = f"SELECT {rows.EXCHANGE_COLUMNS} FROM {rows.WITH_MESSAGES} WHERE h.id = ?"
        for row in self.database.execute(query, [id]).fetchall():
            bodies = [self.start_of("messages", "body", 2 * id + n, body_limit)[0] for n in (0, 1)]
            return rows.exchange_from((*bodies, *row))
        return None

    def exchanges(self, where: str, id: int, last: int = 0) -> list[Exchange]:
        """`where` is a condition on `h`, the table of HTTP calls, and may use :id and :last."""
        columns = f"{rows.EXCHANGE_BODIES}, {rows.EXCHANGE_COLUMNS}"
        query = f"SELECT {columns} FROM {rows.WITH_MESSAGES} WHERE {where}"
        return list(map(rows.exchange_from, self.database.execute(query, {"id": id, "last": last})))

    def add_exchange(self, exchange: Exchange, notes: list[Hidden]) -> None:
        self.run(self.statements_adding([(exchange, notes)]))

    def statements_adding(self, calls: Sequence[tuple[Exchange, list[Hidden]]]) -> Statements:
        """Count these HTTP calls, and give the SQL that the caller must run to store them."""
        call_rows, message_rows = [], []
        for exchange, notes in calls:
            if (url := rows.storable(exchange.request.url)) is not exchange.request.url:
                exchange = exchange._replace(request=exchange.request._replace(url=url))
            self._totals.count_http_call(exchange, notes, 1)
            self._changed("http_calls", exchange.id)
            self._changed("messages", 2 * exchange.id)
            call_rows.append(rows.http_call_row(exchange, notes))
            message_rows += rows.message_rows(exchange)
        return [(rows.PUT_HTTP_CALL, call_rows), (rows.PUT_MESSAGE, message_rows)] if calls else []

    def run(self, statements: Statements) -> None:
        for statement, values in statements:
            self.database.executemany(statement, values)

    def replace_exchange(self, old: Exchange, new: Exchange, notes: list[Hidden]) -> None:
        self._totals.count_http_call(old, self.notes("http_calls", old.id), -1)
        self.add_exchange(new, notes)

    def remove_exchange(self, old: Exchange) -> None:
        self._totals.count_http_call(old, self.notes("http_calls", old.id), -1)
        self.database.execute("DELETE FROM http_calls WHERE id = ?", [old.id])
        self.database.execute("DELETE FROM messages WHERE id IN (2 * ?1, 2 * ?1 + 1)", [old.id])

    def add_facts(
        self,
        facts: Facts,
        *,
        case: tuple[str, str] | None = None,
        interaction: int | None = None,
        http_call: int | None = None,
    ) -> None:
        """Set these keys on a case (its id and suite), a call, or else the whole recording."""
        if case:
            query = f"SELECT {_CASE_COLUMNS} FROM cases WHERE case_id = ? AND suite = ?"
            found = self.database.execute(query, list(map(rows.storable, case))).fetchall()
            for old in map(rows.case_from, found):
                self.put_case(replace(old, facts={**old.facts, **facts}))
        elif interaction is not None:
            self._add_facts_to_row("tool_calls", interaction, facts)
        elif http_call is not None:
            self._add_facts_to_row("http_calls", http_call, facts)
        else:
            self.set_meta({"facts": {**self.meta().get("facts", {}), **facts}})

    def start_of(self, table: str, column: str, id: int, size: int) -> tuple[bytes, int]:
        """The first bytes of a value, and its whole size. substr() would load all of it."""
        with self.database.blobopen(table, column, id, readonly=True) as blob:
            return blob.read(size), len(blob)

    def _add_facts_to_row(self, table: str, id: int, facts: Facts) -> None:
        if row := self.database.execute(f"SELECT facts FROM {table} WHERE id = ?", [id]).fetchone():
            joined = rows.facts_json({**rows.facts_from(row[0]), **facts})
            self._changed(table, id)
            self.database.execute(f"UPDATE {table} SET facts = ? WHERE id = ?", [joined, id])

    def _counted(self, interaction: Interaction, notes: list[Hidden]) -> rows.Row:
        self._totals.count_interaction(rows.storable(interaction.operation.name), notes, 1)
        self._changed("tool_calls", interaction.id)
        return rows.interaction_row(interaction, notes)

    def _uncount_interaction(self, id: int) -> None:
        query = "SELECT tool, hidden FROM tool_calls WHERE id = ?"
        for name, notes in self.database.execute(query, [id]).fetchall():
            self._totals.count_interaction(name, rows.notes_from(notes), -1)

    def _changed(self, table: str, id: int) -> None:
        self._changed_from[table] = min(id, self._changed_from.get(table, id))
