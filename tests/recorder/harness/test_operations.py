"""Which of several running operations caused a request."""

import json
import sys
import threading

import pytest

from mcpeak_recorder.model import CALL_TOOL, Operation, Request
from mcpeak_recorder.operations import RunningOperation, RunningOperations
from mcpeak_recorder.store.reader import open_recording
from tests.support.api import serve_api
from tests.support.commands import run_command

CONCURRENT_SERVER = """
import json, os, sys, threading, urllib.request

def answer(request):
    for path in ("/users/{id}", "/orders?user={id}"):
        urllib.request.urlopen(sys.argv[1] + path.format(**request["params"]["arguments"])).read()
    reply = {"jsonrpc": "2.0", "id": request["id"], "result": {"content": []}}
    os.write(1, json.dumps(reply).encode() + b"\\n")

for line in sys.stdin:
    threading.Thread(target=answer, args=[json.loads(line)]).start()
"""


def cause_among(arguments, path, body=""):
    operations = RunningOperations()
    for each in arguments:
        operations.add(RunningOperation(Operation(method=CALL_TOOL, name="get", params=each)))
    request = Request("GET", f"http://127.0.0.1:8{path}", [], body.encode())
    cause, uncertain = operations.cause_of(request)
    return None if uncertain else cause.operation.params


def test_each_of_100_overlapping_operations_gets_its_own_requests():
    arguments = [{"owner": "acme", "id": number} for number in range(100)]
    for each in arguments:
        assert cause_among(arguments, f"/v1/acme/users/{each['id']}") == each
        assert cause_among(arguments, "/v1/orders", json.dumps({"user": each["id"]})) == each


@pytest.mark.parametrize("city", ["York", "New York", "São Paulo", "서울"])
def test_text_is_found_however_it_is_escaped(city):
    arguments = [{"city": each} for each in ("York", "New York", "São Paulo", "서울")]
    escaped = "".join(f"%{byte:02X}" for byte in city.encode())
    assert cause_among(arguments, f"/weather?q={escaped}") == {"city": city}
    assert cause_among(arguments, "/weather", json.dumps({"q": city})) == {"city": city}


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        ([{"id": 1}, {"id": 2}], "/login"),
        ([{"id": 1}, {"id": 1}], "/users/1"),
        ([{"id": 1}, {"id": 41}], "/users/41?page=1"),
    ],
)
def test_a_link_that_the_arguments_do_not_settle_is_uncertain(arguments, path):
    assert cause_among(arguments, path) is None


def test_an_operation_that_runs_alone_is_the_cause():
    assert cause_among([{"id": 1}], "/login") == {"id": 1}


def test_100_overlapping_tool_calls_through_mcpeak_record(tmp_path):
    everyone = threading.Barrier(100)

    def handler(request):
        if request.path.startswith("/users"):
            everyone.wait(60)
        return {"path": request.path}

    calls = [{"name": "get", "arguments": {"id": number}} for number in range(100)]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": id, "method": CALL_TOOL, "params": call}) + "\n"
        for id, call in enumerate(calls)
    ]
    with serve_api(handler) as api:
        server = [sys.executable, "-c", CONCURRENT_SERVER, api.url]
        run_command(
            "mcpeak", "record", "--out", "a.db", "--", *server, input="".join(lines), cwd=tmp_path
        )
    with open_recording(tmp_path / "a.db") as recording:
        linked = [
            (
                each.operation.params["id"],
                call.link_uncertain,
                json.loads(call.response.body)["path"],
            )
            for each in recording.all_interactions(http=True)
            for call in each.http_calls
        ]
    paths = ("/users/{}", "/orders?user={}")
    assert linked == [(id, False, path.format(id)) for id in range(100) for path in paths]
