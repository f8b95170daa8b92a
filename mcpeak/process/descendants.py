"""Finding and ending every process that descends from a child.

On Linux each descendant carries a mark in a resource limit that the kernel no longer enforces.
It is inherited through a new session, a cleared environment and the death of the parent. Other
systems have the process group alone.

The watchdog runs this file as a script, so it imports nothing of ours.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

assert sys.platform != "win32"
if sys.platform == "linux":
    import resource

_RLIMIT_LOCKS = 10
_POLL_SECONDS = 0.005
_KILL_SECONDS = 2.0


def new_mark() -> int:
    return 1 << 62 | int.from_bytes(os.urandom(7))


def set_mark(mark: int, pid: int) -> bool:
    """False where the system does not allow it."""
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            resource.prlimit(pid, _RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))
            return True
    return False


def end_descendants(
    group: int, mark: int, grace: float, reap: Callable[[], object] | None = None
) -> None:
    """Ask them to end, then kill. `reap` collects the child, which counts as alive until then."""
    for number, seconds in ((signal.SIGTERM, grace), (signal.SIGKILL, _KILL_SECONDS)):
        deadline = time.monotonic() + seconds
        signalled: set[int] = set()
        while living := living_members(group, mark):
            for pid in living - signalled:
                with suppress(OSError):
                    os.kill(pid, number)
            signalled |= living
            if time.monotonic() >= deadline:
                break
            time.sleep(_POLL_SECONDS)
            if reap:
                reap()
        else:
            return


def living_members(group: int, mark: int) -> set[int]:
    """What to signal: process ids, or the negated id of the group."""
    if sys.platform == "linux":
        pids = map(int, filter(str.isdigit, os.listdir("/proc")))
        return {pid for pid in pids if _is_living_member(pid, group, mark)} - {os.getpid()}
    try:
        os.killpg(group, 0)
    except OSError:
        return set()
    return {-group}


if sys.platform == "linux":

    def marker(mark: int) -> Callable[[], object]:
        """Marks the process that calls it. It is all C, and so is safe between fork and exec."""
        return partial(resource.setrlimit, _RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))

    def _is_living_member(pid: int, group: int, mark: int) -> bool:
        try:
            if os.getpgid(pid) != group and resource.prlimit(pid, _RLIMIT_LOCKS)[0] != mark:
                return False
            with open(f"/proc/{pid}/stat", "rb") as stat:
                return stat.read().rpartition(b") ")[2][:1] != b"Z"
        except OSError:
            return False


if __name__ == "__main__":
    end_descendants(group=int(sys.argv[2]), mark=int(sys.argv[1]), grace=1.0)
