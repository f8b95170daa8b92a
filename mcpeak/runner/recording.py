"""Putting a server under test behind a recording."""

from mcpeak.model.target import StdioTarget, Target
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.harness import Harness, Mode
from mcpeak_recorder.settings import Settings


def open_session_for(
    target: Target, path: str, mode: Mode, settings: Settings, **options: bool
) -> Harness:
    if not isinstance(target, StdioTarget):
        raise UserError(
            "A recording needs a server that MCPeak starts, not one at a URL.",
            "Name the server by its command.",
        )
    given = target.expanded | target.forwarded
    return Harness(
        path, mode, command=target.command, forwarded=given, settings=settings, **options
    )
