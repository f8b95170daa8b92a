"""Finds times in text, and tells whether two stand equally far from the clocks of their calls."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple
lazy from email.utils import format_datetime, parsedate_to_datetime

from mcpeak_recorder.base.zones import utc_offset

DAY = 86_400

TIME = re.compile(r"""(?xa) (?<![0-9]) (?:
    (?P<iso> [12]\d{3} [-/] \d\d [-/] \d\d                   # 2027-01-08T11:47:44.5+09:00
        (?: [T\ ] \d\d:\d\d (?: :\d\d (?:\.\d+)? )? (?: Z | [+-]\d\d:?\d\d )? )? )
  | (?P<compact> 20\d\d [01]\d [0-3]\d (?: T? \d{6} Z? )? )  # 20270108T114744Z
  | (?P<http> [A-Z][a-z]{2},\ \d\d [\ -] [A-Z][a-z]{2} [\ -] \d{4} \ \d\d:\d\d:\d\d \ GMT )
  | (?P<epoch> [12]\d{9} (?: \.\d+ | (?:\d{3}){1,3} (?:\.\d+)? )? )  # seconds to nanoseconds
) (?![0-9])""")

_FRACTION_AND_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)?(Z|[+-][\d:]+)?$")
_ROUNDINGS = (DAY, 3600, 1800, 900, 600, 300, 60, 30, 15, 10, 5)
_SLACK_SECONDS = 0.01
_NEAR_SECONDS = 3600


class Time(NamedTuple):
    seconds: float
    """Since 1970. A time without a zone is read as UTC."""
    form: str
    has_zone: bool


class Period(NamedTuple):
    """A server read its clock between these two readings."""

    start: float
    end: float
    zone: str = ""


def find_times(text: str) -> Iterator[tuple[re.Match[str], Time]]:
    for match in TIME.finditer(text):
        if time := read_time(match):
            yield match, time


def read_time(match: re.Match[str]) -> Time | None:
    text, kind = match[0], str(match.lastgroup)
    if kind == "epoch":
        digits = len(text.partition(".")[0])
        return Time(float(text) / 10 ** (digits - 10), f"epoch{digits}", has_zone=True)
    if kind == "compact" and text.isdigit():
        text = f"{text[:8]}T{text[8:]}".removesuffix("T")
    try:
        if kind == "http":
            read = parsedate_to_datetime(text)
        else:
            read = datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        return None
    form = re.sub(r"\d", "0", _FRACTION_AND_ZONE.sub("", text))
    seconds = read.replace(tzinfo=read.tzinfo or UTC).timestamp()
    return Time(seconds, "http" if kind == "http" else form, read.tzinfo is not None)


def shifted(text: str, seconds: int) -> str:
    """The text with each of its times later by this much, in the same spelling."""

    def shift(match: re.Match[str]) -> str:
        time = read_time(match)
        if time is None or match["compact"]:
            return match[0]
        if match["epoch"]:
            return f"{int(match[0][:10]) + seconds}{match[0][10:]}"
        if match["http"]:
            return format_datetime(datetime.fromtimestamp(time.seconds + seconds, UTC), usegmt=True)
        wall = match[0][:19] if len(match[0]) >= 19 and match[0][16] == ":" else match[0][:10]
        start = datetime.fromisoformat(wall.replace("/", "-")).replace(tzinfo=UTC)
        later = datetime.fromtimestamp(start.timestamp() + seconds, UTC)
        return later.isoformat(wall[10:11] or "T")[: len(wall)] + match[0][len(wall) :]

    return TIME.sub(shift, text)


def is_date(time: Time) -> bool:
    return time.form in ("0000-00-00", "0000/00/00", "00000000")


def lies_in(time: Time, period: Period) -> bool:
    offsets = {0} if time.has_zone else {0, utc_offset(period.zone, period.start)}
    start, end = math.floor(period.start - _SLACK_SECONDS), period.end + _SLACK_SECONDS
    return not is_date(time) and any(start <= time.seconds - each <= end for each in offsets)


def keeps_distance(recorded: Time, then: Period, live: Time, now: Period) -> bool:
    """Whether the time moved just as the clock did, in UTC or in the server's zone."""
    if (recorded.form, recorded.has_zone) != (live.form, live.has_zone):
        return False
    if _moved_alike(recorded.seconds, then, live.seconds, now, is_date(live)):
        return True
    local, then = _in_zone(recorded, then)
    live_local, now = _in_zone(live, now)
    return _moved_alike(local, then, live_local, now, is_date(live))


def _in_zone(time: Time, period: Period) -> tuple[float, Period]:
    offset = utc_offset(period.zone, period.start)
    wall = time.seconds + offset if time.has_zone else time.seconds
    return wall, Period(period.start + offset, period.end + offset)


def _moved_alike(recorded: float, then: Period, live: float, now: Period, is_day: bool) -> bool:
    moved = live - recorded

    def moved_by_whole(unit: int, phase: float = 0) -> bool:
        least = (now.start + phase) // unit - (then.end + phase) // unit
        most = (now.end + phase) // unit - (then.start + phase) // unit
        return recorded % unit == live % unit == 0 and least <= moved / unit <= most

    if is_day:
        return moved_by_whole(DAY)
    if recorded % 1 or live % 1:
        least, most = now.start - then.end, now.end - then.start
        return least - _SLACK_SECONDS <= moved <= most + _SLACK_SECONDS
    if any(map(moved_by_whole, _ROUNDINGS)):
        return True
    if abs(moved) < _NEAR_SECONDS and not _looks_relative(recorded, then):
        return False
    # A server may cut off the fraction of a second, or round it.
    return moved_by_whole(1) or moved_by_whole(1, phase=0.5)


def _looks_relative(seconds: float, clock: Period) -> bool:
    """A fixed time that changed by a second must not pass for the clock's jitter."""
    least, most = seconds - clock.end - 1, seconds - clock.start + 1
    return abs(least) < _NEAR_SECONDS or any(least // unit < most // unit for unit in (60, 1000))
