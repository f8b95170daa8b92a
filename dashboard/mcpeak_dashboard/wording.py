"""Sizes, durations and times as people read them."""

import time

_AGES = ((86400, "d"), (3600, "h"), (60, "min"))


def size(count: int) -> str:
    for unit, scale in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"


def duration(seconds: float | None) -> str:
    if not seconds:
        return ""
    if seconds >= 1:
        return f"{seconds:,.1f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"


def ago(moment: float) -> str:
    age = time.time() - moment
    if age > 14 * 86400:
        return time.strftime("%Y-%m-%d", time.localtime(moment))
    return next(
        (f"{age // span:.0f} {unit} ago" for span, unit in _AGES if age >= span), "just now"
    )
