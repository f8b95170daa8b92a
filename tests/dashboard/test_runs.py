import html
import json
import shlex

import pytest

from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.runs.setup import Setup
from mcpeak_recorder.base.errors import UserError
from tests.support.commands import wait_until
from tests.support.dashboard import started
from tests.support.recordings import exchange, record
from tests.support.suites import HABITS, call, is_alive, write_suite

TYPED = {"suite": "demo.suite.json", "server": "typed", "command": "node s.mjs"}


def finished(client, **form):
    address = client.post("/runs", data=TYPED | form).url
    wait_until(lambda: "Cancel run" not in client.get(address).text)
    return html.unescape(client.get(address).text)


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"command": "node 'a b.mjs'", "env": "A, B"}, "--env A --env B -- node 'a b.mjs'"),
        ({"command": "http://127.0.0.1:1/mcp"}, "--url http://127.0.0.1:1/mcp"),
        ({"server": "mock:-a.json", "mode": "replay"}, "-- mcpeak-mock ./-a.json"),
        ({"server": "configured:api", "env": "LEFT_OVER"}, "--server api"),
        (
            {"mode": "record", "output": "a.db", "force": True},
            "--record-session a.db --force -- node s.mjs",
        ),
        ({"mode": "replay", "recording": "a.db", "force": True}, "--session a.db -- node s.mjs"),
    ],
)
def test_the_form_gives_the_equal_command_line(project, form, words):
    arguments = Setup(**TYPED | form).arguments(Folder(project))
    assert shlex.join(arguments) == f"test demo.suite.json {words}"


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"command": " "}, "Type the command"),
        ({"command": "node 'a"}, "no closing quotation"),
        ({"env": "KEY=plum-7731"}, "only the names"),
        ({"mode": "record", "output": "server.py", "force": True}, "ends in .db"),
        ({"mode": "record", "output": "a.db"}, "a.db exists"),
        ({"mode": "replay"}, "no recording to replay"),
    ],
)
def test_a_form_that_cannot_run_says_why(project, form, cause):
    (project / "a.db").touch()
    with pytest.raises(UserError, match=cause):
        Setup(**TYPED | form).arguments(Folder(project))


def test_opening_pages_shows_the_command_without_secrets_and_runs_nothing(client, project):
    write_suite(project, call("a", "say"))
    server = {"command": "touch", "args": ["ran", "--api-key=plum-7731-aa-fig-20984"]}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"api": server}}))
    for address in ("/", "/runs", "/runs/preview?suite=demo.suite.json&server=configured:api"):
        page = client.get(address).text
        assert "touch ran" in page and "plum-7731" not in page
    assert not (project / "ran").exists()


def test_a_replay_starts_from_the_recordings_own_command(client, project):
    write_suite(project, call("a", "say"))
    record(project / "a.session.db", exchange(), command=["node", "s.mjs"], forwarded={"URL": "x"})
    line = "mcpeak test demo.suite.json --session a.session.db --env URL -- node s.mjs"
    assert line in client.get("/runs?mode=replay&recording=a.session.db").text


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"command": "no-such-program"}, "Cannot start no-such-program"),
        ({"command": "sh -c 'echo out of luck >&2; exit 3'"}, "out of luck"),
        ({"suite": "broken.suite.json"}, "is not valid JSON"),
    ],
)
def test_a_run_that_cannot_be_made_shows_the_cause(client, project, form, cause):
    write_suite(project, call("a", "say"))
    (project / "broken.suite.json").write_text("{")
    (project / "json.py").write_text("raise SystemExit('a file of the project was imported')")
    page = finished(client, **form)
    assert "Could not finish" in page and cause in page


def test_stopping_the_dashboard_ends_its_runs(project):
    write_suite(project, call("waits", "ignore"))
    command = shlex.join(["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *HABITS])
    pid = project / "pid"
    with started(project) as client:
        client.post("/runs", data=TYPED | {"command": command})
        assert is_alive(int(wait_until(lambda: pid.exists() and pid.read_text())))
    assert not is_alive(int(pid.read_text()))
