"""A suite file as a pytest module, with one test a case."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pytest

from mcpeak.config import FILE_NAME, Config, load_config
from mcpeak.model.suite import load_suite_json
from mcpeak.model.target import (
    HttpTarget,
    StdioTarget,
    Target,
    configured_server,
    require_variables,
)
from mcpeak.protocol.revisions import Json
from mcpeak.reports.words import DOUBTFUL, failure_lines
from mcpeak.runner.case import run_case
from mcpeak.runner.events import CaseFinished
from mcpeak.runner.runner import timeout_ms
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.terminal import printable, shell_join
from mcpeak_recorder.base.errors import UserError

if TYPE_CHECKING:
    from mcpeak_recorder.harness import Harness

# pytest reads `::` and `[` as the structure of a test's id.
_UNFIT_FOR_A_NAME = re.compile(r"^:|:(?=:)|(?<=:):|[\[\]\n\t\ud800-\udfff]|%(?=[0-9A-F]{2})")


class McpeakWarning(UserWarning):
    """Something to know about a server that fails no case."""


class SuiteFile(pytest.File):
    """Its cases share one server, which starts with the first of them."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            self._settings = load_config(self.path.parent)
            if (entry := self._find_entry()) is None:
                return
            self._entry, self._suite = entry, load_suite_json(self.path)
        except UserError as error:
            raise self.CollectError(printable(str(error))) from None
        for case in self._suite["cases"]:
            yield CaseItem.from_parent(self, name=_name_of(case), case=case)

    def setup(self) -> None:
        self._misses_shown, self._passed = 0, False
        with _failing_on_user_errors():
            target = _target_of(self._entry, self._settings.folder)
            self._subject = ServerUnderTest(
                target, self._open_session(target), self._settings.recorder
            )
            self._subject.shown.learn_cases(self._suite["cases"])
            self.addfinalizer(self._close)
            self._subject.ready()
        self._passed = True

    def run(self, case: Json, rerun: str) -> CaseFinished:
        timeout = timeout_ms(self._suite, case)
        with _failing_on_user_errors():
            result = run_case(case, timeout, self._subject, lambda: rerun, self._suite["id"])
        self._misses_shown += sum(call.id is None for call in result.http_calls)
        self._passed &= not result.diagnostics
        self._warn_of_notices()
        return result

    def _open_session(self, target: Target) -> Harness | None:
        if "session" not in self._entry:
            return None
        from mcpeak.runner.recording import open_session_for

        path = os.path.join(self._settings.folder, self._entry["session"])
        allowed = self._entry.get("allow_network", False)
        settings = self._settings.recorder
        return open_session_for(target, path, "replay", settings, allow_network=allowed)

    def _close(self) -> None:
        self._subject.stop()
        # Not "finished": other suites may use the calls that this one left.
        summary = self._subject.session and self._subject.session.close(finished=False)
        self._warn_of_notices()
        if not summary:
            return
        if len(summary.misses) > self._misses_shown:
            pytest.fail(printable("\n".join(summary.warnings)), pytrace=False)
        hints = [] if self._passed or summary.misses else summary.hints
        for text in (*summary.warnings, *hints):
            _warn(self.path, text)

    def _warn_of_notices(self) -> None:
        for message, details in self._subject.take_notices():
            _warn(self.path, "\n  ".join([message, *details]))

    def _find_entry(self) -> Json | None:
        """A file that no entry names may belong to another tool, unless it was asked for."""
        for entry in self._settings.suites:
            if _matches(self.path, entry.get("files", "*"), self._settings):
                return entry
        if self.session.isinitpath(self.path):
            raise UserError(
                f"No [[suite]] entry in {FILE_NAME} covers {self.path.name}.",
                'Add one with files = "*.suite.json" and a command, server or url.',
            )
        return None


class CaseItem(pytest.Item):
    def __init__(self, *, case: Json, **options: Any) -> None:
        super().__init__(**options)
        self._case = case

    def runtest(self) -> None:
        assert isinstance(self.parent, SuiteFile)
        rerun = shell_join(["pytest", f"{os.path.relpath(self.path)}::{self.name}"])
        result = self.parent.run(self._case, rerun)
        if result.diagnostics:
            pytest.fail("\n".join(failure_lines(result)), pytrace=False)
        if result.rejection_basis == "unverified":
            _warn(self.path, f"The expected error of {self.name} {DOUBTFUL}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, printable(self._case["name"])


def _name_of(case: Json) -> str:
    def escape(match: re.Match[str]) -> str:
        return quote(match[0], safe="", errors="surrogatepass")

    return printable(_UNFIT_FOR_A_NAME.sub(escape, case["id"]))


def _matches(path: Path, pattern: str, settings: Config) -> bool:
    relative = path.relative_to(settings.folder).as_posix()
    return fnmatch(relative, pattern.removeprefix("./").replace("**/", "*"))


def _target_of(entry: Json, folder: str) -> Target:
    if sum(bool(entry.get(key)) for key in ("command", "server", "url")) != 1:
        raise UserError(
            f"A [[suite]] entry in {FILE_NAME} needs exactly one of command, server and url.",
            'For instance: command = ["node", "server.mjs"]',
        )
    target: Target = StdioTarget(entry.get("command", []), cwd=folder)
    if entry.get("server"):
        target = configured_server(folder, entry["server"])
    elif entry.get("url"):
        target = HttpTarget(entry["url"])
    if isinstance(target, StdioTarget):
        target = target.forwarding(entry.get("env", []))
    else:
        target = target.sending(entry.get("header_env", {}))
    if "session" not in entry:
        require_variables(target)
    return target


def _warn(path: Path, message: str) -> None:
    # With a real line number, that line of the suite would be printed, credentials and all.
    warnings.warn_explicit(printable(message), McpeakWarning, str(path), 0)


@contextmanager
def _failing_on_user_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
