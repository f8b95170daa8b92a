import os

import pytest

from tests.support.dashboard import started
from tests.support.editor import Screen, journals, read, write_mock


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
    assert journals(project) == []


def test_a_new_draft_keeps_its_name_over_a_restart(project):
    with started(project) as client:
        response = client.post("/mock/new")
        screen = Screen(client, response=response)
        screen.post("tools", {"screen/file": "가게"})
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


def test_undo_keeps_what_was_typed_since(client, project):
    path, screen = write_mock(project), Screen(client)
    _, seoul, oslo = screen.cards
    screen.post(f"cards/{seoul}/move?by=1")
    screen.type(seoul, result="1")
    screen.post(f"cards/{oslo}/delete", {f"{oslo}/result": "2"})
    for action in ("undo", "undo", "save"):
        screen.post(action)
    assert [response["result"] for response in read(path)["responses"]] == [1, 2]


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
