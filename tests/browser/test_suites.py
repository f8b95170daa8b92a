import json
import shlex

import pytest
from playwright.sync_api import expect

from tests.support.commands import run_command, wait_until
from tests.support.dashboard import AWKWARD, copied_by, tab_to
from tests.support.editor import card, press, read, save
from tests.support.suites import HABITS, call, equals, write_suite

EDIT = "suites/edit?file=demo.suite.json"


def weather(city, *assertions):
    return call(city, "get_weather", {"city": city}, *assertions)


def test_record_read_a_failure_accept_and_replay_by_keyboard(page, project, api, check_page):
    changed = weather("서울", equals({"city": "서울", "tempC": 3}, "sky"))
    path = project / write_suite(project, weather("Oslo"), changed)
    page.goto(EDIT)
    tab_to(page, "Live").press("ArrowRight")
    expect(page.locator("#command-line")).to_contain_text(
        "--record-session demo.session.db --server weather"
    )
    expect(page.locator("#command-line")).to_contain_text("server.py")
    assert api.requests == []
    tab_to(page, "Run all cases").press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Recorded 2 HTTP calls")
    expect(page.locator(".failure .diff p")).to_have_text(["tempC", "Expected3", "Got21.5"])
    check_page(page)
    tab_to(page, "Only failures").press("Space")
    expect(page.locator(".case-name")).to_have_text(["서울"])
    tab_to(page, "GET 127.0.0.1").press("Enter")
    expect(page.locator("#detail")).to_contain_text("city=서울")

    page.go_back()
    expect(page.locator(".case-name")).to_have_text(["서울"])
    press(page, "Accept this answer")
    expect(page.locator("#state")).to_have_text("Unsaved")
    save(page)
    assert read(path)["cases"][1]["assertions"][0]["expected"]["tempC"] == 21.5

    api.stop()
    write_suite(project, weather("Oslo"), weather("Lima"))
    tab_to(page, "Home").press("Enter")
    page.wait_for_url("./")
    tab_to(page, "Replay").press("Enter")
    page.wait_for_url("suites/edit?*")
    tab_to(page, "Run all cases").press("Enter")
    expect(page.locator("#verdict")).to_contain_text("1 passed, 1 failed")
    expect(page.locator(".failure")).to_contain_text("--record-missing")


@pytest.mark.full
def test_one_case_is_recorded_again(page, project, api):
    write_suite(project, weather("Oslo"), weather("Lima"))
    page.goto(f"{EDIT}&mode=record")
    page.get_by_role("button", name="Run all cases").dblclick()
    expect(page.locator("#verdict")).to_contain_text("2 passed")
    card(page, "Case 2").get_by_role("button", name="Lima").click()
    press(page, "Re-record")
    press(page, "Record again")
    expect(page.locator("#verdict")).to_contain_text("1 passed")
    assert [request.path.rpartition("=")[2] for request in api.requests] == ["Oslo", "Lima", "Lima"]
    page.get_by_label("Replay").check()
    press(page, "Run all cases")
    expect(page.locator("#verdict")).to_contain_text("Replayed 2 HTTP calls")


def test_results_stream_in_past_a_failed_poll_and_a_run_is_cancelled(
    page, project, api, console_errors
):
    write_suite(project, weather("Oslo"), weather("slow"), weather("Lima"))
    page.goto(EDIT)
    badges = page.locator(".fold .badge")
    page.route("**/signature", lambda route: route.abort(), times=1)
    tab_to(page, "Run all cases").press("Enter")
    expect(badges).to_have_text(["Passed", "Running", "Waiting"])
    wait_until(lambda: len(api.requests) == 2)
    second_tab = page.context.new_page()
    second_tab.goto(EDIT)
    press(second_tab, "Cancel run")
    expect(page.locator("#verdict h2")).to_have_text("Cancelled")
    expect(badges).to_have_text(["Passed", "Cancelled", "Not run"])
    console_errors.clear()


def test_a_long_suite_runs_on_a_mock_and_its_command_line_is_copied(page, project):
    mock = {
        "tools": [{"name": "a", "inputSchema": {"type": "object"}}],
        "responses": [{"tool": "a", "result": 1}],
    }
    (project / "my mock.json").write_text(json.dumps(mock))
    write_suite(project, *(call(f"case-{n}", "a") for n in range(230)))
    page.goto("./")
    tab_to(page, "Test").press("Enter")
    page.wait_for_url("suites/edit?*")
    copied = copied_by(page, lambda: press(page, "Copy command"))
    press(page, "Run all cases")
    expect(page.locator("#verdict")).to_contain_text("230 passed")
    expect(page.locator(".fold .badge")).to_have_text(["Passed"] * 25)
    assert "230 passed" in run_command("sh", "-c", copied, cwd=project).stdout


def test_a_typed_command_is_checked_and_what_it_says_stays_text(page, project, check_page):
    said = {"body": {AWKWARD: AWKWARD}, "log": AWKWARD, "noise": AWKWARD}
    write_suite(project, call(AWKWARD, "say", said, equals({AWKWARD: 1})))
    page.goto(EDIT)
    tab_to(page, "Command or URL").type("node 'open\n")
    expect(page.locator(".toast")).to_contain_text("no closing quotation")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(shlex.join(HABITS))
    page.keyboard.press("Enter")
    expect(page.locator("#verdict h2")).to_have_text("Failed")
    page.locator(".fold").click()
    expect(page.get_by_label("Name", exact=True)).to_have_value(AWKWARD)
    expect(page.locator("main img")).to_have_count(0)
    check_page(page)

    page.get_by_label("Command or URL").fill("node other.mjs")
    page.goto("./")
    page.go_back()
    expect(page.get_by_label("Command or URL")).to_have_value("node other.mjs")
    expect(page.locator("#command-line")).to_contain_text("-- node other.mjs")


def test_a_suite_is_written_by_hand(page, project):
    page.goto("suites")
    press(page, "New suite")
    press(page, "Add case")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("It echoes")
    page.get_by_label("Tool", exact=True).fill("say")
    page.get_by_label("Input").fill('{"body": "hello there"}')
    page.get_by_label("Check").select_option("textContains")
    page.get_by_label("Expected").fill('"hello"')
    page.get_by_label("Command or URL").fill(shlex.join(HABITS))
    press(page, "Save and run all cases")
    expect(page.locator("#verdict")).to_contain_text("1 passed")
    (case,) = read(project / "untitled.suite.json")["cases"]
    assert case["assertions"] == [{"type": "textContains", "expected": "hello"}]
