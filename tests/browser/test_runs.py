import json
import shlex
import sys
import threading

import pytest
from playwright.sync_api import expect

from tests.support.api import serve_api
from tests.support.commands import run_command, wait_until
from tests.support.dashboard import AWKWARD, copied_by, tab_to
from tests.support.suites import HABITS, call, equals, write_suite
from tests.support.workbench import WEATHER_SERVER


@pytest.fixture
def api(project):
    """The API of the server in `.mcp.json`. It holds back its answer for the city "slow"."""

    def answer(request):
        if "slow" in request.path:
            api.release.wait(120)
        return {"current": {"celsius": 21.5, "sky": "맑음"}}

    with serve_api(answer) as api:
        api.release = threading.Event()
        server = {
            "command": sys.executable,
            "args": [str(WEATHER_SERVER[1])],
            "env": {"WEATHER_API_URL": api.url},
        }
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"weather": server}}))
        yield api
        api.release.set()


def weather(city, *assertions):
    return call(city, "get_weather", {"city": city}, *assertions)


def test_record_read_a_failure_and_replay_by_keyboard(page, project, api, check_page):
    write_suite(
        project, weather("Oslo"), weather("서울", equals({"city": "서울", "tempC": 3}, "sky"))
    )
    page.goto("runs")
    tab_to(page, "Live").press("ArrowRight")
    expect(page.locator("#preview")).to_contain_text(
        "--record-session demo.session.db --server weather"
    )
    expect(page.locator("#preview")).to_contain_text("server.py")
    assert api.requests == []
    tab_to(page, "Start run").press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Recorded 2 HTTP calls")
    expect(page.locator(".failure .diff p")).to_have_text(["tempC", "Expected3", "Got21.5"])
    expect(page.locator("#recording")).to_have_value("demo.session.db")
    check_page(page)
    tab_to(page, "Only failures").press("Space")
    expect(page.locator(".cases summary:visible")).to_contain_text(["서울"])
    tab_to(page, "GET 127.0.0.1").press("Enter")
    expect(page.locator("#detail")).to_contain_text("city=서울")

    api.stop()
    write_suite(project, weather("Oslo"), weather("Lima"))
    tab_to(page, "Home").press("Enter")
    page.wait_for_url("./")
    tab_to(page, "Replay").press("Enter")
    page.wait_for_url("runs?*")
    tab_to(page, "Start run").press("Enter")
    expect(page.locator("#verdict")).to_contain_text("1 passed, 1 failed")
    expect(page.locator(".failure")).to_contain_text("--record-missing")
    expect(page.get_by_role("navigation", name="Recent runs").get_by_role("link")).to_have_count(2)


def test_results_stream_in_and_a_run_is_cancelled(page, project, api):
    write_suite(project, weather("Oslo"), weather("slow"), weather("Lima"))
    page.goto("runs")
    tab_to(page, "Start run").press("Enter")
    expect(page.locator(".cases > li")).to_contain_text(["Passed", "slow"])
    wait_until(lambda: len(api.requests) == 2)
    tab_to(page, "Cancel run").press("Enter")
    expect(page.locator("#verdict h2")).to_have_text("Cancelled")
    expect(page.locator(".cases summary .badge")).to_have_text(["Passed", "Cancelled", "Not run"])


def test_a_long_suite_runs_on_a_mock_and_its_command_line_is_copied(page, project):
    mock = {
        "tools": [{"name": "a", "inputSchema": {"type": "object"}}],
        "responses": [{"tool": "a", "result": 1}],
    }
    (project / "my mock.json").write_text(json.dumps(mock))
    write_suite(project, *(call(f"case-{n}", "a") for n in range(230)))
    page.goto("./")
    tab_to(page, "Test").press("Enter")
    page.wait_for_url("runs?*")
    copied = copied_by(page, lambda: tab_to(page, "Copy command").press("Enter"))
    tab_to(page, "Start run").press("Enter")
    expect(page.locator(".cases summary")).to_have_count(230)
    expect(page.locator("#verdict")).to_contain_text("230 passed")
    assert "230 passed" in run_command("sh", "-c", copied, cwd=project).stdout


def test_a_typed_command_is_checked_and_what_it_says_stays_text(page, project, check_page):
    said = {"body": {AWKWARD: AWKWARD}, "log": AWKWARD, "noise": AWKWARD}
    write_suite(project, call(AWKWARD, "say", said, equals({AWKWARD: 1})), name=AWKWARD)
    page.goto("runs")
    tab_to(page, "Command or URL").type("node 'open\n")
    expect(page.locator(".toast")).to_contain_text("no closing quotation")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(shlex.join(HABITS))
    page.keyboard.press("Enter")
    expect(page.locator("#verdict h2")).to_have_text("Failed")
    expect(page.locator(".failure summary")).to_contain_text(AWKWARD)
    expect(page.locator("main img")).to_have_count(0)
    expect(page.get_by_label("Command or URL")).to_have_value(shlex.join(HABITS))
    check_page(page)
