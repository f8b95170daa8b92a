"""Finding the recorded answer to a live request, or saying why there is none."""

from mcpeak_recorder.matching.matcher import Matcher
from mcpeak_recorder.matching.miss import Difference, Miss

__all__ = ["Difference", "Matcher", "Miss"]
