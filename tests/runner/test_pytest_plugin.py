import json
import re
import shlex
import sys

import pytest

from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.suites import (
    FAILS,
    HABITS,
    call,
    equals,
    flow,
    mcpeak_test,
    sent,
    step,
    write_suite,
)


def configure(folder, *lines, command=HABITS):
    entry = ["[[suite]]", 'files = "**/*.suite.json"', f"command = {json.dumps(command)}", *lines]
    (folder / "mcpeak.toml").write_text("\n".join(entry))


def pytest_in(folder, *words):
    quick = ["-q", "-p", "no:hypothesispytest", "-p", "no:anyio"]
    return run_command(sys.executable, "-m", "pytest", *quick, *words, cwd=folder).stdout


def test_collects_one_test_a_case_and_explains_failures(tmp_path):
    configure(tmp_path, command=[*HABITS, "banner"])
    doubtful = call("doubtful", "say", {"isError": True}, FAILS)
    write_suite(tmp_path, doubtful, call("bad", "say", {"body": "hi"}, equals("ho")))
    output = pytest_in(tmp_path)
    assert "1 failed, 1 passed, 2 warnings" in output
    assert 'expected "ho"\n  got      "hi"' in output
    assert "Rerun   pytest demo.suite.json::bad" in output
    assert "1 failed, 1 warning" in pytest_in(tmp_path, "demo.suite.json::bad")


def test_cases_with_odd_ids_can_be_run_again(tmp_path):
    configure(tmp_path)
    ids = ["a::b", ":a", "a[b]::c", "[", "a\nb", "a\ud800", "a%5B", "a[", "서울 a:b"]
    write_suite(tmp_path, call("fine", "say"), *(call(id, "say", {}, FAILS) for id in ids))
    reruns = re.findall("^Rerun +(.+)", pytest_in(tmp_path), re.MULTILINE)
    assert "\n9 failed in" in pytest_in(tmp_path, "--lf")
    assert "\n9 failed in" in pytest_in(tmp_path, *(shlex.split(line)[1] for line in reruns))


def test_xdist_spreads_suites_and_keeps_the_order_within_each(tmp_path):
    configure(tmp_path)
    for name in "ab":
        counts = (call(str(n), "count", {}, equals({"count": n}, "pid")) for n in range(1, 9))
        write_suite(tmp_path, *counts, name=name)
    output = pytest_in(tmp_path, "-n", "2", "-vv")
    assert "16 passed" in output
    assert "[gw0] [" in output and "[gw1] [" in output


def test_replays_the_recording_that_the_settings_name(tmp_path):
    with serve_api(lambda request: {"tempC": 21}) as api:
        recorded = call("recorded", "fetch", {"url": api.url}, equals({"tempC": 21}))
        mcpeak_test(tmp_path, write_suite(tmp_path, recorded), "--record-session", "a.db")
        write_suite(tmp_path, recorded, call("new", "fetch", {"url": f"{api.url}/new"}))
        configure(tmp_path, 'session = "a.db"', 'env = ["API_KEY"]')
        assert "1 failed, 1 passed" in pytest_in(tmp_path)
        configure(tmp_path, 'session = "a.db"', command=[*HABITS, f"{api.url}/login"])
        assert "1 passed, 1 deselected, 1 error" in pytest_in(tmp_path, "-k", "recorded")
    assert len(api.requests) == 1


@pytest.mark.full
def test_runs_flows_and_fails_one_whose_write_is_no_longer_sent(tracker, tmp_path):
    created = step("create", {"title": "{{unique}}"}, sent("POST", "/issues"), save={"n": "number"})
    cases = [flow("a", created, cleanup=[step("delete", {"number": "{{n}}"})])]
    write_suite(tmp_path, *cases, flow("b", step("die"), skip="Not yet"))
    configure(tmp_path, command=tracker.command)
    assert ("1 passed, 1 skipped in" in pytest_in(tmp_path), tracker.issues) == (True, {})
    configure(tmp_path, 'session = "a.db"', command=tracker.command)
    mcpeak_test(tmp_path, "--record-session", server=None)
    configure(tmp_path, 'session = "a.db"', command=[*tracker.command, "keeps"])
    output = pytest_in(tmp_path)
    assert "1 failed, 1 skipped in" in output and "DELETE" in output


@pytest.mark.parametrize(
    ("line", "case", "message"),
    [
        ("", call("a", "say", timeout=1), 'Did you mean "timeoutMs"?'),
        ('server = "other"', call("a", "say"), "a command, a url, both, or else a server"),
    ],
)
def test_a_broken_suite_or_entry_gets_a_clear_error(tmp_path, line, case, message):
    configure(tmp_path, line)
    write_suite(tmp_path, case)
    output = pytest_in(tmp_path)
    assert message in output and "1 error" in output and "UserError" not in output


def test_a_suite_that_no_entry_covers_is_an_error_only_when_asked_for(tmp_path):
    suite = write_suite(tmp_path, call("a", "say"))
    assert "no tests ran" in pytest_in(tmp_path)
    assert "No [[suite]] entry in mcpeak.toml covers" in pytest_in(tmp_path, suite)


def test_loads_nothing_in_a_project_that_does_not_use_it(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    ours = {name for name in sys.modules if name.startswith('mcpeak')}\n"
        "    assert ours == {'mcpeak', 'mcpeak.pytest_plugin'}\n"
    )
    assert "1 passed" in pytest_in(tmp_path)


def test_the_fixture_starts_mocks(mcpeak_mock, tmp_path):
    mock = mcpeak_mock([{"name": "add", "inputSchema": {"type": "object"}}])
    mock.on("add", {"a": 1}, {"sum": 1})
    suite = write_suite(tmp_path, call("a", "add", {"a": 1}, equals({"sum": 1})))
    assert mcpeak_test(tmp_path, suite, "--url", mock.url, server=None).returncode == 0
    assert len(mock.calls) == 1
