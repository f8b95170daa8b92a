"""Starting a child so that nothing it starts outlives it, or us."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from mcpeak.protocol import descendants
from mcpeak_recorder.errors import UserError

Spawn = Callable[..., "subprocess.Popen[bytes]"]

# Reads the child's id, then waits. Its input closes only if we cannot end the child ourselves.
# Without an id it goes by the mark, and names its own group, which has no other member.
_WATCHDOG = 'trap "" TERM HUP INT; read -r child; read -r _; exec "$@" "${child:-$$}"'


class ProcessTree:
    """A child and its descendants. `spawn` stands in for Popen, and `options` go to it."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        spawn: Spawn | None = None,
        **options: Any,
    ) -> None:
        self._mark = descendants.new_mark()
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._ended = False
        command = [_locate(command[0]), *command[1:]]
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        else:
            options["start_new_session"] = True
            options["preexec_fn"] = partial(descendants.set_mark, self._mark)
            self._watchdog = _start_watchdog(self._mark)
        try:
            self.child = _start(spawn or subprocess.Popen, list(command), env, options)
        except BaseException:
            # An interruption may have come after the fork, so the watchdog gets to look.
            if self._watchdog:
                self._watchdog.communicate()
            raise
        if self._watchdog and self._watchdog.stdin:
            self._watchdog.stdin.write(b"%d\n" % self.child.pid)

    def __enter__(self) -> "ProcessTree":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def end(self, grace: float = 1.0) -> int:
        """SIGTERM for all, SIGKILL after `grace` seconds. Gives the child's exit status."""
        if not self._ended:
            if sys.platform == "win32":
                command = ["taskkill", "/T", "/F", "/PID", str(self.child.pid)]
                subprocess.run(command, capture_output=True)
            else:
                descendants.end_descendants(self.child.pid, self._mark, grace, self.child.poll)
            if self._watchdog:
                with self._watchdog:
                    self._watchdog.kill()
            self._ended = True
        return self.child.wait()


def describe_exit(status: int) -> str:
    """Finishes the sentence "The server …"."""
    if status >= 0:
        return f"exited with status {status}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"


def _start(
    spawn: Spawn, command: list[str], env: Mapping[str, str] | None, options: dict[str, Any]
) -> "subprocess.Popen[bytes]":
    try:
        return spawn(command, env=env, **options)
    except (OSError, ValueError) as error:
        hint = "Check that it is installed, executable and on PATH."
        if " " in command[0]:
            hint = "No shell is used: give the program and each argument as separate words."
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot start {command[0]}: {cause}.", hint) from None


def _start_watchdog(mark: int) -> "subprocess.Popen[bytes]":
    sweep = [sys.executable, "-I", "-S", descendants.__file__, str(mark)]
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "mcpeak-watchdog", *sweep],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
    # We may be in someone's tree ourselves, and the watchdog has to outlive our end.
    descendants.set_mark(descendants.new_mark(), watchdog.pid)
    return watchdog


def _locate(program: str) -> str:
    """Our own commands work without being on PATH, and Windows needs `npx.cmd` in full."""
    sibling = os.path.join(os.path.dirname(sys.executable), program)
    if program.startswith("mcpeak") and os.path.isfile(sibling):
        return sibling
    if sys.platform == "win32":
        import shutil

        return shutil.which(program) or program
    return program
