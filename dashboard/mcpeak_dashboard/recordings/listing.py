"""What a list says about each recording."""

from typing import NamedTuple

from mcpeak_dashboard.folder import Found
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.store.models import Counts, Origin
from mcpeak_recorder.store.reader import open_recording


class Listed(NamedTuple):
    file: Found
    origin: Origin | None = None
    counts: Counts | None = None
    in_progress: bool = False
    problem: str = ""

    @property
    def can_be_mocked(self) -> bool:
        return bool(self.origin and self.counts and (self.origin.tools or self.counts.tool_calls))


def listed(file: Found) -> Listed:
    try:
        with open_recording(file.path) as recording:
            return Listed(file, recording.origin, recording.counts(), recording.in_progress)
    except UserError as error:
        return Listed(file, problem=error.message.replace(str(file.path), file.name))
