"""`mcpeak test` on the mock, beside mcp-assert, the TypeScript SDK and its own plain run."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import Ratio, compare, passing
from benchmarks.mock import arguments, sdk_command, write_definition
from tests.support.api import serve_api
from tests.support.commands import BIN
from tests.support.mocks import http_mock
from tests.support.suites import (
    HABITS,
    SUCCEEDS,
    call,
    equals,
    flow,
    matches,
    sent,
    step,
    write_suite,
)
from tests.support.tools import python_packages

TEST, MOCK = [BIN / "mcpeak", "test"], BIN / "mcpeak-mock"


def run() -> Iterator[Ratio]:
    shape = matches({"type": "object", "required": ["tempC"]})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield beside_mcp_assert(folder, 1, 1 / 0.7)
        yield beside_mcp_assert(folder, 30, 1 / 15)
        yield beside_mcp_assert(folder, 30, None, "--reuse-server")
        yield beside_sdk("3 cases", folder, 3, 1 / 3)
        yield beside_sdk("1,000 cases", folder, 1000, 1 / 2)
        yield beside_sdk("1,000 cases, ours checking a schema too", folder, 1000, None, shape)
        yield from variations(folder)
        yield under_pytest(folder)
        yield at_once(folder)
        yield from flows(folder)


def beside_mcp_assert(folder: Path, count: int, limit: float | None, *flags: str) -> Ratio:
    """Both test one server on the TypeScript SDK, and both are started as PyPI installs them."""
    program, *words = map(str, [*sdk_command("sdk_server.mjs"), write_definition(folder, count)])
    cases = folder / f"mcp-assert-{count}"
    cases.mkdir(exist_ok=True)
    for number in range(count):
        check = {"tool": "get_weather", "args": arguments(number), "expect": {"not_error": True}}
        case = {
            "name": f"c{number}",
            "server": {"command": program, "args": words},
            "assert": check,
        }
        (cases / f"c{number}.yaml").write_text(json.dumps(case))
    peer = python_packages("mcp-assert==0.12.3") / "bin/mcp-assert"
    ours = passing([*TEST, weather_suite(folder, count), "--", program, *words])
    theirs = passing([peer, "run", "--suite", cases, *flags])
    name = " ".join([f"{count} cases" if count > 1 else "1 case", "/ mcp-assert", *flags])
    return compare(name, ours, theirs, limit, rounds=3 if count > 1 and not flags else 15)


def at_once(folder: Path) -> Ratio:
    responses = [{"tool": "wait", "result": "done", "delayMs": 500}]
    tools = [{"name": "wait", "inputSchema": {"type": "object"}}]
    (folder / "slow.json").write_text(json.dumps({"tools": tools, "responses": responses}))
    suites = [write_suite(folder, call("a", "wait"), name=f"slow{n}") for n in range(12)]
    ours, in_turn = (
        passing([*TEST, *suites, "-j", jobs, "--", MOCK, "slow.json"], cwd=folder)
        for jobs in ("12", "1")
    )
    return compare("12 suites of half a second, -j 12 / in turn", ours, in_turn, 1 / 3.5, rounds=3)


def flows(folder: Path) -> Iterator[Ratio]:
    mock = ["--", MOCK, write_definition(folder, 1000)]
    cases = passing([*TEST, weather_suite(folder, 1000), *mock])
    steps = [step("get_weather", arguments(n), SUCCEEDS, save={"t": "tempC"}) for n in range(1000)]
    in_steps = passing([*TEST, folder / write_suite(folder, flow("f", *steps), name="f"), *mock])
    yield compare("1,000 steps that save a value / 1,000 cases", in_steps, cases, 1.3)

    def update() -> None:
        passing([*TEST, weather_suite(folder, 1000, equals({}), name="old"), "--update", *mock])()

    yield compare("--update of 1,000 cases / passing", update, cases, rounds=3)
    with serve_api(lambda request: {}) as api:
        checked, plain = (
            write_suite(
                folder,
                *(call(f"c{n}", "fetch", {"url": f"{api.url}/a/{n}"}, check) for n in range(1000)),
                name=check["type"],
            )
            for check in (sent("GET", "/a/*"), SUCCEEDS)
        )
        ours, direct = (
            passing([*TEST, each, "--", *HABITS], cwd=folder) for each in (checked, plain)
        )
        yield compare("1,000 live cases with httpSent / without", ours, direct, rounds=3)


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
