import json
import shlex
from pathlib import Path

from playwright.sync_api import expect

from mcpeak.model.target import Target
from mcpeak.protocol.client.client import connect
from tests.support.commands import run_command
from tests.support.dashboard import copied_by
from tests.support.editor import TOOL, answer, card, open_mock, press, read, save, write_mock


def ask(target, city):
    with connect(target) as client:
        return client.call_tool("get_weather", {"city": city}, 30)["content"][0]["text"]


def test_try_it_names_the_rule_and_card_and_turns_a_miss_into_a_card(page, project, check_page):
    open_mock(page, write_mock(project))
    outcome, city = (
        page.locator("#outcome"),
        page.locator("#trial").get_by_label("city", exact=True),
    )
    expect(city).to_have_value("서울")
    city.fill("")
    press(page, "Call")
    expect(outcome).to_contain_text("Schema violation")
    city.fill("서울")
    page.get_by_label("Result", exact=True).fill('{"unsaved": true}')
    city.press("Enter")
    expect(outcome).to_contain_text("Exact arguments")
    expect(outcome).to_contain_text('"unsaved": true')
    expect(outcome.get_by_role("button")).to_have_text("Response 1")

    city.fill("Quito")
    city.press("Enter")
    expect(outcome).to_contain_text("Miss")
    check_page(page)
    press(page, "Add as a card")
    added = card(page, "Response 3")
    expect(added.get_by_label("Result", exact=True)).to_be_focused()
    page.keyboard.type("7")
    added.get_by_label("Catch-all").check()
    city.fill("Anywhere")
    city.press("Enter")
    expect(outcome).to_contain_text("Catch-all")
    expect(outcome.locator("pre")).to_have_text("7")


def test_the_form_follows_the_schema_and_gives_way_to_json(page, project):
    optional = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    kinds = {"n": {"type": "integer"}, "on": {"type": "boolean"}, "tags": {"type": "array"}}
    schema = {"properties": kinds | {"unit": {"enum": ["C", "F"]}, "zip": optional}}
    arguments = {"n": 2, "on": False, "tags": ["a"], "unit": "F", "zip": "10115"}
    responses = [
        answer("", "extra") | {"args": {"other": 1}},
        answer("", "all") | {"args": arguments},
    ]
    open_mock(page, write_mock(project, *responses, tools=[TOOL | {"inputSchema": schema}]))
    form, answered = page.locator("#trial"), page.locator("#outcome pre")
    form.get_by_label("Other keys").fill("")
    press(page, "Fill in tags")
    press(page, "Add to tags")
    expect(form.get_by_label("tags 1", exact=True)).to_be_focused()
    for label, text in (("n", "2"), ("tags 1", '"a"'), ("zip", "10115")):
        form.get_by_label(label, exact=True).fill(text)
    form.get_by_label("on", exact=True).select_option("false")
    form.get_by_label("unit", exact=True).select_option(label="F")
    press(page, "Call")
    expect(answered).to_have_text("all")
    form.get_by_label("JSON").check()
    expect(form.get_by_label("Arguments", exact=True)).to_have_value(
        json.dumps(arguments, indent=2)
    )

    press(page, "Try")
    expect(answered).to_have_text("extra")
    expect(form.get_by_label("Other keys")).to_have_value('{\n  "other": 1\n}')


def test_the_draft_is_served_with_a_live_log(page, project, check_page):
    open_mock(page, write_mock(project))
    press(page, "Try it", role="tab", key="ArrowRight")
    press(page, "Start")
    target = Target.of(url=page.locator("#live-url").inner_text())
    assert ask(target, "서울") == '{"tempC":21}'
    ask(target, "Quito")
    log = page.get_by_role("log")
    expect(log.locator(".badge")).to_have_text(["Miss", "Exact arguments"])
    check_page(page)

    press(page, "Add as a card")
    expect(card(page, "Response 3").get_by_label("Result", exact=True)).to_be_focused()
    with page.expect_response("**/entries"):
        page.keyboard.insert_text("14")
    assert ask(target, "Quito") == "14"
    expect(log.get_by_role("button", name="Response 3")).to_be_visible()
    press(page, "Stop")
    expect(page.get_by_role("button", name="Start")).to_be_focused()
    # The field keeps the port, which is free again.
    press(page, "Start")
    expect(page.locator("#live-url")).to_have_text(target.endpoint.url)


def test_each_copied_configuration_starts_the_mock(page, project):
    path = open_mock(page, write_mock(project, name="my weather.mock.json"))
    page.get_by_role("tab", name="Serve").click()

    def copied(client, place):
        page.get_by_label("Client").select_option(client)
        expect(page.locator("#connecting")).to_contain_text(place)
        return copied_by(page, lambda: press(page, "Copy"))

    server = json.loads(copied("Claude Desktop", "claude_desktop"))["mcpServers"]["my-weather-mock"]
    command = [server["command"], *server["args"]]
    assert Path(command[0]).is_absolute()
    assert str(path) in command
    assert ask(Target.of(command), "Oslo") == '{"tempC":4}'
    added = shlex.split(copied("Claude Code", "Run it"))
    assert added == ["claude", "mcp", "add", "my-weather-mock", "--", *command]
    assert json.loads(copied("Cursor", ".cursor")) == {"mcpServers": {"my-weather-mock": server}}
    editor = json.loads(copied("VS Code", ".vscode"))
    assert editor == {"servers": {"my-weather-mock": server | {"type": "stdio"}}}


def test_lint_follows_the_edits_and_the_suite_passes_on_the_mock(page, project, check_page):
    path = open_mock(page, write_mock(project, tools=[TOOL | {"description": ""}]))
    page.get_by_role("tab", name="Contract").click()
    expect(page.locator("#lint")).to_contain_text("missing-description")
    press(page, "Generate")
    expect(page.locator("#generated")).to_contain_text("a-contract.suite.json")
    check_page(page)
    press(page, "Show")
    page.get_by_label("Description", exact=True).fill("The weather now.")
    expect(page.locator("#lint")).not_to_contain_text("missing-description")
    save(page)

    suite = project / "a-contract.suite.json"
    assert run_command("mcpeak", "test", suite, "--", "mcpeak-mock", path).returncode == 0
    edited = read(suite) | {"name": "Edited by hand"}
    suite.write_text(json.dumps(edited))
    with page.expect_response("**/suite"):
        press(page, "Generate")
    assert read(suite) == edited
