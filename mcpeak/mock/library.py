"""Mock servers for tests written in Python."""

import os
from enum import Enum
from typing import Any, Self

from mcpeak.files import FilePath
from mcpeak.mock.answers import Mock, load_mock
from mcpeak.mock.server import Call, MockServer
from mcpeak.protocol.revisions import Json
from mcpeak.protocol.server.http import HttpServer
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError


class _Marker(Enum):
    ANY = "ANY"
    UNSET = "UNSET"


ANY = _Marker.ANY
Source = list[Json] | Json | FilePath


class RunningMock(HttpServer):
    """A mock at `url`. It serves from its own threads, so it suits sync and async tests alike."""

    def __init__(self, mock: Mock, port: int) -> None:
        self.calls: list[Call] = []
        self._mock = mock
        super().__init__(MockServer(mock, on_call=lambda call: self.calls.append(call)), port)

    def on(
        self,
        tool: str,
        args: Json | _Marker | None,
        result: object = _Marker.UNSET,
        *,
        is_error: bool = False,
        partial: bool = False,
        content: list[Json] | _Marker = _Marker.UNSET,
        structured_content: object = _Marker.UNSET,
        delay_ms: float = 0,
        replace: bool = False,
    ) -> Self:
        """Answer `args`, any valid call (`ANY`), or with `partial` calls that include `args`."""
        response = {
            "tool": tool,
            "argsInclude" if partial else "args": args,
            "result": result,
            "content": content,
            "structuredContent": structured_content,
            "isError": is_error,
            "delayMs": delay_ms,
        }
        given = {key: value for key, value in response.items() if not isinstance(value, _Marker)}
        self._mock.add(_snapshot(given), replace)
        return self

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def create_mock_server(tools: Source, *, port: int = 0) -> RunningMock:
    """Start a mock from a list of tools, a whole definition, or the path of one."""
    return RunningMock(_mock_of({"tools": tools} if isinstance(tools, list) else tools), port)


def assert_mock_definition(definition: object) -> None:
    """Fail with every problem of a definition, given as a value or as a path."""
    __tracebackhide__ = True
    try:
        _mock_of(definition)
    except UserError as error:
        raise AssertionError(error.message) from None


def _mock_of(source: object) -> Mock:
    return load_mock(source) if isinstance(source, str | os.PathLike) else Mock(_snapshot(source))


def _snapshot(value: object) -> Any:
    """A copy that holds only JSON, and that the test's later changes cannot reach."""
    try:
        return jsontext.parse(jsontext.compact(value))
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Use dicts, lists, strings, numbers, booleans and None; ANY replaces all arguments."
        raise UserError(f"A mock holds only JSON: {error}.", hint) from None
