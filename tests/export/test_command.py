import pytest

from tests.support.api import serve_api
from tests.support.published import NAMES, TOKEN, published_server
from tests.support.scripted import Project
from tests.support.workbench import Workbench

EXPORT = ["session", "export", "run.session.db", "--mock", "m.json", "--suite", "s.json"]
REPLAY = ["test", "s.json", "--session", "run.session.db"]
TOOLS = """
import time

def stamped(url):
    return {"answer": send(url), "at": time.time_ns()}

def quote(url, token):
    return {"symbol": token, "price": send(f"{url}/?symbol={token}")}

def login(password):
    return f"{password} is wrong"

def versioned(url):
    return send(f"{url}/?version=1")
"""


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


def recorded(bench, tool):
    project = Project(bench.folder)
    project.python(TOOLS)
    with serve_api(lambda request: {"sky": "clear"}) as api:
        project.calls((tool, {"url": api.url}))
        project.record()
    return project.command


def test_the_server_loosens_what_differs_in_replay(bench):
    server = recorded(bench, "stamped")
    bench.run(*EXPORT)
    assert "1 failed" in bench.run(*REPLAY, "--", *server, status=1)
    assert "--force" in bench.run(*EXPORT, "--", *server, status=2)
    assert "case-0 is loose about at" in bench.run(*EXPORT, "--force", "--", *server)
    bench.run(*REPLAY, "--", *server)
    bench.run("test", "s.json", "--", "mcpeak-mock", "m.json")


def test_an_answer_may_echo_a_short_argument_with_a_secret_name(bench):
    project = Project(bench.folder)
    project.python(TOOLS)
    with serve_api(lambda request: {"usd": 1}) as api:
        quotes = [("quote", {"url": api.url, "token": token}) for token in ("ETH", "BTC")]
        project.calls(*quotes, ("login", {"password": "hunter2"}))
        project.record()
    bench.run(*EXPORT)
    assert "hunter2" not in str([bench.read("m.json"), bench.read("s.json")])
    assert "3 passed" in bench.run("test", "s.json", "--", "mcpeak-mock", "m.json")
    assert "3 passed" in bench.run(*REPLAY, "--", *project.command)


def test_a_miss_is_named_and_loosens_nothing(bench):
    server = recorded(bench, "versioned")
    Project(bench.folder).python(TOOLS.replace("version=1", "version=2"))
    output = bench.run(*EXPORT, "--", *server)
    assert "case-0 fails in replay" in output and "query.version" in output
    assert bench.read("s.json")["cases"][-1]["assertions"][1].keys() == {"type", "expected"}


def test_destructive_tools_are_not_replayed_unless_asked(bench):
    tool = {"name": "erase", "inputSchema": {}, "annotations": {"destructiveHint": True}}
    server = ["--", "mcpeak-mock", "erase.json"]
    bench.write("erase.json", {"tools": [tool], "responses": [{"tool": "erase", "result": "gone"}]})
    Project(bench.folder).calls(("erase", {}))
    bench.run("test", "suite.json", "--record-session", "run.session.db", *server)
    bench.write(
        "erase.json", {"tools": [tool], "responses": [{"tool": "erase", "result": "again"}]}
    )
    assert "not replayed" in (output := bench.run(*EXPORT, *server)) and "loose" not in output
    assert "is loose" in bench.run(*EXPORT, "--force", "--include-destructive", *server)


def test_the_recording_is_never_overwritten(bench):
    assert "would overwrite" in bench.run(
        *EXPORT[:3], "--force", "--mock", "./run.session.db", status=2
    )


@pytest.mark.full
@pytest.mark.node
@pytest.mark.parametrize("name", NAMES)
def test_a_published_server_exports_a_mock_and_a_suite_that_pass(bench, name):
    with published_server(name) as published:
        server = [*published.flags(), "--", *published.command]
        published.write_suite(bench.folder / "suite.json")
        bench.env = published.recording_env()
        bench.run("test", "suite.json", "--record-session", "run.session.db", *server)
    bench.env = published.settings
    bench.run(*EXPORT, *server)
    cases = bench.read("s.json")["cases"][1:]
    assert [len(case["assertions"]) for case in cases] == [2] * len(published.calls)
    assert TOKEN not in str([bench.read("m.json"), cases])
    bench.run("test", "s.json", "--", "mcpeak-mock", "m.json")
    bench.run(*REPLAY, *server)
