"""Cases of several steps: saved values, cleanup, scripted answers and the HTTP that was sent."""

import json
import signal
import sys

import pytest

from mcpeak import create_mock_server
from mcpeak.model.target import Target
from mcpeak.reports.words import failure_lines
from tests.support.commands import ROOT, start_command, wait_until
from tests.support.suites import (
    FAILS,
    HABITS,
    assert_snapshot,
    call,
    contains,
    equals,
    flow,
    includes,
    mcpeak_test,
    run_cases,
    sent,
    step,
    write_suite,
)

CREATE = step("create", {"title": "try-{{unique}}"}, save={"n": "number"})
DELETE = step("delete", {"number": "{{n}}"})
CLOSED = sent("PATCH", "/issues/{{n}}", body={"state": "closed"}, times=1)
CLOSE = flow(
    "close",
    CREATE,
    step("close", {"number": "{{n}}"}, includes({"state": "closed"}), CLOSED),
    step("read", {"number": "{{n}}"}, includes({"number": "{{n}}", "title": "try-{{unique}}"})),
    cleanup=[DELETE],
)
BOOKING = [sys.executable, str(ROOT / "tests/support/booking_server.py")]


def codes(result):
    return [diagnostic.code for diagnostic in result.diagnostics]


def explained(result):
    return "\n".join(failure_lines(result))


def test_a_flow_passes_twice_live_and_then_in_replay(tracker, tmp_path):
    recording = str(tmp_path / "a.db")
    for setup in ({}, {"recording": recording, "mode": "record"}):
        (result,), _ = run_cases(CLOSE, command=tracker.command, **setup)
        assert (explained(result), tracker.issues) == ("", {})
    tracker.stop()
    (replayed,), _ = run_cases(CLOSE, command=tracker.command, recording=recording)
    assert (replayed.status, replayed.unique) == ("passed", result.unique)


@pytest.mark.parametrize(
    ("bug", "cause", "words"),
    [
        ("reopens", "askedSomethingElse", "asked something else"),
        ("keeps", "askedSomethingElse", "DELETE"),
        ("shouts", "answeredDifferently", "answered differently"),
    ],
)
def test_a_replay_says_how_the_server_changed(tracker, tmp_path, bug, cause, words):
    setup = {"command": tracker.command, "recording": str(tmp_path / "a.db")}
    run_cases(CLOSE, mode="record", **setup)
    (result,), _ = run_cases(CLOSE, habits=[bug], **setup)
    assert (result.status, result.replay_cause) == ("failed", cause)
    assert words in explained(result)


def test_the_first_failure_ends_the_case_and_the_cleanup_still_runs(tracker, tmp_path):
    done = mcpeak_test(
        tmp_path, write_suite(tmp_path, CLOSE), "--json", server=[*tracker.command, "reopens"]
    )
    (case,) = json.loads(done.stdout)["cases"]
    assert [each["status"] for each in case["steps"]] == ["passed", "failed", "notRun"]
    assert ([each["status"] for each in case["cleanup"]], tracker.issues) == (["passed"], {})
    assert_snapshot("flow.txt", done.stderr.replace(" ".join(tracker.command[:-1]), "SERVER"))


def test_a_cleanup_leaves_out_what_was_never_made_and_fails_on_its_own():
    cleanup = [step("say", {"body": "{{n}}"}), step("say", {"isError": True}), step("count")]
    (unsaved, untidy), _ = run_cases(
        flow("", step("say", {"body": {}}, save={"n": "number"}), cleanup=cleanup[::2]),
        call("", "say", cleanup=cleanup[1:]),
    )
    assert codes(unsaved) == ["SAVE_FAILED"]
    assert [each.status for each in unsaved.steps] == ["failed", "notRun", "passed"]
    assert [each.status for each in untidy.steps] == ["passed", "failed", "passed"]
    assert (untidy.status, "Cleanup step 1 of 2" in explained(untidy)) == ("failed", True)


def test_a_cleanup_gets_a_fresh_server_after_a_crash():
    (result,), _ = run_cases(flow("", step("die", {"log": "no memory"}), cleanup=[step("say")]))
    assert [(each.status, each.server_died) for each in result.steps] == [
        ("failed", True),
        ("passed", False),
    ]
    assert result.stderr == ["no memory"]


@pytest.mark.parametrize("jobs", [pytest.param("1", marks=pytest.mark.full), "2"])
def test_ctrl_c_cancels_the_case_and_cleans_up(tmp_path, jobs):
    for name in "ab":
        cleanup = [step("breed", {"file": f"{name}.cleaned"})]
        hangs = flow("hangs", step("hang", {"marker": f"{name}.began"}), cleanup=cleanup)
        write_suite(tmp_path, hangs, call("later", "say"), name=name)
    words = ["mcpeak", "test", "a.suite.json", "b.suite.json", "-j", jobs, "--", *HABITS]
    process = start_command(*words, cwd=tmp_path)
    wait_until(lambda: len(list(tmp_path.glob("*.began"))) == int(jobs))
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (130, "")
    assert f"{jobs} cancelled, {4 - int(jobs)} not run" in output
    assert len(list(tmp_path.glob("*.cleaned"))) == int(jobs)


def test_a_number_found_in_prose_fits_either_type(tracker):
    created = step("create_in_prose", {"title": "t"}, save={"n": {"pattern": r"#(\d+)"}})
    (result,), _ = run_cases(
        CLOSE
        | {
            "steps": [
                created,
                CLOSE["steps"][1],
                step("read", {"number": "{{n}}"}, includes({"number": "{{n}}"})),
            ]
        },
        command=tracker.command,
    )
    assert explained(result) == ""


def test_references_keep_their_type_and_are_plain_text_outside_a_flow():
    body = {"a": {"n": 1.5, "list": [True, None]}, "rows": [{"id": "x"}, {"id": "y"}]}
    saves = step("say", {"body": body}, save={"a": "a", "ids": "rows[*].id", "n": "a.n"})
    echoed = {"whole": "{{a}}", "ids": "{{ids}}", "in": "n={{n}}", "kept": "{{{{n}}"}
    expected = {"whole": body["a"], "ids": ["x", "y"], "in": "n=1.5", "kept": "{{{{n}}"}
    results, _ = run_cases(
        flow("", saves, step("say", {"body": echoed}, equals(expected), contains('"{{{{n}}"'))),
        call("", "say", {"body": "{{unique}}"}, contains("{{unique}}")),
    )
    assert [explained(result) for result in results] == ["", ""]


def test_the_new_assertions_pass_and_fail():
    blocks = [
        {"type": "text", "text": "one"},
        {"type": "image", "data": "aGk=", "mimeType": "image/png"},
    ]
    blocks.append({"type": "resource", "resource": {"uri": "a://b", "text": "two"}})
    whole = {"type": "resultIncludes", "expected": {"isError": False, "_meta": {"a": 1}}}
    table = [
        ({"body": {"a": {"b": 1, "c": 2}}}, includes({"a": {"b": 1.0}}), []),
        ({"body": {"a": [1, 2]}}, includes({"a": [1]}), ["BODY_MISMATCH"]),
        ({"body": {"a": 1}}, includes({"b": None}), ["BODY_MISMATCH"]),
        ({"body": '{"a": 0.100000000000000001}'}, includes({"a": 0.1}), ["BODY_MISMATCH"]),
        ({"content": blocks}, contains("two"), []),
        ({"content": blocks}, contains("aGk"), ["TEXT_MISMATCH"]),
        ({"_meta": {"a": 1, "b": 2}}, whole, []),
        ({"_meta": {"a": 1}, "isError": True}, whole, ["RESULT_MISMATCH"]),
    ]
    results, _ = run_cases(*(call("", "say", arguments, check) for arguments, check, _ in table))
    assert [codes(result) for result in results] == [expected for *_, expected in table]


def test_http_sent_compares_each_part(tracker):
    table = [
        (sent("get", "/issues/*", query={"depth": 2}), True),
        (sent("GET", "/issues/{{n}}", headers={"content-type": "application/json"}), True),
        (sent("DELETE", "/issues/*", times=0), True),
        (sent("GET", "/*"), False),
        (sent("GET", "/issues/1"), False),
        (sent("GET", "/issues/*", query={"depth": 3}), False),
        (sent("GET", "/issues/*", headers={"X-Tenant": "a"}), False),
        (sent("GET", "/issues/*", times=2), False),
        (sent("POST", "/issues"), False),
    ]
    reads = step("read", {"number": "{{n}}"}, *(check for check, _ in table))
    (result,), _ = run_cases(flow("", CREATE, reads), command=tracker.command)
    assert [not verdict for verdict in result.steps[1].verdicts] == [holds for _, holds in table]


@pytest.mark.parametrize("words", [[], ["--record-session", "a.db"]])
def test_no_report_shows_a_secret_of_a_flow(tracker, tmp_path, words):
    password = "quince-5512-Zq7x"
    wrong = sent("GET", "/me", headers={"Authorization": "Bearer x"})
    suite = write_suite(
        tmp_path,
        flow(
            "me",
            step("login", {"password": "{{env.PASSPHRASE}}"}, save={"t": "access_token"}),
            step("whoami", {"token": "{{t}}"}, contains("{{t}} {{env.PASSPHRASE}}"), wrong),
        ),
    )
    words = [suite, *words, "--json", "--junit", "j.xml"]
    done = mcpeak_test(tmp_path, *words, server=tracker.command, env={"PASSPHRASE": password})
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
    assert "headers.Authorization" in done.stderr
    assert not [s for s in (password, tracker.token) if s in done.stdout + done.stderr + written]


def test_a_flow_that_logs_in_replays_without_its_password(tracker, tmp_path, monkeypatch):
    login = step("login", {"password": "{{env.PASSPHRASE}}"}, save={"t": "access_token"})
    bearer = sent("GET", "/me", headers={"Authorization": "Bearer {{t}}"})
    case = flow("me", login, step("whoami", {"token": "{{t}}"}, equals({"name": "ada"}), bearer))
    setup = {"command": tracker.command, "recording": str(tmp_path / "a.db")}
    monkeypatch.setenv("PASSPHRASE", "quince-5512-Zq7x")
    (recorded,), _ = run_cases(case, mode="record", **setup)
    monkeypatch.delenv("PASSPHRASE")
    (replayed,), _ = run_cases(case, **setup)
    assert (explained(recorded), explained(replayed)) == ("", "")
    done = mcpeak_test(tmp_path, write_suite(tmp_path, case), server=tracker.command)
    assert (done.returncode, "not set: PASSPHRASE" in done.stderr) == (2, True)


def test_api_scripts_an_answer_and_the_recorded_one_stays_for_the_retry(tracker, tmp_path):
    setup = {"command": tracker.command, "recording": str(tmp_path / "a.db")}
    run_cases(flow("a", CREATE, step("read", {"number": "{{n}}"})), mode="record", **setup)
    retried = step("read", {"number": "{{n}}"}, sent("GET", "/issues/*", times=2), contains("open"))
    once = step("read", {"number": "{{n}}"}, sent("GET", "/issues/*", times=1))
    refused = step("read", {"number": "{{n}}"}, FAILS, api=[{"call": 1, "fault": "reset"}])
    for case in (
        flow("a", CREATE, retried, api=[{"call": 2, "status": 429}]),
        flow("a", CREATE, retried, api=[{"route": "GET /issues/{{n}}", "call": 1, "status": 429}]),
        flow("a", CREATE, refused),
        flow(
            "a", CREATE, retried, once, api=[{"route": "GET /issues/*", "times": 1, "status": 429}]
        ),
    ):
        (result,), _ = run_cases(case, **setup)
        assert (result.status, explained(result)) == ("passed", "")


def test_a_failure_shows_route_words_and_no_other_segment(tracker):
    reads = step("read", {"number": "41"}, sent("GET", "/pulls/*"))
    command = [*tracker.command[:-1], f"{tracker.url}/quince-tenant"]
    (result,), _ = run_cases(flow("", reads), command=command)
    assert '/issues/41"' in explained(result) and "quince" not in explained(result)


def test_a_live_run_says_when_it_saw_no_request():
    (result,), (notice,) = run_cases(call("", "say", {}, sent("DELETE", "/*", times=0)))
    assert (result.status, "No HTTP call was captured" in notice) == ("passed", True)


def test_a_server_that_is_not_started_here_cannot_show_its_http():
    with create_mock_server([{"name": "t", "inputSchema": {"type": "object"}}]) as mock:
        mock.on("t", {}, "done")
        (checks, scripts), _ = run_cases(
            call("", "t", {}, sent("DELETE", "/*", times=0)),
            call("", "t", api=[{"call": 1, "status": 500}]),
            target=Target.of(url=mock.url),
        )
    assert (codes(checks), scripts.status) == (["HTTP_SENT_MISMATCH"], "skipped")


def test_a_skipped_case_is_named_and_fails_nothing(tmp_path):
    skipped = flow("later", step("die", {"log": "{{env.NEVER_SET}}"}), skip="Waits for v2")
    done = mcpeak_test(tmp_path, write_suite(tmp_path, skipped), "--json", "--junit", "j.xml")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "passed")
    assert "- later  (skipped: Waits for v2)" in done.stderr
    assert '<skipped message="Waits for v2"' in (tmp_path / "j.xml").read_text()


@pytest.mark.parametrize("era", ["legacy", pytest.param("modern", marks=pytest.mark.full)])
def test_resources_prompts_completion_and_questions(era):
    def ask(kind, *assertions, **keys):
        return {"operation": {"type": kind, **keys}, "assertions": list(assertions)}

    seats = [{"action": "accept", "content": {"row": row}} for row in (3, "{{row}}")]
    said = {"content": {"type": "text", "text": "Go far"}}
    greet = {"type": "ref/prompt", "name": "greet"}
    results, _ = run_cases(
        flow(
            "",
            ask("listResources") | {"save": {"uri": "resources[0].uri"}},
            ask("readResource", equals("09:00"), uri="{{uri}}"),
            ask("readResource", FAILS, contains("nowhere"), uri="trains://nowhere"),
            ask("listResourceTemplates", contains("trains://stations/{name}")),
            ask("listPrompts", contains("greet")),
            ask("getPrompt", equals("Greet Ada"), name="greet", input={"name": "Ada"}),
            ask("complete", contains("Ada"), ref=greet, argument={"name": "name", "value": "A"}),
        ),
        flow(
            "",
            step("book", {}, equals("Booked 3 window"), save={"row": {"pattern": r"\d"}}),
            step(
                "book",
                {},
                contains("Booked 9"),
                client={"elicitation": [seats[0] | {"content": {"row": 9}}]},
            ),
            step("book", {}, equals("Booked 3 window")),
            step("slogan", {}, equals("Go far"), client={"sampling": [said]}),
            step("folders", {}, equals("file:///a")),
            client={"elicitation": seats, "roots": [{"uri": "file:///a"}]},
        ),
        command=BOOKING,
        era=era,
    )
    assert [explained(result) for result in results] == ["", ""]


def test_determinism_knows_that_unique_changes(tmp_path):
    suite = write_suite(tmp_path, flow("a", step("say", {"body": "{{unique}}"}), step("count")))
    report = json.loads(mcpeak_test(tmp_path, suite, "--determinism", "--json").stdout)
    assert [row["path"] for row in report["unstable"][0]["rows"]] == ["steps[1].body.pid"]
