"""Names that the runner and the tap still import from here."""

from mcpeak_recorder.operations import HttpCallLine, RunningOperation

__all__ = ["Call", "HttpCallLine"]
Call = RunningOperation
