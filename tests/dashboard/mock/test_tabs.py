"""Pages that are behind: another tab, or the file, has moved on."""

import pytest

from tests.support.dashboard import started
from tests.support.editor import Screen, answer, read, write_mock


def test_typing_over_another_tabs_edit_is_refused_and_both_texts_are_shown(client, project):
    path, first, second = write_mock(project), Screen(client), Screen(client)
    card = first.cards[1]
    first.post("save", {f"{card}/result": '"first"'})
    text = second.post("save", {f"{card}/result": '"second"'})
    assert "changed in another tab" in text and '"first"' in text and '"second"' in text
    assert read(path)["responses"][0]["result"] == "first"
    second.post("save", {f"{card}/result": '"second"'})
    assert read(path)["responses"][0]["result"] == "second"


def test_edits_to_different_fields_are_both_kept(client, project):
    path, first, second = write_mock(project), Screen(client), Screen(client)
    _, seoul, oslo = first.cards
    first.post("save", {f"{seoul}/result": "1"})
    second.post("save", {f"{oslo}/result": "2"})
    assert read(path)["responses"] == [answer("서울", 1), answer("Oslo", 2)]


@pytest.mark.parametrize(
    "action", ["discard", "undo", "cards/{}/delete", "cards/{}/clear?field=result"]
)
def test_a_page_that_is_behind_takes_nothing_away(client, project, action):
    path, first, second = write_mock(project), Screen(client), Screen(client)
    card = first.cards[1]
    first.type(card, result="1")
    assert "Nothing was done" in second.post(action.format(card))
    first.post("save")
    assert read(path)["responses"][0]["result"] == 1


def test_typing_in_a_card_that_is_gone_is_handed_back(client, project):
    write_mock(project)
    first, second = Screen(client), Screen(client)
    card = first.cards[1]
    first.post(f"cards/{card}/delete")
    text = second.type(card, result='"my words"')
    assert "Its place is gone" in text and '"my words"' in text


def test_each_tab_keeps_its_own_search(client, project):
    write_mock(project)
    first, second = Screen(client), Screen(client)
    first.post("entries", {"screen/q": "oslo"})
    second.post("entries")
    first.post("entries")
    assert (len(first.cards), len(second.cards)) == (1, 3)


def test_a_page_left_open_on_a_saved_mock_goes_on_after_a_restart(project):
    path = write_mock(project)
    with started(project) as client:
        screen = Screen(client)
        screen.post(f"cards/{screen.cards[1]}/move?by=1")
        screen.post("save")
    with started(project) as screen.client:
        screen.post("save", {f"{screen.cards[1]}/result": "1"})
    assert read(path)["responses"] == [answer("Oslo", 1), answer("서울", {"tempC": 21})]


def test_the_badge_follows_the_file(client, project):
    path, screen = write_mock(project), Screen(client)
    signatures = set()
    for spoil, state in [
        (lambda: write_mock(project, answer("Lima", 1)), "Changed on disk"),
        (path.unlink, "Deleted on disk"),
        (lambda: screen.post("save"), "Saved"),
    ]:
        spoil()
        signatures.add(client.get(f"{screen.at}/signature").text)
        screen.post("entries")
        assert screen.state == state
    assert len(signatures) == 3 and len(read(path)["responses"]) == 2
