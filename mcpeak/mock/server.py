"""A mock behind the server core."""

import time
from collections.abc import Callable
from typing import NamedTuple

from mcpeak import __version__
from mcpeak.mock.answers import Answer, Mock
from mcpeak.protocol.revisions import Json
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.methods import tool_methods


class Call(NamedTuple):
    tool: str
    arguments: Json
    answer: Answer


class MockServer(Server):
    """`on_call` hears of each call before its delay, in the thread that serves it."""

    def __init__(
        self, mock: Mock, *, on_call: Callable[[Call], object] | None = None, changing: bool = False
    ) -> None:
        methods = tool_methods(self._list, self._answer)
        super().__init__("mcpeak-mock", __version__, methods, changing=changing)
        self.mock = mock
        self._on_call = on_call

    def replace(self, mock: Mock) -> None:
        self.mock = mock
        self.announce_change()

    def may_wait(self, method: str, name: str) -> bool:
        definition = self.mock.definition
        return any(definition.responses[i].get("tool") == name for i in definition.elaborate)

    def _list(self) -> list[Json]:
        return self.mock.list_tools()

    def _answer(self, tool: str, arguments: Json) -> Json:
        answer = self.mock.answer(tool, arguments)
        if self._on_call:
            self._on_call(Call(tool, arguments, answer))
        if answer.delay_ms:
            time.sleep(answer.delay_ms / 1000)
        return answer.result
