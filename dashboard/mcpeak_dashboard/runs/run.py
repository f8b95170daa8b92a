"""One `mcpeak test` in a child process, and what its events have said so far."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import IO

from mcpeak.process.tree import ProcessTree, describe_exit
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.runs.setup import Setup

# -P keeps the user's files from standing in for our modules.
MCPEAK = [sys.executable, "-P", "-m", "mcpeak"]
CANCEL_SECONDS = 15


class Run:
    def __init__(self, folder: Folder, setup: Setup) -> None:
        self.id = os.urandom(4).hex()
        self.setup = setup
        self.command_line = setup.command_line(folder)
        self.started_at = time.time()
        self.planned: list[Json] = []
        self.results: list[Json] = []
        self.counts: Counter[str] = Counter()
        self.notices: list[Json] = []
        self.end: Json = {}
        self.error = ""
        self.cancelled = False
        self.running = True
        stderr = tempfile.TemporaryFile()  # noqa: SIM115
        test, *arguments = setup.arguments(folder)
        self._tree = ProcessTree(
            [*MCPEAK, test, "--events", *arguments],
            _environment(),
            cwd=folder.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
        self._listener = threading.Thread(target=self._listen, args=[stderr], daemon=True)
        self._listener.start()

    @property
    def state(self) -> str:
        if self.running:
            return "running"
        if self.end.get("status") in ("passed", "failed"):
            return str(self.end["status"])
        return "cancelled" if self.cancelled else "stopped"

    @property
    def recording(self) -> str:
        """The file that holds this run's HTTP calls at the moment, if any."""
        if "recording" in self.end:
            return str(self.end["recording"]["path"])
        names = {"record": f"{self.setup.output}.partial", "replay": self.setup.recording}
        return names.get(self.setup.mode, "")

    def cancel(self) -> None:
        """Ask as Ctrl-C would, so that the recording is closed properly."""
        if self.running and not self.cancelled:
            self.cancelled = True
            self._tree.child.terminate()
            deadline = threading.Timer(CANCEL_SECONDS, self._tree.child.kill)
            deadline.daemon = True
            deadline.start()

    def wait(self) -> None:
        self._listener.join()

    def _listen(self, stderr: IO[bytes]) -> None:
        child = self._tree.child
        assert child.stdout
        with stderr, child.stdout:
            for line in child.stdout:
                with suppress(ValueError):  # A killed child may leave half a line.
                    self._apply(json.loads(line))
            child.wait()
            status = self._tree.end()
            stderr.seek(0)
            said = stderr.read().decode(errors="replace").strip().removeprefix("Error: ")
        silent_end = "" if self.end or self.cancelled else f"The run {describe_exit(status)}."
        self.error, self.running = said or silent_end, False

    def _apply(self, event: Json) -> None:
        match event["event"]:
            case "suiteStarted":
                self.planned = event["cases"]
            case "caseFinished":
                self.results.append(event)
                self.counts[event["status"]] += 1
            case "notice":
                self.notices.append(event)
            case "runFinished":
                self.end = event


def _environment() -> dict[str, str]:
    """`mcpeak-mock` is found even when our commands are not on PATH."""
    path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    return os.environ | {"PATH": path}
