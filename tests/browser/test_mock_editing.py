import re

from playwright.sync_api import expect

from tests.support.commands import wait_until
from tests.support.dashboard import hold, tab_to
from tests.support.editor import (
    TOOL,
    answer,
    card,
    journals,
    open_mock,
    press,
    read,
    save,
    write_mock,
)


def type_fields(page, *texts):
    for text in texts:
        page.keyboard.type(text)
        page.keyboard.press("Tab")


def test_a_mock_is_designed_from_nothing_by_keyboard(page, project, check_page):
    page.goto("mock")
    check_page(page)
    tab_to(page, "New mock").press("Enter")
    expect(page.get_by_text("No tools yet")).to_be_visible()
    check_page(page)

    tab_to(page, "Add tool").press("Enter")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    type_fields(page, "날씨", "The weather.")
    tab_to(page, "Add field").press("Enter")
    expect(page.get_by_label("Name of field 1")).to_be_focused()
    type_fields(page, "days", "i", "How many", " ")
    tab_to(page, "Add response").press("Enter")
    expect(page.get_by_label("Arguments", exact=True)).to_be_focused()
    page.keyboard.type('{"days": 2}')
    press(page, "JSON", role="radio", within=card(page, "Response 1"), key="ArrowRight")
    type_fields(page, "", "Too far ahead")
    press(page, "Answer as an error isError", role="checkbox", key="Space")
    page.keyboard.press("Control+s")

    expect(page.locator("#state")).to_have_text("Saved")
    expect(page).to_have_url(re.compile("file=untitled.mock.json"))
    days = {"type": "integer", "description": "How many"}
    schema = {"type": "object", "properties": {"days": days}, "required": ["days"]}
    assert read(project / "untitled.mock.json") == {
        "tools": [{"name": "날씨", "description": "The weather.", "inputSchema": schema}],
        "responses": [
            {"tool": "날씨", "args": {"days": 2}, "result": "Too far ahead", "isError": True}
        ],
    }
    check_page(page)


def test_json_is_coloured_checked_and_formatted_as_it_is_typed(page, project):
    open_mock(page, write_mock(project))
    result = page.get_by_label("Result", exact=True)
    result.fill('{"sky":"clear","tempC":1.50')
    expect(page.get_by_text("Not valid JSON: Expecting ',' delimiter: line 1")).to_be_visible()
    expect(page.locator(".code-box .json-number")).to_have_text("1.50")
    expect(page.locator(".faulty")).to_contain_text("sky")
    page.keyboard.type("}")
    expect(result).not_to_have_attribute("aria-invalid", "true")
    press(page, "Format", within=page.locator(".code-field", has=result))
    expect(result).to_have_value('{\n  "sky": "clear",\n  "tempC": 1.50\n}')

    page.keyboard.type("\n" * 30 + " ")
    assert result.evaluate("area => [area.scrollTop, area.parentNode.scrollTop > 0]") == [0, True]


def test_the_coloured_copy_follows_edits_anywhere_in_the_text(page, project):
    open_mock(page, write_mock(project))
    result = page.get_by_label("Result", exact=True)
    copy = page.locator(".code-box", has=result).locator("pre")
    too_long_for_colours = "1" * 40_001
    for text in ("1\n1", "1\n1\n1", "1\n2\n1", "1", "0\n1\n", too_long_for_colours, "1\n"):
        result.fill(text)
        assert copy.text_content() == f"{text}\n"


def test_a_schema_goes_between_rows_and_json(page, project):
    path = open_mock(page, write_mock(project))
    page.keyboard.type("j\n")
    page.get_by_label("Name of field 1").fill("town")
    press(page, "JSON", within=card(page, "Tool 1"))
    schema = page.get_by_label("Input schema")
    expect(schema).to_have_value(re.compile(r'"required": \[\s+"town"'))
    schema.fill('{"properties": {"n": {"maximum": 7}, "m": {}}')
    expect(page.get_by_role("button", name="Fields")).to_be_disabled()
    page.keyboard.type("}")
    press(page, "Fields")
    expect(page.get_by_text('{"maximum":7}')).to_be_visible()
    press(page, "Remove field 2")
    save(page)
    assert read(path)["tools"][0]["inputSchema"] == {"properties": {"n": {"maximum": 7}}}


def test_cards_are_duplicated_moved_deleted_and_brought_back(page, project, check_page):
    path = open_mock(page, write_mock(project))
    press(page, "Duplicate", within=card(page, "Response 1"))
    copy = card(page, "Response 2")
    expect(copy).to_contain_text("Response 1 already answers these arguments")
    check_page(page)
    copy.get_by_label("Arguments", exact=True).fill('{"city": "Quito"}')
    press(page, "Move down", within=copy)
    expect(card(page, "Response 2")).to_contain_text("Oslo")
    press(page, "Delete", within=card(page, "Response 1"))
    expect(page.get_by_role("button", name="Undo delete")).to_be_focused()
    expect(card(page, "Response 3")).to_have_count(0)
    page.keyboard.press("Enter")
    save(page)
    assert [r["args"]["city"] for r in read(path)["responses"]] == ["서울", "Oslo", "Quito"]


def test_many_cards_are_paged_searched_and_folded(page, project):
    open_mock(page, write_mock(project, *(answer(f"city {n}", n) for n in range(2000))))
    press(page, "Next")
    expect(card(page, "Response 13")).to_be_visible()
    page.get_by_role("heading", name="Tools").click()
    page.keyboard.type("/CITY 1777")
    expect(page.get_by_role("article")).to_have_count(1)
    page.reload()
    page.keyboard.type("j\n")
    page.get_by_label("Arguments", exact=True).fill('{"city": "no longer matches"}')
    expect(page.locator("#state")).to_have_text("Unsaved")
    expect(card(page, "Response 1778")).to_be_visible()

    page.get_by_label("Search cards").fill("")
    press(page, "Fold all responses")
    expect(page.get_by_label("Result", exact=True)).to_have_count(0)
    press(page, "Unfold all responses")
    expect(page.get_by_label("Result", exact=True)).to_have_count(12)


def test_typing_goes_on_undisturbed_while_an_answer_is_late(page, project):
    path = open_mock(page, write_mock(project))
    release = hold(page, "**/entries")
    result = page.get_by_label("Result", exact=True)
    with page.expect_request("**/entries"):
        result.fill("[1")
    page.keyboard.type(", 2]")
    page.get_by_label("Arguments", exact=True).fill('{"city": "Lima"}')
    page.keyboard.press("Control+s")
    release()
    expect(page.get_by_text("Saved a.mock.json")).to_be_visible()
    expect(result).to_have_value("[1, 2]")
    assert read(path)["responses"][0] == answer("Lima", [1, 2])


def test_leaving_asks_first_and_a_reload_keeps_the_last_keystroke(page, project):
    open_mock(page, write_mock(project))
    asked = []

    def agree(dialog):
        # A person takes longer to answer than the last keystroke takes to arrive.
        wait_until(lambda: b"half" in journals(project)[0].read_bytes())
        asked.append(dialog.type)
        dialog.accept()

    page.on("dialog", agree)
    result = page.get_by_label("Result", exact=True)
    result.click()
    result.fill('{"half": ')
    page.reload()
    expect(result).to_have_value('{"half": ')
    assert asked == ["beforeunload"]

    page.get_by_role("link", name="Home").click()
    press(page, "Cancel")
    expect(result).to_be_visible()
    page.get_by_role("navigation").get_by_role("link", name="Mock").click()
    press(page, "Leave")
    press(page, "Continue", role="link")
    expect(result).to_have_value('{"half": ')
    press(page, "Discard")
    press(page, "Discard", within=page.get_by_role("dialog"))
    expect(result).to_have_value('{\n  "tempC": 21\n}')
    assert asked == ["beforeunload"]


def test_a_file_changed_on_disk_is_kept_unless_the_user_says_otherwise(page, project, check_page):
    path = open_mock(page, write_mock(project))
    write_mock(project, answer("theirs", 1))
    page.get_by_label("Result", exact=True).fill('"mine"')
    expect(page.get_by_text("The file changed on disk")).to_be_visible()
    page.keyboard.press("Control+s")
    expect(page.get_by_role("button", name="Save as a copy")).to_be_focused()
    check_page(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("a-2.mock.json")
    assert read(path)["responses"] == [answer("theirs", 1)]
    assert read(project / "a-2.mock.json")["responses"][0]["result"] == "mine"


def test_download_gives_the_edits_once_they_are_valid(page, project):
    path = open_mock(page, write_mock(project, name="날씨.mock.json"))
    result = page.get_by_label("Result", exact=True)
    result.fill("[")
    press(page, "Download")
    expect(page.get_by_text("1 card to fix first")).to_be_visible()
    expect(result).to_be_focused()
    result.fill("[1]")
    with page.expect_download() as started:
        press(page, "Download")
    assert started.value.suggested_filename == path.name
    assert read(started.value.path())["responses"][0]["result"] == [1]
    assert read(path)["responses"][0]["result"] == {"tempC": 21}


def test_markup_stays_text_and_long_text_stays_in_its_place(page, project, check_page):
    markup = "\"'></textarea></hx-partial><img src=x><script>alert(1)</script>"
    name = markup + "가나다라마" * 80
    schema = {"type": "object", "properties": {name: {"enum": [name], "description": name}}}
    tool = TOOL | {"name": name, "description": name * 3, "inputSchema": schema, name: 1}
    responses = [{"tool": name, "args": {name: name}, "result": name}, {"tool": name, "result": 1}]
    file = "<img src=x> " + "긴" * 60 + ".mock.json"
    path = open_mock(page, write_mock(project, *responses, tools=[tool], name=file))
    page.keyboard.type("j\n")
    expect(page.get_by_label("Name", exact=True)).to_have_value(name)
    press(page, "Try")
    expect(page.locator("#outcome pre")).to_have_text(name)
    check_page(page)
    for tab in ("Serve", "Contract"):
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel", name=tab)).to_be_visible()
        check_page(page)
    expect(page.locator("main :is(img, script)")).to_have_count(0)
    page.get_by_label("Description", exact=True).fill(markup)
    save(page)
    assert read(path) == {"tools": [tool | {"description": markup}], "responses": responses}


def test_a_late_answer_leaves_the_caret_with_someone_who_is_typing(page, project):
    open_mock(page, write_mock(project))
    release = hold(page, "**/add/responses")
    press(page, "Add response")
    result = card(page, "Response 1").get_by_label("Result", exact=True)
    result.fill("1")
    release()
    expect(card(page, "Response 3")).to_be_visible()
    page.keyboard.type("2")
    expect(result).to_have_value("12")


def test_a_double_click_deletes_one_card_and_an_old_error_gives_way(page, project):
    path = open_mock(page, write_mock(project))
    page.evaluate("ui.toast('An old error', 'danger')")
    card(page, "Response 1").get_by_role("button", name="Delete").dblclick()
    save(page)
    assert read(path)["responses"] == [answer("Oslo", {"tempC": 4})]
    assert page.locator("#toasts .danger").count() == 0
