"""The pytest plugin. It is loaded in every project, so the rest is imported only when needed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from mcpeak.mock.library import RunningMock

SUITE_SUFFIX = ".suite.json"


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
def mcpeak_mock() -> Iterator[Callable[..., RunningMock]]:
    """Like `mcpeak.create_mock_server`, with each mock closed when the test ends."""
    from mcpeak.mock.library import create_mock_server

    with ExitStack() as mocks:
        yield lambda tools, **options: mocks.enter_context(create_mock_server(tools, **options))
