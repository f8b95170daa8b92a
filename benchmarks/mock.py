"""From starting a mock to its first answer, beside a server on the TypeScript SDK."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.measure import Ratio, compare
from tests.support.commands import BIN
from tests.support.tools import npm_packages

SDK = ("@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/client@2.6.0")
TOOL = {
    "name": "get_weather",
    "inputSchema": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
        "required": ["city"],
    },
}
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as ending:
        small, large = (write_definition(Path(folder), count) for count in (10, 10_000))
        ours, theirs = [BIN / "mcpeak-mock"], sdk_command("sdk_server.mjs")
        first = session(ending, [*ours, small])
        yield compare(
            "first answer / TypeScript SDK", first, session(ending, [*theirs, small]), 1 / 3, 21
        )
        yield compare(
            "first answer, 10,000 responses / 10", session(ending, [*ours, large]), first, 2, 21
        )
        yield compare(
            "5,000 calls in turn / TypeScript SDK",
            session(ending, [*ours, large], 5000),
            session(ending, [*theirs, large], 5000),
            rounds=3,
        )
        partial = write_definition(Path(folder), 10_000, "argsInclude")
        yield compare(
            "5,000 calls in turn, argsInclude / args",
            session(ending, [*ours, partial], 5000),
            session(ending, [*ours, large], 5000),
            rounds=3,
        )


def sdk_command(fixture: str) -> list[Any]:
    """Node, on a copy of the fixture that sits beside the SDK."""
    return ["node", shutil.copy(Path(__file__).parent / "fixtures" / fixture, npm_packages(*SDK))]


def arguments(number: int) -> dict[str, Any]:
    return {"city": f"City {number}", "days": number % 7}


def write_definition(folder: Path, count: int, key: str = "args") -> Path:
    responses = [
        {
            "tool": "get_weather",
            key: arguments(n),
            "result": {"tempC": n % 400 / 10, "sky": "clear"},
        }
        for n in range(count)
    ]
    path = folder / f"{count}-{key}.mock.json"
    path.write_text(json.dumps({"tools": [TOOL], "responses": responses}, indent=2))
    return path


def session(ending: ExitStack, command: list[Any], calls: int = 1) -> Callable[[], None]:
    """Start a server and call it. Waiting for it to be gone is left to `ending`."""

    def talk() -> None:
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=-1
        )
        assert server.stdin and server.stdout
        messages: list[dict[str, Any]] = [
            {"id": "hello", "method": "initialize", "params": HELLO},
            {"method": "notifications/initialized"},
        ]
        for number in range(calls):
            params = {"name": "get_weather", "arguments": arguments(number)}
            messages.append({"id": number, "method": "tools/call", "params": params})
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            if "id" in message:
                answer = server.stdout.readline()
        assert b"tempC" in answer
        server.kill()
        ending.enter_context(server)

    return talk
