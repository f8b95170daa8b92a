"""Exporting the usual number of calls, and ten times as many."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Ratio, compare, passing
from mcpeak_recorder.model import CALL_TOOL, Operation, ServerDescription
from tests.export.tracker import TOOLS, Tracker, random_calls
from tests.support.commands import BIN
from tests.support.recordings import close, new_writer

USUAL = 300


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (record(Path(folder), count) for count in (USUAL, 10 * USUAL))
        for flag in ("--mock", "--suite"):
            out = [flag, Path(folder) / "out.json", "--force"]
            yield compare(
                f"export {flag}, {10 * USUAL:,} calls / {USUAL}",
                passing([BIN / "mcpeak", "session", "export", large, *out]),
                passing([BIN / "mcpeak", "session", "export", usual, *out]),
                10,
                rounds=3,
            )


def record(folder: Path, count: int) -> Path:
    """Random use of one tracker."""
    writer, tracker = new_writer(folder / f"{count}.session.db"), Tracker(0)
    writer.describe_server(ServerDescription(tools=TOOLS))
    for tool, arguments in random_calls(0, tracker, count):
        call = writer.begin(Operation(method=CALL_TOOL, name=tool, params=arguments))
        writer.end(call, tracker.call(tool, arguments))
    path: Path = close(writer)
    return path
