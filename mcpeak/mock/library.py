"""Mock servers for tests written in Python."""

import os
from collections.abc import Callable
from enum import Enum
from typing import Any, Self
lazy import asyncio
lazy import inspect

from mcpeak.files import FilePath
from mcpeak.mock.answers import Mock, load_mock
from mcpeak.mock.call_checks import Expected, count_failure, misses_failure, order_failure
from mcpeak.mock.server import RESET_PATH, Call, MockServer
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import Json
from mcpeak.protocol.server.http import HttpServer
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError


class _Marker(Enum):
    ANY = "ANY"
    UNSET = "UNSET"


ANY = _Marker.ANY
type Source = list[Json] | Json | FilePath
type Arguments = Json | _Marker | None
# Stands in the definition for a function: any tool may give it, and no listing offers it.
_NOT_YET_KNOWN = {"sequence": [{"result": "", "isError": True}]}


class _ScriptedServer(MockServer):
    """Calls the test's functions, and keeps what they raise for the test to see."""

    def __init__(self, mock: Mock) -> None:
        super().__init__(mock)
        self.functions: dict[int | None, Callable[[Json], object]] = {}
        self.failures: list[BaseException] = []

    def _completed(self, call: Call) -> Call:
        index = call.answer.response_index
        if index is None or index not in self.functions:
            return call
        try:
            value = self.functions[index](_snapshot(call.arguments))
            if inspect.iscoroutine(value):
                value = asyncio.run(value)
            result = self.mock.result_for(index, _snapshot(value))
        except BaseException as error:  # pytest.fail raises no Exception
            self.failures.append(error)
            result = text_result(f"The mock's function raised {error!r}.", is_error=True)
        return call._replace(answer=call.answer._replace(result=result))


class RunningMock(HttpServer):
    """A mock at `url`. It serves from its own threads, so it suits sync and async tests alike."""

    def __init__(self, mock: Mock, port: int) -> None:
        self.calls: list[Call] = []
        self._scripted = _ScriptedServer(mock)
        self._scripted.on_call = lambda call: self.calls.append(call)
        super().__init__(self._scripted, port, actions={RESET_PATH: self.reset})

    @property
    def state(self) -> str:
        return str(self._scripted.state)

    def on(
        self,
        tool: str,
        args: Arguments,
        result: object = _Marker.UNSET,
        *,
        is_error: bool = False,
        partial: bool = False,
        content: list[Json] | _Marker = _Marker.UNSET,
        structured_content: object = _Marker.UNSET,
        delay_ms: float = 0,
        times: int | _Marker = _Marker.UNSET,
        state: str | _Marker = _Marker.UNSET,
        next_state: str | _Marker = _Marker.UNSET,
        replace: bool = False,
    ) -> Self:
        """Answer `args`, any valid call (`ANY`), or with `partial` calls that include `args`.

        A `result` that is a function gets the call's arguments, and gives the result.
        """
        response = {
            "tool": tool,
            "argsInclude" if partial else "args": args,
            **(_NOT_YET_KNOWN if callable(result) else {"result": result}),
            "content": content,
            "structuredContent": structured_content,
            "isError": is_error,
            "delayMs": delay_ms,
            "times": times,
            "state": state,
            "nextState": next_state,
        }
        given = {key: value for key, value in response.items() if not isinstance(value, _Marker)}
        index = self._scripted.mock.add(_snapshot(given), replace)
        self._scripted.functions.pop(index, None)
        if callable(result):
            self._scripted.functions[index] = result
        return self

    def reset(self) -> None:
        """Forget the calls, and go back to the start. The responses stay."""
        self._scripted.reset()
        self.calls.clear()

    def assert_called(
        self, tool: str, args: Arguments = ANY, *, partial: bool = False, times: int | None = None
    ) -> None:
        __tracebackhide__ = True
        self._check(count_failure(self.calls.copy(), _expected(tool, args, partial), times))

    def assert_not_called(self, tool: str, args: Arguments = ANY, *, partial: bool = False) -> None:
        __tracebackhide__ = True
        self._scripted.mock.require_known(tool)
        self.assert_called(tool, args, partial=partial, times=0)

    def assert_called_in_order(
        self, *calls: str | tuple[str, Arguments], partial: bool = False
    ) -> None:
        """Each is a tool's name, or its name and arguments. Other calls may come between."""
        __tracebackhide__ = True
        pairs = [(call, ANY) if isinstance(call, str) else call for call in calls]
        order = [_expected(tool, args, partial) for tool, args in pairs]
        self._check(order_failure(self.calls.copy(), order))

    def assert_no_misses(self) -> None:
        __tracebackhide__ = True
        self._check(misses_failure(self.calls.copy()))

    def close(self) -> None:
        """Also raises what an answer's function raised, unless an assertion has."""
        super().close()
        self._check(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _check(self, failure: str | None) -> None:
        __tracebackhide__ = True
        raised, self._scripted.failures = self._scripted.failures, []
        if raised:
            raise raised[0]
        if failure:
            raise AssertionError(failure)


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


def _expected(tool: str, args: Arguments, partial: bool) -> Expected:
    return Expected(tool, None if args is ANY else _snapshot(args or {}), partial)


def _mock_of(source: object) -> Mock:
    return load_mock(source) if isinstance(source, str | os.PathLike) else Mock(_snapshot(source))


def _snapshot(value: object) -> Any:
    """A copy that holds only JSON, and that the test's later changes cannot reach."""
    try:
        return jsontext.parse(jsontext.compact(value))
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Use dicts, lists, strings, numbers, booleans and None; ANY replaces all arguments."
        raise UserError(f"A mock holds only JSON: {error}.", hint) from None
