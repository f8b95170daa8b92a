import json
import shutil
import sys

import pytest
from playwright.sync_api import expect

from tests.support.commands import run_command
from tests.support.dashboard import tab_to
from tests.support.workbench import EXAMPLE, weather_api


@pytest.fixture
def recorded(project):
    """The example with its recording. Its API is gone."""
    shutil.copytree(EXAMPLE, project, dirs_exist_ok=True)
    with weather_api() as url:
        server = {"command": sys.executable, "args": ["server.py"], "env": {"WEATHER_API_URL": url}}
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"weather": server}}))
        record = "test weather.suite.json --record-session weather.session.db --server weather"
        assert run_command("mcpeak", *record.split(), cwd=project).returncode == 0


def test_a_cell_opens_while_the_grid_fills_and_saves_as_a_case(page, project, recorded, check_page):
    page.goto("faults")
    check_page(page)
    tab_to(page, "Find faults").press("Enter")
    page.get_by_label("false: get_forecast under 500").click()
    expect(page.locator("#trial")).to_contain_text('{"city": "Nairobi", "days": []}')
    expect(page.locator("#progress")).to_contain_text("8 false-success, 8 handled")
    expect(page.locator("#cell-0-500")).to_have_attribute("aria-current", "true")
    check_page(page)
    page.keyboard.press("j")
    expect(page.locator("#trial h2")).to_have_text("get_forecast under 502-html")
    page.go_back()
    expect(page.locator("#trial h2")).to_have_text("get_forecast under 500")
    page.get_by_role("button", name="Save as a case").dblclick()
    expect(page.locator("#trial")).to_contain_text("Saved in weather-faults.suite.json")
    replay = "test weather-faults.suite.json --session weather.session.db --server weather"
    assert "0 passed, 1 failed" in run_command("mcpeak", *replay.split(), cwd=project).stdout
    (project / "weather.session.db").unlink()
    page.reload()
    expect(page.locator("#grid")).to_contain_text("has changed since these results")


def test_a_search_can_be_cancelled_and_a_failed_one_says_why(page, project, recorded):
    server = project / "server.py"
    server.write_text(server.read_text("utf-8").replace("timeout=5", "timeout=None"), "utf-8")
    page.goto("faults")
    page.get_by_role("button", name="Find faults").click()
    expect(page.locator("#cell-0-reset")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#progress")).to_contain_text("Cancelled")
    server.write_text("raise SystemExit('No licence key')")
    page.get_by_role("link", name="Set up again").click()
    page.get_by_role("button", name="Find faults").click()
    expect(page.locator("#grid")).to_contain_text("No licence key")
