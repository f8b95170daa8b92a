"""Time zones, named as the variable TZ names them."""

import os
import re
import time
from collections.abc import Mapping
from functools import cache
lazy from datetime import datetime, timedelta, timezone, tzinfo
lazy from zoneinfo import ZoneInfo

_POSIX_ZONE = r"(?:[A-Za-z]{3,}|<[^>]+>)([+-]?)(\d{1,2})(?::(\d\d))?"


def zone_of(environment: Mapping[str, str]) -> str:
    """The zone of a process on this machine that has these variables."""
    if "TZ" in environment:
        return environment["TZ"].lstrip(":").rpartition("zoneinfo/")[2] or "UTC"
    _, is_link, name = os.path.realpath("/etc/localtime").rpartition("zoneinfo/")
    if is_link:
        return name
    hours, minutes = divmod(abs(time.timezone) // 60, 60)
    sign = "-" if time.timezone < 0 else "+"
    return f"LOC{sign}{hours}:{minutes:02}" if time.timezone else "UTC"


def utc_offset(zone: str, at: float) -> float:
    """In seconds. A zone that is not known is taken for UTC."""
    if zone in ("", "UTC", "Etc/UTC"):
        return 0
    offset = datetime.fromtimestamp(at, _load(zone)).utcoffset()
    return offset.total_seconds() if offset else 0


@cache
def _load(zone: str) -> tzinfo:
    try:
        return ZoneInfo(zone)
    except LookupError, ValueError, OSError:
        posix = re.match(_POSIX_ZONE, zone)
    if not posix or int(posix[2]) > 23:
        return timezone(timedelta())
    west = timedelta(hours=int(posix[2]), minutes=int(posix[3] or 0) % 60)
    return timezone(west if posix[1] == "-" else -west)
