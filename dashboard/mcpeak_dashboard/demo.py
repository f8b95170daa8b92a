"""An example project in a new folder, with its API running and a fresh recording."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcpeak.files import write_json
from mcpeak.model.server_list import SERVERS_FILE
from mcpeak.process.tree import ProcessTree
from mcpeak_dashboard.assets import EXAMPLE
from mcpeak_dashboard.jobs import MCPEAK
from mcpeak_recorder.base.errors import UserError

RECORD = "test weather.suite.json --server weather --record-session weather.session.db"


@contextmanager
def demo_project() -> Iterator[Path]:
    """The folder stays afterwards, with whatever was saved in it."""
    folder = Path(tempfile.mkdtemp(prefix="mcpeak-demo-")) / "weather"
    shutil.copytree(EXAMPLE, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    command = [sys.executable, "api.py", "--port", "0"]
    with ProcessTree(command, cwd=folder, stdout=subprocess.PIPE) as api:
        assert api.child.stdout
        _configure_server(folder, api_url=api.child.stdout.readline().decode().strip())
        print("Recording the example server…", flush=True)
        _record(folder)
        yield folder


def _configure_server(folder: Path, api_url: str) -> None:
    python = Path(sys.executable).name
    server = {
        "command": python if shutil.which(python) == sys.executable else sys.executable,
        "args": ["server.py"],
        "env": {"WEATHER_API_URL": api_url, "WEATHER_API_KEY": "demo-key-7305-made-up"},
    }
    write_json(folder / SERVERS_FILE, {"mcpServers": {"weather": server}})


def _record(folder: Path) -> None:
    done = subprocess.run(
        [*MCPEAK, *RECORD.split()],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise UserError(
            f"The example server could not be recorded:\n{done.stdout}{done.stderr}",
            f"Its files are in {folder}.",
        )
