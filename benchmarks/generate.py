"""Generating, linting, exporting and the record wrapper, on large and odd inputs."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import Ratio, compare, passing
from mcpeak.generate.suite import generate_suite
from mcpeak.model.target import Target
from mcpeak.protocol.client.client import connect
from mcpeak.protocol.results import text_result
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.store.reader import open_recording
from tests.support.commands import BIN
from tests.support.contracts import recording_of

Tools = list[dict[str, Any]]
Job = Callable[[], object]
TEXT = {"type": "string"}


def run() -> Iterator[Ratio]:
    yield from _odd_schemas()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _many_tools(folder)
        large, small = _recording(folder, 20_000), _recording(folder, 20)
        yield from _large_recording(large, small)
        yield from _wrapper(_definition(folder, 1), large, small)


def _odd_schemas() -> Iterator[Ratio]:
    for name, schema, size in (
        ("a schema 60 levels deep", _deep, 60),
        ("200 definitions that refer to each other", _tangled, 200),
        ("200 optional fields", _wide, 200),
        ("an enum of 10,000", _enum, 10_000),
        ("200 fields with patterns", _patterned, 200),
    ):
        large, small = (_generating(schema(n)) for n in (size, size // 10))
        yield compare(f"generate: {name} / a tenth", large, small, 12, rounds=5)
    # Each level doubles the alternatives, so only their cap holds this down.
    large, small = _generating(_unions(80)), _generating(_unions(8))
    yield compare("generate: unions 80 levels deep / a tenth", large, small, rounds=5)


def _many_tools(folder: Path) -> Iterator[Ratio]:
    many, few = _definition(folder, 1000), _definition(folder, 100)

    def generate(definition: Path, flag: str) -> Job:
        server = ["--", BIN / "mcpeak-mock", definition]
        return _mcpeak("generate", flag, "--out", definition.with_suffix(".suite"), *server)

    fresh = generate(many, "--force")
    yield compare("generate: 1,000 tools / 100", fresh, generate(few, "--force"), 12, rounds=1)
    yield compare(
        "generate --update: 1,000 tools / anew", generate(many, "--update"), fresh, None, 1
    )
    check = passing([BIN / "mcpeak-mock", many, "--check"])
    yield compare("lint: 1,000 tools / mcpeak-mock --check", _mcpeak("lint", many), check, None, 3)
    served = _mcpeak("lint", "--", BIN / "mcpeak-mock", many)
    yield compare("lint: their server / their definition", served, _mcpeak("lint", many), None, 3)


def _large_recording(large: Path, small: Path) -> Iterator[Ratio]:
    def read() -> None:
        with open_recording(large) as recording:
            list(recording.all_interactions())

    out = large.with_suffix(".json")
    for name, job in (
        ("export --mock", _mcpeak("session", "export", large, "--force", "--mock", out)),
        ("export --suite", _mcpeak("session", "export", large, "--force", "--suite", out)),
        ("lint --session", _mcpeak("lint", "--session", large)),
    ):
        yield compare(f"{name}: 20,000 calls / reading them", job, read, rounds=3)
    jobs = (
        _mcpeak("generate", "--force", "--out", out, "--from-session", r) for r in (large, small)
    )
    yield compare("generate --from-session: 20,000 calls / 20", *jobs, rounds=3)


def _wrapper(definition: Path, large: Path, small: Path) -> Iterator[Ratio]:
    bare = [BIN / "mcpeak-mock", definition]

    def wrapped(recording: Path) -> list[Any]:
        return [BIN / "mcpeak", "record", "--out", recording, "--", *bare]

    for calls in (1, 1000):
        ours = _using(wrapped(definition.with_suffix(f".{calls}.db")), calls)
        name = f"record: a run of {plural(calls, 'call')} / the bare server"
        yield compare(name, ours, _using(bare, calls), rounds=3)
    jobs = (_using(wrapped(recording), 1) for recording in (large, small))
    yield compare("record: a call added to 20,000 / to 20", *jobs, rounds=3)


def _mcpeak(*words: Any) -> Job:
    return passing([BIN / "mcpeak", *words])


def _generating(schema: dict[str, Any]) -> Job:
    return lambda: generate_suite([{"name": "odd", "inputSchema": schema}])


def _using(command: list[Any], calls: int) -> Job:
    def use() -> None:
        with connect(Target.of(list(map(str, command)))) as client:
            for number in range(calls):
                client.call_tool("search_0", {"query": f"town {number}"})

    return use


def _definition(folder: Path, count: int) -> Path:
    tools, path = _many(count), folder / f"{count}.json"
    responses = [{"tool": tool["name"], "result": 1} for tool in tools]
    path.write_text(json.dumps({"tools": tools, "responses": responses}))
    return path


def _recording(folder: Path, count: int) -> Path:
    calls = (("search_0", {"query": f"town {n}"}, text_result({"tempC": n})) for n in range(count))
    return shutil.move(recording_of(folder, _many(1), calls), folder / f"{count}.db")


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


def _deep(levels: int) -> dict[str, Any]:
    schema: dict[str, Any] = TEXT
    for _ in range(levels):
        schema = _object({"inner": schema, "size": {"type": "integer", "maximum": 9}}, "inner")
    return schema


def _tangled(count: int) -> dict[str, Any]:
    return _linked(
        count, lambda n, to: _object({"id": TEXT, "a": to(n + 1), "b": to(n * 7 + 3)}, "id")
    )


def _unions(count: int) -> dict[str, Any]:
    def union(n: int, to: Callable[[int], Any]) -> dict[str, Any]:
        return {"anyOf": [{"allOf": [to(n + 1), to(n + 1)]}, to(n + 1)]} if n < count - 1 else TEXT

    return _linked(count, union)


def _linked(count: int, definition: Callable[..., Any]) -> dict[str, Any]:
    def to(number: int) -> dict[str, str]:
        return {"$ref": f"#/$defs/d{number % count}"}

    return _object({"root": to(0)}) | {"$defs": {f"d{n}": definition(n, to) for n in range(count)}}


def _wide(count: int) -> dict[str, Any]:
    return _object({f"field{n}": TEXT | {"minLength": 2} for n in range(count)})


def _enum(count: int) -> dict[str, Any]:
    return _object({"code": {"enum": [f"code-{n}" for n in range(count)]}})


def _patterned(count: int) -> dict[str, Any]:
    pattern = r"^(?=.*\d)[a-z]{{2,}}(-[a-z0-9]+)*\.v{}$".format
    return _object(
        {f"field{n}": TEXT | {"pattern": pattern(n), "maxLength": 80} for n in range(count)}
    )
