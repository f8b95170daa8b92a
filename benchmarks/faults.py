"""`mcpeak faults`, beside running its trials one by one on fresh servers."""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import Ratio, milliseconds, passing
from benchmarks.mock import sdk_command
from mcpeak.faults.plan import make_plan
from mcpeak.faults.trials import Options, Trials
from mcpeak.model.suite import load_suite
from mcpeak.model.suite_format import API_FAULTS
from mcpeak.model.target import Target
from mcpeak.runner.setup import Selection, Setup
from mcpeak_recorder.settings import Settings
from tests.support.api import serve_api
from tests.support.commands import BIN
from tests.support.suites import call, write_suite

ROUTES, SAMPLED_ROUTES, PATIENCE = 50, 5, 5


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        suite = folder / write_suite(folder, *(call(f"c{n}", f"get_{n}") for n in range(ROUTES)))
        recording = folder / "a.session.db"
        with serve_api(lambda request: {"items": [request.path]}) as api:
            server = [*map(str, sdk_command("routes_server.mjs")), api.url]
            passing([BIN / "mcpeak", "test", suite, "--record-session", recording, "--", *server])()
        command = [BIN / "mcpeak", "faults", suite, "--session", recording]
        ours = milliseconds(lambda: find_hangs([*command, f"--patience={PATIENCE}", "--", *server]))
        setup = Setup(target=Target.of(server), settings=Settings(), recording=str(recording))
        baseline = one_by_one(suite, setup) * ROUTES / SAMPLED_ROUTES
    yield Ratio("50 routes under 8 faults / one by one, from 5 routes", ours, baseline, 0.1)


def find_hangs(command: list[object]) -> None:
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert f"{ROUTES} hang, {ROUTES * 7} handled" in done.stdout, done.stdout + done.stderr


def one_by_one(path: Path, setup: Setup) -> float:
    suite = load_suite(path)
    selection = Selection(suite=suite, cases=suite.cases[:SAMPLED_ROUTES], setup=setup)
    plan = make_plan(selection, API_FAULTS, include_destructive=False)
    options = Options(patience=PATIENCE, jobs=1)
    return milliseconds(
        lambda: [list(Trials(replace(plan, faults=[f]), selection, options)) for f in API_FAULTS]
    )
