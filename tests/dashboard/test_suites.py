import html
import json
import re
import shlex

import pytest

from mcpeak.model import suite_format
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.suites.cards import AssertionCard, CaseCard, OperationCard
from mcpeak_dashboard.suites.setup import RunSetup
from mcpeak_recorder.base.errors import UserError
from tests.support.commands import wait_until
from tests.support.dashboard import started
from tests.support.editor import Screen, read
from tests.support.recordings import exchange, record
from tests.support.suites import HABITS, call, equals, flow, is_alive, sent, step, write_suite

EDIT = "/suites/edit?file=demo.suite.json"
TYPED = {"server": "typed", "command": "node s.mjs"}


def arguments(project, form):
    return RunSetup.of("demo.suite.json", TYPED | form).arguments(Folder(project))


def opened(client, command=shlex.join(HABITS)):  # noqa: B008
    screen = Screen(client, EDIT)
    screen.set(server="typed", command=command)
    return screen


def states(screen):
    heads = re.findall(r'class="fold".*?</button>', screen.html, re.S)
    return ["".join(re.findall(r'class="badge \w+">(.*?)<', head)) for head in heads]


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"command": "node 'a b.mjs'", "env": "A, B"}, "--env A --env B -- node 'a b.mjs'"),
        ({"command": "http://127.0.0.1:1/mcp"}, "--url http://127.0.0.1:1/mcp"),
        ({"server": "mock:-a.json", "mode": "replay"}, "-- mcpeak-mock ./-a.json"),
        ({"server": "configured:api", "env": "LEFT_OVER"}, "--server api"),
        ({"mode": "record", "recording": "a.db"}, "--record-session a.db -- node s.mjs"),
        ({"mode": "replay", "recording": "a.db"}, "--session a.db -- node s.mjs"),
        ({"server": "settings"}, "--live"),
    ],
)
def test_the_form_gives_the_equal_command_line(project, form, words):
    (project / "a.db").touch()
    assert shlex.join(arguments(project, form)) == f"test demo.suite.json {words}"


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"command": " "}, "Type the command"),
        ({"command": "node 'a"}, "no closing quotation"),
        ({"env": "KEY=plum-7731"}, "only the names"),
        ({"mode": "record", "recording": "server.py"}, "ends in .db"),
        ({"mode": "replay"}, "no recording to replay"),
    ],
)
def test_a_form_that_cannot_run_says_why(project, form, cause):
    with pytest.raises(UserError, match=cause):
        arguments(project, form)


def test_opening_pages_shows_the_command_without_secrets_and_runs_nothing(client, project):
    write_suite(project, call("a", "say"))
    server = {"command": "touch", "args": ["ran", "--api-key=plum-7731-aa-fig-20984"]}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"api": server}}))
    for address in ("/", "/server", EDIT):
        page = client.get(address).text
        assert "touch ran" in page and "plum-7731" not in page
    assert not (project / "ran").exists()


def test_a_replay_starts_from_the_recordings_own_command(client, project):
    write_suite(project, call("a", "say"))
    record(project / "a.session.db", exchange(), command=["node", "s.mjs"], forwarded={"URL": "x"})
    line = "mcpeak test demo.suite.json --session a.session.db --env URL -- node s.mjs"
    assert line in client.get("/suites?mode=replay&recording=a.session.db").text


def test_the_entry_in_the_settings_file_is_the_first_choice(client, project):
    write_suite(project, call("a", "say"))
    (project / "mcpeak.toml").write_text(f"[[suite]]\ncommand = {json.dumps(HABITS)}")
    screen = Screen(client, EDIT)
    screen.post("runs")
    assert "1 passed" in screen.settle()


def test_a_server_entry_that_cannot_be_used_is_explained(client, project):
    write_suite(project, call("a", "say"))
    servers = {"fine": {"command": "true"}, "old": {"type": "sse", "url": "http://127.0.0.1:1"}}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    for address in ("/", "/server", EDIT):
        page = html.unescape(client.get(address).text)
        assert "fine" in page and 'The server "old" in .mcp.json' in page


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-program", "Cannot start no-such-program"),
        ("sh -c 'echo out of luck >&2; exit 3'", "out of luck"),
    ],
)
def test_a_run_that_cannot_be_made_shows_the_cause(client, project, command, cause):
    write_suite(project, call("a", "say"))
    (project / "json.py").write_text("raise SystemExit('a file of the project was imported')")
    screen = opened(client, command)
    screen.post("runs")
    page = screen.settle()
    assert "Could not finish" in page and cause in page
    assert not {"Running", "Waiting"} & set(states(screen))


def test_a_changed_answer_is_accepted_and_results_outlast_a_restart(project):
    changed = call("changed", "say", {"body": {"n": 2, "at": 9}}, equals({"n": 1, "at": 0}, "at"))
    path = project / write_suite(project, call("fine", "say"), changed)
    before = path.read_text()
    with started(project) as client:
        screen = opened(client)
        screen.post("runs")
        screen.settle()
    with started(project) as client:
        assert "Failed" in client.get("/suites").text
        screen, other_tab = Screen(client, EDIT), Screen(client, EDIT)
        assert states(screen) == ["Passed", "Failed"]
        screen.press("Accept this answer")
        assert states(screen) == ["Passed", "Edited since"]
        assert "Nothing was done" in other_tab.press("Accept this answer")
        screen.post(f"runs?case={screen.cards[1]}")
        assert "1 passed" in screen.settle() and states(screen) == ["Passed", "Passed"]
    assert path.read_text() == before.replace('"expected": {"n": 1', '"expected": {"n": 2')


def test_recording_over_a_file_is_asked_for_each_time(client, project):
    write_suite(project, call("a", "say"))
    path = record(project / "demo.session.db", cases={"other": [exchange()]})
    before, screen = path.read_bytes(), opened(client)
    assert "Record again?" in screen.post("runs", {"screen/mode": "record"})
    assert "Record again?" in screen.post("runs?replacing=elsewhere.db")
    assert path.read_bytes() == before
    screen.press("Record again")
    assert "1 passed" in screen.settle() and path.read_bytes() != before
    assert "--session demo.session.db" in Screen(client, EDIT).text


def test_a_case_is_skipped_renamed_and_deleted(client, project):
    path = project / write_suite(project, call("a", "say"), call("b", "say"), call("c", "say"))
    screen = opened(client)
    first, second, third = screen.cards
    screen.post(f"cards/{first}/skip?on=1")
    screen.post(f"cards/{third}/delete")
    screen.type(second, open="on", id="a")
    assert screen.problems_at(second, "id") == ["Another case has this id. Change one."]
    assert "Not run: 2 cards to fix first" in screen.post("runs")
    screen.type(second, id="b", name="Better", **{"operation.0.input": '{"body": 1}'})
    screen.post("runs")
    assert "1 passed" in screen.settle() and states(screen) == ["Skipped", "Passed"]
    expected = [call("a", "say", skip="Skipped for now"), call("b", "say", {"body": 1})]
    expected[1]["name"] = "Better"
    assert read(path)["cases"] == expected


@pytest.mark.parametrize(
    "case",
    [
        call("a", "say", {"n": 1.5}, equals(None, "a[*].b"), sent("GET", "/a", times=0)),
        flow("b", step("say", save={"n": "n"}), step("say", {"n": "{{n}}"}), cleanup=[step("x")]),
        call("c", "say", client={"roots": []}, api=[{"call": 1, "fault": "cut"}], timeoutMs=5),
        call("f", "say", {}, {"type": "failsSafely"}, replaysAs="a", api=[{"times": 2}]),
        {"id": "d", "operation": {"type": "listTools", "tool": "stray"}, "assertions": 4},
        {"id": 5, "operation": {"type": ["odd"]}, "assertions": [{"type": "new", "x": 1}]},
    ],
)
def test_a_card_gives_back_the_case_that_it_read(case):
    assert json.dumps(CaseCard.read(1, case).value) == json.dumps(case)


def test_stopping_the_dashboard_ends_its_runs(project):
    write_suite(project, call("waits", "ignore"))
    command = shlex.join(["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *HABITS])
    pid = project / "pid"
    with started(project) as client:
        opened(client, command).post("runs")
        assert is_alive(int(wait_until(lambda: pid.exists() and pid.read_text())))
    assert not is_alive(int(pid.read_text()))


def test_the_cards_offer_every_type_that_a_suite_may_hold():
    assert AssertionCard.keys_by_type.keys() == suite_format._ASSERTIONS.keys()
    assert OperationCard.keys_by_type.keys() == suite_format._OPERATIONS.keys()


def test_a_suite_is_recorded_and_replayed_in_text_form(client, project):
    write_suite(project, call("a", "say"))
    screen = opened(client)
    screen.post("runs", {"screen/mode": "record", "screen/recording": "demo.session"})
    assert "1 passed" in screen.settle() and (project / "demo.session").is_dir()
    again = Screen(client, EDIT)
    again.post("runs")
    assert "1 passed" in again.settle() and "--session demo.session " in again.text
