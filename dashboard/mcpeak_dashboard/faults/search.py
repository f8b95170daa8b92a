"""One run of `mcpeak faults`, in the background."""

import logging
import os
import threading
import time
from typing import Annotated

from pydantic import BaseModel, Field

from mcpeak.config import load_config
from mcpeak.faults.model import DEFAULT_PATIENCE, Plan, Trial
from mcpeak.faults.plan import make_plan
from mcpeak.faults.report import summary_line
from mcpeak.faults.trials import Options, Trials
from mcpeak.model.suite import load_suite
from mcpeak.model.suite_format import API_FAULTS
from mcpeak.runner.setup import Selection, Setup
from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import shell_join
from mcpeak_dashboard.folder import Folder, stamp, stem_of
from mcpeak_dashboard.servers import ServerChoice, file_argument
from mcpeak_recorder.base.errors import UserError

log = logging.getLogger(__name__)


class SearchForm(BaseModel):
    suite: str = ""
    recording: str = ""
    server: str = ""
    command: str = ""
    env: str = ""
    patience: Annotated[float, Field(gt=0, le=86_400)] = DEFAULT_PATIENCE
    include_destructive: bool = False

    @property
    def choice(self) -> ServerChoice:
        return ServerChoice(self.server, self.command, self.env)

    def command_line(self, folder: Folder, *more: str) -> str:
        words = ["mcpeak", "faults", file_argument(folder, self.suite)]
        words += ["--session", file_argument(folder, self.recording), *more]
        if self.patience != DEFAULT_PATIENCE:
            words += ["--patience", f"{self.patience:g}"]
        if self.include_destructive:
            words.append("--include-destructive")
        redactor = redactor_for(self.choice.target(folder), folder.settings())
        return shell_join(redactor.command([*words, *self.choice.arguments(folder)]))


class Search:
    def __init__(self, folder: Folder, form: SearchForm) -> None:
        self.id, self.started_at = os.urandom(6).hex(), time.time()
        self.form, self._folder = form, folder
        self.command_line = form.command_line(folder)
        self.plan: Plan | None = None
        self.cells: dict[str, Trial] = {}
        """By the row's number and the fault, as in `0-500`."""
        self.error = ""
        self.is_cancelled = False
        self._trials: Trials | None = None
        self._inputs = self._state_of_inputs()
        folder.release([form.recording])
        config = load_config(folder.root)
        suite = load_suite(folder.path(form.suite))
        setup = Setup(
            target=form.choice.target(folder),
            settings=config.recorder,
            recording=str(folder.path(form.recording)),
        )
        selection = Selection(suite=suite, cases=suite.cases, setup=setup)
        options = Options(patience=form.patience, allowances=config.allowed_faults)
        self._thread = threading.Thread(target=self._run, args=(selection, options), daemon=True)
        self._thread.start()

    @property
    def state(self) -> str:
        if self._thread.is_alive():
            return "running"
        if self.is_cancelled or self.error:
            return "cancelled" if self.is_cancelled else "stopped"
        return "failed" if any(trial.fails for trial in self.cells.values()) else "passed"

    @property
    def summary(self) -> str:
        return summary_line(list(self.cells.copy().values()))

    @property
    def is_stale(self) -> bool:
        return self._inputs != self._state_of_inputs()

    @property
    def saved_suite(self) -> str:
        return f"{stem_of(self.form.suite)}-faults.suite.json"

    def cancel(self) -> None:
        self.is_cancelled |= self._thread.is_alive()
        if self._trials:
            self._trials.stop()

    def wait(self) -> None:
        self._thread.join()

    def _state_of_inputs(self) -> object:
        return stamp(self._folder.path(self.form.suite)), self._folder.revision(self.form.recording)

    def _run(self, selection: Selection, options: Options) -> None:
        try:
            plan = make_plan(
                selection, API_FAULTS, include_destructive=self.form.include_destructive
            )
            self.plan, self._trials = plan, Trials(plan, selection, options)
            for trial in () if self.is_cancelled else self._trials:
                self.cells[f"{plan.dependencies.index(trial.dependency)}-{trial.fault}"] = trial
        except KeyboardInterrupt:
            log.debug("The search for faults was cancelled.")
        except UserError as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"It failed unexpectedly ({type(error).__name__}). The terminal says more."
            raise
