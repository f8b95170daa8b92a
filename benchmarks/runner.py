"""`mcpeak test` on the mock, beside the TypeScript SDK and beside its own plain run."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import Ratio, compare, passing
from benchmarks.mock import arguments, sdk_command, write_definition
from tests.support.commands import BIN
from tests.support.mocks import http_mock
from tests.support.suites import SUCCEEDS, call, equals, matches, write_suite

TEST, MOCK = [BIN / "mcpeak", "test"], BIN / "mcpeak-mock"


def run() -> Iterator[Ratio]:
    shape = matches({"type": "object", "required": ["tempC"]})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield beside_sdk("3 cases", folder, 3, 1 / 3)
        yield beside_sdk("1,000 cases", folder, 1000, 1 / 2)
        yield beside_sdk("1,000 cases, ours checking a schema too", folder, 1000, None, shape)
        yield from variations(folder)
        yield under_pytest(folder)


def beside_sdk(name: str, folder: Path, count: int, limit: float | None, *checks: Any) -> Ratio:
    suite, definition = weather_suite(folder, count, *checks), write_definition(folder, count)
    ours = [*TEST, suite, "--", MOCK, definition]
    theirs = [*sdk_command("sdk_client.mjs"), suite, *sdk_command("sdk_server.mjs"), definition]
    return compare(f"{name} / TypeScript SDK", passing(ours), passing(theirs), limit, rounds=11)


def variations(folder: Path) -> Iterator[Ratio]:
    definition = write_definition(folder, 1000)
    suite, wrong = weather_suite(folder, 1000), weather_suite(folder, 1000, equals(0), name="wrong")
    mock = ["--", MOCK, definition]
    with http_mock(definition) as url:
        jobs = {
            "over HTTP": passing([*TEST, suite, "--url", url]),
            "with --json and --junit": passing(
                [*TEST, suite, "--json", "--junit", folder / "j", *mock]
            ),
            "that all fail": failing([*TEST, wrong, *mock]),
        }
        plain = passing([*TEST, suite, *mock])
        for name, job in jobs.items():
            yield compare(f"1,000 cases {name} / passing on stdio", job, plain, rounds=3)


def under_pytest(folder: Path) -> Ratio:
    command = [MOCK.name, write_definition(folder, 1000).name]
    (folder / "mcpeak.toml").write_text(f"[[suite]]\ncommand = {command}")
    (folder / "test_empty.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(1000)))
    ours, empty = (
        passing([sys.executable, "-m", "pytest", path], cwd=folder)
        for path in (weather_suite(folder, 1000), "test_empty.py")
    )
    return compare("1,000 cases under pytest / 1,000 empty tests", ours, empty, rounds=3)


def weather_suite(folder: Path, count: int, *checks: Any, name: str = "weather") -> Path:
    cases = (call(f"c{n}", "get_weather", arguments(n), SUCCEEDS, *checks) for n in range(count))
    return folder / str(write_suite(folder, *cases, name=name))


def failing(command: list[Any]) -> Callable[[], None]:
    def run_to_failure() -> None:
        assert subprocess.run(command, capture_output=True).returncode == 1

    return run_to_failure
