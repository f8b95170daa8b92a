"""Execution: running one action within its bounds of time and retries."""

import copy
import errno
import socket
import sys
import time
from queue import Empty, SimpleQueue
from types import CoroutineType
from typing import Any
lazy import asyncio
lazy import traceback

from mcpeak.adapter.call import Call
from mcpeak.adapter.declaration import Tool
from mcpeak.adapter.failure import Failure
from mcpeak.protocol.server.workers import run_in_background
from mcpeak_recorder.base.errors import UserError

FIRST_PAUSE = 0.1
_MAX_WRAPPINGS = 10
_UNREACHABLE = (errno.EHOSTUNREACH, errno.ENETUNREACH)


def execute(tool: Tool, call: Call) -> Any:
    """The action's value. Whatever goes wrong is raised as a Failure."""
    if tool.policy.writes is True:
        call.begin_write()
    while True:
        call.attempts += 1
        outcome = _attempt_in_time(tool, call)
        if not isinstance(outcome, Failure):
            return outcome
        pause = FIRST_PAUSE * 2 ** (call.attempts - 1)
        is_last = call.attempts > tool.policy.retries or call.elapsed + pause >= call.timeout
        if is_last or not outcome.retryable:
            raise outcome
        time.sleep(pause)


def _attempt(tool: Tool, call: Call) -> Any:
    arguments = tool.defaults | call.arguments
    try:
        # The trace and the next attempt need the arguments as they came.
        value = tool.function(call, **copy.deepcopy(arguments))
        if isinstance(value, CoroutineType):
            return asyncio.run(value)
        return value
    except Failure as failure:
        return failure
    except UserError as error:
        return Failure("INVALID_REQUEST", error.message, error.hint)
    except BaseException as error:
        if not (outage := _outage_behind(error)):
            return internal_error(call, error)
        cause = f"A service did not answer ({type(outage).__name__})."
        return Failure("UNAVAILABLE", cause, retryable=not call.writes)


def _outage_behind(error: BaseException) -> BaseException | None:
    """HTTP libraries wrap the socket's error in their own, several times over."""
    link: BaseException | None = error
    for _ in range(_MAX_WRAPPINGS):
        if link is None or _is_outage(link):
            return link
        # A KeyError raised while an outage was handled is a bug, and no wrapping.
        is_wrapper = type(link).__module__ != "builtins"
        if isinstance(link, BaseExceptionGroup):
            link = link.exceptions[0]
        else:
            link = link.__cause__ or (link.__context__ if is_wrapper else None)
    return None


def _is_outage(error: BaseException) -> bool:
    if isinstance(error, ConnectionError | TimeoutError | socket.gaierror):
        return True
    # httpx gives no cause when the server hangs up before it answers.
    is_hang_up = type(error).__name__ == "RemoteProtocolError"
    return is_hang_up or (isinstance(error, OSError) and error.errno in _UNREACHABLE)


def internal_error(call: Call, error: BaseException) -> Failure:
    # One write, so that a credential in it is seen whole and hidden.
    sys.stderr.write(f"Call {call.id} failed:\n{''.join(traceback.format_exception(error))}")
    return Failure(
        "INTERNAL_ERROR",
        f"{call.tool} failed unexpectedly ({type(error).__name__}).",
        "The server's log has the details.",
    )


def _attempt_in_time(tool: Tool, call: Call) -> Any:
    """A thread cannot be stopped, so a late one is left to end at its next step."""
    seconds = call.remaining
    outcome: SimpleQueue[Any] = SimpleQueue()
    run_in_background(lambda: outcome.put(_attempt(tool, call)))
    try:
        return outcome.get(timeout=seconds)
    except Empty:
        return call.timed_out()
