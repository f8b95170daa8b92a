"""An `mcpeak` command in a child process, which prints one JSON event a line."""

import logging
import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import IO

from mcpeak.process.tree import ProcessTree, describe_exit
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.folder import Folder
from mcpeak_recorder.base import jsontext

# -P keeps the user's files from standing in for our modules.
MCPEAK = [sys.executable, "-P", "-m", "mcpeak"]
CANCEL_SECONDS = 15
log = logging.getLogger(__name__)


class Job:
    """The callbacks run in its own thread. `on_end` is done before `running` turns false."""

    def __init__(
        self,
        folder: Folder,
        arguments: Sequence[str],
        on_event: Callable[[Json], object],
        on_end: Callable[[Job], object] | None = None,
    ) -> None:
        self.running = True
        self.cancelled = False
        self.error = ""
        """What it said on stderr, or how it ended if that was a crash."""
        self._on_event, self._on_end = on_event, on_end
        folder.release(arguments)
        stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._tree = ProcessTree(
            [*MCPEAK, *arguments],
            _environment(),
            cwd=folder.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
        self._listener = threading.Thread(target=self._listen, args=[stderr], daemon=True)
        self._listener.start()

    def cancel(self) -> None:
        """Ask as Ctrl-C would, so that a recording is closed properly."""
        if self.running and not self.cancelled:
            self.cancelled = True
            self._tree.child.terminate()
            deadline = threading.Timer(CANCEL_SECONDS, self._tree.child.kill)
            deadline.daemon = True
            deadline.start()

    def close(self) -> None:
        self.cancel()
        self._listener.join()

    def _listen(self, stderr: IO[bytes]) -> None:
        try:
            with stderr:
                status = self._take_events()
                stderr.seek(0)
                self.error = stderr.read().decode(errors="replace").strip().removeprefix("Error: ")
            if not self.error and status not in (0, 1) and not self.cancelled:
                self.error = f"The run {describe_exit(status)}."
            if self._on_end:
                self._on_end(self)
        finally:
            self.running = False

    def _take_events(self) -> int:
        child = self._tree.child
        assert child.stdout
        with child.stdout:
            for line in child.stdout:
                try:
                    event = jsontext.parse(line)
                except ValueError as error:
                    log.debug("A killed child left half a line: %s", error)
                else:
                    self._on_event(event)
        child.wait()
        return self._tree.end()


def _environment() -> dict[str, str]:
    """`mcpeak-mock` is found even when our commands are not on PATH."""
    path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    return os.environ | {"PATH": path}
