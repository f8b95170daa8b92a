"""A server's stderr, shared out among the cases during which it was written."""

from mcpeak.output_redaction import OutputRedactor
from mcpeak.process.log_lines import lines_that_matter, without_colours


class ServerLog:
    def __init__(self, output: OutputRedactor, lines_shown: int) -> None:
        self._output, self._lines_shown = output, lines_shown
        self._start_up = self._previous_case = self._case = ""

    def start(self, text: str) -> None:
        """A new server has written this while it started."""
        self._start_up, self._previous_case = self._read(text), ""

    def add(self, text: str) -> None:
        self._case += self._read(text)

    def end_case(self, *, failed: bool, died: bool) -> list[str]:
        """The last lines of a case that failed. The first such case gets start-up's as well."""
        # A server may crash just after its previous answer.
        text = self._previous_case + self._case if died else self._case
        self._previous_case, self._case = self._case, ""
        if not failed:
            return []
        text, self._start_up = self._start_up + text, ""
        return self._output.tail(lines_that_matter(self._output.text(text)), self._lines_shown)

    def _read(self, text: str) -> str:
        # A colour code inside a credential would keep it from being recognised.
        if text := without_colours(text):
            self._output.learn_log(text)
        return text
