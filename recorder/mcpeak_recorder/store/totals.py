"""Counts that are kept while writing, so that a summary never has to read the calls."""

import json
import sqlite3
from collections import Counter
from functools import lru_cache

from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import Exchange
from mcpeak_recorder.redaction import Hidden

_as_json = lru_cache(maxsize=256)(json.dumps)


def outcome(exchange: Exchange) -> str:
    response = exchange.response
    return str(response.status) if response and exchange.state == "answered" else exchange.state


class Totals:
    """`sign` is 1 for a row that is added, and -1 for one that is removed."""

    def __init__(self) -> None:
        self._changes: Counter[tuple[str, tuple[str, ...]]] = Counter()

    def count_http_call(self, exchange: Exchange, notes: list[Hidden], sign: int) -> None:
        url = split_url(exchange.request.url)
        self._changes["host", (url.host,)] += sign
        self._changes["method", (exchange.request.method,)] += sign
        self._changes["outcome", (outcome(exchange),)] += sign
        if exchange.address:
            self._changes["address", (url.hostname, exchange.address)] += sign
        self._count_notes(notes, sign)

    def count_interaction(self, name: str, notes: list[Hidden], sign: int) -> None:
        self._changes["tool", (name,)] += sign
        self._count_notes(notes, sign)

    def save(self, database: sqlite3.Connection) -> None:
        changes, self._changes = self._changes, Counter()
        rows = [(facet, _as_json(value), n) for (facet, value), n in changes.items() if n]
        database.executemany(
            "INSERT INTO totals VALUES (?, ?, ?) "
            "ON CONFLICT (facet, value) DO UPDATE SET times = times + excluded.times",
            rows,
        )
        database.executemany(
            "DELETE FROM totals WHERE facet = ? AND value = ? AND times <= 0",
            [row[:2] for row in rows if row[2] < 0],
        )

    def _count_notes(self, notes: list[Hidden], sign: int) -> None:
        for note in notes:
            self._changes["hidden", note[:3]] += sign
