"""What a server said, made fit to show. The redactor is loaded only when there is something."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mcpeak.config import load_config
from mcpeak.model.target import StdioTarget, Target
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.settings import Settings

if TYPE_CHECKING:
    from mcpeak_recorder.harness import Harness
    from mcpeak_recorder.redaction import Redactor

LINE_WIDTH = 300
PASSAGE_WIDTH = 2000
_MAX_UNREAD_BYTES = 8_000_000
_CALL_BYTES = 700


class Shown:
    """Text is always redacted before it is shortened, since half a secret goes unrecognised.

    With a recording `session` its redactor is used, which knows the secrets in the HTTP calls.
    """

    def __init__(
        self,
        target: Target,
        settings: Settings | None = None,
        session: "Harness | None" = None,
    ) -> None:
        self._target, self._settings, self._session = target, settings, session
        self._unread: list[Callable[[Redactor], object]] = []
        self._unread_size = 0

    def learn_cases(self, cases: Sequence[Any]) -> None:
        """Hide the credentials in a suite from its first case on."""
        # A recording numbers its secrets in the order of its calls.
        if not self._session:
            self._unread.append(lambda redactor: redactor.learn_arguments(cases))

    def learn_call(self, arguments: Any, answer: Any) -> None:
        """A credential seen in this call is hidden wherever it turns up later."""
        self._put_off(lambda redactor: redactor.learn_arguments(arguments), _CALL_BYTES)
        self._put_off(lambda redactor: redactor.value(answer), len(repr(answer)))

    def learn_log(self, text: str) -> None:
        if text:
            self._put_off(lambda redactor: redactor.text(text), len(text))

    def learn_environment(self) -> None:
        """For the output of a command that got all our variables."""
        self._redactor().learn_environment(os.environ)

    def value(self, value: Any, path: JsonPath = ()) -> Any:
        """`path` says where the value came from, since a field's name can make it a secret."""
        name = next((step for step in reversed(path) if isinstance(step, str)), "value")
        (hidden,) = self._redactor().value({name: value}).values()
        return hidden

    def text(self, text: str) -> str:
        return self._redactor().text(text)

    def scrub(self, value: Any) -> Any:
        """Remove the secrets that have been learnt since this value was redacted."""
        return self._redactor().scrub_value(value)

    def line(self, text: str) -> str:
        return shorten(self.text(text), LINE_WIDTH)

    def passage(self, text: str) -> str:
        return shorten(self.text(text), PASSAGE_WIDTH)

    def head(self, text: str, count: int) -> list[str]:
        lines = self.text(text).split("\n")[:count] if text else []
        return [shorten(line.strip(), LINE_WIDTH) for line in lines]

    def tail(self, text: str, count: int) -> list[str]:
        lines = self.text(text).rstrip().splitlines()[-count:] if count and text else []
        return [shorten(line, LINE_WIDTH) for line in lines]

    def command(self, words: Sequence[str]) -> list[str]:
        return self._redactor().command(list(words))

    def _put_off(self, lesson: "Callable[[Redactor], object]", size: int) -> None:
        if self._unread_size > _MAX_UNREAD_BYTES:
            # A session has met the credentials of older calls in their HTTP traffic.
            self._unread = [] if self._session else self._unread
            self._redactor()
        self._unread.append(lesson)
        self._unread_size += size

    def _redactor(self) -> "Redactor":
        redactor = self._session.redactor if self._session else self._own
        for lesson in self._unread:
            lesson(redactor)
        self._unread, self._unread_size = [], 0
        return redactor

    @cached_property
    def _own(self) -> "Redactor":
        from mcpeak_recorder.model import Request
        from mcpeak_recorder.redaction import Redactor

        redactor = Redactor(self._settings or load_config().recorder)
        if isinstance(target := self._target, StdioTarget):
            redactor.learn_environment(target.forwarded)
            redactor.command(target.command)
        else:
            sent = list(target.headers.items())
            hidden = redactor.request(Request("POST", target.url, sent)).headers
            # All but the harmless were kept off the command line as credentials, by any name.
            withheld = [("Authorization", pair[1]) for pair in sent if pair not in hidden]
            redactor.request(Request("POST", target.url, withheld))
        # A server may hold any of our credentials: from the same shell, or the same `.env` file.
        redactor.learn_environment(os.environ)
        return redactor


def shorten(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return f"{text[:width]}… ({len(text) - width:,} more characters)"
