import json
import os
import sqlite3
from contextlib import closing

import pytest

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.matching import Matcher
from mcpeak_recorder.model import STARTUP, Exchange
from mcpeak_recorder.redaction import PLACEHOLDER
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.editing import convert
from mcpeak_recorder.store.reader import is_recording, open_recording
from tests.support.recordings import API, exchange, new_redactor, record, request


@pytest.fixture
def path(tmp_path):
    cases = {
        "one": [
            exchange("/v1/cities?q=50%_off"),
            exchange(request("/b", {"token": "pear-5512"}), status=404),
        ],
        "two": [
            exchange("http://b.test:81/c", "서울: see https://x.test/a.", address="192.0.2.1"),
            Exchange(request("/d"), None, "failed", "reset"),
        ],
    }
    return record(
        tmp_path / "a.db",
        exchange("/start?q=%EB%B6%80+1", "0123456789", [("X-A", "맑음")]),
        cases=cases,
    )


@pytest.fixture
def recording(path):
    with open_recording(path) as recording:
        yield recording


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({"interaction": STARTUP}, [1]),
        ({"interaction": 2, "method": "GET"}, [4, 5]),
        ({"tool": "fetch", "after": 2, "limit": 2}, [3, 4]),
        ({"tool": "fetch", "before": 5, "limit": 2}, [3, 4]),
        ({"tool": "fetch", "arguments": {"for": "one"}}, [2, 3]),
        ({"host": "b.test:81"}, [4]),
        ({"status": 404}, [3]),
        ({"status": "failed"}, [5]),
        ({"after": 1, "limit": 2}, [2, 3]),
        ({"before": 5, "limit": 2}, [3, 4]),
        ({"search": "%_"}, [2]),
        ({"search": "/v1/cities"}, [2]),
        ({"search": "서울"}, [4]),
        ({"search": "부 1"}, [1]),
        ({"search": "맑음"}, [1]),
        ({"search": "TWO"}, [4, 5]),
        ({"search": "' OR 1 --"}, []),
    ],
)
def test_http_calls_are_filtered_and_paged(recording, filters, ids):
    assert [call.id for call in recording.http_calls(**filters)] == ids


def test_interactions(recording):
    (call,) = recording.interactions(search="x.test")
    assert (call.case, call.operation.params) == ("two", {"for": "two"})
    assert (call.http_count, call.result) == (2, None)
    assert recording.interaction(call.id).result["content"][0]["text"] == "done: two"
    assert recording.interactions(search="done: two", results=True) == [recording.interaction(2)]
    assert [call.id for call in recording.all_interactions()] == [1, 2]


def test_summaries(recording):
    assert recording.counts() == (
        *(2, 5, {"api.example.test": 4, "b.test:81": 1}),
        *({"GET": 4, "POST": 1}, {"200": 3, "404": 1, "failed": 1}),
    )
    assert recording.hidden_totals() == [
        ("url", "", "path", 5),
        ("request body", "token", "name", 1),
    ]
    assert recording.addresses() == {"b.test": "192.0.2.1"}


def test_a_preview_and_an_unknown_id(recording):
    assert recording.exchange(1, body_limit=4).response.body == b"0123"
    assert recording.answer_start(1, 10) == (b'{"content"', 48)
    assert recording.http_call(1).response_size == 10
    for read in (recording.exchange, recording.http_call, recording.interaction):
        with pytest.raises(UserError, match="call 9"):
            read(9)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no recording at"),
        (lambda path: path.write_bytes(b""), "not an MCPeak recording"),
        (lambda path: path.write_text("version https://git-lfs\n" * 9), "not an MCPeak recording"),
        (lambda path: run_sql(path, "PRAGMA application_id = 7"), "not an MCPeak recording"),
        (lambda path: run_sql(path, "PRAGMA user_version = 3"), "format version 3"),
        (lambda path: run_sql(path, "DELETE FROM meta"), "damaged"),
        (lambda path: os.truncate(path, 8192), "cut short"),
        (lambda path: os.truncate(path, path.stat().st_size - 10), "cut short"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(path, spoil, message):
    spoil(path)
    with pytest.raises(UserError, match=message):
        open_recording(path)


def test_damage_that_shows_later_is_explained_too(path):
    run_sql(path, "DELETE FROM messages")
    with open_recording(path) as recording, pytest.raises(UserError, match="damaged"):
        recording.exchange(1)


def typescript_recording(path, version, url):
    display = {"method": "POST", "url": url, "headers": {"content-type": ["application/json"]}}
    sent = json.dumps({"display": display | {"body": {"kind": "json", "value": {"a": "서울"}}}})
    answer = {
        "kind": "response",
        "status": 201,
        "headers": [["x-a", "1"]],
        "body": {"token": "pear-5512"},
    }
    outcomes = [json.dumps(answer), '{"kind": "throw", "failureKind": "network"}', None]
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"""
            CREATE TABLE meta AS SELECT 'store_version' AS key, '{version}' AS value;
            CREATE TABLE sessions AS SELECT 'default' AS session_id, 'completed' AS status;
            CREATE TABLE interactions (ordinal, recorded_at, request_json, outcome_json)""")
        rows = [
            (n, "2026-01-02T03:04:05.678Z", sent, outcome) for n, outcome in enumerate(outcomes)
        ]
        database.executemany("INSERT INTO interactions VALUES (?, ?, ?, ?)", rows)
    return path


@pytest.mark.parametrize(
    ("version", "given", "shown"), [(1, "/a/b", "/*/*"), (2, "/<redacted>", None)]
)
def test_a_typescript_recording_is_shown_but_not_replayed(tmp_path, version, given, shown):
    path = typescript_recording(tmp_path / "ts.db", version, f"{API}{given}?q=1")
    before = path.read_bytes()
    assert is_recording(path)
    with open_recording(path) as recording:
        assert [call.state for call in recording.http_calls()] == [
            "answered",
            "failed",
            "unfinished",
        ]
        sent, answer = recording.exchange(1, body_limit=99)[:2]
        assert PLACEHOLDER.sub("*", sent.url) == f"{API}{shown or given}?q=1"
        assert sent.body.decode() == '{"a":"서울"}'
        assert answer == (201, "", [("x-a", "1")], b'{"token":"redacted-secret-00000001"}')
        with pytest.raises(UserError, match="Record it again"):
            Matcher(recording, new_redactor(), Settings())
    assert path.read_bytes() == before


def test_a_newer_typescript_recording(tmp_path):
    with pytest.raises(UserError, match="store version 3"):
        open_recording(typescript_recording(tmp_path / "ts.db", 3, API))


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (f"{API}/v1/users/41?full=1&api_key=fig-20984-bb", [1]),
        (f"GET {API}/v1/users/41?full=1#top", [1]),
        (f"{API.partition('//')[2]}/v1/users/41", [1, 2]),
        ("/v1/users/41?full=0", [2]),
        ("https://elsewhere.test/v1/users/41", []),
        ("/v1/%EC%84%9C%EC%9A%B8", [3]),
        ("x-served-by: Cache-7", [1]),
        ("X-Served-By:cache", [1]),
        ("émile", [2, 3]),
        ("ÉMILE", [2, 3]),
        ("맑음", [4, 5]),
        ("흐림", []),
    ],
)
def test_search_finds_what_a_person_pastes_or_types(tmp_path, text, ids):
    korean = "오늘은 맑음".encode("euc-kr")
    path = record(
        tmp_path / "a.db",
        exchange("/v1/users/41?api_key=fig-20984-bb&full=1", "", [("X-Served-By", "cache-7")]),
        exchange("/v1/users/41?full=0", "Émile Zola"),
        exchange("/v1/서울", json.dumps({"name": "Émile"})),
        exchange("/a", korean, [("Content-Type", "text/plain; charset=EUC-KR")]),
        exchange("/b", b'<meta charset="euc-kr">' + korean),
    )
    with open_recording(path) as recording:
        assert [call.id for call in recording.http_calls(search=text)] == ids


def test_a_body_that_sql_has_turned_into_text_is_read(path, tmp_path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE messages SET body = replace(body, '서울', '부산')")
        assert database.execute("SELECT DISTINCT typeof(body) FROM messages").fetchone() == (
            "text",
        )
    convert(path, tmp_path / "a.session")
    for each in (path, tmp_path / "a.session"):
        with open_recording(each) as recording:
            assert recording.exchange(4).response.body.startswith("부산".encode())
            assert recording.exchange(4, body_limit=6).response.body == "부산".encode()
            assert {type(call.request.body) for call in recording.requests()} == {bytes}
