import sys
import threading

import pytest

from mcpeak.adapter import Failure
from tests.support.adapters import body_of


def raising(error):
    def action(call):
        raise error

    return action


def test_arguments_are_checked_before_anything_runs(adapter, declare):
    runs = []
    declare(
        lambda call, **given: runs.append(given), {"required": ["sku"], "properties": {"sku": {}}}
    )
    result = adapter.call("act", {"skew": 1})
    failure = body_of(result)
    assert list(failure) == ["ok", "code", "retryable", "attempts", "message"]
    assert (failure["code"], failure["attempts"], runs) == ("INVALID_ARGUMENTS", 0, [])
    assert "sku" in failure["message"] and "skew" in failure["message"]
    assert result["_meta"] == {"mcpeak/rule": "schema"}


def test_an_unknown_tool_gets_the_nearest_name(adapter, declare):
    declare(lambda call: None, name="restock")
    assert '"restock"' in body_of(adapter.call("restok", {}))["message"]


def test_defaults_are_filled_in_and_never_shared(declare):
    def action(call, seen):
        seen.append(1)
        return len(seen)

    act = declare(action, {"properties": {"seen": {"default": []}}})
    assert act() == act() == {"ok": True, "result": 1}


def test_an_action_may_be_asynchronous(declare):
    async def action(call):
        return {"done": True}

    assert declare(action)() == {"ok": True, "done": True}


@pytest.mark.parametrize(
    "action",
    [raising(KeyError("private")), lambda call: sys.exit(3), lambda call: {"private": {1}}],
)
def test_an_exception_goes_to_the_log_and_not_to_the_agent(declare, action, capsys):
    failure = declare(action, retries=3)()
    assert (failure["code"], failure["retryable"], failure["attempts"]) == (
        "INTERNAL_ERROR",
        False,
        1,
    )
    assert "private" not in failure["message"]
    assert "Traceback" in capsys.readouterr().err


def test_retries_are_bounded(declare):
    failure = declare(raising(Failure("BUSY", "Busy.", retryable=True)), retries=2)()
    assert failure == {
        "ok": False,
        "code": "BUSY",
        "retryable": True,
        "attempts": 3,
        "message": "Busy.",
    }


def test_a_lost_connection_is_retried_only_when_nothing_is_written(adapter, declare):
    read = declare(raising(ConnectionResetError()), retries=1)
    write = declare(raising(ConnectionResetError()), name="write", retries=1, writes=True)
    adapter.allow_writes()
    assert [(f["attempts"], f["retryable"]) for f in (read(), write())] == [(2, True), (1, False)]


@pytest.mark.parametrize("writes", [False, True])
def test_a_late_action_fails_and_starts_no_further_step(adapter, declare, writes):
    release, ended, steps = threading.Event(), threading.Event(), []

    def action(call):
        try:
            release.wait()
            with call.step("charge"):
                steps.append("charge")
        finally:
            ended.set()

    act = declare(action, timeout=1 if writes else 0.2, retries=5, writes=writes)
    adapter.allow_writes()
    failure = act()
    assert (failure["code"], failure["retryable"], failure["attempts"]) == (
        "TIMEOUT",
        not writes,
        1,
    )
    release.set()
    assert ended.wait(60)
    assert steps == []
