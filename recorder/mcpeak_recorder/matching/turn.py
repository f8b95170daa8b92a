"""What matching knows of an operation that is being replayed."""

import time
from dataclasses import dataclass, field

from mcpeak_recorder.matching.index import CaseKey, RecordedInteraction
from mcpeak_recorder.model import Operation


@dataclass(kw_only=True, slots=True, eq=False)
class Turn:
    """Without an operation, the time outside any."""

    operation: Operation | None = None
    arguments: str = ""
    """As JSON."""
    case: str | None = None
    recorded_case: CaseKey | None = None
    counterpart: RecordedInteraction | None = None
    is_scripted: bool = False
    """Overrides answer some of its requests, so the server may leave the recorded path."""
    has_missed: bool = False
    began: float = field(default_factory=time.monotonic)

    @property
    def is_new_case(self) -> bool:
        return self.case is not None and self.recorded_case is None

    @property
    def is_unrecorded(self) -> bool:
        """A new case may still repeat an operation that was recorded outside any."""
        return self.is_new_case and self.counterpart is None
