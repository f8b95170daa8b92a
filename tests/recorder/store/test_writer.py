import asyncio
import base64
import hashlib
import os
import sqlite3
import sys
import threading
from contextlib import closing
from urllib.parse import quote

import pytest

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import CALL_TOOL, Exchange, Operation, ServerDescription
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.tables import Tables
from mcpeak_recorder.store.word_index import WordIndex
from tests.support.commands import ROOT, run_command, start_command, wait_until
from tests.support.recordings import (
    as_bytes,
    bytes_in,
    close,
    exchange,
    new_writer,
    record,
    request,
)

SECRET = "fig-20984-bb"
LOGIN = exchange("/login", {"access_token": SECRET})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a #1?%.session.db"


def bodies(path):
    with open_recording(path) as recording:
        return [recording.exchange(call.id).response.body for call in recording.http_calls()]


def test_a_variable_keeps_its_number_and_no_other_takes_it(path):
    keys = {"A_KEY": "plum-7731-aa", "B_KEY": "pear-5512-cc"}
    record(path, exchange(body=keys["B_KEY"]), LOGIN, forwarded={"B_KEY": keys["B_KEY"]})
    record(path, *(exchange(body=key) for key in keys.values()), forwarded=keys, mode="append")
    assert [body.rstrip(b'"}')[-1:] for body in bodies(path)] == [b"1", b"2", b"3", b"1"]


def test_a_webhook_variable_leaves_only_the_url_that_a_call_shows(path):
    hook = "https://hooks.slack.com/services/" + "T01/B02/Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"
    forwarded = {"SLACK_URL": hook, "IDLE_URL": f"https://ann:{SECRET}@idle.test/"}
    with open_recording(record(path, exchange(hook), forwarded=forwarded)) as recording:
        assert recording.stand_ins == {"SLACK_URL": recording.http_call(1).url}
    assert b"idle.test" not in path.read_bytes()


def test_every_part_of_a_call_comes_back(path):
    sent = request("/?q=서울", bytes(range(256)), [("Accept", "é"), ("Accept", "b")])
    details = {
        "started_at": 1.5,
        "duration": 0.25,
        "address": "192.0.2.1",
        "http_version": "HTTP/2",
    }
    calls = [
        exchange(sent, "café".encode("latin-1"), [("X-A", "1"), ("x-a", "2")], id=1, **details),
        Exchange(sent, None, "failed", "connection refused", id=2),
        exchange(state="unfinished", response_not_kept="too large", id=3),
    ]
    with open_recording(record(path, *calls)) as recording:
        assert [recording.exchange(id) for id in (1, 2, 3)] == calls
        assert recording.origin.finished
    assert os.listdir(path.parent) == [path.name]


def test_text_that_is_not_unicode_is_stored(path):
    writer = new_writer(path, command=["run", "\udcff"])
    writer.end(
        writer.begin(Operation(method=CALL_TOOL, name="t\udcff", params={"a": "\ud800"}), "\ud800"),
        {"b": "\udcff"},
    )
    writer.add(exchange("/?q=\udcff"))
    with open_recording(close(writer)) as recording:
        assert recording.interaction(1).operation.params == {"a": "\ud800"}
        assert recording.http_call(1).url.endswith("?q=%FF")


def test_a_number_beyond_floats_comes_back_finite(path):
    writer = new_writer(path)
    writer.begin(Operation(method=CALL_TOOL, name="add", params={"a": 1e400, "b": -1e400}))
    with open_recording(close(writer)) as recording:
        assert recording.interaction(1).operation.params == {
            "a": sys.float_info.max,
            "b": -sys.float_info.max,
        }


@pytest.mark.parametrize("finished", [True, False])
def test_a_secret_learnt_late_leaves_earlier_rows_free_pages_and_summaries(path, finished):
    async def run():
        writer = new_writer(path, command=["run", SECRET], forwarded={"API_KEY": "plum-7731-aa"})
        await writer.open()
        writer.describe_server(
            ServerDescription(info={"name": SECRET}, tools=[{"description": SECRET}])
        )
        for index in range(40):
            call = writer.begin(
                Operation(method=CALL_TOOL, name="fetch", params={"id": SECRET}), f"case {SECRET}"
            )
            body = f"https://x.test/{SECRET} {'x' * index * 400} {SECRET}"
            sent = request(f"https://{SECRET}.test/{SECRET}?q={SECRET}", {f"{SECRET}.token": "a"})
            writer.add(exchange(sent, body, [("X-Id", SECRET), (SECRET, "1")], interaction=call))
            writer.end(call, {"text": SECRET}, f"no {SECRET}")
            await writer.flush()
        running = writer.begin(
            Operation(method=CALL_TOOL, name="login", params={"id": SECRET}), "last"
        )
        writer.add(LOGIN)
        await writer.flush()
        writer.end(running, {})
        return await writer.close(finished)

    with open_recording(asyncio.run(run())) as recording:
        assert len(os.listdir(path.parent)) == 1
        assert SECRET.encode() not in bytes_in(path.parent)
        assert b"plum" not in bytes_in(path.parent)
        assert recording.counts()[:2] == (41, 41)
        assert recording.origin[1:3] == (["API_KEY"], ["API_KEY"])
        placeholder = recording.origin.command[1]
        assert Hidden("response body", "", "value", placeholder) in recording.hidden(1)
        assert Hidden("arguments", "", "value", placeholder) in recording.hidden_in_tool_call(41)


def token(number):
    return hashlib.sha1(bytes([number])).hexdigest()


@pytest.mark.parametrize(
    ("secret", "earlier"),
    [
        (SECRET, SECRET),
        (token(255), f"bot{token(255)}s"),
        (token(255), "".join(f"%{byte:02X}" for byte in token(255).encode())),
        (token(255), base64.encodebytes(f"{'x' * 50}{token(255)}.".encode())),
        (token(255), token(255).encode("utf-16")),
    ],
    ids=["short", "inside a word", "escaped", "base64", "utf-16"],
)
def test_a_secret_leaves_earlier_rows_with_the_commit_that_reveals_it(path, secret, earlier):
    async def run():
        writer = new_writer(path)
        await writer.open()
        logins = [exchange(body={"token": token(number)}) for number in range(20)]
        for item in (*logins[:10], exchange(body=earlier), *logins[10:]):
            writer.add(item)
            await writer.flush()
        writer.add(exchange(body={"token": secret}))
        await writer.flush()
        assert as_bytes(earlier) not in bytes_in(path.parent)
        await writer.close(True)

    asyncio.run(run())


def test_a_late_secret_is_found_in_any_one_place_among_many_rows(path):
    secrets = [f"é{token(number)}/" for number in range(6)]
    holders = [
        exchange(f"/?q={quote(secrets[0])}"),
        exchange(request(headers=[("User-Agent", secrets[1])])),
        exchange(request("/", [secrets[2]])),
        exchange(body=secrets[3].encode("utf-16")),
        Exchange(request(), None, "failed", secrets[4]),
    ]
    filler = [exchange(f"/?q={'x ' * 9000}", "x " * 9000)] * 3
    calls = [each for holder in holders for each in (holder, *filler)]
    record(path, *calls, cases={secrets[5]: []})
    record(path, exchange(body={"password": secrets}), mode="append")
    stored = path.read_bytes().replace(b"\0", b"")
    assert [number for number in range(6) if token(number).encode() in stored] == []


def test_the_word_index_passes_over_rows_only_for_secrets_that_none_holds(path):
    record(path, *(exchange(body=f"{'x' * n}{token(n)[:15]} {token(99)}") for n in range(8)))
    with closing(sqlite3.connect(path)) as database:
        index = WordIndex(Tables(database))
        absent = [token(number).encode() for number in range(100, 200)]
        assert index.rules_out([*absent, b"short-9731"])
        for held in (*(token(n)[:15] for n in range(8)), token(99)[3:11], "no run 1"):
            assert not index.rules_out([*absent, held.encode()])


def test_a_recording_is_replaced_only_with_force_and_only_by_a_finished_one(path):
    before = record(path, exchange(body="old")).read_bytes()
    with pytest.raises(UserError, match="--force"):
        new_writer(path)
    partial = record(path, exchange(body="cut"), force=True, finished=False)
    assert (path.read_bytes(), bodies(partial)) == (before, [b"cut"])
    record(path, exchange(body="new"), force=True)
    assert (os.listdir(path.parent), bodies(path)) == ([path.name], [b"new"])


@pytest.mark.parametrize("mode", ["append", "extend"])
def test_adding_goes_on_with_ids_labels_and_numbers(path, mode):
    record(path, exchange("/a", {"echo": SECRET, "password": "one"}), forwarded={"A": "1"})
    record(path, exchange("/a", {"token": SECRET}), mode=mode, forwarded={"B": "2"})
    with open_recording(path) as recording:
        first, second = recording.http_calls()
        assert (first.url, second.id) == (second.url, 2)
        assert recording.origin.environment == ["A", "B"]
    assert bodies(path)[0] == (
        b'{"echo": "redacted-secret-00000002", "password": "redacted-secret-00000001"}'
    )


def test_a_run_without_calls_changes_nothing(path):
    before = record(path, exchange()).read_bytes()
    assert record(path, mode="extend", command=["other"]) == path
    assert asyncio.run(new_writer(path, force=True).close(False)) == ""
    assert bytes_in(path.parent) == before


def test_appending_refuses_what_is_not_a_recording(path):
    path.write_text("my notes")
    with pytest.raises(UserError, match="not an MCPeak recording"):
        new_writer(path, mode="append")
    assert bytes_in(path.parent) == b"my notes"


def test_a_second_writer_is_refused_and_the_first_goes_on(path):
    first = new_writer(path)
    with pytest.raises(UserError, match="Another process"):
        new_writer(path, force=True)
    first.add(exchange(body="first"))
    assert bodies(close(first)) == [b"first"]


def test_an_appender_waits_for_the_one_that_is_closing(path):
    first = new_writer(path, mode="append")
    first.add(exchange(body="first"))
    closer = threading.Timer(0.1, close, [first])
    closer.start()
    record(path, exchange(body="second"), mode="append")
    closer.join()
    assert bodies(path) == [b"first", b"second"]


def test_a_place_that_cannot_be_written(tmp_path):
    for path in (tmp_path, tmp_path / "missing" / "a.db"):
        with pytest.raises(UserError, match="Cannot"):
            new_writer(path, force=True)


def test_a_reader_sees_calls_arrive_and_does_not_hold_up_the_end(path):
    async def run():
        writer = new_writer(path)
        await writer.open()
        with open_recording(f"{path}.partial") as live:
            writer.add(exchange(body=SECRET))
            await asyncio.to_thread(wait_until, live.http_calls)
            assert live.in_progress
            held = live.requests()
            writer.add(exchange())
            await writer.flush()
            next(held)
            writer.add(LOGIN)
            await writer.close(True)
            held.close()

    asyncio.run(run())
    assert len(bodies(path)) == 3
    assert SECRET.encode() not in bytes_in(path.parent)


ENDLESS = """
import asyncio, itertools, resource, sys
from os.path import getsize
from resource import RLIM_INFINITY
from mcpeak_recorder.base.errors import UserError
from tests.support.recordings import exchange, new_writer

async def run(path, mode, limit):
    writer = new_writer(path, mode=mode, force=True)
    await writer.open()
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), RLIM_INFINITY))
    try:
        for number in itertools.count(1):
            writer.add(exchange(body="fig-20984-bb " + "x" * 9000))
            await writer.flush()
            print(number, flush=True)
    except UserError:
        # On a real disk, the file may grow by the space that its journal gives back.
        if mode == "append":
            room = int(limit) + getsize(f"{path}-wal")
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, RLIM_INFINITY))
        writer.add(exchange(body={"token": "fig-20984-bb"}))
        await writer.close(True)

try:
    asyncio.run(run(*sys.argv[1:]))
except UserError as error:
    sys.exit(str(error))
"""


@pytest.mark.parametrize(("mode", "calls"), [("new", 1), ("new", 150), ("append", 37)])
def test_kill_9_loses_nothing_that_was_flushed(path, mode, calls):
    before = record(path, exchange(body="old")).read_bytes()
    with start_command(sys.executable, "-c", ENDLESS, path, mode, 1 << 30, cwd=ROOT) as child:
        assert str(calls) in (line.strip() for line in child.stdout)
        child.kill()
    left = path if mode == "append" else f"{path}.partial"
    with open_recording(left) as recording:
        assert not (recording.origin.finished or recording.in_progress)
        assert recording.counts().http_calls == len(bodies(left)) >= calls + (mode == "append")
    assert mode == "append" or path.read_bytes() == before
    record(path, exchange(body="next"), mode="append")
    assert (bodies(path)[0], bodies(path)[-1]) == (b"old", b"next")


def test_a_full_disk_keeps_the_saved_calls_and_no_secret(path):
    before = record(path, exchange(body="old")).read_bytes()
    result = run_command(sys.executable, "-c", ENDLESS, path, "new", 600_000, cwd=ROOT)
    assert result.stderr.startswith("Cannot write the recording")
    assert path.read_bytes() == before
    assert len(bodies(f"{path}.partial")) == len(result.stdout.split()) > 3
    assert SECRET.encode() not in bytes_in(path.parent)
    with closing(sqlite3.connect(f"{path}.partial")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_without_room_for_a_copy_an_appended_file_loses_its_secret_in_place(path):
    record(path, exchange(body="old"))
    os.mkdir(f"{path}.tmp")
    result = run_command(sys.executable, "-c", ENDLESS, path, "append", 600_000, cwd=ROOT)
    os.rmdir(f"{path}.tmp")
    assert result.stderr.startswith("Cannot write the recording")
    assert os.listdir(path.parent) == [path.name]
    assert SECRET.encode() not in path.read_bytes()
    assert len(bodies(path)) >= 1 + len(result.stdout.split()) > 3
