import os
import random
import resource
import shlex
import signal
import socket
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import httpx
import pytest

from mcpeak.mock.answers import load_mock
from mcpeak.protocol.client.client import START_SECONDS
from tests.support.dashboard import running
from tests.support.editor import Screen, answer, read, write_mock, write_recording
from tests.support.suites import call, write_suite

STOPS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)


def export(client, kind):
    return client.post("/recordings/export", data={"file": "a.session.db", "kind": kind}).text


def stop_soon(process, stop, moments):
    threading.Timer(moments.uniform(0.05, 0.8), process.send_signal, [stop]).start()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.full
@pytest.mark.parametrize("stop", STOPS)
def test_a_stop_while_saving_loses_nothing_that_was_confirmed(project, stop):
    path = write_mock(project, *(answer(str(n), 0) for n in range(3000)))
    moments, typed, saved = random.Random(stop), 0, 0
    for _ in range(4):
        with running(project) as (process, client):
            screen = Screen(client)
            # The last keystroke may have been kept without being confirmed.
            typed += f"\n{typed + 1}</textarea>" in screen.html
            assert f"\n{typed}</textarea>" in screen.html
            stop_soon(process, stop, moments)
            with suppress(httpx.HTTPError):
                while True:
                    screen.type(screen.cards[1], result=typed + 1)
                    typed += 1
                    saved = typed if "Saved a.mock.json" in screen.post("save") else saved
            assert "Traceback" not in process.communicate()[1]
        load_mock(path)
        responses = read(path)["responses"]
        assert len(responses) == 3000
        assert saved <= responses[0]["result"] <= typed


@pytest.mark.full
@pytest.mark.parametrize("stop", STOPS)
def test_a_stop_while_exporting_leaves_only_whole_files(project, stop):
    recording = write_recording(project / "a.session.db", [str(n) for n in range(1000)])
    before, moments, confirmed = recording.read_bytes(), random.Random(stop), 0
    for _ in range(3):
        with running(project) as (process, client):
            confirmed += "The mock is saved" in export(client, "mock")
            stop_soon(process, stop, moments)
            with suppress(httpx.HTTPError):
                while True:
                    confirmed += "The mock is saved" in export(client, "mock")
            assert "Traceback" not in process.communicate()[1]
    sizes = [len(read(path)["responses"]) for path in project.glob("*.mock.json")]
    assert set(sizes) == {1000} and len(sizes) >= confirmed
    assert recording.read_bytes() == before


def test_a_full_disk_keeps_the_files_and_the_edits(project):
    write_mock(project)
    write_recording(project / "a.session.db", ["서울" * 200_000])
    before = contents(project)
    leave_little_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    with running(project, preexec_fn=leave_little_room) as (_, client):
        screen = Screen(client)
        card = screen.cards[1]
        assert "will not survive a restart" in screen.type(card, result=f'"{"x" * (2 << 20)}"')
        for refusal in (screen.post("save"), export(client, "mock"), export(client, "suite")):
            assert "Nothing was changed" in refusal
        assert contents(project) == before
        assert "2,097,154 characters" in screen.post("entries")
        assert "will not survive" not in screen.type(card, result="1")


@pytest.mark.full
def test_read_only_folders_are_browsed_and_edits_wait_for_a_save_that_works(project):
    path, state = write_mock(project), project.parent / "state"
    write_recording(project / "a.session.db")
    before = contents(project)
    state.mkdir(0o555)
    project.chmod(0o555)
    with running(project, before=AS_A_USER) as (_, client):
        assert "Oslo" in client.get("/recordings/view?file=a.session.db").text
        screen = Screen(client)
        assert "will not survive a restart" in screen.type(screen.cards[1], result="1")
        for refusal in (screen.post("save"), screen.post("suite"), export(client, "suite")):
            assert "Permission denied" in refusal and "Nothing was changed" in refusal
        assert contents(project) == before
        project.chmod(0o755)
        assert "Saved a.mock.json" in screen.post("save")
    assert read(path)["responses"][0]["result"] == 1


@pytest.mark.parametrize("kind", ["command", "url"])
def test_a_hung_server_holds_up_neither_typing_nor_ctrl_c(project, kind):
    write_mock(project)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        ThreadPoolExecutor() as elsewhere,
        running(project) as (process, client),
    ):
        address, screen = listener.getsockname(), Screen(client)
        hang = f"import socket; socket.create_connection({address}).recv(1)"
        servers = {
            "command": shlex.join([sys.executable, "-c", hang]),
            "url": f"http://127.0.0.1:{address[1]}/mcp",
        }
        form = {"server": "typed", "command": servers[kind]}
        importing = elsewhere.submit(screen.post, "server-tools", form)
        with listener.accept()[0]:
            screen.type(screen.cards[1], result="1")
            assert not importing.done()
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=START_SECONDS / 2)[1]


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def run_sql(statement, path):
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (cut_short, "damaged or cut short"),
        (partial(run_sql, "PRAGMA application_id = 7"), "is not an MCPeak recording"),
        (partial(run_sql, "PRAGMA user_version = 99"), "has format version 99"),
        (lambda path: path.write_text("not a database"), "is not an MCPeak recording"),
    ],
    ids=["truncated", "foreign", "newer", "text"],
)
def test_every_page_explains_a_recording_that_it_cannot_read(client, project, spoil, cause):
    write_mock(project)
    write_suite(project, call("a", "b"))
    spoil(write_recording(project / "a.session.db"))
    before, screen = contents(project), Screen(client)
    card = f"{screen.at}/cards/{screen.cards[1]}"
    query = {"file": "a.session.db", "recording": "a.session.db", "call": 1, "after": 0}
    query |= {"scale": 1, "scope": "all", "body": "response", "kind": "mock"}
    pages = [
        *("/", "/recordings", "/mock/from-recording", "/mock/calls"),
        *(f"/recordings/{page}" for page in ("view", "timeline", "group", "har")),
        *(f"/bodies/response/1/{page}" for page in ("tree", "picture", "download")),
        *(f"{card}/{page}" for page in ("calls", "more-calls", "preview")),
    ]
    actions = [
        *("/recordings/export", "/mock/from-recording", f"{card}/picker", f"{card}/use"),
        *(f"{screen.at}/{action}" for action in ("calls", "answers")),
    ]
    responses = [client.get(page, params=query) for page in pages]
    responses += [client.post(action, params=query, data=query | screen.held) for action in actions]
    for response in responses:
        assert response.status_code in (200, 400) and cause in response.text, response.url
    for page in ("/mock", "/suites?mode=replay"):
        client.get(page).raise_for_status()
    assert contents(project) == before


def test_damage_met_during_a_download_fails_it_and_is_explained(project):
    run_sql("DROP TABLE messages", write_recording(project / "a.session.db"))
    with running(project) as (process, client):
        with pytest.raises(httpx.RemoteProtocolError):
            client.get("/recordings/har?file=a.session.db")
        process.terminate()
        said = process.communicate()[1]
    assert "damaged or cut short" in said and "Traceback" not in said
