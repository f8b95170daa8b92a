"""`mcpeak test --update`."""

import json

import pytest

from tests.support.suites import (
    FAILS,
    call,
    equals,
    flow,
    mcpeak_test,
    step,
    suite_of,
    write_suite,
)

LAID_OUT = """{ "schemaVersion": 1, "id": "d", "name": "날씨",\r
\t"cases": [\r
\t\t{"id": "a", "name": "a", "operation": {"type": "callTool", "tool": "say",\r
\t\t  "input": {"body": "{\\"n\\": 2.50, \\"same\\": 1, \\"at\\": 9}"}},\r
\t\t "assertions": [{"type": "bodyEquals", "ignore": ["at"],\r
\t\t                 "expected": {"same": 1.0, "n": 1, "at": 0}}]}\r
\t] }"""


def expectations(folder):
    cases = json.loads((folder / "demo.suite.json").read_text())["cases"]
    steps = [each for case in cases for each in case.get("steps", [case])]
    checks = [check for each in steps for check in each["assertions"]]
    return [check["expected"] for check in checks if check["type"] == "bodyEquals"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_changes_only_the_value_that_differs(tmp_path, encoding):
    path = tmp_path / "d.suite.json"
    path.write_bytes(LAID_OUT.encode(encoding))
    done = mcpeak_test(tmp_path, path.name, "--update")
    assert (done.returncode, "Updated 1 assertion in d.suite.json." in done.stdout) == (0, True)
    assert path.read_bytes() == LAID_OUT.replace('"n": 1', '"n": 2.50').encode(encoding)


def test_a_flow_is_updated_in_one_run_and_passes_in_the_next(tracker, tmp_path):
    created = step("create", {"title": "t-{{unique}}"}, equals({}), save={"n": "number"})
    closed = step("close", {"number": "{{n}}"}, equals({"number": "{{n}}", "gone": 1}))
    suite = write_suite(tmp_path, flow("a", created, closed))
    assert mcpeak_test(tmp_path, suite, "--update", server=tracker.command).returncode == 0
    issue = {"number": "{{n}}", "title": "t-{{unique}}"}
    assert expectations(tmp_path) == [issue | {"state": "open"}, issue | {"state": "closed"}]
    assert mcpeak_test(tmp_path, suite, server=tracker.command).returncode == 0


def test_takes_no_secret_and_no_unexpected_error(tmp_path):
    secret = "quince-5512-Zq7x"
    suite = write_suite(
        tmp_path,
        call("early", "say", {"body": "saw " + secret}, equals("old")),
        call("mixed", "say", {"body": {"n": 2, "password": "hunter-22"}}, equals({"n": 1})),
        call("errs", "say", {"body": "It is down.", "isError": True}, equals("old")),
        call("refuses", "say", {"body": "No.", "isError": True}, FAILS, equals("old")),
        flow("braces", step("say", {"body": "{{{{x}} {{env.WORD}}"}, equals("old"))),
    )
    done = mcpeak_test(tmp_path, suite, "--update", env={"MY_TOKEN": secret, "WORD": "plainword"})
    assert expectations(tmp_path) == ["old", {"n": 2}, "old", "No.", "{{{{x}} {{env.WORD}}"]
    assert done.returncode == 1
    assert "--update writes no credential or placeholder, as at password" in done.stdout


def test_a_secret_that_a_later_case_reveals_is_not_written(tracker, tmp_path):
    document = suite_of(
        call("early", "create", {"title": "x"}, equals({})),
        call("late", "login", {"password": "p"}),
    )
    tracker.handler = lambda request: {
        "access_token" if "login" in request.path else "a": "zq7" * 6
    }
    (tmp_path / "demo.suite.json").write_text(json.dumps(document))
    done = mcpeak_test(tmp_path, "demo.suite.json", "--update", server=tracker.command)
    assert (done.returncode, expectations(tmp_path)) == (1, [{}])
    assert "not written" in done.stdout


@pytest.mark.full
def test_a_replay_gives_no_placeholder_and_nothing_after_a_miss(tracker, tmp_path):
    login = call("login", "login", {"password": "p"}, equals({"access_token": "old"}))
    words = [write_suite(tmp_path, login), "--record-session", "a.db"]
    mcpeak_test(tmp_path, *words, server=tracker.command)
    missed = call("new", "read", {"number": "1"}, FAILS, equals("old"))
    words = [write_suite(tmp_path, login, missed), "--session", "a.db", "--update"]
    assert mcpeak_test(tmp_path, *words, server=tracker.command).returncode == 1
    assert expectations(tmp_path) == [{"access_token": "old"}, "old"]


def test_events_say_what_would_be_accepted(tmp_path):
    suite = write_suite(tmp_path, call("a", "say", {"body": "new"}, equals("old")))
    lines = mcpeak_test(tmp_path, suite, "--events", "--case", "a").stdout.splitlines()
    update = {"path": "assertions[0].expected", "before": "old", "after": "new"}
    assert (json.loads(lines[2])["updates"], expectations(tmp_path)) == ([update], ["old"])
