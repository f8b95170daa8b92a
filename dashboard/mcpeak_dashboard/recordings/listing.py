"""What a list says about each recording."""

from typing import NamedTuple

from mcpeak_dashboard.folder import Found
from mcpeak_recorder import Counts, Origin, open_recording
from mcpeak_recorder.base.errors import UserError


class Listed(NamedTuple):
    file: Found
    origin: Origin | None = None
    counts: Counts | None = None
    in_progress: bool = False
    can_be_mocked: bool = False
    problem: str = ""


def listed(file: Found) -> Listed:
    try:
        with open_recording(file.path) as recording:
            counts = recording.counts()
            can_be_mocked = bool(recording.server.tools or counts.tool_calls)
            return Listed(file, recording.origin, counts, recording.in_progress, can_be_mocked)
    except UserError as error:
        return Listed(file, problem=error.message.replace(str(file.path), file.name))
