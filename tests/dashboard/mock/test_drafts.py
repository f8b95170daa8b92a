import json
import os
from pathlib import Path

import pytest

from mcpeak_dashboard.folder import Folder
from tests.support.dashboard import started
from tests.support.editor import CITY, TOOL, Screen, answer, journals, read, write_mock


def test_unsaved_work_survives_a_restart_outside_the_folder(project):
    path = write_mock(project)
    with started(project) as client:
        screen = Screen(client)
        _, seoul, oslo = screen.cards
        screen.type(seoul, result='{"tempC": 2', more='{"note": 1.50}')
        screen.post(f"cards/{oslo}/move?by=-1")
    (journal,) = journals(project)
    assert list(project.iterdir()) == [path]
    assert os.name == "nt" or journal.stat().st_mode & 0o077 == 0

    with journal.open("ab") as cut_short:
        cut_short.write(b'{"steps": [["edit", ')
    with started(project) as client:
        assert "Unsaved work" in client.get("/mock").text
        screen = Screen(client)
        assert '{"tempC": 2</textarea>' in screen.text
        screen.type(seoul, result='{"tempC": 2}')
    with started(project) as client:
        Screen(client).post("save")
    assert [(r["result"], r.get("note")) for r in read(path)["responses"]] == [
        ({"tempC": 4}, None),
        ({"tempC": 2}, 1.5),
    ]
    with started(project) as client:
        assert "Unsaved work" not in client.get("/mock").text


def test_a_new_draft_keeps_its_name_over_a_restart(project):
    with started(project) as client:
        response = client.post("/mock/new")
        screen = Screen(client, response=response)
        screen.post("add/tools", {"screen/file": "가게"})
        screen.type(screen.cards[0], name="buy")
    with started(project) as client:
        Screen(client, f"mock/edit?{response.url.query.decode()}").post("save")
    assert read(project / "가게.mock.json")["tools"][0]["name"] == "buy"


def test_two_dashboards_on_one_draft_lose_neither_edit(project):
    write_mock(project)
    with started(project) as first:
        one = Screen(first)
        card = one.cards[1]
        one.type(card, result='"shared"')
        with started(project) as second:
            other = Screen(second)
            assert '"shared"' in other.text
            other.type(card, result='"second"')
        one.type(card, result='"first"')
    with started(project) as client:
        texts = [Screen(client, f"/mock/edit?draft={path.stem}").text for path in journals(project)]
    assert sorted(('"first"' in text, '"second"' in text) for text in texts) == [
        (False, True),
        (True, False),
    ]


def test_long_typing_does_not_pile_up(client, project):
    write_mock(project)
    screen = Screen(client)
    for number in range(30):
        screen.type(screen.cards[1], result=f'"{number}{"x" * 200_000}"')
    assert journals(project)[0].stat().st_size < 1_500_000


@pytest.fixture
def blocked_state(project):
    (project.parent / "state").write_text("a file where the folder should be")


def test_editing_goes_on_and_warns_when_drafts_cannot_be_kept(blocked_state, client, project):
    path, screen = write_mock(project), Screen(client)
    assert "will not survive a restart" in screen.type(screen.cards[1], result="1")
    screen.post("save")
    assert read(path)["responses"][0]["result"] == 1


def test_every_change_is_undone_in_turn_and_can_be_redone(client, project):
    path, screen = write_mock(project), Screen(client)
    _, seoul, oslo = screen.cards

    def saved_after(*actions):
        for action in (*actions, "save"):
            screen.post(action)
        return [response["result"] for response in read(path)["responses"]]

    screen.post(f"cards/{seoul}/move?by=1")
    for text in ("1", "12", "123"):
        screen.type(seoul, result=text)
    screen.post(f"cards/{oslo}/delete", {f"{oslo}/result": "2"})
    assert saved_after("undo") == [2, 123]
    assert saved_after("undo", "undo") == [{"tempC": 4}, {"tempC": 21}]
    assert saved_after("undo", "undo") == [{"tempC": 21}, {"tempC": 4}]
    assert saved_after(*["redo"] * 4) == [123]


def test_undo_never_brings_back_a_response_for_a_name_that_is_gone(client, project):
    path, screen = write_mock(project), Screen(client)
    tool, seoul, _ = screen.cards
    screen.post(f"cards/{seoul}/delete")
    screen.type(tool, name="forecast")
    for action in ("undo", "undo", "redo", "redo"):
        screen.post(action)
        assert "Saved a.mock.json" in screen.post("save")
        assert {r["tool"] for r in read(path)["responses"]} == {read(path)["tools"][0]["name"]}


def test_a_draft_of_the_first_release_opens_whole(project):
    journal = (Path(__file__).parent / "first-release.jsonl").read_bytes()
    (folder := Folder(project).state_folder("drafts")).mkdir(parents=True)
    (folder / "0123456789ab.jsonl").write_bytes(journal)
    with started(project) as client:
        assert "Unsaved work" in client.get("/mock").text
        screen = Screen(client, "/mock/edit?draft=0123456789ab")
        assert '{"tempC": 2</textarea>' in screen.text
        screen.type(screen.cards[2], result="2")
    with started(project) as client:
        Screen(client).post("save")
    city = {"city": {"type": "string", "description": "Its name."}}
    assert json.dumps(read(project / "a.mock.json")) == json.dumps(
        {
            "$comment": "kept",
            "instructions": "Ask for one city.",
            "tools": [TOOL | {"inputSchema": CITY | {"properties": city}}],
            "resources": [{"uri": "notes://a", "name": "a", "text": "A"}],
            "responses": [
                answer("Oslo", {"tempC": 4}),
                answer("서울", 2, state="start"),
                answer("Lima", "Fog"),
            ],
        }
    )


def test_undoing_the_only_change_leaves_nothing_unsaved(client, project):
    write_mock(project)
    screen = Screen(client)
    assert "data-unsaved" in screen.post(f"cards/{screen.cards[1]}/delete")
    assert "data-unsaved" not in screen.post("undo")


def test_responses_follow_their_tool_through_a_rename(client, project):
    tools = [{"name": name, "inputSchema": {}} for name in ("get", "get_all")]
    responses = [{"tool": tool["name"], "result": tool["name"]} for tool in tools]
    path, screen = write_mock(project, *responses, tools=tools), Screen(client)
    for name in ("get_", "get", "", "list"):
        screen.type(screen.cards[1], name=name)
    screen.post("save")
    assert read(path)["responses"] == [responses[0], {"tool": "list", "result": "get_all"}]
