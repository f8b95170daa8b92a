import sys
import threading
from contextlib import suppress

import pytest

from mcpeak.adapter import Call, Failure, traces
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


def summary(failure):
    return failure["code"], failure["retryable"], failure["attempts"]


@pytest.mark.parametrize("action", [raising(KeyError("private")), lambda call: sys.exit(3)])
def test_an_exception_goes_to_the_log_and_not_to_the_agent(declare, action, capsys):
    failure = declare(action, retries=3)()
    assert summary(failure) == ("INTERNAL_ERROR", False, 1)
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


@pytest.mark.parametrize("writes", [False, True, "sometimes"])
def test_a_late_action_fails_and_starts_no_further_step(adapter, declare, writes, monkeypatch):
    started, release, ended, steps = threading.Event(), threading.Event(), threading.Event(), []
    # The time runs out inside the action, however slowly the machine gets there.
    monkeypatch.setattr(Call, "elapsed", property(lambda call: float(started.is_set())))

    def action(call):
        try:
            started.set()
            release.wait()
            if writes:
                call.begin_write()
            with call.step("charge"):
                steps.append("charge")
        finally:
            ended.set()

    act = declare(action, timeout=0.05, retries=5, writes=writes)
    adapter.allow_writes()
    assert summary(act()) == ("TIMEOUT", writes is not True, 1)
    release.set()
    assert ended.wait(60)
    assert steps == []
    assert [trace["code"] for trace in traces.read(adapter.state.folder, None, None)] == ["TIMEOUT"]


def test_asking_twice_does_not_bring_permission(declare):
    def action(call):
        with suppress(Failure):
            call.begin_write()
        call.begin_write()

    assert declare(action, writes="sometimes")()["code"] == "WRITES_DISABLED"
