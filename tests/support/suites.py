"""Building suites, and running them against the server with bad habits."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from mcpeak.model.suite import Suite
from mcpeak.model.suite_format import check_suite
from mcpeak.model.target import Target
from mcpeak.runner.events import CaseFinished, Notice
from mcpeak.runner.run import Run
from mcpeak.runner.setup import Selection, Setup
from mcpeak_recorder.settings import Settings
from tests.support.commands import ROOT, run_command

HABITS = [sys.executable, "-S", str(Path(__file__).with_name("habits_server.py"))]
BOOKING = [sys.executable, str(ROOT / "tests/support/booking_server.py")]
SUCCEEDS = {"type": "isError", "expected": False}
FAILS = {"type": "isError", "expected": True}


def call(case_id, tool, arguments=None, *assertions, **more):
    operation = {"type": "callTool", "tool": tool, "input": arguments or {}}
    checks = list(assertions or [SUCCEEDS])
    return {"id": case_id, "name": case_id, "operation": operation, "assertions": checks, **more}


def step(tool, arguments=None, *assertions, **more):
    operation = {"type": "callTool", "tool": tool, "input": arguments or {}}
    return {"operation": operation, "assertions": list(assertions), **more}


def flow(case_id, *steps, **more):
    return {"id": case_id, "name": case_id, "steps": list(steps), **more}


def includes(expected):
    return {"type": "bodyIncludes", "expected": expected}


def contains(expected):
    return {"type": "textContains", "expected": expected}


def sent(method, path, **more):
    return {"type": "httpSent", "method": method, "path": path, **more}


def listing(case_id, *tools):
    checks = [{"type": "toolExists", "tool": tool} for tool in tools]
    return {
        "id": case_id,
        "name": case_id,
        "operation": {"type": "listTools"},
        "assertions": checks,
    }


def equals(expected, *ignore):
    return {"type": "bodyEquals", "expected": expected, "ignore": list(ignore)}


def matches(schema, kind="bodyMatchesSchema"):
    return {"type": kind, "schema": schema}


def suite_of(*cases, name="demo"):
    header = {"schemaVersion": 1, "id": name, "name": name.title(), "defaultTimeoutMs": 60_000}
    return header | {"cases": list(cases)}


def write_suite(folder, *cases, name="demo"):
    (folder / f"{name}.suite.json").write_text(json.dumps(suite_of(*cases, name=name)))
    return f"{name}.suite.json"


def run_cases(*cases, habits=(), command=HABITS, target=None, **setup):
    """In this process. Gives each case's result, and the notices."""
    document = suite_of(
        *(case | {"id": case["id"] or str(n), "name": "a case"} for n, case in enumerate(cases))
    )
    assert check_suite(document) == []
    suite = Suite.from_json(document)
    setup = Setup(target=target or Target.of([*command, *habits]), settings=Settings(), **setup)
    with Run([Selection(suite=suite, cases=suite.cases, setup=setup)]) as run:
        events = list(run)
    assert not events[-1].stop_reason
    notices = [event.message for event in events if isinstance(event, Notice)]
    return [event for event in events if isinstance(event, CaseFinished)], notices


def mcpeak_test(folder, *words, server=HABITS, env=None):
    server = ["--", *server] if server else []
    return run_command("mcpeak", "test", *words, *server, cwd=folder, env=env)


def masked(text):
    """Output with what changes from machine to machine and run to run replaced."""
    text = text.replace(" ".join(HABITS), "SERVER")
    text = re.sub(r"redacted-[0-9a-f]{10}", "LABEL", text)
    text = re.sub(r"\bu[0-9a-f]{9}\b", "UNIQUE", text)
    return re.sub(r"127\.0\.0\.1:\d+", "API", text)


def assert_snapshot(name, text):
    path = ROOT / "tests/runner/snapshots" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(masked(text))
    assert masked(text) == path.read_text(), "UPDATE_SNAPSHOTS=1 accepts the change"


def statuses(done):
    return {case["spec"]["id"]: case["status"] for case in json.loads(done.stdout)["cases"]}


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")
