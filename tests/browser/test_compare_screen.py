import json
import shlex

from playwright.sync_api import expect

from tests.support.dashboard import AWKWARD, copied_by
from tests.support.workbench import EXAMPLE, WEATHER_SERVER


def test_breaking_changes_come_first_between_files_and_against_a_server(page, project, check_page):
    definition = json.loads((EXAMPLE / "weather.mock.json").read_text("utf-8"))
    definition["tools"][0]["description"] = AWKWARD
    definition["tools"][1]["inputSchema"]["properties"]["days"]["maximum"] = 14
    (project / "old.mock.json").write_text(json.dumps(definition))
    (project / "new.mock.json").write_bytes((EXAMPLE / "weather.mock.json").read_bytes())
    page.goto("compare")
    page.get_by_label("Before").select_option("old.mock.json")
    page.get_by_label("After").select_option("new.mock.json")
    page.locator("#start").press("Enter")
    headings = page.locator(".changes h3")
    expect(headings).to_have_text(["Breaking", "Words that an agent reads"])
    expect(page.locator("#result")).to_contain_text("now refused:")
    page.get_by_text("Words that an agent reads").click()
    expect(page.locator("#result")).to_contain_text("<img src=x")
    check_page(page)
    copy = page.get_by_role("button", name="Copy as Markdown")
    assert "#### Breaking" in copied_by(page, copy.click)

    page.get_by_label("After").select_option("")
    page.get_by_label("Command or URL").fill(shlex.join(map(str, WEATHER_SERVER)))
    page.locator("#start").click()
    expect(page.locator("#result")).to_contain_text("From old.mock.json to the server")
    expect(headings.first).to_have_text("Breaking")

    (project / "old.mock.json").unlink()
    page.reload()
    expect(page.locator("#result .notice")).to_contain_text("No such file")
