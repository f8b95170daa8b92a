"""`mcpeak test` on the mock, beside a minimal client and server on the TypeScript SDK."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import Ratio, compare
from benchmarks.mock import arguments, sdk_command, write_definition
from tests.support.commands import BIN
from tests.support.suites import SUCCEEDS, call, matches, write_suite


def run() -> Iterator[Ratio]:
    shape = matches({"type": "object", "required": ["tempC"]})
    with tempfile.TemporaryDirectory() as folder:
        yield beside_sdk("3 cases", Path(folder), 3, 1 / 3)
        yield beside_sdk("1,000 cases", Path(folder), 1000, 1 / 2)
        yield beside_sdk("1,000 cases, ours checking a schema too", Path(folder), 1000, None, shape)


def beside_sdk(name: str, folder: Path, count: int, limit: float | None, *checks: Any) -> Ratio:
    cases = (call(f"c{n}", "get_weather", arguments(n), SUCCEEDS, *checks) for n in range(count))
    suite, definition = folder / write_suite(folder, *cases), write_definition(folder, count)
    ours = [BIN / "mcpeak", "test", suite, "--", BIN / "mcpeak-mock", definition]
    theirs = [*sdk_command("sdk_client.mjs"), suite, *sdk_command("sdk_server.mjs"), definition]
    return compare(f"{name} / TypeScript SDK", passing(ours), passing(theirs), limit, rounds=15)


def passing(command: list[Any]) -> Callable[[], object]:
    return lambda: subprocess.run(command, check=True, capture_output=True)
