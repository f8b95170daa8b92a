import asyncio
import json
import shutil
from pathlib import Path

import pytest

from tests.support.commands import BIN, run_command
from tests.support.mocks import EVERY_FEATURE, SUM_SCHEMA, definition, http_mock, save
from tests.support.tools import conda_packages, npm_packages

ERAS = [("legacy", "2025-11-25"), ("auto", "2026-07-28")]
SEEN = {
    "instructions": "Close with care.",
    "sum": {"sum": 3},
    "rejected": True,
    "flow": ["open", "The user declined.", "open", "Closed 7: fixed", "closed"],
    "polls": ["busy", "done", "done"],
    "reports": [[1, 2], [2, 2]],
    "fault": -32000,
    "resources": ["Be brief.", "Issue 7"],
    "prompt": "Be kind.",
    "completions": ["kind"],
}


@pytest.fixture(params=["stdio", "http"])
def server(request, tmp_path):
    """A command, or a URL alone in its list."""
    response = {"args": {"a": 1, "b": 2}, "result": {"sum": 3}}
    document = definition(response, outputSchema=SUM_SCHEMA)
    lists = {key: document[key] + EVERY_FEATURE[key] for key in document}
    path = save(tmp_path, EVERY_FEATURE | lists)
    if request.param == "stdio":
        yield [str(BIN / "mcpeak-mock"), str(path)]
    else:
        with http_mock(path) as url:
            yield [url]


@pytest.mark.parametrize(("mode", "version"), ERAS)
def test_python_sdk(server, mode, version):
    from mcp import Client, MCPError, StdioServerParameters, types

    replies = [{"action": "decline"}, {"action": "accept", "content": {"reason": "fixed"}}]
    reports = []

    async def elicit(context, params):
        return types.ElicitResult(**replies.pop(0))

    async def report(progress, total, message):
        reports.append([progress, total])

    async def use(command, *args):
        target = StdioServerParameters(command=command, args=args) if args else command
        async with Client(target, mode=mode, elicitation_callback=elicit) as client:

            async def text(tool, **options):
                return (await client.call_tool(tool, {"n": 7}, **options)).content[0].text

            await client.list_tools()
            (resource,) = (await client.list_resources()).resources
            (template,) = (await client.list_resource_templates()).resource_templates
            (prompt,) = (await client.list_prompts()).prompts
            with pytest.raises(MCPError) as failure:
                await text("crash")
            uris = resource.uri, template.uri_template.replace("{n}", "7")
            typed = {"name": "tone", "value": "k"}
            reference = types.PromptReference(type="ref/prompt", name=prompt.name)
            filled = await client.get_prompt(prompt.name, {"tone": "kind"})
            return {
                "version": client.protocol_version,
                "instructions": client.instructions,
                "sum": (await client.call_tool("add", {"a": 1, "b": 2})).structured_content,
                "rejected": (await client.call_tool("add", {})).is_error,
                "flow": [await text(tool) for tool in ("get", "close", "get", "close", "get")],
                "polls": [await text("poll", progress_callback=report) for _ in range(3)],
                "reports": reports,
                "fault": failure.value.code,
                "resources": [(await client.read_resource(uri)).contents[0].text for uri in uris],
                "prompt": filled.messages[0].content.text,
                "completions": (await client.complete(reference, typed)).completion.values,
            }

    assert asyncio.run(use(*server)) == SEEN | {"version": version}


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
    assert json.loads(done.stdout) == SEEN | {"version": version}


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
