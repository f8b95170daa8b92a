"""A command that only relays to a server at a URL proves nothing in replay."""

import json
import sys

import pytest

from tests.support.api import serve_api
from tests.support.tools import npm_packages

RELAY = """
import sys, urllib.request
sys.tracebacklimit = 0
for line in sys.stdin.buffer:
    if answer := urllib.request.urlopen(sys.argv[1], line).read():
        print(answer.decode(), flush=True)
"""


def remote_server(request):
    if request.method != "POST":
        return (405 if request.path == "/mcp" else 404), [], b""
    message = json.loads(request.body)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "remote", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "hello", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "hello"}]},
    }
    if "id" not in message:
        return 202, [], b""
    if message["method"] not in results:
        return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "No"}}
    return {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}


@pytest.mark.parametrize("relay", ["own", pytest.param("mcp-remote", marks=pytest.mark.full)])
def test_traffic_to_the_server_under_test_is_not_replayed(project, relay):
    program = [sys.executable, "-c", RELAY]
    if relay == "mcp-remote":
        program = [npm_packages("mcp-remote@0.15.1") / "node_modules" / ".bin" / "mcp-remote"]
        project.env["HOME"] = project.folder
    with serve_api(remote_server) as remote:
        project.command = [*program, f"{remote.url}/mcp"]
        project.calls(("hello", {}))
        assert "will not replay" in project.record().output
        calls = len(remote.requests)
        output = project.replay(status=1).output
        assert "server under test" in output and "--url URL -- CMD" in output
        assert len(remote.requests) == calls
