import base64
import json
import sys
from urllib.parse import quote

from playwright.sync_api import expect

from mcpeak.mock.answers import load_mock
from mcpeak.model.suite import load_suite_json
from mcpeak_recorder.model import CALL_TOOL, Exchange, Operation, ServerDescription
from tests.support.commands import start_command
from tests.support.dashboard import AWKWARD, tab_to
from tests.support.recordings import close, exchange, new_writer, record, request
from tests.support.workbench import WEATHER_SERVER, weather_api

VIEW = "recordings/view?file=a.session.db"
JSON = [("Content-Type", "application/json")]
PIXEL = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"


def record_weather(project):
    signed = request("/now?city=서울", headers=[("Authorization", "Bearer plum-7731-aa-fig")])
    body = {"now": {"sky": "맑음"}, "token": "kiwi-88310-bb", "map": "See https://maps.example/1."}
    cases = {
        "seoul": [exchange(signed, body, JSON, duration=0.2)],
        "atlantis": [exchange("https://other.example.test/x", "no such city", status=404)],
        "nuuk": [Exchange(request("/now"), None, "failed", "connection reset")],
    }
    record(project / "a.session.db", exchange(request("/login", "hello")), cases=cases)


def test_calls_are_walked_and_read_by_keyboard(page, project, check_page):
    record_weather(project)
    page.goto("recordings")
    tab_to(page, "a.session.db").press("Enter")
    detail = page.get_by_role("region", name="Detail")
    expect(detail.get_by_role("row", name="Authorization")).to_contain_text("request header")
    expect(detail).to_contain_text("https://maps.example/1")
    check_page(page)

    for shown in ("POST api.example.test", "done: seoul", "맑음"):
        page.keyboard.press("j")
        expect(detail).to_contain_text(shown)
    expect(page.locator("#timeline [aria-current]")).to_contain_text("city=서울")
    expect(detail.locator(".tree mark")).to_have_attribute("data-rule", "name")
    assert "kiwi-88310" not in page.content() and "plum-7731" not in page.content()
    check_page(page)

    page.reload()
    expect(page.locator("#timeline [aria-current]")).to_contain_text("city=서울")
    tab_to(page, "now:").press("Enter")
    expect(detail.get_by_text("맑음")).to_be_hidden()
    tab_to(page, "Response").press("ArrowRight")
    expect(detail.get_by_role("tabpanel")).to_contain_text("Authorization")
    page.click("#http-1")
    expect(detail.get_by_role("tabpanel")).to_contain_text("hello")
    page.keyboard.press("Escape")
    expect(detail).to_contain_text("Before you commit")
    page.go_back()
    expect(detail).to_contain_text("POST api.example.test")

    tab_to(page, "HTTP calls of start-up").press("Enter")
    expect(page.locator("#http-1")).to_be_hidden()
    page.goto(f"{VIEW}&http=4")
    expect(detail).to_contain_text("connection reset")


def test_search_and_chips_narrow_the_timeline_and_live_in_the_address(page, project):
    record_weather(project)
    page.goto(VIEW)
    rows = page.locator("#timeline .http")
    expect(page.locator(".chip", has_text="GET")).to_have_text("GET3")
    tab_to(page, "200").press("Space")
    expect(rows).to_have_count(2)
    tab_to(page, "404").press("Space")
    expect(rows).to_contain_text(["other.example.test"])
    page.keyboard.press("j")
    expect(page.locator("#detail")).to_contain_text("done: atlantis")
    page.reload()
    expect(rows).to_have_count(1)
    page.keyboard.type("/서울")
    expect(page.get_by_text("No call matches")).to_be_visible()
    tab_to(page, "404").press("Space")
    expect(rows).to_contain_text(["city=서울"])
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("서울")
    expect(page.locator("#detail")).to_contain_text("done: atlantis")


def test_long_lists_and_large_trees_load_as_they_are_needed(page, project):
    items = {"items": [{"n": n, "pad": "x" * 3000} for n in range(120)]}
    cases = {f"c{n}": [exchange()] for n in range(40)}
    record(project / "a.session.db", exchange(body=items), *[exchange()] * 5, cases=cases)
    page.goto(f"{VIEW}&http=1")
    tab_to(page, "Show more HTTP calls").press("Enter")
    expect(page.locator("#http-4")).to_be_focused()
    for last in ("#call-15", "#call-30", "#call-40"):
        page.focus(last)
    expect(page.locator("#timeline .http")).to_have_count(46)

    tab_to(page, "Open as a tree").press("Enter")
    expect(page.locator(".tree summary")).to_be_focused()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Show more (70 left)").press("Enter")
    expect(page.locator("summary", has_text="50:")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".tree")).to_contain_text("n: 50")
    expect(page.locator(".tree")).to_contain_text("and 1,000 more characters")

    page.goto(f"{VIEW}&http=40")
    expect(page.locator("#http-40")).to_be_in_viewport()
    tab_to(page, "Show from the start").press("Enter")
    expect(page.locator("#http-1")).to_be_focused()


def test_every_kind_of_body_is_shown_and_markup_stays_text(page, project, check_page):
    markup = f"<script>alert(1)</script><svg onload=alert(1)></svg>{AWKWARD}"
    writer = new_writer(project / "a.session.db")
    writer.describe_server(ServerDescription(info={"name": markup}, tools=[{"name": markup}]))
    call = writer.begin(Operation(method=CALL_TOOL, name=markup, params={markup: markup}), markup)
    bodies = {
        "application/json": {markup: [markup]},
        "text/html": markup,
        "image/svg+xml": markup,
        "text/event-stream": f"event: {markup}\ndata: {markup}\n\n",
        "image/gif": base64.b64decode(PIXEL),
        "application/zip": bytes(range(256)),
    }
    for kind, body in bodies.items():
        headers = [("Content-Type", kind), ("X-Note", markup)]
        sent = f"https://{'w' * 60}.example.test/?q={quote(markup)}"
        writer.add(exchange(sent, body, headers, interaction=call))
    writer.end(call, {"content": [{"type": "image", "mimeType": "image/gif", "data": PIXEL}]})
    close(writer)
    for number in (1, 2, 3, 4):
        page.goto(f"{VIEW}&http={number}")
        expect(page.locator("#response .viewer")).to_contain_text("<script>alert(1)</script>")
        expect(page.locator("main :is(img, script, [onload])")).to_have_count(0)
    check_page(page)
    for picture in ("http=5", "call=1"):
        page.goto(f"{VIEW}&{picture}")
        expect(page.locator("main img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator("#detail h2")).to_have_text(markup)
    check_page(page)
    page.goto(f"{VIEW}&http=6")
    expect(page.locator("#response")).to_contain_text("Binary data, not shown")


def test_a_recording_is_exported_as_har_suite_and_mock(page, project, check_page):
    record_weather(project)
    page.goto(VIEW)
    tab_to(page, "Export").press("Enter")
    with page.expect_download() as download:
        tab_to(page, "Download HAR").press("Enter")
    assert download.value.suggested_filename == "a.har"
    assert len(json.loads(download.value.path().read_bytes())["log"]["entries"]) == 4
    for kind in ("suite", "mock"):
        page.keyboard.press("Escape")
        tab_to(page, "Export").press("Enter")
        tab_to(page, f"Save as {kind}").press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(f"a.{kind}.json holds")
    check_page(page)
    assert load_suite_json(project / "a.suite.json")["cases"][-1]["operation"]["input"] == {
        "for": "nuuk"
    }
    load_mock(project / "a.mock.json")
    page.keyboard.press("Enter")
    page.wait_for_url("**/mock/edit?file=a.mock.json")


def test_a_recording_in_progress_grows_live(page, project):
    def ask(city):
        params = {"name": "get_weather", "arguments": {"city": city}}
        message = {"jsonrpc": "2.0", "id": city, "method": "tools/call", "params": params}
        print(json.dumps(message), file=wrapper.stdin, flush=True)
        assert "tempC" in wrapper.stdout.readline()

    command = (
        sys.executable,
        "-m",
        "mcpeak",
        "record",
        "--out",
        "a.session.db",
        "--",
        *WEATHER_SERVER,
    )
    with (
        weather_api() as api,
        start_command(*command, cwd=project, env={"WEATHER_API_URL": api}) as wrapper,
    ):
        ask("Lisbon")
        page.goto(VIEW)
        expect(page.locator(".page-head .badge")).to_have_text("Recording")
        page.click("#http-1")
        ask("서울")
        expect(page.locator("#http-2")).to_contain_text("서울")
        expect(page.locator("#totals")).to_contain_text("2 tool calls · 2 HTTP calls")
        expect(page.locator(".chip", has_text="GET")).to_have_text("GET2")
        expect(page.locator("#http-1")).to_be_focused()
        expect(page.locator("#http-1")).to_have_attribute("aria-current", "true")
        for last in (17, 19):
            for _ in range(last - page.locator("#timeline .tool").count()):
                ask("Nairobi")
            page.focus("#call-15")
            expect(page.locator("#timeline .tool")).to_have_count(last)
        page.keyboard.press("Escape")
        expect(page.locator("#detail")).to_contain_text("Before you commit")
        ask("Lisbon")
        expect(page.locator("#totals")).to_contain_text("20 tool calls")
        expect(page.locator("#detail")).to_contain_text("60 values hidden")
        expect(page.locator("#timeline [hx-trigger^=grown]")).to_have_count(1)
        wrapper.communicate()
    expect(page.locator(".page-head .badge")).to_have_count(0)
    expect(page.locator("#detail")).to_contain_text("60 values hidden")


def test_an_open_page_says_when_its_recording_is_replaced_or_deleted(page, project):
    path = project / "a.session.db"
    record(path, cases={"first": [exchange(body="old words")]})
    page.goto(VIEW)
    page.click("#http-1")
    expect(page.locator("#detail")).to_contain_text("old words")
    old_link = page.url
    path.rename(project / "aside")
    expect(page.locator("#file-state")).to_have_text("Cannot be read")
    expect(page.locator("#file-notice")).to_contain_text("There is no recording")
    (project / "aside").rename(path)
    expect(page.locator("#file-state")).to_be_empty()

    secret = request("/a", headers=[("Authorization", "Bearer plum-7731-aa-fig")])
    record(project / "b.db", cases={"second": [exchange(secret, "new words")], "third": []})
    (project / "b.db").replace(path)
    for _ in ("followed", "opened by an old link"):
        expect(page.locator("#file-notice")).to_contain_text("was replaced")
        expect(page.locator("#totals")).to_contain_text("2 tool calls")
        expect(page.locator("#detail")).to_contain_text("Authorization")
        page.goto(old_link)


def test_a_download_that_fails_says_why(page, project, console_errors):
    record(project / "a.session.db", exchange())
    page.goto(VIEW)
    (project / "a.session.db").unlink()
    page.get_by_role("button", name="Export").click()
    page.get_by_role("link", name="Download HAR").click()
    expect(page.locator(".toast")).to_contain_text("There is no recording")
    console_errors.clear()


def test_a_field_is_hidden_for_good_by_keyboard(page, project, check_page):
    record(project / "a.session.db", exchange(body={"badge": "Zk81qPw93LmXc7Rt"}))
    page.goto(VIEW)
    check_page(page)
    tab_to(page, "Hide field: badge").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Hide").press("Enter")
    expect(page.locator("#hidden-values")).to_contain_text("badge")
    assert b"Zk81" not in (project / "a.session.db").read_bytes()
