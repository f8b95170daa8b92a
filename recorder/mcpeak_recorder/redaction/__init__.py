"""Keeps secrets out of what is stored or shown."""

from mcpeak_recorder.redaction.placeholders import PLACEHOLDER, Hidden, holds_placeholder
from mcpeak_recorder.redaction.redactor import Redactor

__all__ = ["PLACEHOLDER", "Hidden", "Redactor", "holds_placeholder"]
