"""How each system keeps hold of a child's descendants, even after we are killed.

A child is started with a group's `options`, and then given to `adopt`. If it does not start,
`abandon` is called, and otherwise `end`.
"""

import subprocess
import sys
from typing import Any

if sys.platform == "win32":
    import ctypes
    from ctypes.wintypes import HANDLE

    _CREATE_SUSPENDED = 0x4
    _EXTENDED_LIMITS = 9
    _KILL_ON_CLOSE = 0x2000
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = HANDLE

    class ProcessGroup:
        """A job object, whose processes end when its handle is closed."""

        def __init__(self) -> None:
            # Suspended, the child cannot start anything before it is in the job.
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | _CREATE_SUSPENDED
            self.options: dict[str, Any] = {"creationflags": flags}
            self._job = HANDLE(_kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which the fifth word is LimitFlags.
            limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))()
            limits[4] = _KILL_ON_CLOSE
            _kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits)
            )

        def adopt(self, child: subprocess.Popen[bytes]) -> None:
            handle = HANDLE(child._handle)  # type: ignore[attr-defined]
            _kernel.AssignProcessToJobObject(self._job, handle)
            ctypes.WinDLL("ntdll").NtResumeProcess(handle)

        def abandon(self) -> None:
            _kernel.CloseHandle(self._job)

        def end(self, child: subprocess.Popen[bytes], grace: float) -> None:
            _kernel.TerminateJobObject(self._job, 1)
            self.abandon()
            child.kill()

else:
    from mcpeak.process import descendants

    # Reads the child's id, then waits. Its input closes only if we cannot end the child ourselves.
    # Without an id it goes by the mark, and names its own group, which has no other member.
    _WATCHDOG = 'trap "" TERM HUP INT; read -r child; read -r _; exec "$@" "${child:-$$}"'

    class ProcessGroup:
        """A mark that descendants inherit, and a watchdog that ends them if we cannot."""

        def __init__(self) -> None:
            self._mark = descendants.new_mark()
            self.options: dict[str, Any] = {"start_new_session": True}
            sweep = [sys.executable, "-I", "-S", descendants.__file__, str(self._mark)]
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "mcpeak-watchdog", *sweep],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
            # We may be in someone's tree ourselves, and the watchdog has to outlive our end.
            can_mark = descendants.set_mark(descendants.new_mark(), self._watchdog.pid)
            if sys.platform == "linux" and can_mark:
                self.options["preexec_fn"] = descendants.marker(self._mark)

        def adopt(self, child: subprocess.Popen[bytes]) -> None:
            assert self._watchdog.stdin
            self._watchdog.stdin.write(b"%d\n" % child.pid)

        def members(self, child: subprocess.Popen[bytes]) -> set[int]:
            return descendants.living_members(child.pid, self._mark)

        def abandon(self) -> None:
            """An interruption may have come after the fork, so the watchdog gets to look."""
            self._watchdog.communicate()

        def end(self, child: subprocess.Popen[bytes], grace: float) -> None:
            descendants.end_descendants(child.pid, self._mark, grace, child.poll)
            with self._watchdog:
                self._watchdog.kill()
