import json
import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import AWKWARD, tab_to
from tests.support.editor import card, press, read
from tests.support.published import TOKEN, published_server
from tests.support.recordings import bytes_in
from tests.support.suites import HABITS

GREETER = """
import sys, time
from typing import Annotated
from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("greeter", log_level="ERROR")

class Who(BaseModel):
    name: str

def ask() -> Elicit[Who]:
    print("about to ask", file=sys.stderr, flush=True)
    return Elicit("Whom?", Who)

@server.tool()
def greet(who: Annotated[Who, Resolve(ask)]) -> str:
    return f"Hello {who.name}"

server.run()
"""


def connect(page, command=None):
    page.goto("server")
    if command:
        page.get_by_label("Command or URL").fill(shlex.join(command))
    press(page, "Connect")
    expect(page.locator("#connection-state")).to_have_text("Connected", timeout=60_000)


@pytest.mark.full
def test_a_call_its_http_and_a_second_tab_by_keyboard(page, project, api, check_page):
    page.goto("server")
    check_page(page)
    connect(page)
    tab_to(page, "city").type("slow\n")
    first = card(page, "Call 1")
    expect(first).to_contain_text("unfinished")
    other_tab = page.context.new_page()
    other_tab.goto("server")
    api.release.set()
    for tab in (page, other_tab):
        expect(card(tab, "Call 1")).to_contain_text('"tempC": 21.5')
    check_page(page)
    tab_to(page, "GET 127.0.0.1").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("맑음")
    check_page(page)
    page.keyboard.press("Escape")

    page.get_by_label("city", exact=True).fill("Oslo")
    page.get_by_role("button", name="Call", exact=True).dblclick()
    expect(card(page, "Call 2")).to_contain_text('"city": "Oslo"')
    page.get_by_label("Tick call 2").check()
    page.get_by_role("link", name="weather.session.db").click()
    expect(page.locator("#totals")).to_have_text("2 tool calls · 2 HTTP calls")
    for step in (page.go_back, page.reload):
        step()
        expect(page.get_by_label("city", exact=True)).to_have_value("Oslo")
        expect(page.get_by_label("Tick call 2")).to_be_checked()
    expect(other_tab.get_by_label("Tick call 2")).not_to_be_checked()

    api.stop()
    press(page, "Change server")
    page.get_by_label("On a recording").check()
    press(page, "Connect")
    expect(page.locator("#no-calls")).to_be_visible()
    expect(page.locator("#connection-state")).to_have_text("Connected")
    for city, shown in (("Oslo", '"tempC": 21.5'), ("Lima", "miss")):
        page.get_by_label("city", exact=True).fill(city)
        press(page, "Call")
        expect(page.get_by_role("article").first).to_contain_text(shown)


@pytest.mark.full
def test_a_question_is_answered_and_one_key_repeats_the_call_after_an_edit(
    page, project, check_page
):
    (project / "greeter.py").write_text(GREETER)
    connect(page, [sys.executable, "greeter.py"])
    press(page, "Call")
    expect(card(page, "Call 1")).to_contain_text("about to ask")
    check_page(page)
    page.get_by_label("name", exact=True).fill("Ada")
    page.keyboard.press("Enter")
    expect(card(page, "Call 1")).to_contain_text("Hello Ada")
    (project / "greeter.py").write_text(GREETER.replace("Hello", "Welcome"))
    page.keyboard.press("r")
    card(page, "Call 2").get_by_label("name", exact=True).fill("Ada")
    press(page, "Accept")
    expect(card(page, "Call 2")).to_contain_text("Welcome Ada")


def test_what_a_server_says_stays_text(page, check_page):
    connect(page, HABITS)
    page.get_by_role("button", name="say", exact=True).click()
    expect(page.locator("#offer-name")).to_have_text("say")
    page.get_by_role("radio", name="JSON").check()
    page.get_by_label("Arguments", exact=True).fill(json.dumps({"body": AWKWARD, "log": AWKWARD}))
    press(page, "Call")
    expect(page.locator("#calls pre")).to_have_text([AWKWARD] * 2)
    expect(page.locator("main img")).to_have_count(0)
    check_page(page)


@pytest.mark.full
def test_from_a_published_servers_entry_to_a_suite_a_mock_and_faults(page, project, monkeypatch):
    with published_server("prometheus") as server:
        for name, value in server.recording_env().items():
            if name not in server.settings | server.credentials:
                monkeypatch.setenv(name, value)
        entry = {"command": server.command[0], "env": server.settings | server.credentials}
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"metrics": entry}}))
        page.goto("./")
        press(page, "Call your server", role="link")
        page.wait_for_url("server")
        connect(page)
        page.get_by_role("button", name="execute_query", exact=True).click()
        page.get_by_label("query", exact=True).fill("up")
        press(page, "Call")
        expect(card(page, "Call 1")).to_contain_text("/api/v1/query")
        expect(card(page, "Call 1")).to_contain_text('"job": "api"')
    press(page, "Tick all")
    press(page, "Save as mock cards")
    press(page, "Go on calling")
    press(page, "Save as a case")
    press(page, "Open the suite", role="link")
    press(page, "Run all cases")
    expect(page.locator("#verdict")).to_contain_text("1 passed", timeout=60_000)
    expect(page.locator("#verdict")).to_contain_text("Replayed 1 HTTP call")
    press(page, "Try a failing API", role="link")
    press(page, "Find faults")
    expect(page.locator("#progress")).to_contain_text(re.compile(r"\d handled"), timeout=120_000)
    expect(page.locator("#grid")).to_contain_text("execute_query")
    assert read(project / "metrics.mock.json")["responses"][0]["args"] == {"query": "up"}
    (project / ".mcp.json").unlink()
    assert TOKEN.encode() not in bytes_in(project)
