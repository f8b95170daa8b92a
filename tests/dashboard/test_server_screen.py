import json
import os
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest

from mcpeak.mock.answers import load_mock
from mcpeak.mock.server import MockServer
from mcpeak.protocol.server.http import HttpServer
from mcpeak_dashboard.explorer.options import ConnectionOptions
from mcpeak_recorder.store.reader import open_recording
from tests.support.api import serve_api
from tests.support.commands import wait_until
from tests.support.dashboard import started
from tests.support.editor import Screen, read, write_mock
from tests.support.recordings import bytes_in, record
from tests.support.suites import HABITS, call, is_alive, write_suite

BOOKING = [sys.executable, str(Path(__file__).parents[1] / "support/booking_server.py")]


def connected(client, command=HABITS, recording="a.session.db", **fields):
    screen = Screen(client, "/server")
    screen.set(server="typed", command=shlex.join(command), recording=recording, **fields)
    screen.post("connect")
    screen.settle()
    return screen


def send(screen, offer, arguments=None):
    screen.set(offer=offer)
    if arguments is not None:
        form = re.search(r'id="screen/([^"]*):form"', screen.html)[1]
        screen.set(**{f"{form}:as": "json"})
        screen.set(**{form: json.dumps(arguments)})
    screen.post(re.search(r'hx-post="server/(\w+/call)"', screen.html)[1])
    return screen.settle()


def answer_question(screen, **members):
    form = re.search(r'id="screen/(reply\w+):form"', screen.html)[1]
    screen.set(**{f"{form}/{name}": text for name, text in members.items()})
    screen.post(re.search(r'id="reply".*?hx-post="server/(.*?)"', screen.html)[1])
    return screen.settle()


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"server": "configured:my api"}, "my-api"),
        ({"command": "node ./dist/weather.mjs"}, "weather"),
        ({"command": "npx -y @scope/server-files@2.1 /srv"}, "server-files"),
        ({"command": "http://127.0.0.1:1/mcp"}, "server"),
    ],
)
def test_the_recording_is_named_after_the_server(fields, name):
    assert ConnectionOptions.of(fields).recording == f"{name}.session.db"


def test_every_kind_of_operation_is_made_recorded_and_saved(client, project):
    screen = connected(client, BOOKING, roots="docs")
    assert "Which seat?" in send(screen, "tools:book")
    assert "Booked 7 window" in answer_question(screen, row="7")
    assert "A slogan?" in send(screen, "tools:slogan")
    assert "Go far" in answer_question(screen, text="Go far")
    assert (project / "docs").as_uri() in send(screen, "tools:folders")
    assert "Half full" in send(screen, "tools:pack")
    assert "09:00" in send(screen, "resources:trains://timetable")
    template = "resourceTemplates:trains://stations/{name}"
    assert "Station Oslo" in send(screen, template, {"name": "Oslo"})
    assert "Greet Ada" in send(screen, "prompts:greet", {"name": "Ada"})

    screen.press("Tick all")
    assert "Added 7 cases" in screen.press("Save as cases")
    assert "Saved in a.mock.json" in screen.press("Save as mock cards")
    assert load_mock(project / "a.mock.json").definition.prompts.keys() == {"greet"}
    assert 'value="tools:cancel"' in send(screen, "tools:extend")
    suite = Screen(client, "/suites/edit?file=a.suite.json")
    suite.post("runs")
    assert "7 passed" in suite.settle() and "Replay" in suite.text
    with open_recording(project / "a.session.db") as recording:
        assert recording.origin.finished and len(recording.interactions()) == 8


def test_secrets_stay_off_the_page_and_out_of_the_files_unless_asked_for(client, project):
    secret = "plum7731Fig20984lime"
    screen = connected(client)
    send(screen, "tools:say", {"body": {"note": "nothing yet"}, "log": f"key is {secret}"})
    send(screen, "tools:say", {"body": {"access_token": secret}})
    for id in re.findall(r'id="call-(\w+)"', screen.html):
        screen.set(**{f"open-{id}": "on", f"tick-{id}": "on"})
    assert secret not in screen.text.partition('id="calls"')[2]
    screen.press("Save as one flow")
    assert len(read(project / "a.suite.json")["cases"][0]["steps"]) == 2
    screen.press("Stop")
    assert secret.encode() not in bytes_in(project)
    page = screen.set(**{re.search(r'name="screen/(raw-\w+)"', screen.html)[1]: "on"})
    assert secret in page.partition('id="calls"')[2]


def test_calls_join_an_open_draft_without_saving_its_edits(client, project):
    path = project / write_suite(project, call("mine", "say"), name="a")
    suite = Screen(client, "/suites/edit?file=a.suite.json")
    suite.type(suite.cards[0], name="Half done")
    screen = connected(client)
    send(screen, "tools:say", {"body": 1})
    screen.press("Tick all")
    assert "Added to your draft" in screen.press("Save as a case")
    assert len(read(path)["cases"]) == 1
    suite.post("save")
    assert [case["name"] for case in read(path)["cases"]][:-1] == ["Half done"]


def test_a_server_at_a_url_is_called_and_its_answers_are_recorded(client, project):
    http = HttpServer(MockServer(load_mock(write_mock(project.parent))), 0)
    try:
        screen = connected(client, [http.url])
        assert '"tempC": 4' in send(screen, "tools:get_weather", {"city": "Oslo"})
    finally:
        http.close()
    assert "Oslo" in client.get("/recordings/view?file=a.session.db").text


def test_a_server_that_cannot_start_says_why_and_leaves_no_file(client, project):
    screen = connected(client, ["sh", "-c", "echo out of luck >&2; exit 3"])
    assert "out of luck" in screen.text.partition('id="outlook"')[2] and ">Connect<" in screen.text
    assert list(project.iterdir()) == []


def test_a_call_that_hangs_is_stopped_and_the_next_one_starts_the_server_again(client):
    screen = connected(client)
    screen.set(offer="tools:ignore")
    screen.post(re.search(r'hx-post="server/(\w+/call)"', screen.html)[1])
    wait_until(lambda: ">Calling<" in screen.post("entries"))
    assert "It was stopped" in screen.press("Stop") and ">Stopped<" in screen.text
    assert "still here" in send(screen, "tools:say", {"body": "still here"}).partition("answer-")[2]


def test_a_tab_cannot_act_on_a_connection_that_it_has_not_seen(client):
    early = Screen(client, "/server")
    early.set(command="true")
    first = connected(client)
    assert "another tab has connected" in early.post("connect")
    early.set(choosing="on", command=shlex.join(HABITS))
    early.post(re.search(r'hx-post="server/(connect.*?)"', early.html)[1])
    assert "that connection has ended" in first.press("Restart")


def test_stopping_the_dashboard_ends_the_server_and_finishes_the_recording(project):
    with started(project) as client:
        screen = connected(client, ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *HABITS])
        send(screen, "tools:say")
    assert not is_alive(int((project / "pid").read_text()))
    with open_recording(project / "a.session.db") as recording:
        assert recording.origin.finished


@pytest.mark.parametrize("is_stopped_first", [False, True])
def test_a_saved_case_replays_its_own_call_of_several_equal_ones(client, is_stopped_first):
    with serve_api(lambda _: {"visit": len(api.requests)}) as api:
        screen = connected(client)
        for _ in range(2):
            send(screen, "tools:fetch", {"url": f"{api.url}/visits"})
    if is_stopped_first:
        screen.press("Stop")
    screen.set(**{re.search(r'name="screen/(tick-\w+)"', screen.html)[1]: "on"})
    screen.press("Save as a case")
    suite = Screen(client, "/suites/edit?file=a.suite.json")
    suite.post("runs")
    assert "1 passed" in suite.settle() and "Replayed 1 HTTP call" in suite.text
    screen.post("entries")
    link = re.search(r'hx-get="(recordings/view.*?)"', screen.text)[1]
    assert "was replaced" not in client.get(link).text


@pytest.mark.parametrize("name", ["a.session.db", "a.session"])
def test_calls_go_on_after_the_recording_is_deleted(client, project, name):
    screen = connected(client, recording=name)
    send(screen, "tools:say", {"body": "before"})
    (shutil.rmtree if (project / name).is_dir() else os.unlink)(project / name)
    assert "after" in send(screen, "tools:say", {"body": "after"}).partition("answer-")[2]
    screen.press("Stop")
    with open_recording(project / name) as recording:
        assert recording.interactions()[-1].operation.params == {"body": "after"}


def test_a_recording_that_takes_the_place_of_the_open_one_stays_whole(client, project):
    screen = connected(client)
    send(screen, "tools:say")
    record(project / "b.db", cases={"theirs": []}).replace(project / "a.session.db")
    wait_until(lambda: ">Stopped<" in screen.post("entries"))
    assert "was deleted or replaced" in screen.text
    with open_recording(project / "a.session.db") as recording:
        assert [each.case for each in recording.interactions()] == ["theirs"]
    with open_recording(project / "a.session.db.new") as ours:
        assert len(ours.interactions()) == 1


def test_a_server_that_dies_between_calls_is_no_longer_called_connected(client, project):
    screen = connected(client, ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *HABITS])
    os.kill(int((project / "pid").read_text()), signal.SIGKILL)
    wait_until(lambda: ">Not running<" in screen.post("entries"))
    assert "back" in send(screen, "tools:say", {"body": "back"}).partition("answer-")[2]
