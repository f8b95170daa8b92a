import socket
import sys
import threading
import urllib.request
from contextlib import suppress

import aiohttp
import httpx
import pytest
import requests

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


def by_urllib(url):
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5)


def by_requests(url):
    requests.get(url, timeout=5, proxies={"http": ""})


def by_httpx(url):
    httpx.get(url, trust_env=False)


async def by_async_httpx(url):
    async with httpx.AsyncClient(trust_env=False) as client:
        await client.get(url)


async def by_aiohttp(url):
    async with aiohttp.ClientSession() as client:
        await client.get(url)


@pytest.mark.parametrize("fetch", [by_urllib, by_requests, by_httpx, by_async_httpx, by_aiohttp])
def test_a_refused_connection_is_retried_whichever_library_wraps_it(declare, fetch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        failure = declare(lambda call: fetch(url), retries=2)()
    assert (failure["code"], failure["attempts"]) == ("UNAVAILABLE", 3)


def test_a_bug_in_the_handler_of_an_outage_is_no_outage(declare):
    def act(call):
        try:
            raise ConnectionRefusedError
        except OSError:
            return {}["fallback"]

    failure = declare(act, retries=2)()
    assert (failure["code"], failure["attempts"]) == ("INTERNAL_ERROR", 1)


def test_a_placeholder_that_an_agent_was_shown_never_reaches_the_action(declare):
    shown = declare(lambda call: {"key": call.credential("SHOP_TOKEN")}, name="read")()["key"]
    failure = declare(lambda call, settings: pytest.fail("It ran."))(settings={"key": shown})
    assert failure["code"] == "PLACEHOLDER_GIVEN"
