"""From starting a mock to its first answer, beside the TypeScript SDK and mcp-cassette."""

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
from tests.support.tools import npm_packages, python_packages

SDK = ("@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/client@2.6.0")
CASSETTE = "mcp-cassette==0.4.0"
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
        for count in (1000, 10_000):
            stateless = write_definition(Path(folder), count)
            for what, calls in (("first answer", 1), (f"{count:,} calls", count)):
                yield compare(
                    f"{what}, {count:,} stateful responses / stateless",
                    session(ending, [*ours, with_states(stateless)], calls),
                    session(ending, [*ours, stateless], calls),
                    1.3,
                )
        for calls in (30, 300):
            definition = write_definition(Path(folder), calls)
            yield compare(
                f"start and {calls} calls / mcp-cassette",
                session(ending, [*ours, definition], calls),
                session(ending, cassette_command(definition, calls), calls),
                1 / 4,
            )


def cassette_command(definition: Path, calls: int) -> list[Any]:
    """Record our mock with it, so that both give the same answers."""
    program = python_packages(CASSETTE) / "bin" / "mcp-cassette"
    cassette = definition.with_suffix(".cassette.json")
    recorder = [program, "record", "--cassette", cassette, "--", BIN / "mcpeak-mock", definition]
    with subprocess.Popen(recorder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        converse(server, calls)
        server.communicate()
    return [program, "serve", cassette]


def with_states(definition: Path) -> Path:
    """Each response answers in one state, and leads to the next one's."""
    document = json.loads(definition.read_bytes())
    for number, response in enumerate(document["responses"]):
        response.update(state=f"s{number}" if number else "start", nextState=f"s{number + 1}")
    path = definition.with_suffix(".stateful.json")
    path.write_text(json.dumps(document, indent=2))
    return path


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
        converse(server, calls)
        server.kill()
        ending.enter_context(server)

    return talk


def converse(server: subprocess.Popen[bytes], calls: int) -> None:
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
