"""Sizes, durations, times and long texts as people read them."""

import time

from mcpeak_recorder.base.plural import plural

_AGES = ((86400, "d"), (3600, "h"), (60, "min"))


def clipped(text: str, length: int) -> str:
    """The start of a text, which says how much was left out."""
    if len(text) <= length:
        return text
    return f"{text[:length]}… and {plural(len(text) - length, 'more character')}"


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
