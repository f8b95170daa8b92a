"""Recordings of MCPeak for TypeScript, converted in memory for viewing."""

import json
import sqlite3
from datetime import datetime
from typing import Any

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import Exchange, Headers, Request, Response
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.files import FilePath
from mcpeak_recorder.store.rows import to_json
from mcpeak_recorder.store.schema import SCHEMA, first_meta
from mcpeak_recorder.store.scrub import scrub_all
from mcpeak_recorder.store.tables import Tables

_UNKNOWN_PATH = "/<redacted>"
_VERSIONS = ("1", "2")
# The file has no salt, and its labels should be the same each time that it is opened.
_SALT = b"typescript"


def converted(path: FilePath, source: sqlite3.Connection) -> Tables:
    (version,) = source.execute("SELECT value FROM meta WHERE key = 'store_version'").fetchone()
    if str(version) not in _VERSIONS:
        raise UserError(
            f"{path} is a recording of MCPeak for TypeScript with store version {version}; "
            f"this MCPeak reads {' and '.join(_VERSIONS)}.",
            "Record again with --record-session.",
        )
    tables = Tables(sqlite3.connect(":memory:", check_same_thread=False))
    tables.database.executescript(SCHEMA)
    redactor = Redactor(Settings(), _SALT)
    query = "SELECT recorded_at, request_json, outcome_json FROM interactions ORDER BY ordinal"
    times = []
    for id, (recorded_at, request, outcome) in enumerate(source.execute(query), 1):
        times.append(datetime.fromisoformat(recorded_at).timestamp())
        exchange = _exchange(json.loads(request)["display"], json.loads(outcome or "{}"))
        stored, notes = redactor.exchange(exchange._replace(id=id, started_at=times[-1]))
        # A label would say that all these paths were equal.
        if split_url(exchange.request.url).path == _UNKNOWN_PATH:
            url = split_url(stored.request.url)._replace(path=_UNKNOWN_PATH)
            stored = stored._replace(request=stored.request._replace(url=str(url)))
        tables.add_exchange(stored, notes)
    finished = source.execute("SELECT 1 FROM sessions WHERE status = 'completed'").fetchone()
    meta = first_meta(_SALT, min(times, default=0.0))
    tables.set_meta(meta | {"finished": bool(finished), "typescript": True, "identity": ""})
    scrub_all(tables, redactor)
    tables.commit()
    return tables


def _exchange(display: dict[str, Any], outcome: dict[str, Any]) -> Exchange:
    body = _body(display["body"], "value")
    request = Request(display["method"], display["url"], _headers(display["headers"]), body)
    if outcome.get("kind") == "response":
        headers, body = _headers(outcome["headers"]), _body(outcome, "body")
        reason = outcome.get("statusText", "")
        return Exchange(request, Response(outcome["status"], reason, headers, body))
    if outcome.get("kind") == "throw":
        return Exchange(request, None, "failed", outcome["failureKind"])
    return Exchange(request, None, "unfinished")


def _headers(stored: dict[str, Any] | list[list[str]]) -> Headers:
    pairs = stored.items() if isinstance(stored, dict) else stored
    return [
        (name, value)
        for name, values in pairs
        for value in (values if isinstance(values, list) else [values])
    ]


def _body(holder: dict[str, Any], key: str) -> bytes:
    return to_json(holder[key]).encode() if key in holder else b""
