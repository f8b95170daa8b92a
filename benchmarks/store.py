"""Redaction, the writer, matching and the reader, against a smaller size or the least work."""

import asyncio
import base64
import json
import re
import secrets
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measure import Ratio, compare, milliseconds
from mcpeak_recorder.har import har_chunks
from mcpeak_recorder.matching import Matcher
from mcpeak_recorder.model import Exchange, Request, Response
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
        yield from reading(large, small)
    yield from redacting()


def reading(large: Path, small: Path) -> Iterator[Ratio]:
    yield compare("read a page: 20,000 calls / 2,000", lambda: page(large), lambda: page(small), 3)
    with open_recording(large) as recording:
        yield compare(
            "search 20,000 calls in vain / one LIKE over their bodies",
            lambda: recording.http_calls(search="absent"),
            lambda: scan(large),
        )
        entries = json.loads(b"".join(har_chunks(recording)))
        yield compare(
            "20,000 calls as HAR / encoding the finished entries",
            lambda: list(har_chunks(recording)),
            lambda: json.dumps(entries, ensure_ascii=False).encode(),
            rounds=3,
        )


def redacting() -> Iterator[Ratio]:
    body = json.dumps(ROWS * 5_000).encode()
    yield compare(
        "redact a 10 MB JSON body / parse it",
        lambda: redact([body]),
        lambda: json.loads(body),
        rounds=3,
    )
    tokens = ([{"token": secrets.token_hex(20)} for _ in range(100)] for _ in range(200))
    bodies = [json.dumps(each).encode() for each in tokens]
    yield compare(
        "redact 20,000 new tokens / only number them and note their spellings",
        lambda: redact(bodies),
        lambda: number_tokens(bodies),
        rounds=3,
    )


def redact(bodies: list[bytes]) -> None:
    redactor = Redactor(Settings())
    for body in bodies:
        redactor.exchange(Exchange(request(0), Response(200, "OK", [], body)))


def number_tokens(bodies: list[bytes]) -> None:
    """The least that a new secret costs in Python, with no rules and no search for copies."""
    spellings = {}

    def hide(match: re.Match) -> bytes:
        placeholder = b"redacted-secret-%08d" % len(spellings)
        for spelling in (match[0], *(base64.b64encode(bytes(n) + match[0]) for n in range(3))):
            spellings[spelling] = placeholder
        return placeholder

    for body in bodies:
        re.sub(rb'(?<="token": ")[^"]+', hide, body)


def request(number: int) -> Request:
    headers = [("Accept", "*/*"), ("Authorization", "Bearer plum-7731-aa")]
    return Request("GET", f"https://api.example.test/v1/items/{number}?full=1", headers)


def write(path: Path, calls: int) -> None:
    writer = Writer(path, Redactor(Settings()))
    for number in range(calls):
        body = json.dumps({"rows": ROWS, "token": secrets.token_urlsafe()}).encode()
        writer.add(Exchange(request(number), Response(200, "OK", [], body)))
        writer.write()
    asyncio.run(writer.close(finished=True))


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


def scan(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.execute("SELECT 1 FROM messages WHERE CAST(body AS TEXT) LIKE '%absent%'")
