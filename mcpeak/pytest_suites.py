"""A suite file as a pytest module, with one test a case."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

from mcpeak.config import load_config
from mcpeak.model.suite import Case, load_suite
from mcpeak.reports.words import DOUBTFUL, failure_lines
from mcpeak.runner.case import run_case
from mcpeak.runner.events import CaseFinished
from mcpeak.runner.setup import (
    Selection,
    check_variables,
    configured_setup,
    entry_for,
    no_entry_for,
    open_server,
)
from mcpeak.terminal import printable, shell_join
from mcpeak_recorder.base.errors import UserError

# pytest reads `::` and `[` as the structure of a test's id.
_UNFIT_FOR_A_NAME = re.compile(r"^:|:(?=:)|(?<=:):|[\[\]\n\t\ud800-\udfff]|%(?=[0-9A-F]{2})")


class McpeakWarning(UserWarning):
    """Something to know about a server that fails no case."""


class SuiteFile(pytest.File):
    """Its cases share one server, which starts with the first of them."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            self._config = load_config(self.path.parent)
            entry = entry_for(str(self.path), self._config)
            if entry is None:
                # It may belong to another tool, unless it was asked for.
                if self.session.isinitpath(self.path):
                    raise no_entry_for(str(self.path))
                return
            self._entry, self._suite = entry, load_suite(self.path)
        except UserError as error:
            raise self.CollectError(printable(str(error))) from None
        for case in self._suite.cases:
            yield CaseItem.from_parent(self, name=_name_of(case), case=case)

    def setup(self) -> None:
        self._misses_shown, self._passed = 0, False
        items = self.session.items
        cases = [item.case for item in items if isinstance(item, CaseItem) and item.parent is self]
        stack = ExitStack()
        self.addfinalizer(stack.close)
        with _failing_on_user_errors():
            setup = configured_setup(self._entry, self._config)
            check_variables(setup)
            selection = Selection(suite=self._suite, cases=cases, setup=setup)
            self._server = stack.enter_context(open_server([selection]))
            stack.callback(self._close)
            self._server.ready()
        self._passed = True

    def run(self, case: Case) -> CaseFinished:
        with _failing_on_user_errors():
            result = run_case(self._suite, case, self._server)
        self._misses_shown += sum(len(step.http.misses) for step in result.steps if step.http)
        self._misses_shown += len(result.faults)
        self._passed &= not result.diagnostics
        self._warn_of_notices()
        return result

    def _close(self) -> None:
        self._server.stop()
        self._warn_of_notices()
        if not self._server.harness:
            return
        # Not "finished": other suites may use the calls that this one left.
        summary = self._server.harness.close(finished=False)
        if len(summary.misses) > self._misses_shown:
            pytest.fail(printable("\n".join(summary.warnings)), pytrace=False)
        hints = [] if self._passed or summary.misses else summary.hints
        for text in (*summary.warnings, *hints):
            _warn(self.path, text)

    def _warn_of_notices(self) -> None:
        for message, details in self._server.take_notices():
            _warn(self.path, "\n  ".join([message, *details]))


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **options: Any) -> None:
        super().__init__(**options)
        self.case = case
        if case.skip:
            self.add_marker(pytest.mark.skip(reason=printable(case.skip)))

    def runtest(self) -> None:
        assert isinstance(self.parent, SuiteFile)
        result = self.parent.run(self.case)
        if result.skip_reason:
            pytest.skip(result.skip_reason)
        if result.diagnostics:
            rerun = shell_join(["pytest", f"{os.path.relpath(self.path)}::{self.name}"])
            pytest.fail("\n".join(failure_lines(replace(result, rerun=rerun))), pytrace=False)
        if result.doubtful_steps:
            _warn(self.path, f"The expected error of {self.name} {DOUBTFUL}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, printable(self.case.name)


def _name_of(case: Case) -> str:
    def escape(match: re.Match[str]) -> str:
        return quote(match[0], safe="", errors="surrogatepass")

    return printable(_UNFIT_FOR_A_NAME.sub(escape, case.id))


def _warn(path: Path, message: str) -> None:
    # With a real line number, that line of the suite would be printed, credentials and all.
    warnings.warn_explicit(printable(message), McpeakWarning, str(path), 0)


@contextmanager
def _failing_on_user_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
