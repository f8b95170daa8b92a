"""The example adapter and the bridge, under the rest of MCPeak and an official client."""

import asyncio
import json
import os
import sys

import pytest

from tests.support.adapters import body_of, collection, item, running, stdio_server, write
from tests.support.api import serve_api
from tests.support.commands import BIN, ROOT, run_command

EXAMPLE = ROOT / "examples" / "adapter"
TOKEN = "plum-7731-aa"
FORWARD = ["--env", "BROWSER_API_URL", "--env", "BROWSER_API_TOKEN"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)


@pytest.fixture
def example(monkeypatch):
    monkeypatch.setenv("BROWSER_API_TOKEN", TOKEN)
    with running(sys.executable, EXAMPLE / "service.py", "--port", "0") as service:
        monkeypatch.setenv("BROWSER_API_URL", service.stdout.readline().strip())
        yield [sys.executable, str(EXAMPLE / "server.py"), "--allow-writes"]


@pytest.fixture
def api(monkeypatch):
    with serve_api(
        lambda request: {"seen": request.headers["Authorization"], "size": 3}, tls=True
    ) as api:
        monkeypatch.setenv("SSL_CERT_FILE", str(api.ca_file))
        monkeypatch.setenv("MCPEAK_BRIDGE_TOKEN", TOKEN)
        yield api


@pytest.fixture
def bridge(api, tmp_path):
    source = write(tmp_path / "garden.json", collection(item("Get pot", f"{api.url}/pots/:id")))
    return [str(BIN / "mcpeak-bridge"), source]


def mcpeak(*words, status=0, **options):
    done = run_command("mcpeak", *words, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_the_example_passes_its_suite(example):
    assert "5 passed" in mcpeak("test", EXAMPLE / "browser.suite.json", *FORWARD, "--", *example)


def test_an_exported_failure_fails_until_its_cause_is_gone(example):
    with stdio_server(*example[:-1]) as server:
        server.call("prepare_environment", profile="shop", region="kr", task_id="a")
    mcpeak("trace", "case", "browser", "a", "--out", "found.suite.json")
    assert "WRITES_DISABLED" in mcpeak(
        "test", "found.suite.json", *FORWARD, "--", *example[:-1], status=1
    )
    mcpeak("test", "found.suite.json", *FORWARD, "--", *example)


def test_lint_finds_nothing(example, bridge, tmp_path):
    description = write(tmp_path / "openapi.json", {"openapi": "3.1.0"})
    for command in (example, bridge, [bridge[0], description]):
        assert json.loads(mcpeak("lint", "--json", "--", *command))["findings"] == []


def test_a_bridge_run_is_recorded_replayed_and_exported_as_a_mock(api, bridge, tmp_path):
    operation = {
        "type": "callTool",
        "tool": "postman_call_api",
        "input": {"index": 0, "path_params": {"id": 7}},
    }
    schema = {"required": ["body"], "properties": {"body": {"required": ["size"]}}}
    case = {
        "id": "pot",
        "name": "Pot",
        "operation": operation,
        "assertions": [{"type": "bodyMatchesSchema", "schema": schema}],
    }
    suite = write(
        tmp_path / "s.json", {"schemaVersion": 1, "id": "s", "name": "S", "cases": [case]}
    )
    server = ["--env", "MCPEAK_BRIDGE_TOKEN", "--", *bridge]
    mcpeak("test", suite, "--record-session", "run.db", *server)
    api.stop()
    mcpeak(
        "test", suite, "--session", "run.db", *server, env={"MCPEAK_BRIDGE_TOKEN": "dummy-token-1"}
    )
    mcpeak("session", "export", "run.db", "--mock", "garden.mock.json")
    mcpeak("test", suite, "--", "mcpeak-mock", "garden.mock.json")
    assert [request.headers["Authorization"] for request in api.requests] == [f"Bearer {TOKEN}"]
    assert not any(
        TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()
    )


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_official_client_drives_both(example, bridge, transport):
    from concurrent.futures import ThreadPoolExecutor

    from mcp import Client, StdioServerParameters

    async def drive(target, tool, arguments):
        async with Client(target) as client:
            assert tool in [listed.name for listed in (await client.list_tools()).tools]
            return body_of((await client.call_tool(tool, arguments)).model_dump(by_alias=True))

    def connect(*details):
        # Playwright keeps an event loop running in the main thread.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, drive(*details)).result()

    def call(command, tool, **arguments):
        if transport == "stdio":
            target = StdioServerParameters(
                command=command[0], args=command[1:], env=dict(os.environ)
            )
            return connect(target, tool, arguments)
        with running(*command, "--http") as server:
            return connect(server.stderr.readline().split()[-1], tool, arguments)

    assert (
        call(example, "prepare_environment", profile="a", region="us")["address"] == "198.51.100.20"
    )
    assert (
        call(bridge, "postman_call_api", name="GET /pots/:id", path_params={"id": 7})["body"][
            "size"
        ]
        == 3
    )
