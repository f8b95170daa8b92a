"""Finding the recorded answer to a live request, or saying why there is none."""

from mcpeak_recorder.matching.miss import Difference, Miss
lazy from mcpeak_recorder.matching.matcher import Answer, Matcher
lazy from mcpeak_recorder.matching.writes import is_write

__all__ = ["Answer", "Difference", "Matcher", "Miss", "is_write"]
