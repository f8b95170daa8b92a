"""`mcpeak test` against servers that we did not write."""

import subprocess
import sys

import pytest

from mcpeak.process.tree import ProcessTree
from tests.support.suites import FAILS, call, equals, listing, matches, mcpeak_test, write_suite
from tests.support.tools import npm_packages, python_packages

pytestmark = pytest.mark.full

SDK_SERVER = """
import socket, sys, uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("adder")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

if sys.argv[1:]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), access_log=False)).run([listener])
else:
    server.run()
"""


def assert_passes(folder, cases, *words, server=None):
    done = mcpeak_test(folder, write_suite(folder, *cases), *words, server=server)
    assert done.stdout.endswith(f"\n{len(cases)} passed  ({len(cases)} total)\n"), done
    assert "Warning" not in done.stdout


def npm_server(name, version):
    folder = npm_packages(f"@modelcontextprotocol/server-{name}@{version}")
    return folder / f"node_modules/.bin/mcp-server-{name}"


@pytest.mark.node
def test_everything(tmp_path):
    weather = matches({"required": ["temperature"]}, "structuredContentMatchesSchema")
    cases = [
        listing("listed", "echo", "get-sum"),
        call("echo", "echo", {"message": "서울"}, equals("Echo: 서울")),
        call("image", "get-tiny-image"),
        call("structured", "get-structured-content", {"location": "Chicago"}, weather),
        call("refused", "get-sum", {"a": "1"}, FAILS),
    ]
    assert_passes(tmp_path, cases, server=[npm_server("everything", "2026.8.31")])


@pytest.mark.node
def test_filesystem(tmp_path):
    path = {"path": str(tmp_path / "note.txt")}
    cases = [
        call("write", "write_file", path | {"content": "hi"}),
        call("read", "read_text_file", path, equals("hi")),
        call("refused", "read_text_file", {}, FAILS),
    ]
    assert_passes(tmp_path, cases, server=[npm_server("filesystem", "2026.8.31"), tmp_path])


def test_time(tmp_path):
    zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Seoul"}
    cases = [
        call(
            "convert",
            "convert_time",
            zones,
            equals({"time_difference": "+9.0h"}, "source", "target"),
        ),
        call("refused", "get_current_time", {}, FAILS),
    ]
    server = python_packages("mcp-server-time==2026.10.19") / "bin/mcp-server-time"
    assert_passes(tmp_path, cases, server=[server])


@pytest.mark.parametrize("era", ["auto", "legacy", "modern"])
def test_the_python_sdk_on_stdio_and_http(tmp_path, era):
    cases = [call("sum", "add", {"a": 1, "b": 2}, equals("3")), call("bad", "add", {}, FAILS)]
    command = [sys.executable, "-c", SDK_SERVER]
    assert_passes(tmp_path, cases, "--era", era, server=command)
    with ProcessTree([*command, "http"], stdout=subprocess.PIPE) as tree, tree.child.stdout as said:
        assert_passes(tmp_path, cases, "--era", era, "--url", said.readline().decode().strip())
