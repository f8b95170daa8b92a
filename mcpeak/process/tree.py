"""Starting a child so that nothing it starts outlives it, or us."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any
lazy import glob
lazy import shutil
lazy import sysconfig

from mcpeak.process.lifetime import ProcessGroup
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak_recorder.base.tcp_table import LISTENING, tcp_sockets

type Spawn = Callable[..., subprocess.Popen[bytes]]


class ProcessTree:
    """A child and its descendants. `spawn` stands in for Popen, and `options` go to it."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        spawn: Spawn | None = None,
        **options: Any,
    ) -> None:
        program, *arguments = map(_encodable, command)
        env = env and {_encodable(name): _encodable(value) for name, value in env.items()}
        self._ended = False
        self._group = ProcessGroup()
        try:
            self.child = _start(
                spawn or subprocess.Popen,
                [_locate(program), *arguments],
                env,
                options | self._group.options,
            )
        except BaseException:
            self._group.abandon()
            raise
        self._group.adopt(self.child)

    def __enter__(self) -> ProcessTree:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def listening_ports(self) -> list[int]:
        """The TCP ports on which the child or a descendant listens. Only Linux tells."""
        if sys.platform != "linux":
            return []
        return sorted({port for pid in self._group.members(self.child) for port in _ports_of(pid)})

    def end(self, grace: float = 1.0) -> int:
        """SIGTERM for all, SIGKILL after `grace` seconds. Gives the child's exit status."""
        if not self._ended:
            self._group.end(self.child, grace)
            self._ended = True
        return self.child.wait()


def describe_exit(status: int) -> str:
    """Finishes the sentence "The server …"."""
    if status >= 0:
        return f"exited with status {status}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"


def _ports_of(pid: int) -> set[int]:
    """A process's own tables are those of its network namespace."""
    held = set()
    for descriptor in glob.glob(f"/proc/{pid}/fd/*"):
        with suppress(OSError):  # It may have been closed since.
            held.add(os.readlink(descriptor))
    return {
        entry.local_port
        for entry in tcp_sockets(pid)
        if entry.state == LISTENING and f"socket:[{entry.inode}]" in held
    }


def _start(
    spawn: Spawn, command: list[str], env: Mapping[str, str] | None, options: dict[str, Any]
) -> subprocess.Popen[bytes]:
    try:
        return spawn(command, env=env, **options)
    except (OSError, ValueError) as error:
        hint = "Check that it is installed, executable and on PATH."
        if " " in command[0]:
            hint = "No shell is used: give the program and each argument as separate words."
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot start {command[0]}: {cause}.", hint) from None


def _encodable(text: str) -> str:
    """Text from a file may not fit the locale's encoding. The child then gets it in UTF-8."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="replace"))
    return text


def _locate(program: str) -> str:
    """Our own commands work without being on PATH, and Windows needs `npx.cmd` in full."""
    is_ours = program.startswith("mcpeak")
    if sys.platform == "win32":
        ours = is_ours and shutil.which(program, path=sysconfig.get_path("scripts"))
        return ours or shutil.which(program) or program
    sibling = os.path.join(os.path.dirname(sys.executable), program)
    return sibling if is_ours and os.path.isfile(sibling) else program
