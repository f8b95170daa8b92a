"""Findings on published servers, each kind confirmed with no MCPeak in between."""

import json
import threading
from contextlib import contextmanager

import pytest

from tests.support import backends
from tests.support.adapters import running
from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.published import NAMES, TOKEN, Published, published_server

pytestmark = [pytest.mark.full, pytest.mark.node]

PATIENCE = 5
FAULTS = ["--fault=200-html", "--fault=reset", "--fault=silence"]
SAMPLE = {"metric": {"job": "api"}, "value": [1767225600, "1"]}
METRICS = {"status": "success", "data": {"resultType": "vector", "result": [SAMPLE]}}
ISSUE = {"id": 9, "number": 1, "title": "Leaking pot", "state": "open", "user": {"login": "ann"}}
REPOSITORY = {"owner": "ann", "repo": "garden"}
EXPECTED = {
    "fetch": {"hang"},
    "prometheus": {"hang"},
    "notion": {"false-success", "hang", "protocol-error"},
    "prometheus-node": {"hang"},
    "prometheus-go": {"false-success", "hang"},
    "gitea": {"hang"},
}


@contextmanager
def server_named(name):
    if name in NAMES:
        with published_server(name) as server:
            yield server
        return
    with serve_api(lambda request: ISSUE if name == "gitea" else METRICS) as api:
        backend = backends.Backend(api.port, TOKEN)
        if name == "gitea":
            server = backends.gitea_server(backend)
            calls = [("create_issue", REPOSITORY | {"title": "Leaking pot"})]
        elif name == "prometheus-node":
            server = backends.prometheus_server(backend, "node")
            calls = [("prometheus_query", {"query": "up"})]
        else:
            server, calls = backends.prometheus_server(backend, "go"), [("query", {"promql": "up"})]
        yield Published(server.command, calls, server.settings, server.credentials, api, "")


def answer_without_mcpeak(server, tool):
    """The tool's reply over bare stdio, or None if none comes in time."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "bare", "version": "1"}
    call = {"name": tool, "arguments": dict(server.calls)[tool]}
    env = server.settings | server.credentials | {"no_proxy": "*", "NO_PROXY": "*"}
    if "PROMETHEUS_URL" in env:
        env["PROMETHEUS_URL"] = server.api.url
    if server.api.ca_file:
        env |= dict.fromkeys(
            ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"), server.api.ca_file
        )
    with running(*server.command, env=env) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        send(id=1, method="initialize", params=hello)
        process.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params=call)
        threading.Timer(PATIENCE, process.kill).start()
        replies = (reply for reply in map(json.loads, process.stdout) if reply.get("id") == 2)
        return next(replies, None)


def confirm(server, finding):
    released, fault = threading.Event(), finding["fault"]
    status = int(fault[:3]) if fault[0].isdigit() else 0
    page = b"<html><body><h1>Down</h1></body></html>" if "html" in fault else b'{"message":"No"}'
    healthy = server.api.handler

    def fail(request):
        if "robots" in request.path:
            return healthy(request)
        if fault == "silence":
            released.wait(60)
        media_type = "text/html" if "html" in fault else "application/json"
        return (
            (status, [("Content-Type", media_type), ("Retry-After", "1")], page) if status else None
        )

    server.api.handler, server.api.requests = fail, []
    reply = answer_without_mcpeak(server, finding["tool"])
    released.set()
    server.api.handler = healthy
    match finding["verdict"]:
        case "hang":
            assert reply is None and server.api.requests
        case "false-success":
            assert not reply["result"].get("isError") and server.api.requests
        case "protocol-error":
            assert "error" in reply
        case verdict:
            pytest.fail(f"Nothing confirms {verdict}: {finding}")


@pytest.mark.parametrize("name", EXPECTED)
def test_each_kind_of_finding_is_real(tmp_path, name):
    with server_named(name) as server:
        server.write_suite(tmp_path / "suite.json")
        words = [*server.flags(), "--", *server.command]
        env = server.recording_env() if server.dead_end else server.settings | server.credentials
        record = ["mcpeak", "test", "suite.json", "--record-session", "a.session.db", *words]
        done = run_command(*record, env=env, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        faults = ["mcpeak", "faults", "suite.json", "--session", "a.session.db", "--json"]
        faults += [f"--patience={PATIENCE}", "--include-destructive", *FAULTS, *words]
        done = run_command(*faults, env=server.settings, cwd=tmp_path, timeout=600)
        first = {each["verdict"]: each for each in reversed(json.loads(done.stdout)["findings"])}
        for finding in first.values():
            confirm(server, finding)
    assert first.keys() == EXPECTED[name]
