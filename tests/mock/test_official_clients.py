import asyncio
import json
import shutil
from pathlib import Path

import pytest

from tests.support.commands import BIN, run_command
from tests.support.mocks import SUM_SCHEMA, definition, http_mock, save
from tests.support.tools import conda_packages, npm_packages

ERAS = [("legacy", "2025-11-25"), ("auto", "2026-07-28")]


@pytest.fixture(params=["stdio", "http"])
def server(request, tmp_path):
    """A command, or a URL alone in its list."""
    response = {"args": {"a": 1, "b": 2}, "result": {"sum": 3}}
    path = save(tmp_path, definition(response, outputSchema=SUM_SCHEMA))
    if request.param == "stdio":
        yield [str(BIN / "mcpeak-mock"), str(path)]
    else:
        with http_mock(path) as url:
            yield [url]


@pytest.mark.parametrize(("mode", "version"), ERAS)
def test_python_sdk(server, mode, version):
    from mcp import Client, StdioServerParameters

    async def use(command, *args):
        target = StdioServerParameters(command=command, args=args) if args else command
        async with Client(target, mode=mode) as client:
            (tool,) = (await client.list_tools()).tools
            success = await client.call_tool(tool.name, {"a": 1, "b": 2})
            rejection = await client.call_tool(tool.name, {})
            return client.protocol_version, success.structured_content, rejection.is_error

    assert asyncio.run(use(*server)) == (version, {"sum": 3}, True)


@pytest.mark.full
@pytest.mark.node
@pytest.mark.parametrize(("mode", "version"), ERAS)
def test_typescript_sdk(server, mode, version):
    folder = npm_packages(
        "@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/client@2.6.0"
    )
    script = shutil.copy(
        Path(__file__).with_name("sdk_client.mjs"), folder / f"{mode}-{len(server)}.mjs"
    )
    done = run_command("node", script, mode, *server)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [version, {"sum": 3}, True]


@pytest.mark.full
@pytest.mark.node
def test_inspector(server, tmp_path):
    node = conda_packages("nodejs=26") / "bin" / "node"
    folder = npm_packages("@modelcontextprotocol/inspector@2.19.0")
    inspector = [node, folder / "node_modules" / ".bin" / "mcp-inspector", "--cli", *server]
    call = ["--method", "tools/call", "--tool-name", "add", "--tool-arg", "a=1", "b=2"]
    done = run_command(*inspector, *call, env={"HOME": tmp_path})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["structuredContent"] == {"sum": 3}
