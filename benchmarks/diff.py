"""The text form against SQLite, and how `mcpeak diff` grows."""

import asyncio
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Ratio, compare, milliseconds, passing
from benchmarks.recorder import SERVER, Job, answer
from benchmarks.store import ROWS, request
from mcpeak_recorder.model import CALL_TOOL, Exchange, Operation, Response
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.writer import Writer
from tests.support.api import serve_api
from tests.support.commands import BIN


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        yield from text_form(Path(folder))
        yield from growth(Path(folder))


def text_form(folder: Path) -> Iterator[Ratio]:
    with serve_api(answer) as api:
        job = Job(folder, api, 1000)

        def test(*flags: str):
            command = [BIN / "mcpeak", "test", "suite.json", *flags, "--", *SERVER]
            return passing(command, cwd=folder, env=job.env)

        yield compare(
            "record 1,000 calls again, as text / as SQLite",
            test("--record-session", "run.session", "--force"),
            test("--record-session", "run.db", "--force"),
            rounds=3,
        )
        text, sqlite = (test("--session", name) for name in ("run.session", "run.db"))
        yield compare("replay 1,000 calls, from text / from SQLite", text, sqlite, 1.15, 11)


def growth(folder: Path) -> Iterator[Ratio]:
    each = {}
    for calls in (10_000, 100_000):
        paths = [folder / f"{version}-{calls}.db" for version in range(2)]
        for version, path in enumerate(paths):
            write(path, calls, version)
        each[calls] = milliseconds(passing([BIN / "mcpeak", "diff", *paths])) * 1e3 / calls
    yield Ratio("diff, a call among 100,000 / 10,000", each[100_000], each[10_000], 1.25, "µs")


def write(path: Path, calls: int, version: int) -> None:
    """Ten HTTP calls a case. Each body and answer has another value in each version."""
    writer = Writer(path, Redactor(Settings()))
    body = json.dumps({"rows": ROWS[:5], "version": version})
    for case in range(calls // 10):
        id = writer.begin(Operation(method=CALL_TOOL, name="get"), f"c{case}", "suite")
        for number in range(10 * case, 10 * case + 10):
            response = Response(200, "OK", [], body.encode())
            writer.add(Exchange(request(number), response, interaction=id))
        writer.end(id, {"content": [{"type": "text", "text": body}]})
        if case % 100 == 0:
            writer.write()
    asyncio.run(writer.close(finished=True))
