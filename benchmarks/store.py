"""Redaction, the writer, matching and the reader, each at a small size and a large one."""

import asyncio
import json
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Ratio, compare, milliseconds
from mcpeak_recorder.exchange import Exchange, Request, Response
from mcpeak_recorder.matching import Matcher
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.writer import Writer

SMALL, LARGE = 2_000, 20_000
ROWS = [{"id": number, "name": f"item {number}", "tags": ["a", "b"]} for number in range(40)]


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.db"), Path(folder, "small.db")
        for name, action in (("write, a new token in each answer", write), ("match", match)):
            each = milliseconds(lambda: action(large, LARGE)) / LARGE  # noqa: B023
            baseline = milliseconds(lambda: action(small, SMALL)) / SMALL  # noqa: B023
            yield Ratio(
                f"{name}: a call of 20,000 / of 2,000", each * 1e3, baseline * 1e3, 1.5, "µs"
            )
        yield compare(
            "read a page: 20,000 calls / 2,000", lambda: page(large), lambda: page(small), 3
        )
    body = json.dumps(ROWS * 5_000).encode()
    exchange = Exchange(request(0), Response(200, "OK", [], body))
    yield compare(
        "redact a 10 MB JSON body / parse it",
        lambda: Redactor(Settings()).exchange(exchange),
        lambda: json.loads(body),
        rounds=3,
    )


def request(number: int) -> Request:
    headers = [("Accept", "*/*"), ("Authorization", "Bearer plum-7731-aa")]
    return Request("GET", f"https://api.example.test/v1/items/{number}?full=1", headers)


def write(path: Path, calls: int) -> None:
    async def record() -> None:
        writer = Writer(path, Redactor(Settings()))
        await writer.open()
        for number in range(calls):
            body = json.dumps({"rows": ROWS, "token": secrets.token_urlsafe()}).encode()
            writer.add(Exchange(request(number), Response(200, "OK", [], body)))
            await writer.flush()
        await writer.close(finished=True)

    asyncio.run(record())


def match(path: Path, calls: int) -> None:
    with open_recording(path) as recording:
        matcher = Matcher(recording, Redactor(Settings()), Settings())
        for number in range(calls):
            matcher.match(request(number))
        assert not matcher.unused()


def page(path: Path) -> None:
    with open_recording(path) as recording:
        recording.counts()
        recording.hidden_totals()
        recording.http_calls(method="GET", status=200, after=1_000, limit=100)
