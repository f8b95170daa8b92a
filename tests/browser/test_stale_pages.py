"""Both editors, while another tab, the file or the dashboard itself moves on."""

import json
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from mcpeak_dashboard.server import Dashboard
from tests.support.editor import press, read, save, write_mock
from tests.support.recordings import exchange, record
from tests.support.suites import call, write_suite

pytestmark = pytest.mark.full


class Edited(NamedTuple):
    path: object
    address: str
    label: str
    cards: str
    key: str

    def open(self, page, home=""):
        page.goto(home + self.address)
        if not self.field(page).count():
            page.locator(f"#{self.cards} .fold").first.click()
        return self.field(page)

    def field(self, page):
        return page.locator(f"#{self.cards}").get_by_label(self.label, exact=True)

    def saved(self):
        return read(self.path)[self.cards][0][self.key]


@pytest.fixture(params=["mock", "suite"])
def edited(request, project):
    if request.param == "mock":
        address = "mock/edit?file=a.mock.json"
        return Edited(write_mock(project), address, "Description", "tools", "description")
    path = project / write_suite(project, call("a", "say"), call("b", "say"))
    return Edited(path, "suites/edit?file=demo.suite.json", "Name", "cases", "name")


@pytest.fixture
def restartable(page, project, console_errors):
    """Gives the function that stops a dashboard, and the one that starts it on the same port."""
    port = 0
    with ExitStack() as running:

        def start():
            nonlocal port
            dashboard = Dashboard(port)
            port = urlsplit(dashboard.url).port
            running.enter_context(dashboard.serving(project))
            page.context.new_page().goto(dashboard.link)
            page.bring_to_front()
            return dashboard.home

        yield start, running.close
        for tab in page.context.pages:
            tab.close()
    assert [line for line in console_errors if "Failed to " not in line] == []
    console_errors.clear()


def test_two_tabs_lose_neither_edit(page, edited):
    other = page.context.new_page()
    edited.open(page)
    other.route("**/signature", lambda route: None)
    edited.open(other)
    edited.field(page).fill("first")
    save(page)
    edited.field(other).fill("second")
    expect(other.get_by_role("dialog").locator("pre")).to_have_text(["first", "second"])
    assert edited.saved() == "first"
    press(other, "Use mine")
    expect(edited.field(page)).to_have_value("second")
    expect(page.locator("#state")).to_have_text("Unsaved")


def test_back_reload_and_a_double_click_lose_nothing(page, edited):
    page.on("dialog", lambda dialog: dialog.accept())
    edited.open(page).fill("typed")
    expect(page.locator("#state")).to_have_text("Unsaved")
    page.goto("./")
    for step in (page.go_back, page.reload):
        step()
        expect(edited.field(page)).to_have_value("typed")
    before = len(read(edited.path)[edited.cards])
    page.get_by_role("button", name="Duplicate").first.dblclick()
    save(page)
    assert (edited.saved(), len(read(edited.path)[edited.cards])) == ("typed", before + 1)


def test_the_badge_follows_a_file_that_is_replaced_or_deleted(page, edited):
    field, state = edited.open(page), page.locator("#state")
    document = read(edited.path)
    document[edited.cards][0][edited.key] = "from outside"
    edited.path.write_text(json.dumps(document))
    expect(state).to_have_text("Changed on disk")
    press(page, "Load the file")
    expect(field).to_have_value("from outside")
    edited.path.unlink()
    expect(state).to_have_text("Deleted on disk")
    save(page)
    assert edited.saved() == "from outside"


def test_what_is_typed_while_the_dashboard_is_down_is_kept(page, edited, restartable):
    start, stop = restartable
    field = edited.open(page, start())
    expect(field).to_be_visible()
    stop()
    field.fill("meanwhile")
    expect(page.locator("#not-kept")).to_be_visible()
    expect(page.locator("#state")).to_be_hidden()
    start()
    expect(page.locator("#state")).to_have_text("Unsaved")
    save(page)
    assert edited.saved() == "meanwhile"


def test_screens_that_follow_something_go_on_after_a_restart(page, project, api, restartable):
    start, stop = restartable
    record(project / "a.session.db", exchange(body="kept words"))
    home, viewer = start(), page.context.new_page()
    viewer.goto(f"{home}recordings/view?file=a.session.db")
    page.goto(f"{home}server")
    press(page, "Connect")
    expect(page.locator("#connection-state")).to_have_text("Connected")
    stop()
    for tab in (page, viewer):
        expect(tab.locator("#disconnected")).to_be_visible()
    expect(page.locator("#connection-state")).to_be_hidden()
    start()
    expect(page.get_by_role("button", name="Connect")).to_be_visible()
    viewer.click("#http-1")
    expect(viewer.locator("#detail")).to_contain_text("kept words")
