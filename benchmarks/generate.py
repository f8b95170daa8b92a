"""How generating grows with the number of tools, and with the depth and width of a schema."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import Ratio, compare
from mcpeak.generate.suite import generate_suite

Tools = list[dict[str, Any]]


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        large, small = (_command(Path(folder), _many(count)) for count in (1000, 100))
        yield compare("mcpeak generate: 1,000 tools / 100", large, small, 12, rounds=3)
    for name, tools, large_size, small_size in (
        ("1,000 tools / 100", _many, 1000, 100),
        ("a schema 60 levels deep / 6", _deep, 60, 6),
        ("200 definitions that all refer to each other / 20", _tangled, 200, 20),
        ("200 optional fields / 20", _wide, 200, 20),
    ):
        large, small = (_in_process(tools(size)) for size in (large_size, small_size))
        yield compare(f"generate_suite: {name}", large, small, 12, rounds=5)


def _in_process(tools: Tools) -> Callable[[], object]:
    return lambda: generate_suite(tools)


def _command(folder: Path, tools: Tools) -> Callable[[], object]:
    definition, programs = folder / f"{len(tools)}.json", Path(sys.executable).parent
    definition.write_text(
        json.dumps({"tools": tools, "responses": [{"tool": t["name"], "result": 1} for t in tools]})
    )
    generate = [programs / "mcpeak", "generate", "--force", "--out", folder / "suite.json"]
    command = [*generate, "--", programs / "mcpeak-mock", definition]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def _object(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


def _many(count: int) -> Tools:
    return [{"name": f"search_{number}", "inputSchema": _search(number)} for number in range(count)]


def _search(number: int) -> dict[str, Any]:
    owner = _object({"id": {"type": "string", "pattern": f"^u{number}-[0-9]+$"}}, "id")
    fields = {
        "query": {"type": "string", "minLength": 1, "maxLength": 50 + number % 50},
        "limit": {"type": "integer", "minimum": 1, "maximum": 10 + number},
        "order": {"enum": ["newest", "oldest"]},
        "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
        "owner": {"anyOf": [{"$ref": "#/$defs/owner"}, {"type": "null"}]},
    }
    return _object(fields, "query") | {"$defs": {"owner": owner}}


def _deep(levels: int) -> Tools:
    schema: dict[str, Any] = {"type": "string"}
    for _ in range(levels):
        schema = _object({"inner": schema, "size": {"type": "integer", "maximum": 9}}, "inner")
    return [{"name": "deep", "inputSchema": schema}]


def _tangled(count: int) -> Tools:
    def link(number: int) -> dict[str, str]:
        return {"$ref": f"#/$defs/d{number % count}"}

    definitions = {
        f"d{n}": _object({"id": {"type": "string"}, "a": link(n + 1), "b": link(n * 7 + 3)}, "id")
        for n in range(count)
    }
    return [{"name": "tangled", "inputSchema": _object({"root": link(0)}) | {"$defs": definitions}}]


def _wide(count: int) -> Tools:
    fields = {f"field{number}": {"type": "string", "minLength": 2} for number in range(count)}
    return [{"name": "wide", "inputSchema": _object(fields)}]
