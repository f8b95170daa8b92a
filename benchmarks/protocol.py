"""The client against the official one, and what a tap adds to a server."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.measure import Ratio, compare
from mcpeak import RecordedServer
from mcpeak.model.target import Target
from mcpeak.protocol.client.client import connect

BIN = Path(sys.executable).parent
DEFINITION = {
    "tools": [{"name": "echo", "inputSchema": {"type": "object"}}],
    "responses": [{"tool": "echo", "result": "hello"}],
}


def call_with_ours(command: list[str], calls: int) -> None:
    with connect(Target.of(command)) as client:
        client.list_tools()
        for number in range(calls):
            client.call_tool("echo", {"number": number})


def call_with_the_sdk(command: list[str], calls: int) -> None:
    async def call() -> None:
        async with Client(StdioServerParameters(command=command[0], args=command[1:])) as client:
            await client.list_tools()
            for number in range(calls):
                await client.call_tool("echo", {"number": number})

    asyncio.run(call())


def call_in_a_test(command: list[str], recording: Path, calls: int, record: bool = False) -> None:
    with redirect_stderr(StringIO()), RecordedServer(command, recording, record=record) as server:
        call_with_ours(server.command, calls)


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        definition = Path(folder, "echo.mock.json")
        definition.write_text(json.dumps(DEFINITION))
        server = [str(BIN / "mcpeak-mock"), str(definition)]
        bare = partial(call_with_ours, server, 1000)
        official = partial(call_with_the_sdk, server, 1000)
        yield compare("1,000 calls: our client / the Python SDK's", bare, official, 0.5, rounds=3)
        for calls in (100, 1000):
            recording = Path(folder, f"{calls}.session.db")
            call_in_a_test(server, recording, calls, record=True)
            replay = [str(BIN / "mcpeak"), "replay", "--session", str(recording), "--", *server]
            bare = partial(call_with_ours, server, calls)
            for name, tapped in (
                ("mcpeak replay", partial(call_with_ours, replay, calls)),
                ("RecordedServer", partial(call_in_a_test, server, recording, calls)),
            ):
                yield compare(f"{calls:,} calls: {name} / the bare server", tapped, bare, rounds=3)
