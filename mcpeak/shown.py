"""The runner's way to an `OutputRedactor`."""

from typing import TYPE_CHECKING, Any

from mcpeak.model.target import Target
from mcpeak.output_redaction import OutputRedactor
from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import LINE_WIDTH, PASSAGE_WIDTH, shorten
from mcpeak_recorder.settings import Settings

if TYPE_CHECKING:
    from mcpeak_recorder.harness import Harness

__all__ = ["LINE_WIDTH", "PASSAGE_WIDTH", "Shown", "shorten"]


class Shown(OutputRedactor):
    def __init__(
        self, target: Target, settings: Settings | None = None, session: Harness | None = None
    ) -> None:
        super().__init__(session.redactor if session else redactor_for(target, settings))
        self._is_recording = session is not None

    def learn_cases(self, cases: Any) -> None:
        if not self._is_recording:
            super().learn_cases(cases)
