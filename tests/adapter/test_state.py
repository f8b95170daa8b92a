"""A killed server, a full disk and a read-only folder: no task runs twice or unaudited."""

import json
import os
import random
import shutil
import time
from pathlib import Path

import httpx
import pytest

from mcpeak import Adapter
from mcpeak_recorder.base import jsontext
from tests.support.adapters import AS_A_USER, body_of, on_a_full_disk, running, stdio_server
from tests.support.commands import run_command


def orders():
    return Path("orders").read_text().split() if Path("orders").exists() else []


def audit():
    lines = run_command("mcpeak", "trace", "audit", "state").stdout.splitlines()
    return {trace["task_id"]: trace["code"] for trace in map(json.loads, lines)}


def test_a_write_that_was_killed_is_audited_and_not_run_again(server):
    with stdio_server(*server, "--allow-writes") as first:
        first.send("order", task_id="a", die=True)
        first.wait()
    assert audit() == {"a": "UNFINISHED"}
    with stdio_server(*server, "--allow-writes") as second:
        assert second.call("order", task_id="a", die=True)["code"] == "OUTCOME_UNKNOWN"
    assert orders() == ["a"]


@pytest.mark.full
def test_kill_9_at_random_moments(server):
    moments, finished = random.Random(1), {}
    for turn in range(12):
        with stdio_server(*server, "--allow-writes") as running:
            finished[f"{turn}"] = running.call("order", task_id=f"{turn}")
            for number in range(8):
                running.send("order", task_id=f"{turn}.{number}")
            time.sleep(moments.uniform(0, 0.04))
    assert set(orders()) <= set(audit())
    with stdio_server(*server, "--allow-writes") as last:
        assert {task: last.call("order", task_id=task) for task in finished} == finished
        codes = {last.call("order", task_id=task).get("code") for task in orders()}
    assert codes <= {None, "OUTCOME_UNKNOWN"}
    assert len(orders()) == len(set(orders()))


def test_a_full_disk(server):
    with stdio_server(*on_a_full_disk(20_000), *server, "--allow-writes") as running:
        results = [running.call("order", task_id=f"{number:0100}") for number in range(50)]
        assert running.call("fetch", size=0)["ok"]
        assert running.call("fetch", size=30_000)["code"] == "OUTPUT_LOST"
    assert {result.get("code") for result in results} == {None, "STATE_UNAVAILABLE"}
    assert len(orders()) == sum(result["ok"] for result in results)
    assert set(orders()) <= set(audit()) and os.listdir("state/files") == []
    with stdio_server(*server, "--allow-writes") as repaired:
        assert repaired.call("order", task_id=f"{0:0100}") == results[0]


def test_a_read_only_folder(server):
    Path("state").mkdir(0o500)
    with stdio_server(*AS_A_USER, *server, "--allow-writes") as running:
        assert running.call("fetch", size=0)["ok"]
        assert running.call("fetch", size=1)["code"] == "OUTPUT_LOST"
        refusals = [running.call("order"), running.call("order", task_id="a")]
    assert [refusal["code"] for refusal in refusals] == ["STATE_UNAVAILABLE"] * 2
    done = run_command(*AS_A_USER, *server, "allow", "--for", "1h")
    assert done.returncode == 2 and "--state" in done.stderr and orders() == []


def test_without_a_usable_state_folder_reads_work_and_nothing_is_written(adapter, declare):
    runs = []
    read = declare(lambda call: 1)
    write = declare(lambda call: runs.append(1), name="write", writes=True)
    adapter.allow_writes()
    adapter.state.folder.write_text("a file")
    assert read()["ok"]
    assert write()["code"] == write(task_id="a")["code"] == "STATE_UNAVAILABLE"
    assert runs == []


def test_the_tasks_and_traces_of_the_first_release_open(tmp_path):
    state = shutil.copytree(Path(__file__).parent / "first-release", tmp_path / "state")
    listed = run_command("mcpeak", "trace", "list", state).stdout
    assert "OK" in listed and "INVALID_ARGUMENTS" in listed
    adapter = Adapter("shop", state=state)

    @adapter.tool({"properties": {"price": {}}}, writes=True)
    def order(call, price):
        "Order."

    repeated = adapter.call("order", jsontext.parse('{"price": 1.10, "task_id": "t1"}'))
    assert body_of(repeated) == {"ok": True, "number": 41}


def test_http_needs_a_token_that_outlasts_a_restart(server):
    def status(url, **headers):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return httpx.post(url, json=ping, headers=headers, trust_env=False).status_code

    with running(*server, "--http") as first:
        url = first.stderr.readline().split()[-1]
        endpoint, _, token = url.rpartition("/")
        assert [status(endpoint), status(f"{endpoint}/{token[::-1]}")] == [401, 401]
        assert [status(url), status(endpoint, Authorization=f"Bearer {token}")] == [200, 200]
    with running(*server, "--http") as second:
        assert second.stderr.readline().strip().endswith(token)
    with running(*server, "--http", "--no-token") as open_to_all:
        assert status(open_to_all.stderr.readline().split()[-1]) == 200
