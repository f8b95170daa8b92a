import json
import re
import shlex
import socket
import sys

from playwright.sync_api import expect

from mcpeak.protocol.client.client import START_SECONDS
from mcpeak_recorder.model import Exchange
from tests.support.api import serve_api
from tests.support.commands import ROOT, run_command, wait_until
from tests.support.dashboard import hold
from tests.support.editor import (
    TOOL,
    answer,
    api_body,
    card,
    journals,
    open_mock,
    press,
    read,
    save,
    write_mock,
    write_recording,
)
from tests.support.recordings import exchange, request

SDK_SERVER = '''
import json, os
from urllib.request import Request, urlopen
from mcp.server import MCPServer

server = MCPServer("weather")

@server.tool(structured_output=False)
def get_weather(city: str) -> str:
    """The weather now."""
    key = {"Authorization": "Bearer " + os.environ["API_KEY"]}
    with urlopen(Request(f"{os.environ['API_URL']}/now?city={city}", headers=key)) as response:
        return json.dumps(json.load(response)["current"])

server.run()
'''


def picker(page):
    press(page, "Import from recording")
    dialog = page.get_by_role("dialog", name="Import from recording")
    expect(dialog).to_be_visible()
    return dialog


def test_record_an_sdk_server_import_save_and_serve(page, project):
    call = {"type": "callTool", "tool": "get_weather", "input": {"city": "Oslo"}}
    checks = [{"type": "bodyEquals", "expected": api_body("Oslo")["current"]}]
    cases = [{"id": "oslo", "name": "Oslo", "operation": call, "assertions": checks}]
    suite = {"schemaVersion": 1, "id": "w", "name": "W", "cases": cases}
    (project / "w.suite.json").write_text(json.dumps(suite))
    (project / "server.py").write_text(SDK_SERVER)
    test = ["mcpeak", "test", "w.suite.json"]
    with serve_api(lambda _: api_body("Oslo"), tls=True) as api:
        env = {"API_URL": api.url, "API_KEY": "plum-7731-aa", "SSL_CERT_FILE": api.ca_file}
        flags = ["--record-session", "w.session.db", "--env", "API_URL", "--env", "API_KEY"]
        recorded = run_command(
            *test, *flags, "--", sys.executable, "server.py", env=env, cwd=project
        )
    assert recorded.returncode == 0, recorded.stdout + recorded.stderr

    page.goto("./")
    page.get_by_role("navigation").get_by_role("link", name="Mock").click()
    press(page, "New mock")
    page.wait_for_url("mock/edit?*")
    page.get_by_label("File name").fill("w")
    press(page, "Add tool")
    page.get_by_label("Name", exact=True).fill("get_weather")
    press(page, "Add response")
    page.get_by_label("Arguments", exact=True).fill('{"city": "Oslo"}')
    press(page, "Use this part: current", within=picker(page))
    expect(page.get_by_role("article").get_by_text(f"GET {api.url}/")).to_be_visible()
    save(page)

    served = run_command(*test, "--", "mcpeak-mock", "w.mock.json", cwd=project)
    assert served.returncode == 0, served.stdout + served.stderr
    assert "1 passed" in served.stdout


def test_a_body_fills_one_result_and_says_where_it_came_from(page, project, check_page):
    failed = Exchange(request("https://down.example.test/"), None, "failed", "refused")
    hung = Exchange(request("https://slow.example.test/"), None, "unfinished")
    recording = write_recording(project / "w.session.db", extra=[failed, hung])
    path, before = open_mock(page, write_mock(project)), recording.read_bytes()
    dialog = picker(page)
    calls = dialog.locator(".call")
    expect(calls).to_contain_text(["서울", "Oslo", "failed", "unfinished"])
    expect(calls.nth(2)).to_be_disabled()
    expect(calls.nth(3)).to_be_disabled()
    body = dialog.get_by_role("form", name="External body")
    expect(body).to_contain_text('station: "서울"')
    check_page(page)

    page.keyboard.press("j")
    expect(body).to_contain_text('station: "Oslo"')
    press(page, "Use this", within=body)
    press(page, "Cancel")
    expect(page.locator("#state")).to_have_text("Saved")
    press(page, "Use this", within=body)
    press(page, "Replace")

    filled = card(page, "Response 1")
    expect(filled).to_contain_text("in w.session.db")
    expect(filled).to_contain_text("what the server received from its API, not what it answered")
    expect(filled.get_by_role("listitem")).to_have_text("https://weather.example/terms")
    check_page(page)
    save(page)
    assert read(path)["responses"] == [
        answer("서울", api_body("Oslo")),
        answer("Oslo", {"tempC": 4}),
    ]
    assert recording.read_bytes() == before

    press(page, "Undo import")
    expect(filled.get_by_label("Result", exact=True)).to_have_value('{\n  "tempC": 21\n}')
    expect(filled).not_to_contain_text("w.session.db")


def test_ticked_fields_and_the_real_answer_give_the_servers_shape(page, project):
    write_recording(project / "w.session.db")
    open_mock(page, write_mock(project))
    result = page.get_by_label("Result", exact=True)
    result.fill("")
    dialog = picker(page)
    for field in ("sky", "celsius"):
        press(page, f"Keep current.{field}", role="checkbox", key="Space")
    expect(dialog.locator(".shaped pre")).to_contain_text("celsius")
    press(page, "Use ticked fields")
    expect(result).to_have_value('{\n  "celsius": 21.5,\n  "sky": "clear"\n}')

    press(page, "Use this", within=picker(page).get_by_role("form", name="Server's answer"))
    press(page, "Replace")
    expect(result).to_have_value('{\n  "city": "서울",\n  "tempC": 21.5\n}')
    expect(card(page, "Response 1")).to_contain_text("the server's real answer")


def test_ctrl_s_saves_an_import_that_is_still_on_its_way(page, project):
    write_recording(project / "w.session.db")
    path = open_mock(page, write_mock(project))
    release = hold(page, "**/use?*")
    press(page, "Use this", within=picker(page).get_by_role("form", name="External body"))
    press(page, "Replace")
    page.keyboard.press("Control+s")
    with page.expect_response("**/save"):
        release()
    assert read(path)["responses"][0]["result"] == api_body("서울")


def test_a_slow_creation_shows_that_it_is_at_work_and_makes_one_mock(page, project):
    write_recording(project / "w.session.db")
    page.goto("mock")
    release = hold(page, "**/from-recording")
    create = page.get_by_role("button", name="Create mock")
    create.dblclick()
    expect(create).to_be_disabled()
    bar = "frame => getComputedStyle(frame, '::after').visibility"
    wait_until(lambda: page.locator(".frame").evaluate(bar) == "visible")
    release()
    expect(page.get_by_role("article")).to_have_count(3)
    assert len(journals(project)) == 1


def test_the_picker_pages_searches_and_gets_past_a_broken_recording(page, project):
    markup = "<svg onload=alert(1)><script>alert(1)</script>"
    svg = exchange("https://art.example.test/", markup, [("Content-Type", "image/svg+xml")])
    write_recording(project / "w.session.db", [f"town {n}" for n in range(20)], extra=[svg])
    (project / "broken.session.db").write_text("not a database")
    open_mock(page, write_mock(project))
    dialog = picker(page)
    dialog.get_by_label("Recording", exact=True).select_option("broken.session.db")
    expect(dialog).to_contain_text("is not an MCPeak recording")
    dialog.get_by_label("Recording", exact=True).select_option("w.session.db")
    press(page, "Show more", within=dialog.get_by_role("group", name="For this card's tool"))
    expect(dialog.get_by_role("button", name="town 19")).to_be_visible()
    dialog.get_by_label("Search calls").fill("art.example")
    expect(dialog.locator("#preview pre")).to_have_text(markup)
    press(page, "Use this")
    press(page, "Replace")
    expect(page.get_by_label("Result", exact=True)).to_have_value(markup)


def test_a_mock_is_made_from_chosen_calls_and_gains_more_later(page, project, check_page):
    write_recording(project / "w.session.db", ["Oslo", "서울", *["Oslo"] * 23, "Quito"])
    page.goto("mock")
    press(page, "Choose calls", role="link")
    press(page, "Show more")
    page.get_by_role("checkbox", name="Quito").check()
    check_page(page)
    page.get_by_label("Search calls").fill("서울")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_role("checkbox", name="서울").check()
    press(page, "Use ticked calls")
    expect(page.get_by_role("article")).to_have_count(3)

    press(page, "Add from recording")
    expect(page.get_by_role("checkbox", name="서울")).to_be_visible()
    check_page(page)
    press(page, "Use all calls")
    expect(page.locator(".toast")).to_contain_text("The mock already answered 2 calls")
    save(page)
    answers = [answer(city, {"city": city, "tempC": 21.5}) for city in ("서울", "Quito", "Oslo")]
    assert read(project / "w.mock.json") == {"tools": [TOOL], "responses": answers}


def test_tools_are_imported_from_a_server(page, project, check_page):
    server = ROOT / "examples" / "weather" / "server.py"
    configured = {"command": sys.executable, "args": [str(server)]}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"weather": configured}}))
    path = open_mock(page, write_mock(project))
    press(page, "Import from server")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(shlex.join([sys.executable, str(server)]))
    dialog.get_by_label("Server", exact=True).select_option("typed")
    dialog.get_by_label("Command or URL").fill("no-such-server --stdio")
    press(page, "Import tools")
    expect(dialog.get_by_role("alert")).to_contain_text("no-such-server")
    check_page(page)

    dialog.get_by_label("Server", exact=True).select_option("configured:weather")
    press(page, "Import tools")
    expect(page.get_by_text("Added 1 tool and updated 1.")).to_be_visible()
    expect(card(page, "Tool 1")).to_contain_text(re.compile("current temperature"))
    press(page, "Undo import")
    expect(card(page, "Tool 2")).to_have_count(0)
    save(page)
    assert read(path)["tools"] == [TOOL]


def test_cancelling_ends_a_hung_server_and_frees_the_editor(page, project):
    path = open_mock(page, write_mock(project, answer("Oslo", 1)))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # The connection lasts as long as the server's process.
        hang = f"import socket; socket.create_connection({listener.getsockname()}).recv(1)"
        press(page, "Import from server")
        page.get_by_label("Command or URL").fill(shlex.join([sys.executable, "-c", hang]))
        press(page, "Import tools")
        expect(page.get_by_text("Waiting for the server")).to_be_visible()
        with listener.accept()[0] as life:
            press(page, "Cancel")
            life.settimeout(START_SECONDS / 2)
            assert life.recv(1) == b""
    card(page, "Response 1").get_by_label("Result", exact=True).fill("2")
    save(page)
    assert read(path)["responses"] == [answer("Oslo", 2)]
