import json

import pytest

from mcpeak.adapter import Adapter, Failure, traces
from tests.support.commands import run_command


@pytest.fixture
def history(adapter, declare):
    def action(call, **given):
        with call.step("reserve"):
            pass
        with call.step("charge"):
            if given.get("sku") == "gone":
                raise Failure("SOLD_OUT", "None left.")

    look, order = declare(action, name="look"), declare(action, name="order", writes=True)
    look(sku="A4")
    order(sku="A4")
    adapter.allow_writes("order")
    order(sku="A4", task_id="t1", login={"password": "pear-5512"}, note="7/lime+ab9Q")
    order(sku="gone", task_id="t2")
    return adapter.state.folder


def trace(*words):
    done = run_command("mcpeak", "trace", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_call_leaves_one_redacted_trace(history):
    found = list(traces.read(history, None, None))
    assert [t["code"] for t in found] == ["OK", "WRITES_DISABLED", "OK", "SOLD_OUT"]
    assert (found[3]["task_id"], found[3]["arguments"]) == ("t2", {"sku": "gone"})
    assert [(s["name"], s["ok"]) for s in found[3]["steps"]] == [
        ("reserve", True),
        ("charge", False),
    ]
    assert 0 <= found[3]["steps"][0]["duration_ms"] <= found[3]["duration_ms"]
    stored = b"".join(path.read_bytes() for path in history.rglob("*") if path.is_file())
    assert b"pear-5512" not in stored and b"lime" not in stored
    assert all(path.stat().st_mode & 0o077 == 0 for path in [history, *history.rglob("*")])


def test_a_line_that_is_foreign_or_cut_short_spoils_no_other(adapter, history):
    with next(history.glob("traces/*")).open("ab") as file:
        file.write(b'\n{"id":"foreign"}\n7\n\xff\n{"id":"cut')
    adapter.call("look", {})
    assert len(trace("list", history).splitlines()) == 5


def test_a_write_whose_last_line_was_cut_short_stays_in_the_audit_log(history):
    path = max(history.glob("traces/*"))
    path.write_bytes(path.read_bytes()[:-9])
    assert json.loads(trace("audit", history).splitlines()[-1])["code"] == "UNFINISHED"


def test_a_pattern_of_the_users_leaves_the_time_of_a_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mcpeak.toml").write_text("[redaction]\npatterns = ['\\d{4}-\\d\\d-\\d\\d']")
    Adapter("shop", state="state").call("find", {"born": "1990-04-01"})
    [found] = traces.read(tmp_path / "state", None, None)
    assert "1990" not in str(found["arguments"])


def test_the_audit_log_holds_the_writing_calls_of_a_time_range(history):
    every = [json.loads(line) for line in trace("audit", history, "--since", "1h").splitlines()]
    assert [(t["tool"], t["task_id"]) for t in every] == [
        ("order", None),
        ("order", "t1"),
        ("order", "t2"),
    ]
    moment = every[2]["time"]
    before, after = (trace("audit", history, flag, moment) for flag in ("--until", "--since"))
    assert [json.loads(line) for line in (before + after).splitlines()] == every
    assert '"t2"' in after
    assert trace("audit", history, "--until", "2020-01-01") == ""


def test_failed_calls_are_added_to_a_suite(history, tmp_path):
    suite = tmp_path / "found.suite.json"
    refused = trace("list", history, "--failed").split()[0]
    trace("case", history, "--out", suite)
    trace("case", history, refused, "--out", suite, "--expect-failure")
    last, first = json.loads(suite.read_text())["cases"]
    assert last["operation"] == {"type": "callTool", "tool": "order", "input": {"sku": "gone"}}
    assert [case["assertions"][0]["expected"] for case in (last, first)] == [False, True]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["case", ".", "t1"], "No failed call"),
        (["list", "nowhere"], "no traces"),
        (["audit", ".", "--since", "noon"], "2h"),
    ],
)
def test_mistakes_are_explained(history, words, cause):
    done = run_command("mcpeak", "trace", *words, cwd=history)
    assert done.returncode == 2 and cause in done.stderr
