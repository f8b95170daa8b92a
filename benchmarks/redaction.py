"""Redacting bodies full of weak words, and reviewing and redacting a finished recording."""

import json
import tempfile
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Ratio, compare
from benchmarks.store import redact, write
from mcpeak_recorder.review.review import review_of
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.redacting import redact_recording

CALLS = 2_000


def run() -> Iterator[Ratio]:
    rows = [{"key": f"PROJ-{n}", "session_id": str(uuid.uuid4()), "n": n} for n in range(120_000)]
    body = json.dumps(rows).encode()
    yield compare(
        "redact 10 MB of keys and session ids / parse it",
        lambda: redact([body]),
        lambda: json.loads(body),
        rounds=3,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.session.db")

        def record() -> None:
            path.unlink(missing_ok=True)
            write(path, CALLS)

        record()
        yield compare("review 2,000 calls / record them", lambda: _review(path), record, rounds=3)
        again = partial(redact_recording, path, Settings())
        yield compare("redact 2,000 calls again / record them", again, record, rounds=3)


def _review(path: Path) -> None:
    with open_recording(path) as recording:
        review_of(recording)
