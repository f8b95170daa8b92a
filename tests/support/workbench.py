"""Running `mcpeak` in a folder of one's own, with the shipped example at hand."""

import json
import sys
from contextlib import contextmanager

from tests.support.commands import ROOT, run_command, start_command

EXAMPLE = ROOT / "examples" / "weather"
WEATHER_SERVER = [sys.executable, EXAMPLE / "server.py"]


class Workbench:
    def __init__(self, folder, **env):
        self.folder, self.env = folder, env

    def run(self, *words, status=0, **options):
        """Everything that the command printed."""
        done = run_command("mcpeak", *words, env=self.env, cwd=self.folder, **options)
        output = done.stdout + done.stderr
        assert done.returncode == status and "Traceback" not in output, output
        return output

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def write(self, name, value):
        (self.folder / name).write_text(json.dumps(value))
        return name


@contextmanager
def weather_api():
    """The example's API on a free port. Gives its URL."""
    with start_command(sys.executable, EXAMPLE / "api.py", "--port", 0) as api:
        try:
            yield next(word for word in api.stdout.readline().split() if word.startswith("http"))
        finally:
            api.kill()
