"""Version 1 of the recording format."""

APPLICATION_ID = int.from_bytes(b"MCPk")
VERSION = 1
STAND_IN = "McpeakStandIn"
"""Marks what a replayed server gets in place of a credential."""

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE tool_calls (
    id INTEGER PRIMARY KEY,
    case_id TEXT,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    started_at REAL NOT NULL,
    duration REAL,
    is_error INTEGER NOT NULL,
    error TEXT,
    arguments_key BLOB NOT NULL,
    hidden TEXT NOT NULL,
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
    hidden TEXT NOT NULL
);
CREATE TABLE messages (id INTEGER PRIMARY KEY, headers TEXT NOT NULL, body BLOB NOT NULL);
CREATE TABLE totals (
    facet TEXT, value TEXT, times INTEGER NOT NULL, PRIMARY KEY (facet, value)
) WITHOUT ROWID;
CREATE INDEX by_tool ON tool_calls (tool);
CREATE INDEX by_arguments ON tool_calls (arguments_key);
CREATE INDEX by_tool_call ON http_calls (tool_call);
CREATE INDEX by_host ON http_calls (host);
CREATE INDEX by_method ON http_calls (method);
CREATE INDEX by_outcome ON http_calls (outcome);
COMMIT;
"""


def first_meta(salt: bytes, started_at: float) -> dict[str, object]:
    return {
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
