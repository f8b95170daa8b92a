"""The reference server, used by the official client through `mcpeak record`."""

import asyncio
import sys

import pytest

from tests.support.commands import environment
from tests.support.tools import npm_packages
from tests.support.workbench import Workbench

pytestmark = [pytest.mark.full, pytest.mark.node]

CALLS = [
    ("echo", {"message": "서울"}),
    ("get-tiny-image", {}),
    ("get-resource-links", {"count": 2}),
    ("get-structured-content", {"location": "Chicago"}),
    ("trigger-long-running-operation", {"duration": 0.1, "steps": 2}),
    ("trigger-sampling-request", {"prompt": "A slogan?"}),
    ("trigger-elicitation-request", {}),
    ("get-roots-list", {}),
    ("toggle-simulated-logging", {}),
    ("toggle-simulated-logging", {}),
]


async def use_everything(words, folder):
    from mcp import Client, StdioServerParameters, stdio_client, types

    async def sample(context, params):
        content = types.TextContent(type="text", text="Go far")
        return types.CreateMessageResult(role="assistant", model="small", content=content)

    async def elicit(context, params):
        return types.ElicitResult(action="accept", content={"name": "Ada", "check": True})

    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///projects/tides")])

    async def ignore(*progress):
        pass

    server = StdioServerParameters(command="mcpeak", args=words, env=environment(), cwd=folder)
    async with Client(
        stdio_client(server, errlog=sys.__stderr__),
        sampling_callback=sample,
        elicitation_callback=elicit,
        list_roots_callback=list_roots,
    ) as client:
        await client.list_tools()
        await client.list_prompts()
        await client.list_resource_templates()
        await client.read_resource((await client.list_resources()).resources[0].uri)
        await client.get_prompt("args-prompt", {"city": "Brest"})
        prompt = types.PromptReference(type="ref/prompt", name="completable-prompt")
        await client.complete(prompt, {"name": "department", "value": "E"})
        for tool, arguments in CALLS:
            assert not (await client.call_tool(tool, arguments, progress_callback=ignore)).is_error


def test_it_exports_a_suite_that_passes_on_it(tmp_path):
    folder = npm_packages("@modelcontextprotocol/server-everything@2026.8.31")
    server = ["--", str(folder / "node_modules/.bin/mcp-server-everything")]
    asyncio.run(use_everything(["record", "--out", "used.db", *server], tmp_path))
    bench = Workbench(tmp_path)
    bench.run("session", "export", "used.db", "--suite", "s.json")
    suite = (tmp_path / "s.json").read_text("utf-8")
    operations = ["listResources", "listResourceTemplates", "readResource", "getPrompt", "complete"]
    answers = ['"elicitation"', '"sampling"', '"roots"', "Name: Ada", "1. Unnamed Root"]
    assert [word for word in (*operations, *answers, *dict(CALLS)) if word not in suite] == []
    bench.run("test", "s.json", *server)
    bench.run("test", "s.json", "--session", "used.db", *server)
