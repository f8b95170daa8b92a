"""Recording and replaying a scripted server through the real `mcpeak test`."""

import json
import sys
import textwrap

from mcpeak_recorder.store.reader import open_recording
from tests.support.commands import ROOT, run_command, start_command

SERVERS = ROOT / "tests" / "recorder" / "servers"
_PYTHON_PRELUDE = """
import hashlib, http.client, json, os, socket, ssl, urllib.error, urllib.request

def send(url, method="GET", body=None, headers={}, timeout=60):
    data = body.encode("latin-1") if isinstance(body, str) else body
    request = urllib.request.Request(url, data, headers, method=method)
    try:
        answer = urllib.request.urlopen(request, timeout=timeout)
    except urllib.error.HTTPError as error:
        answer = error
    return [answer.status, answer.read().decode("latin-1")]
"""


def write_suite(path, calls, timeout_ms=60_000):
    """One case for each `(tool, arguments)`, which expects no error."""
    cases = [
        {
            "id": f"case-{number}",
            "name": f"{tool} {number}",
            "operation": {"type": "callTool", "tool": tool, "input": arguments},
            "assertions": [{"type": "isError", "expected": False}],
        }
        for number, (tool, arguments) in enumerate(calls)
    ]
    suite = {"schemaVersion": 1, "id": "s", "name": "S", "defaultTimeoutMs": timeout_ms}
    path.write_text(json.dumps(suite | {"cases": cases}))


class Project:
    """A folder with a server, a suite and a recording. The server always has the tool `send`."""

    def __init__(self, folder):
        self.folder, self.recording = folder, folder / "run.session.db"
        self.partial = folder / "run.session.db.partial"
        self.env = {}
        self.python("")

    def python(self, source):
        (self.folder / "tools.py").write_text(_PYTHON_PRELUDE + textwrap.dedent(source))
        self.command = [sys.executable, SERVERS / "serve.py", "tools.py"]

    def node(self, source, node="node"):
        (self.folder / "tools.mjs").write_text(source)
        self.command = [node, SERVERS / "serve.mjs", "tools.mjs"]

    def calls(self, *calls, **options):
        write_suite(self.folder / "suite.json", calls, **options)

    def sends(self, *urls, **options):
        self.calls(*[("send", {"url": url}) for url in urls], **options)

    def record(self, *flags, **options):
        return self.run("--record-session", self.recording.name, *flags, **options)

    def replay(self, *flags, **options):
        return self.run("--session", self.recording.name, *flags, **options)

    def round_trip(self, *apis, flags=()):
        """Record, then replay to the same answers without a connection to any of the `apis`."""
        recorded = self.record(*flags)
        connections = [api.connections for api in apis]
        assert self.replay(*flags).answers == recorded.answers
        assert [api.connections for api in apis] == connections
        return recorded

    def run(self, *flags, status=0, env=None, before=()):
        """The finished command, with `output` and the server's `answers` added."""
        (self.folder / "answers.jsonl").write_text("")
        argv = [*before, *self._argv(flags)]
        done = run_command(*argv, env=self.env | (env or {}), cwd=self.folder)
        done.output, done.answers = done.stdout + done.stderr, self.answers()
        assert "Traceback" not in done.output, done.output
        assert done.returncode == status, done.output
        return done

    def start_recording(self, *flags):
        return self.start("--record-session", self.recording.name, *flags)

    def start(self, *flags):
        (self.folder / "answers.jsonl").write_text("")
        argv = self._argv(flags)
        # A killed run cannot remove its temporary folder.
        return start_command(*argv, env=self.env | {"TMPDIR": self.folder}, cwd=self.folder)

    def answers(self):
        lines = (self.folder / "answers.jsonl").read_text().split("\n")
        return [json.loads(line) for line in lines[:-1]]

    def exchanges(self, path=None):
        with open_recording(path or self.recording) as recording:
            return [recording.exchange(call.id) for call in recording.http_calls()]

    def stored_bytes(self):
        """The recording with any partial file and journal."""
        return b"".join(path.read_bytes() for path in self.folder.glob("run.session.db*"))

    def _argv(self, flags):
        return ["mcpeak", "test", "suite.json", *flags, "--", *self.command]
