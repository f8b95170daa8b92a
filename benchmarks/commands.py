"""Each command on the weather example, beside a Python that starts and does nothing."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Ratio, compare, passing
from tests.support.commands import ROOT, environment, start_command

SERVER = "--env WEATHER_API_URL -- python server.py"
COMMANDS = {
    "--version": "mcpeak --version",
    "test": f"mcpeak test weather.suite.json {SERVER}",
    "test, recording": f"mcpeak test weather.suite.json --record-session w.db --force {SERVER}",
    "test, replaying": f"mcpeak test weather.suite.json --session w.db {SERVER}",
    "session show": "mcpeak session show w.db",
    "session export --har": "mcpeak session export w.db --har w.har --force",
    "session export --mock": "mcpeak session export w.db --mock m.json --force",
    "session export --suite": "mcpeak session export w.db --suite s.json --force",
    "generate": f"mcpeak generate --out g.json --force {SERVER}",
    "lint": f"mcpeak lint {SERVER}",
    "mcpeak-mock --check": "mcpeak-mock weather.mock.json --check",
}


def run() -> Iterator[Ratio]:
    nothing = passing([sys.executable, "-c", ""])
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(ROOT / "examples/weather", Path(scratch, "weather"))
        with start_command("python", "api.py", "--port", "0", cwd=folder) as api:
            try:
                env = environment(WEATHER_API_URL=api.stdout.readline().strip())
                for name, line in COMMANDS.items():
                    command = passing(line.split(), cwd=folder, env=env)
                    yield compare(f"{name} / bare Python", command, nothing)
            finally:
                api.terminate()
