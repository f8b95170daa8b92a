"""The tables of format version 2, and how version 1 is read and migrated."""

import os
import sqlite3

from mcpeak_recorder.base.errors import UserError

APPLICATION_ID = int.from_bytes(b"MCPk")
VERSION = 2
STAND_IN = "McpeakStandIn"
"""Marks what a replayed server gets in place of a credential."""

_CASES = """CREATE TABLE cases (
    id INTEGER PRIMARY KEY,
    suite TEXT NOT NULL,
    case_id TEXT NOT NULL,
    unique_value TEXT NOT NULL,
    started_at REAL NOT NULL,
    facts TEXT NOT NULL,
    UNIQUE (suite, case_id)
);
CREATE INDEX by_case ON tool_calls (case_id);"""

# `tool_calls` has a row for each interaction. It keeps the name that people's SQL knows it by.
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE tool_calls (
    id INTEGER PRIMARY KEY,
    suite TEXT NOT NULL,
    case_id TEXT,
    method TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    started_at REAL NOT NULL,
    duration REAL,
    is_error INTEGER NOT NULL,
    error TEXT,
    error_code INTEGER,
    arguments_key BLOB NOT NULL,
    facts TEXT NOT NULL,
    hidden TEXT NOT NULL,
    exchanges TEXT NOT NULL,
    answer TEXT NOT NULL
);
CREATE TABLE http_calls (
    id INTEGER PRIMARY KEY,
    tool_call INTEGER NOT NULL,
    method TEXT NOT NULL,
    host TEXT NOT NULL,
    url TEXT NOT NULL,
    status INTEGER,
    state TEXT NOT NULL,
    failure TEXT NOT NULL,
    started_at REAL NOT NULL,
    duration REAL NOT NULL,
    content_type TEXT NOT NULL,
    request_size INTEGER NOT NULL,
    response_size INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    address TEXT NOT NULL,
    request_not_kept TEXT NOT NULL,
    response_not_kept TEXT NOT NULL,
    http_version TEXT NOT NULL,
    hidden TEXT NOT NULL,
    link_uncertain INTEGER NOT NULL,
    facts TEXT NOT NULL
);
CREATE TABLE messages (id INTEGER PRIMARY KEY, headers TEXT NOT NULL, body BLOB NOT NULL);
CREATE TABLE totals (
    facet TEXT, value TEXT, times INTEGER NOT NULL, PRIMARY KEY (facet, value)
) WITHOUT ROWID;
{_CASES}
CREATE INDEX by_tool ON tool_calls (tool);
CREATE INDEX by_arguments ON tool_calls (arguments_key);
CREATE INDEX by_tool_call ON http_calls (tool_call);
CREATE INDEX by_host ON http_calls (host);
CREATE INDEX by_method ON http_calls (method);
CREATE INDEX by_outcome ON http_calls (outcome);
COMMIT;
"""

_NEW_COLUMNS = {
    "tool_calls": [
        ("suite", "TEXT NOT NULL", "''"),
        ("method", "TEXT NOT NULL", "'tools/call'"),
        ("error_code", "INTEGER", "NULL"),
        ("facts", "TEXT NOT NULL", "'{}'"),
        ("exchanges", "TEXT NOT NULL", "'[]'"),
    ],
    "http_calls": [("link_uncertain", "INTEGER NOT NULL", "0"), ("facts", "TEXT NOT NULL", "'{}'")],
}
_CASES_OF_VERSION_1 = """SELECT min(id) AS id, '' AS suite, case_id, '' AS unique_value,
    min(started_at) AS started_at, '{"format": 1}' AS facts
    FROM main.tool_calls WHERE case_id IS NOT NULL GROUP BY case_id"""


def version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def too_new(path: object, version: int) -> UserError:
    return UserError(
        f"The recording {path} has format version {version}; this MCPeak reads {VERSION}.",
        "Upgrade MCPeak.",
    )


def view_as_current(database: sqlite3.Connection) -> None:
    """Make version 1 read as version 2, for this connection alone. The file stays as it is."""
    database.execute("PRAGMA temp_store = MEMORY")
    for table, columns in _NEW_COLUMNS.items():
        added = ", ".join(f"{default} AS {name}" for name, _, default in columns)
        database.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {added} FROM main.{table}")
    database.execute(f"CREATE TEMP VIEW cases AS {_CASES_OF_VERSION_1}")


def migrate(database: sqlite3.Connection) -> None:
    """Raise version 1 to version 2, in one transaction.

    Its totals held copies of URLs, which no later redaction would reach.
    """
    if version_of(database) == VERSION:
        return
    added = "".join(
        f"ALTER TABLE {table} ADD COLUMN {name} {kind} DEFAULT {default};"
        for table, columns in _NEW_COLUMNS.items()
        for name, kind, default in columns
    )
    database.executescript(
        f"""BEGIN; {added} {_CASES}
        INSERT INTO cases {_CASES_OF_VERSION_1};
        DELETE FROM totals WHERE facet IN ('url', 'url host');
        INSERT INTO meta VALUES ('facts', '{{"format": 1}}');
        PRAGMA user_version = {VERSION}; COMMIT;"""
    )


def new_identity() -> str:
    return os.urandom(8).hex()


def first_meta(salt: bytes, started_at: float) -> dict[str, object]:
    return {
        "identity": new_identity(),
        "command": [],
        "environment": [],
        "credentials": [],
        "started_at": started_at,
        "finished": False,
        "server_info": {},
        "tools": [],
        "salt": salt.hex(),
        "numbered": 0,
        "variable_numbers": {},
        "stand_ins": {},
    }
