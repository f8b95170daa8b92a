"""A server's stderr, shared out among the cases during which it was written."""

from mcpeak.shown import Shown


class ServerLog:
    def __init__(self, shown: Shown, lines_shown: int) -> None:
        self._shown, self._lines_shown = shown, lines_shown
        self._start_up = self._previous_case = self._case = ""

    def start(self, text: str) -> None:
        """A new server has written this while it started."""
        self._shown.learn_log(text)
        self._start_up, self._previous_case = text, ""

    def add(self, text: str) -> None:
        self._shown.learn_log(text)
        self._case += text

    def end_case(self, failed: bool, died: bool) -> list[str]:
        """The last lines of a case that failed. The first such case gets start-up's as well."""
        # A server may crash just after its previous answer.
        text = self._previous_case + self._case if died else self._case
        self._previous_case, self._case = self._case, ""
        if not failed:
            return []
        text, self._start_up = self._start_up + text, ""
        return self._shown.tail(text, self._lines_shown)
