import json
import re
from pathlib import Path

from playwright.sync_api import expect

from tests.support.api import serve_api
from tests.support.commands import start_command
from tests.support.dashboard import AWKWARD, copied_by, link_of, tab_to
from tests.support.editor import press
from tests.support.recordings import exchange, record
from tests.support.suites import call, write_suite


def test_an_empty_folder_says_how_to_fill_each_screen(page, check_page):
    page.goto("./")
    check_page(page)
    for screen, advice in (("Recordings", "--record-session"), ("Suites", "mcpeak generate")):
        tab_to(page, screen).press("Enter")
        expect(page.locator(".empty")).to_contain_text(advice)
    copied = copied_by(page, lambda: tab_to(page, "Copy command").press("Enter"))
    expect(page.get_by_role("status")).to_contain_text("Copied")
    assert copied.startswith("mcpeak generate --out")
    check_page(page)


def test_awkward_names_stay_text_and_in_their_place(page, project, check_page):
    record(project / f"{AWKWARD}.session.db", cases={"one": [exchange()]})
    write_suite(project, call("a", "b"), name=AWKWARD)
    (project / f"{AWKWARD}.mock.json").write_text("{")
    servers = {AWKWARD: {"command": AWKWARD, "args": [AWKWARD]}}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    page.goto("./")
    expect(page.locator(".row-title")).to_contain_text([AWKWARD] * 4)
    expect(page.locator("main img")).to_have_count(0)
    check_page(page)
    for key in ("j", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{AWKWARD}.session.db")


def test_the_chosen_theme_outlasts_the_page_and_shortcuts_are_listed(page):
    page.goto("./")
    tab_to(page, "Switch theme").press("Enter")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()


def test_a_page_on_another_port_may_link_here_but_starts_nothing(browser, dashboard, project):
    inputs = '<input name="screen/command" value="touch ran">'
    screen = f"{dashboard.home}server"
    html = (
        f'<a href="{screen}">Go</a><form method=post action="{screen}/connect">{inputs}<button>Post'
    )
    reply = 200, [("Content-Type", "text/html")], html.encode()
    with serve_api(lambda _: reply) as other, browser.new_page() as page:
        assert page.goto(dashboard.url).status == 401
        page.goto(dashboard.link)
        for control, shown in (("button", "answers only its own pages"), ("a", "Connect")):
            page.goto(other.url)
            page.click(control)
            expect(page.locator("body")).to_contain_text(shown)
    assert not (project / "ran").exists()


def test_the_cookie_stays_away_from_other_servers_on_loopback(page):
    page.goto("./")
    with serve_api(lambda _: {}) as other:
        page.goto(other.url)
    assert other.requests and "mcpeak" not in repr(other.requests).lower()


def test_the_demo_gives_a_saved_mock_within_three_clicks_and_runs_live(page, project, tmp_path):
    command = ("mcpeak-dashboard", "--demo", "--no-open", "--port", 0)
    with start_command(*command, cwd=project, env={"TMPDIR": tmp_path}) as demo:
        try:
            folder = Path(
                next(line for line in demo.stdout if " for " in line).split(" for ")[1].strip()
            )
            given = set(folder.glob("*.mock.json"))
            page.goto(link_of(demo))
            press(page, "Create mock from recording")
            press(page, "Save")
            expect(page.locator("#state")).to_have_text("Saved")
            (saved,) = set(folder.glob("*.mock.json")) - given
            first = json.loads(saved.read_bytes())["responses"][0]
            assert first["result"] == {"city": "서울", "tempC": 21.5, "sky": "clear"}

            page.get_by_role("link", name="Suites").click()
            page.get_by_role("link", name="weather.suite.json").click()
            page.get_by_label("Live").check()
            press(page, "Run all cases")
            expect(page.locator("#verdict")).to_contain_text(re.compile(r"Passed\s+7 passed"))
        finally:
            demo.terminate()
        assert (demo.communicate()[1], demo.returncode) == ("", 0)
    assert list(project.iterdir()) == []
    assert b"demo-key" not in (folder / "weather.session.db").read_bytes()
