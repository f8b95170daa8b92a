"""What a server said, made fit for a report or a screen."""

import os
from collections.abc import Sequence
from typing import Any

from mcpeak.terminal import LINE_WIDTH, PASSAGE_WIDTH, first_lines, last_lines, shorten
from mcpeak_recorder import Redactor
from mcpeak_recorder.base.jsonpath import JsonPath


class OutputRedactor:
    """Redacts text, and only then shortens it, since half a secret goes unrecognised."""

    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor

    def learn_cases(self, cases: Any) -> None:
        """Hide the credentials in a suite from its first case on.

        Not for the redactor of a recording, which numbers its secrets in the order of its calls.
        """
        self.redactor.learn_arguments(cases)

    def learn_call(self, arguments: Any, answer: Any) -> None:
        """A credential seen in this call is hidden wherever it turns up later."""
        self.redactor.learn_arguments(arguments)
        self.learn_answer(answer)

    def learn_answer(self, answer: Any) -> None:
        self.redactor.value(answer)

    def learn_log(self, text: str) -> None:
        self.redactor.text(text)

    def learn_environment(self) -> None:
        """For the output of a command that got all our variables."""
        self.redactor.learn_environment(os.environ)

    def value(self, value: Any, path: JsonPath = ()) -> Any:
        """`path` says where the value came from, since a field's name can make it a secret."""
        name = next((step for step in reversed(path) if isinstance(step, str)), "value")
        (hidden,) = self.redactor.value({name: value}).values()
        return hidden

    def text(self, text: str) -> str:
        return self.redactor.text(text)

    def scrub(self, value: Any) -> Any:
        """Remove the secrets that have been learnt since this value was redacted."""
        return self.redactor.scrub_value(value)

    def line(self, text: str) -> str:
        return shorten(self.text(text), LINE_WIDTH)

    def passage(self, text: str) -> str:
        return shorten(self.text(text), PASSAGE_WIDTH)

    def head(self, text: str, count: int) -> list[str]:
        return first_lines(self.text(text), count)

    def tail(self, text: str, count: int) -> list[str]:
        return last_lines(self.text(text), count)

    def command(self, words: Sequence[str]) -> list[str]:
        return self.redactor.command(words)
