"""Many suites: those of `mcpeak.toml`, at once, and in one recording."""

import json
import threading
from xml.etree import ElementTree

import pytest

from tests.support.api import serve_api
from tests.support.backends import free_port
from tests.support.suites import FAILS, HABITS, call, equals, mcpeak_test, write_suite


def configure(folder, *entries):
    tables = (f"[[suite]]\ncommand = {json.dumps(HABITS)}\n{entry}" for entry in entries)
    (folder / "mcpeak.toml").write_text("\n".join(tables))


def run(folder, *words):
    return mcpeak_test(folder, *words, server=None)


def fetches(api, case_id, *assertions):
    return call(case_id, "fetch", {"url": f"{api.url}/?q={case_id}"}, *assertions)


def test_alone_it_records_replays_and_runs_live(tmp_path):
    configure(tmp_path, 'files = "tests/*"\nsession = "tests/a.db"', 'files = "live.*"')
    for folder in ("tests/deep", "node_modules", "other"):
        (tmp_path / folder).mkdir(parents=True)
    with serve_api(lambda request: {"n": 1}) as api:
        write_suite(tmp_path / "tests/deep", fetches(api, "one", equals({"n": 1})))
        write_suite(tmp_path, call("two", "say"), name="live")
        write_suite(tmp_path / "other", call("never", "die"))
        assert "2 passed  (2 total)" in run(tmp_path, "--record-session").stdout
        assert "2 passed  (2 total)" in run(tmp_path / "tests").stdout
        assert len(api.requests) == 1
        assert "--force" in run(tmp_path, "--record-session").stderr
        assert run(tmp_path, "--record-session", "--force").returncode == 0
        assert run(tmp_path, "--live", "-k", "one").returncode == 0
        write_suite(tmp_path / "tests", fetches(api, "new"), name="more")
        assert "Rerun   mcpeak test tests/more.suite.json -k new\n" in run(tmp_path).stdout
        assert run(tmp_path, "--record-missing").returncode == 0
        assert (run(tmp_path).returncode, len(api.requests)) == (0, 4)


@pytest.mark.full
def test_entries_may_share_a_recording(tmp_path):
    configure(tmp_path, *(f'files = "{name}.*"\nsession = "all.db"' for name in "ab"))
    with serve_api(lambda request: {}) as api:
        for name in "ab":
            write_suite(tmp_path, fetches(api, name), name=name)
        assert run(tmp_path, "--record-session", "-j", "2").returncode == 0
    assert "2 passed" in run(tmp_path).stdout


@pytest.mark.parametrize(
    ("entries", "words", "message"),
    [
        ([], [], "No suite was named"),
        ([], ["demo.suite.json"], "No server was named for demo.suite.json"),
        (['files = "tests/*"'], [], "No *.suite.json file matches"),
        ([""], ["--record-session"], "--record-session needs a path"),
        ([""], ["--junit", "demo.suite.json"], "would overwrite"),
        ([""], ["--junit", "demo.suite.json", "other.suite.json"], "Is its path missing?"),
        ([""], ["--record-session", "demo.suite.json", "--force"], "would overwrite"),
        ([""], ["--record-session", "demo.suite.json", "other.suite.json", "--force"], "missing?"),
        ([""], ["--junit", "mcpeak.toml"], "would overwrite"),
        ([""], ["--junit", "x.db", "--record-session", "./x.db"], "would overwrite"),
        (['session = "x.db"'], ["--junit", "x.db", "--record-session"], "would overwrite"),
        ([""], ["--case", "alp"], 'Did you mean "alpha"?'),
        ([""], ["-j", "0"], "1 or more"),
    ],
)
def test_a_slip_is_refused_and_changes_no_file(tmp_path, entries, words, message):
    configure(tmp_path, *entries)
    for name in ("demo", "other"):
        write_suite(tmp_path, call("alpha", "say"), name=name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(tmp_path, *words)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.full
def test_recording_one_case_again_keeps_the_others(tmp_path):
    configure(tmp_path, 'session = "a.db"')
    with serve_api(lambda request: {"n": len(api.requests)}) as api:
        write_suite(tmp_path, fetches(api, "a"), fetches(api, "b"))
        run(tmp_path, "--record-session")
        assert run(tmp_path, "-k", "b", "--record-session", "a.db", "--force").returncode == 0
    write_suite(tmp_path, fetches(api, "a", equals({"n": 1})), fetches(api, "b", equals({"n": 3})))
    assert "2 passed" in run(tmp_path).stdout


def test_suites_run_at_once_and_are_reported_in_order(tmp_path):
    configure(tmp_path, "")
    all_waiting = threading.Barrier(3, timeout=20)
    with serve_api(lambda request: {"waited": all_waiting.wait() >= 0}) as api:
        for name in "abc":
            cases = [fetches(api, name, equals({"waited": True})), call("bad", "say", {}, FAILS)]
            write_suite(tmp_path, *cases, name=name)
        done = run(tmp_path, "-j", "3", "--junit", "j.xml")
    marks = [line.strip() for line in done.stdout.splitlines() if line.startswith(("  ✓", "  ✗"))]
    assert marks == ["✓ a", "✗ bad", "✓ b", "✗ bad", "✓ c", "✗ bad"]
    assert ElementTree.parse(tmp_path / "j.xml").getroot().get("failures") == "3"


@pytest.mark.full
def test_suites_replay_at_once_from_one_recording(tmp_path):
    configure(tmp_path, 'session = "a.db"')
    with serve_api(lambda request: {"path": request.path}) as api:
        for name in "abc":
            write_suite(tmp_path, fetches(api, name, equals({"path": f"/?q={name}"})), name=name)
        assert "one after another" in run(tmp_path, "-j", "3", "--record-session").stdout
    done = run(tmp_path, "-j", "3", "--json")
    assert (done.returncode, json.loads(done.stdout)["recording"]["replayed"]) == (0, 3)
    assert "unused" not in done.stderr


def test_the_last_lines_name_the_tools_that_no_suite_called(tmp_path):
    configure(tmp_path, "")
    write_suite(tmp_path, call("a", "say"), call("b", "hang", skip="Slow"), name="a")
    write_suite(tmp_path, call("c", "count"), name="b")
    uncalled = json.loads(run(tmp_path, "--json", "-j", "2").stdout)["uncalledTools"]
    assert {"hang", "die"} <= set(uncalled) and not {"say", "count"} & set(uncalled)
    assert "No case called" not in run(tmp_path, "-k", "a").stdout


def test_junit_names_are_unique(tmp_path):
    configure(tmp_path, "")
    write_suite(tmp_path, *(call(id, "say") | {"name": "Same"} for id in "ab"))
    (tmp_path / "copy.suite.json").write_bytes((tmp_path / "demo.suite.json").read_bytes())
    run(tmp_path, "--junit", "j.xml")
    cases = ElementTree.parse(tmp_path / "j.xml").iter("testcase")
    assert len({(case.get("classname"), case.get("name")) for case in cases}) == 4


@pytest.mark.full
def test_suites_whose_server_listens_on_one_port_take_turns(tmp_path):
    port = free_port()
    tool = {"name": "t", "inputSchema": {"type": "object"}}
    responses = [{"tool": "t", "result": "done", "delayMs": 200}]
    (tmp_path / "m.json").write_text(json.dumps({"tools": [tool], "responses": responses}))
    suites = [write_suite(tmp_path, call("a", "t"), name=name) for name in "ab"]
    words = [*suites, "-j", "2", "--url", f"http://127.0.0.1:{port}/mcp"]
    done = mcpeak_test(tmp_path, *words, server=["mcpeak-mock", "m.json", "--http", "--port", port])
    assert (done.returncode, "one after another" in done.stdout) == (0, True), done.stderr


@pytest.mark.full
def test_two_files_with_one_suite_id_are_recorded_unless_their_cases_clash(tmp_path):
    configure(tmp_path, 'session = "a.db"')
    (tmp_path / "more").mkdir()
    with serve_api(lambda request: {}) as api:
        write_suite(tmp_path, fetches(api, "a"))
        write_suite(tmp_path / "more", fetches(api, "a"))
        assert "Give each suite an id of its own." in run(tmp_path, "--record-session").stderr
        write_suite(tmp_path / "more", fetches(api, "b"))
        assert run(tmp_path, "--record-session").returncode == 0
    assert "2 passed" in run(tmp_path).stdout
