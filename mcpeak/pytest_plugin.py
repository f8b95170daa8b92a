"""The pytest plugin. It is loaded in every project, so the rest is imported only when needed."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

# Not lazy imports: pytest looks at each name of a plugin, and would load them all.
import mcpeak

SUITE_SUFFIX = ".suite.json"
_SERVERS = pytest.StashKey[ExitStack]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("mcpeak").addoption(
        "--mcpeak-record",
        action="store_true",
        default=None,
        help="record what the servers of mcpeak_server send, in place of replaying it",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.endswith(SUITE_SUFFIX):
        return None
    from mcpeak.pytest_suites import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> Any:
    """Cases may build on earlier ones, so by default a suite stays on one worker."""
    named = (config.invocation_params.dir / word.partition("::")[0] for word in config.args)
    folders = {folder for path in named for folder in (path, *path.parents)}
    has_settings = any((folder / "mcpeak.toml").is_file() for folder in folders)
    if config.getvalue("dist") != "load" or not has_settings:
        return None
    from xdist.scheduler import LoadScopeScheduling  # type: ignore[import-untyped]

    class WholeSuites(LoadScopeScheduling):  # type: ignore[misc]
        def _split_scope(self, nodeid: str) -> str:
            file = nodeid.partition("::")[0]
            return file if file.endswith(SUITE_SUFFIX) else nodeid

    return WholeSuites(config, log)


@pytest.fixture
def mcpeak_mock() -> Iterator[Callable[..., Any]]:
    """Like `mcpeak.create_mock_server`, with each mock closed when the test ends."""
    with ExitStack() as mocks:
        yield lambda tools, **options: mocks.enter_context(
            mcpeak.create_mock_server(tools, **options)
        )


@pytest.fixture
def mcpeak_server(request: pytest.FixtureRequest) -> Iterator[Callable[..., Any]]:
    """Like `mcpeak.RecordedServer`, by default on a recording named after the test."""
    name = request.node.nodeid.partition("::")[2]
    folder = request.path.parent / "recordings" / request.path.stem
    file_name = re.sub(r"[^\w.-]+", "_", name).strip("_")[:150]
    started: list[mcpeak.RecordedServer] = []

    def start(
        command: Sequence[str], recording: Any = None, **options: Any
    ) -> mcpeak.RecordedServer:
        number = f"-{len(started) + 1}" if started else ""
        options.setdefault("case", f"{request.path.stem}::{name}{number}")
        options.setdefault("record", request.config.getoption("mcpeak_record"))
        recording = recording or folder / f"{file_name}{number}.session.db"
        server = servers.enter_context(mcpeak.RecordedServer(command, recording, **options))
        started.append(server)
        return server

    with ExitStack() as servers:
        request.node.stash[_SERVERS] = servers
        yield start


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Servers end with the test's body, so that a miss fails the test and not its teardown."""
    __tracebackhide__ = True
    with item.stash.get(_SERVERS, ExitStack()):
        return (yield)
