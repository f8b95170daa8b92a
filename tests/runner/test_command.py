"""`mcpeak test`, run as users run it."""

import json
import os
import pty
import shlex
import sys
from xml.etree import ElementTree

import pytest

from mcpeak import ANY, create_mock_server
from tests.support.api import serve_api
from tests.support.commands import run_command, start_command
from tests.support.suites import (
    FAILS,
    HABITS,
    assert_snapshot,
    call,
    equals,
    listing,
    matches,
    mcpeak_test,
    statuses,
    write_suite,
)

FORECAST = {"city": "서울", "days": [{"tempC": 21}], "text": "Clear all day. " * 9 + "Dry."}
WANTED = {"city": "서울", "days": [{"tempC": 20}, {}], "text": "Clear all day. " * 9 + "Wet."}
MIXED = [
    listing("listed", "say") | {"name": "The tool is listed"},
    listing("misspelt", "histroy"),
    call("differs", "say", {"body": FORECAST}, equals(WANTED), matches({"required": ["sky"]})),
    call("errs", "say", {"body": "No <b>\x1b[2J\nluck", "isError": True, "log": "at line 7\n"}),
    call("doubtful", "say", {"body": "KeyError: 'a'", "isError": True}, FAILS),
    call("dies", "die", {"log": "out of memory"}),
    call("untyped", "typed", {"structuredContent": {"n": "1"}, "content": []}),
    call("slow", "ignore", timeoutMs=30),
]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    words = [write_suite(folder, *MIXED), "--json", "--junit", "out/junit.xml"]
    return folder, mcpeak_test(folder, *words, server=[*HABITS, "banner"])


def test_failures_as_people_see_them(mixed):
    _, done = mixed
    assert done.returncode == 1
    assert_snapshot("failures.txt", done.stderr)


def test_the_json_report(mixed):
    report = json.loads(mixed[1].stdout)
    assert (report["suite"], report["status"]) == ({"id": "demo", "name": "Demo"}, "failed")
    counts = {"passed": 2, "failed": 5, "timedOut": 1, "skipped": 0, "cancelled": 0, "notRun": 0}
    assert report["summary"] == {"total": 8, **counts, "rejectionUnverified": 1}
    assert [case["spec"] for case in report["cases"]] == MIXED
    errs, slow = report["cases"][3], report["cases"][7]
    assert errs["operation"] == {"status": "completed", "timeoutMs": 60_000}
    mismatch = {"code": "IS_ERROR_MISMATCH", "expected": False, "actual": True}
    assert errs["assertions"][0]["diagnostic"].items() > mismatch.items()
    assert slow["operation"]["diagnostic"]["code"] == "CASE_TIMEOUT"
    assert slow["assertions"][0]["status"] == "notRun"


def test_the_junit_report(mixed):
    (suite,) = ElementTree.parse(mixed[0] / "out/junit.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["8", "4", "2"]
    assert (suite[0].get("classname"), suite[0].get("name")) == ("demo", "The tool is listed")
    assert [fault.tag for fault in (*suite[3], *suite[5], *suite[7])] == ["failure", *["error"] * 2]
    assert "No <b>\\u001b[2J" in suite[3][0].text


def test_reports_lose_a_secret_that_a_later_case_reveals(tmp_path):
    secret = "pear&5512-<x>"
    early = call("early", "say", {"body": f"saw {secret}"}, FAILS)
    suite = write_suite(tmp_path, early, call("late", "say", {"body": {"password": secret}}))
    done = mcpeak_test(tmp_path, suite, "--json", "--junit", "junit.xml")
    assert statuses(done) == {"early": "failed", "late": "passed"}
    assert "5512" not in done.stdout + (tmp_path / "junit.xml").read_text()


def test_the_rerun_command_runs_that_case_alone(tmp_path):
    cases = [call("-it's", "say", {}, FAILS), call("-it's too", "say")]
    server = ["--command", HABITS[0], *(word for arg in HABITS[1:] for word in ("--arg", arg))]
    done = mcpeak_test(tmp_path, write_suite(tmp_path, *cases), *server, server=None)
    again = run_command(*shlex.split(done.stdout.split("Rerun")[1].splitlines()[0]), cwd=tmp_path)
    assert again.stdout.endswith("0 passed, 1 failed  (1 total)\n")


def test_several_suites_each_get_a_server_and_k_picks_across_them(tmp_path):
    first = call("First count", "count", {}, equals({"count": 1}, "pid"))
    suites = [write_suite(tmp_path, first, call("no", "die"), name=name) for name in "ab"]
    report = json.loads(mcpeak_test(tmp_path, *suites, "-k", "first", "--json").stdout)
    assert [part["summary"]["total"] for part in report["suites"]] == [1, 1]
    assert (report["status"], report["summary"]["passed"]) == ("passed", 2)


def test_events_come_one_a_line(tmp_path):
    done = mcpeak_test(tmp_path, write_suite(tmp_path, call("a", "say")), "--events")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    kinds = ["suiteStarted", "caseStarted", "caseFinished", "suiteFinished", "runFinished"]
    assert [event["event"] for event in events] == kinds
    assert events[-1]["line"] == "1 passed  (1 total)"


def test_a_terminal_gets_progress_and_colour(tmp_path):
    ours, theirs = pty.openpty()
    words = ["mcpeak", "test", write_suite(tmp_path, call("a", "say")), "--", *HABITS]
    env = {"TERM": "xterm", "NO_COLOR": ""}
    start_command(*words, cwd=tmp_path, stdout=theirs, env=env).communicate()
    os.close(theirs)
    seen = b""
    with open(ours, "rb", buffering=0) as screen:
        while b"total)" not in seen:
            seen += screen.read(4096)
    assert "… 1 of 1\x1b[0m\r\x1b[K  \x1b[32m✓".encode() in seen


def test_a_passing_run_loads_nothing_heavy(tmp_path):
    words = ["-m", "mcpeak", "test", write_suite(tmp_path, call("a", "say")), "--", *HABITS]
    done = run_command(sys.executable, "-X", "importtime", *words, cwd=tmp_path)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "mcpeak.runner.case" in loaded
    assert not loaded & {"asyncio", "httpx", "cryptography", "sqlite3"}


def test_a_server_from_the_server_list_and_one_at_a_url(tmp_path):
    suite = write_suite(tmp_path, call("a", "say"))
    listed = {"mcpServers": {"mine": {"command": HABITS[0], "args": HABITS[1:]}}}
    (tmp_path / ".mcp.json").write_text(json.dumps(listed))
    assert mcpeak_test(tmp_path, suite, "--server", "mine", server=None).returncode == 0
    with create_mock_server([{"name": "say", "inputSchema": {"type": "object"}}]) as mock:
        mock.on("say", ANY, "hi")
        assert mcpeak_test(tmp_path, suite, "--url", mock.url, server=None).returncode == 0


def test_a_server_list_in_any_script_works_in_an_ascii_locale(tmp_path):
    script = 'printf %s "$0 $CITY" > seen; exec "$@"'
    entry = {"command": "sh", "args": ["-c", script, "날씨", *HABITS], "env": {"CITY": "서울"}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"기상": entry}}))
    words = [write_suite(tmp_path, call("맑음", "say")), "-k", "맑음", "--server", "기상"]
    done = mcpeak_test(tmp_path, *words, server=None, env={"LC_ALL": "C", "PYTHONUTF8": 0})
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "seen").read_bytes() == "날씨 서울".encode()


def test_the_rerun_command_keeps_variable_names_and_hides_secrets(tmp_path):
    with create_mock_server([{"name": "say", "inputSchema": {"type": "object"}}]) as mock:
        words = [
            "--url",
            f"{mock.url}?api_key=fig-20984-bb",
            "--header-env",
            "Authorization=MY_KEY",
        ]
        suite = write_suite(tmp_path, call("a", "say"))
        done = mcpeak_test(tmp_path, suite, *words, server=None, env={"MY_KEY": "k1"})
    assert "-k a --header-env Authorization=MY_KEY --url " in done.stdout
    assert "fig-20984" not in done.stdout


def test_header_env_sends_the_header(tmp_path):
    with serve_api(lambda request: (401, [], b"")) as api:
        words = [
            write_suite(tmp_path, call("a", "say")),
            "--url",
            api.url,
            "--header-env",
            "X-Key=K",
        ]
        assert mcpeak_test(tmp_path, *words, server=None, env={"K": "k1"}).returncode == 2
    assert {request.headers["X-Key"] for request in api.requests} == {"k1"}


def test_determinism_resets_before_each_pass_and_reports_what_differs(tmp_path):
    cases = [call("pid", "count"), call("known", "count", {}, equals({"count": 2}, "pid"))]
    words = [write_suite(tmp_path, *cases), "--determinism", "--reset-cmd", "echo x >> resets"]
    done = mcpeak_test(tmp_path, *words, "--json")
    (unstable,) = json.loads(done.stdout)["unstable"]
    assert (unstable["id"], [row["path"] for row in unstable["rows"]]) == ("pid", ["body.pid"])
    assert "Second pass: 1 of 2 cases differed." in done.stderr
    assert (done.returncode, (tmp_path / "resets").read_text()) == (0, "x\nx\n")


def test_a_case_that_passes_only_once_fails_the_run(tmp_path):
    with serve_api(lambda request: {"n": len(api.requests)}) as api:
        suite = write_suite(tmp_path, call("a", "fetch", {"url": api.url}, equals({"n": 1})))
        done = mcpeak_test(tmp_path, suite, "--determinism", "--junit", "junit.xml")
    assert done.returncode == 1
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"


def test_a_server_that_cannot_start_leaves_every_case_not_run(tmp_path):
    words = [write_suite(tmp_path, call("a", "say")), "--json", "--junit", "junit.xml"]
    done = mcpeak_test(tmp_path, *words, server=["sh", "-c", "echo no config >&2; exit 4"])
    assert (done.returncode, statuses(done)) == (2, {"a": "notRun"})
    assert "exited with status 4 before it answered.\nIts stderr:\n  no config" in done.stderr
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("errors") == "1"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.json"], "Cannot read the suite missing.json"),
        (["-k", "alpah"], 'Did you mean "alpha"?'),
        (["--server", "other"], "More than one server"),
        (["--env", "NEVER_SET"], "not set: NEVER_SET"),
        (["--env", "KEY=plum-7731-aa"], "stays off the command line"),
        (["--force"], "--force goes with --record-session"),
        (["--record-session", "a.db", "--determinism"], "record every call twice"),
        (["--junit", "demo.suite.json"], "would overwrite"),
        (["--session", "none.db"], "none.db"),
        (["--reset-cmd", "echo locked; exit 9"], "reset command exited with status 9.\n  locked"),
    ],
)
def test_bad_input_stops_the_run_before_the_server_starts(tmp_path, words, message):
    suite = write_suite(tmp_path, call("alpha", "say"))
    done = mcpeak_test(tmp_path, suite, *words, server=["touch", "started"])
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert "Traceback" not in done.stderr and "plum" not in done.stderr
    assert os.listdir(tmp_path) == [suite]
