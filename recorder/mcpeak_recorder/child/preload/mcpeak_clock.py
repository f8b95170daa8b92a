"""Gives a replayed Python server the recorded time. Monotonic clocks stay true.

It runs inside the server, so it keeps to what Python 3.8 can run.
"""

from __future__ import annotations

import datetime
import gc
import mmap
import os
import sys
import time

from mcpeak_builtin import replace  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Clock:
    """MCPeak writes a time and a zone to a file. The next reading gives that time."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self._file = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._real_ns = time.time_ns
        self._line = b""
        self._offset_ns = 0
        self._zone = os.environ.get("TZ")

    def nanoseconds(self) -> int:
        line = self._file[:]
        if line != self._line:
            seconds, _, zone = line.decode().strip().partition(" ")
            self._offset_ns = int(float(seconds) * 1e9) - self._real_ns()
            self._line = line
            self._move_to(zone)
        return self._real_ns() + self._offset_ns

    def seconds(self) -> float:
        return self.nanoseconds() / 1e9

    def _move_to(self, zone: str) -> None:
        # A server that has chosen a zone of its own keeps it.
        if zone != self._zone and os.environ.get("TZ") == self._zone and hasattr(time, "tzset"):
            os.environ["TZ"] = self._zone = zone
            time.tzset()


def install(path: str) -> None:
    clock = Clock(path)
    replace(time, "time", clock.seconds)
    replace(time, "time_ns", clock.nanoseconds)
    for name in ("gmtime", "localtime", "ctime"):
        replace(time, name, defaulting(getattr(time, name), clock.seconds))
    replace(time, "asctime", defaulting(time.asctime, time.localtime))
    strftime = time.strftime
    replace(time, "strftime", lambda form, *at: strftime(form, *(at or [time.localtime()])))
    patch_datetime(clock.seconds)


def defaulting(convert: Callable[[Any], Any], now: Callable[[], Any]) -> Callable[..., Any]:
    return lambda at=None: convert(now() if at is None else at)


def patch_datetime(seconds: Callable[[], float]) -> None:
    """The classes stay the same objects, since compiled code checks for them."""

    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(seconds(), tz)

    def utcnow(cls: Any) -> Any:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)

    def today(cls: Any) -> Any:
        return cls.fromtimestamp(seconds())

    for owner, method in (
        (datetime.datetime, now),
        (datetime.datetime, utcnow),
        (datetime.date, today),
    ):
        # The dict behind the class's read-only view.
        (members,) = gc.get_referents(vars(owner))
        members[method.__name__] = classmethod(method)
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
