"""Scripted answers come before the recording and the API, in every mode."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from mcpeak.process.tree import ProcessTree
from mcpeak_recorder.harness import Harness
from mcpeak_recorder.model import CALL_TOOL, Operation, Request
from mcpeak_recorder.overrides import FAULTS, Override
from mcpeak_recorder.settings import Settings
from tests.support.api import serve_api

CLIENT = """
import httpx, json, sys, time
client = httpx.Client(http2=True)
for line in sys.stdin:
    url, patience = json.loads(line)
    started = time.monotonic()
    try:
        got = client.get(url, timeout=patience)
        seen = {"status": got.status_code, "text": got.text, "headers": dict(got.headers)}
    except httpx.TransportError as error:
        seen = {"status": "timeout" if isinstance(error, httpx.TimeoutException) else "broken"}
    print(json.dumps(seen | {"seconds": time.monotonic() - started}), flush=True)
"""
SEEN = {
    "401": 401,
    "429": 429,
    "500": 500,
    "502-html": 502,
    "200-html": 200,
    "cut": "broken",
    "reset": "broken",
    "silence": "timeout",
}


@contextmanager
def client_behind(path, mode, api):
    forwarded = {"SSL_CERT_FILE": str(api.ca_file)} if api.ca_file else {}
    command = [sys.executable, "-c", CLIENT]
    harness = Harness(path, mode, command=command, forwarded=forwarded, settings=Settings())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    try:
        with ProcessTree(command, os.environ, harness.spawn, **pipes) as tree, tree.child as child:

            def get(route, patience=30):
                print(json.dumps([api.url + route, patience]), file=child.stdin, flush=True)
                return json.loads(child.stdout.readline())

            yield harness, get
    finally:
        summary = harness.close(finished=True)
    assert summary.misses == [] and summary.unused == 0


def run_case(harness, name, items, work):
    harness.begin_case(name, "suite")
    overrides = [Override.from_json(item) for item in items]
    running = harness.begin(Operation(method=CALL_TOOL, name="get"), overrides)
    seen = work()
    report = harness.end(running, {"content": []})
    assert harness.end_case(passed=True).findings == []
    return seen, report


def check_faults(harness, get):
    assert SEEN.keys() == FAULTS.keys()
    for fault, status in SEEN.items():
        patience = 0.2 if fault == "silence" else 30
        (first, retry), report = run_case(
            harness,
            fault,
            [{"call": 1, "fault": fault}],
            lambda patience=patience: (get("/users/7", patience), get("/users/7")),
        )
        assert (first["status"], retry["text"]) == (status, '{"real": true}')
        assert fault != "429" or first["headers"]["retry-after"] == "1"
        assert [line.outcome for line in report.http_calls] == [f"{fault} (override)", "200"]
        assert [bool(each.override) for each in report.sent] == [True, False]
        assert report.sent[0].request.url.endswith("/users/7")


def check_scripts(harness, get):
    items = [
        {"route": "GET /users/*", "status": 418, "body": {"a": 1}, "headers": {"X-A": "1\r\nB: 2"}},
        {"route": "/slow", "delayMs": 100},
    ]
    routes = ("/users/1", "/slow", "/users/2")
    seen, _ = run_case(harness, "scripts", items, lambda: [get(route) for route in routes])
    assert [each["status"] for each in seen] == [418, 200, 418]
    assert seen[0]["text"] == '{"a":1}' and seen[0]["headers"]["x-a"] == "1 B: 2"
    assert seen[1]["seconds"] >= 0.1


@pytest.mark.parametrize("http2", [False, pytest.param(True, marks=pytest.mark.full)])
def test_an_override_answers_first_and_the_real_answer_stays_for_a_retry(tmp_path, http2):
    with serve_api(lambda _: {"real": True}, tls=http2) as api:
        for mode, calls in (("record", 9), ("replay", 0), ("record-missing", 0), ("live", 9)):
            api.requests.clear()
            path = None if mode == "live" else tmp_path / "a.db"
            with client_behind(path, mode, api) as (harness, get):
                check_faults(harness, get)
                check_scripts(harness, get)
            assert len(api.requests) == calls, mode


@pytest.mark.parametrize(
    ("route", "covered"),
    [
        ("GET /v1/users/*", True),
        ("get /v1/*/a b", True),
        ("/v1/users/a b", True),
        ("GET api.test/v1/users/*", True),
        ("GET https://api.test:8443/v1/users/a%20b", True),
        ("POST /v1/users/*", False),
        ("GET /v1/*", False),
        ("GET other.test/v1/users/*", False),
    ],
)
def test_routes(route, covered):
    request = Request("GET", "https://api.test:8443/v1/users/a%20b?page=2", [])
    assert Override(route=route).covers(request) is covered
