"""`mcpeak record` and `mcpeak replay`, between real clients and real servers."""

import json

import pytest

from mcpeak.model.target import Target
from mcpeak.protocol.client.answers import Answers
from mcpeak.protocol.client.client import connect
from mcpeak.protocol.server.http import HttpServer
from mcpeak_recorder.model import Operation
from mcpeak_recorder.store.reader import open_recording
from tests.support.api import serve_api
from tests.support.asking_server import make_server
from tests.support.commands import run_command
from tests.support.mocks import call, request
from tests.support.recordings import bytes_in
from tests.support.scripted import Project
from tests.support.sockets import free_port
from tests.support.suites import BOOKING
from tests.support.workbench import Workbench

SEAT = {"action": "accept", "content": {"row": 4, "side": "aisle"}}
WORDS = [{"action": "accept", "content": {"word": word}} for word in ("good", "day")]


def tapped(folder, *server):
    return Target.of(["mcpeak", "record", "--out", "used.db", *server], cwd=str(folder))


def stored(folder):
    with open_recording(folder / "used.db") as recording:
        return recording.server, list(recording.interactions(results=True))


@pytest.mark.full
@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_an_elicitation_is_one_interaction_and_its_exported_case_passes(tmp_path, era):
    with connect(tapped(tmp_path, "--", *BOOKING), era=era) as client:
        client.describe()
        client.perform(
            Operation(method="tools/call", name="book"), Answers({"elicitation": [SEAT]})
        )
        client.perform(Operation(method="tools/call", name="pack"))
        client.perform(Operation(method="resources/read", name="trains://timetable"))
        client.perform(Operation(method="prompts/get", name="greet", params={"name": "Ada"}))
    server, (*_, book, pack, read, greet) = stored(tmp_path)
    assert (server.instructions, server.prompts[0]["name"]) == ("Book before noon.", "greet")
    assert book.result["content"][0]["text"] == "Booked 4 aisle"
    assert [(one.method, one.result) for one in book.exchanges] == [("elicitation/create", SEAT)]
    assert [one.params.get("progress") for one in pack.exchanges] == [1, None]
    assert (read.operation.name, greet.operation.params) == ("trains://timetable", {"name": "Ada"})
    bench = Workbench(tmp_path)
    bench.run("session", "export", "used.db", "--suite", "s.json")
    (case,) = (case for case in bench.read("s.json")["cases"] if case["id"] == "book")
    assert case["client"] == {"elicitation": [SEAT]}
    assert "Booked" in json.dumps(case["assertions"])
    bench.run("test", "s.json", "--session", "used.db", "--era", era, "--", *BOOKING)


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_records_a_remote_server_without_its_credentials(tmp_path, monkeypatch, era):
    monkeypatch.setenv("AUTH", "Bearer plum-7731-fig")
    with HttpServer(make_server(), token="plum-7731-fig") as http:
        flags = ["--url", http.url.rpartition("/")[0], "--header-env", "Authorization=AUTH"]
        with connect(tapped(tmp_path, *flags).forwarding(["AUTH"]), era=era) as client:
            client.list_tools()
            operation = Operation(method="tools/call", name="ask", params={"a": "plum-7731-fig"})
            outcome = client.perform(operation, Answers({"elicitation": WORDS}))
    server, (asked,) = stored(tmp_path)
    assert server.tools[0]["name"] == "ask"
    assert asked.result["content"] == outcome.result["content"]
    assert [one.result for one in asked.exchanges] == [*WORDS, None, None]
    assert b"plum-7731" not in bytes_in(tmp_path)


@pytest.mark.full
def test_a_remote_refusal_reaches_the_client(tmp_path):
    with HttpServer(make_server(), token="plum") as http:
        flags = ["--out", "used.db", "--url", http.url.rpartition("/")[0]]
        done = run_command(
            "mcpeak", "record", *flags, cwd=tmp_path, input=json.dumps(call()) + "\n"
        )
    assert "HTTP 401" in json.loads(done.stdout)["error"]["message"]


def test_replay_answers_any_client_and_exits_with_1_after_a_miss(tmp_path):
    project = Project(tmp_path)

    def use(url, *words):
        sent = json.dumps(request("tools/call", name="send", arguments={"url": url})) + "\n"
        return run_command("mcpeak", *words, "--", *project.command, cwd=tmp_path, input=sent)

    with serve_api(lambda request: {"sky": "clear"}) as api:
        recorded = use(f"{api.url}/today", "record", "--out", "used.db")
    replayed = use(f"{api.url}/today", "replay", "--session", "used.db")
    assert "clear" in recorded.stdout
    assert (replayed.returncode, replayed.stdout) == (0, recorded.stdout)
    missed = use(f"{api.url}/tomorrow", "replay", "--session", "used.db")
    assert missed.returncode == 1
    assert "mcpeak replay: No recorded answer" in missed.stderr


def test_replay_needs_a_command_and_a_recording(tmp_path):
    bench, flags = Workbench(tmp_path), ["replay", "--session", "gone.db"]
    assert "needs the server's command" in bench.run(*flags, "--url", "http://a.test", status=2)
    assert "gone.db" in bench.run(*flags, "--", "true", status=2)


@pytest.mark.full
def test_an_http_server_that_is_started_serves_a_client_on_stdio(tmp_path):
    port = free_port()
    server = ["--url", f"http://127.0.0.1:{port}/mcp", "--", *BOOKING, str(port)]
    replayed = Target.of(["mcpeak", "replay", "--session", "used.db", *server], cwd=str(tmp_path))
    for target in (tapped(tmp_path, *server), replayed):
        with connect(target) as client:
            book = Operation(method="tools/call", name="book")
            outcome = client.perform(book, Answers({"elicitation": [SEAT]}))
        assert outcome.result["content"][0]["text"] == "Booked 4 aisle"
    assert [one.operation.name for one in stored(tmp_path)[1]] == ["book"]
