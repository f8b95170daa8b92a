"""The four rules that keep secrets out of what is stored or shown: paths, names, shapes, values."""

from typing import TYPE_CHECKING

from mcpeak_recorder.redaction.placeholders import PLACEHOLDER, Hidden, holds_placeholder

if TYPE_CHECKING:
    from mcpeak_recorder.redaction.redactor import Redactor

__all__ = ["PLACEHOLDER", "Hidden", "Redactor", "holds_placeholder"]


def __getattr__(name: str) -> "type[Redactor]":
    """Reading a recording needs only the placeholders, so the rules load when asked for."""
    if name != "Redactor":
        raise AttributeError(name)
    from mcpeak_recorder.redaction.redactor import Redactor

    return Redactor
