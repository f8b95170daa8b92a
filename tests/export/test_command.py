import time

import pytest

from mcpeak.protocol.results import text_result
from tests.support.api import serve_api
from tests.support.contracts import recording_of, tool_with
from tests.support.published import NAMES, TOKEN, published_server
from tests.support.scripted import Project
from tests.support.suites import flow, includes, step, write_suite
from tests.support.workbench import Workbench

EXPORT = ["session", "export", "run.session.db", "--mock", "m.json", "--suite", "s.json"]
REPLAY = ["test", "s.json", "--session", "run.session.db"]
TOOLS = """
import time

def stamped(url):
    return {"answer": send(url), "at": time.time_ns()}

def clock(url):
    return {"answer": send(url), "time": int(time.time() * 2)}

def quote(url, token):
    return {"symbol": token, "price": send(f"{url}/?symbol={token}")}

def login(password):
    return f"{password} is wrong"

def versioned(url):
    return send(f"{url}/?version=1")
"""


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


def recorded(bench, tool):
    project = Project(bench.folder)
    project.python(TOOLS)
    with serve_api(lambda request: {"sky": "clear"}) as api:
        project.calls((tool, {"url": api.url}))
        project.record()
    return project.command


def test_the_server_loosens_what_differs_in_replay(bench):
    server = recorded(bench, "stamped")
    bench.run(*EXPORT)
    assert "1 failed" in bench.run(*REPLAY, "--", *server, status=1)
    assert "--force" in bench.run(*EXPORT, "--", *server, status=2)
    assert "case-0 is loose about at" in bench.run(*EXPORT, "--force", "--", *server)
    bench.run(*REPLAY, "--", *server)
    bench.run("test", "s.json", "--", "mcpeak-mock", "m.json")


def test_what_follows_from_the_clock_is_loosened_though_replay_would_repeat_it(bench):
    server = recorded(bench, "clock")
    time.sleep(0.5)
    assert "case-0 is loose about time" in bench.run(*EXPORT, "--", *server)


def test_an_answer_may_echo_a_short_argument_with_a_secret_name(bench):
    project = Project(bench.folder)
    project.python(TOOLS)
    with serve_api(lambda request: {"usd": 1}) as api:
        quotes = [("quote", {"url": api.url, "token": token}) for token in ("ETH", "BTC")]
        project.calls(*quotes, ("login", {"password": "hunter2"}))
        project.record()
    bench.run(*EXPORT)
    assert "hunter2" not in str([bench.read("m.json"), bench.read("s.json")])
    assert "3 passed" in bench.run("test", "s.json", "--", "mcpeak-mock", "m.json")
    assert "3 passed" in bench.run(*REPLAY, "--", *project.command)


def test_a_miss_is_named_and_loosens_nothing(bench):
    server = recorded(bench, "versioned")
    Project(bench.folder).python(TOOLS.replace("version=1", "version=2"))
    output = bench.run(*EXPORT, "--", *server)
    assert "case-0 fails in replay" in output and "query.version" in output
    assert bench.read("s.json")["cases"][-1]["assertions"][1].keys() == {"type", "expected"}


def test_destructive_tools_are_not_replayed_unless_asked(bench):
    tool = {"name": "erase", "inputSchema": {}, "annotations": {"destructiveHint": True}}
    server = ["--", "mcpeak-mock", "erase.json"]
    bench.write("erase.json", {"tools": [tool], "responses": [{"tool": "erase", "result": "gone"}]})
    Project(bench.folder).calls(("erase", {}))
    bench.run("test", "suite.json", "--record-session", "run.session.db", *server)
    bench.write(
        "erase.json", {"tools": [tool], "responses": [{"tool": "erase", "result": "again"}]}
    )
    assert "not replayed" in (output := bench.run(*EXPORT, *server)) and "loose" not in output
    assert "is loose" in bench.run(*EXPORT, "--force", "--include-destructive", *server)


def test_the_recording_is_never_overwritten(bench):
    assert "would overwrite" in bench.run(
        *EXPORT[:3], "--force", "--mock", "./run.session.db", status=2
    )


@pytest.mark.full
@pytest.mark.node
@pytest.mark.parametrize("name", NAMES)
def test_a_published_server_exports_a_mock_and_a_suite_that_pass(bench, name):
    with published_server(name) as published:
        server = [*published.flags(), "--", *published.command]
        published.write_suite(bench.folder / "suite.json")
        bench.env = published.recording_env()
        bench.run("test", "suite.json", "--record-session", "run.session.db", *server)
    bench.env = published.settings
    bench.run(*EXPORT, *server)
    cases = [one for one in bench.read("s.json")["cases"] if "tool" in one["operation"]]
    assert [len(case["assertions"]) for case in cases] == [2] * len(published.calls)
    assert TOKEN not in str([bench.read("m.json"), cases])
    bench.run("test", "s.json", "--", "mcpeak-mock", "m.json")
    bench.run(*REPLAY, *server)


def test_one_file_takes_one_export(bench):
    assert "which --har writes" in bench.run(*EXPORT[:3], "--har", "o", "--mock", "./o", status=2)


def on_mock(bench, *calls, status=0):
    Project(bench.folder).calls(*calls)
    return bench.run("test", "suite.json", "--", "mcpeak-mock", "m.json", status=status)


def test_ids_from_a_suite_stay_and_each_get_their_own_answer(bench):
    project = Project(bench.folder)
    project.python("""
        def price(url, token):
            return {"token": token, "usd": json.loads(send(f"{url}/?token={token}")[1])["usd"]}

        def sheet(url, spreadsheet_id):
            return json.loads(send(f"{url}/sheets/{spreadsheet_id}/values")[1])
    """)
    coins = [
        "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48",
        "0xdAC17F958D2ee523a2206206994597C13D831ec7",
    ]
    sheet = "1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms"
    with serve_api(lambda request: {"usd": request.path[-1], "spreadsheetId": sheet}) as api:
        calls = [("price", {"url": api.url, "token": coin}) for coin in coins]
        project.calls(*calls, ("sheet", {"url": api.url, "spreadsheet_id": sheet}))
        project.record()
    assert "redacted" not in bench.run(*EXPORT) + str(mock := bench.read("m.json"))
    assert [response["result"]["usd"] for response in mock["responses"]] == ["8", "7", "s"]
    assert "no response" in on_mock(bench, ("price", {"url": api.url, "token": "0x1"}), status=1)


def test_later_rules_hide_more_and_a_note_names_each_placeholder(bench):
    answer = text_result({"email": "ada@example.test", "keys": [{"api_key": "kiwi-88310"}]})
    recording_of(bench.folder, [], [("whoami", {}, answer)]).rename(bench.folder / EXPORT[2])
    (bench.folder / "mcpeak.toml").write_text('[redaction]\nnames = ["email"]\n')
    assert "in whoami: result.email, result.keys[0].api_key." in bench.run(*EXPORT)
    assert "ada@" not in str([bench.read("m.json"), bench.read("s.json")])


def test_an_export_into_a_definition_keeps_its_layout_and_edits(bench):
    def export(**answers):
        (bench.folder / "calls.session.db").unlink(missing_ok=True)
        calls = [("get", {"city": city}, text_result(text)) for city, text in answers.items()]
        recording = recording_of(bench.folder, [tool_with({"city": {}}, name="get")], calls)
        return bench.run("session", "export", recording, "--mock", "m.json")

    export(Oslo="cold", Rome="warm", Lima="mild", Kyiv="wet")
    document = bench.read("m.json")
    document["responses"][0] |= {"result": "freezing", "note": "mine"}
    document["responses"][1]["delayMs"] = 5
    del document["responses"][2]
    document["tools"][0]["description"] = "Mine."
    bench.write("m.json", document)
    notes = export(Oslo="cool", Rome="hot", Lima="dry", Baku="windy")
    assert "Kept your answer of the response to get" in notes and "stays deleted" in notes
    merged = bench.read("m.json")
    assert [each["result"] for each in merged["responses"]] == ["freezing", "hot", "wet", "windy"]
    assert (merged["responses"][1]["delayMs"], merged["tools"][0]["description"]) == (5, "Mine.")
    assert "\n" not in (text := (bench.folder / "m.json").read_text())
    export(Oslo="cool", Rome="hot", Lima="dry", Baku="windy")
    assert (bench.folder / "m.json").read_text() == text


def test_a_file_that_is_no_definition_is_not_exported_into(bench):
    recording = recording_of(bench.folder, [], [("t", {}, text_result("hi"))])
    bench.write("package.json", {"name": "mine"})
    assert "--force" in bench.run(
        "session", "export", recording, "--mock", "package.json", status=2
    )
    assert bench.read("package.json") == {"name": "mine"}


@pytest.mark.full
def test_a_suite_with_unique_values_passes_on_its_own_mock(bench):
    project = Project(bench.folder)
    project.python("""
        notes = {}

        def create_note(title):
            notes[len(notes) + 1] = {"id": len(notes) + 1, "title": title, "state": "open"}
            return notes[len(notes)]

        def close_note(id):
            notes[id]["state"] = "closed"

        def get_note(id):
            return notes[id]
    """)
    title, note = "try-{{unique}}", {"id": "{{n}}"}
    steps = [
        step("create_note", {"title": title}, save={"n": "id"}),
        step("get_note", note, includes({"title": title, "state": "open"})),
        step("close_note", note),
        step("get_note", note, includes({"title": title, "state": "closed"})),
    ]
    suite = write_suite(bench.folder, flow("first", *steps), flow("second", *steps))
    bench.run("test", suite, "--record-session", "run.session.db", "--", *project.command)
    bench.run(*EXPORT)
    for name in (suite, "s.json"):
        bench.run("test", name, "--", "mcpeak-mock", "m.json")
    bench.run("test", suite, "--case", "second", "--", "mcpeak-mock", "m.json")
    assert bench.read("s.json")["cases"][-1]["steps"][0]["operation"]["input"] == {"title": title}
