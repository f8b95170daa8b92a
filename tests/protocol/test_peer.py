"""A handler's way back to the client, on both transports and in both eras."""

import asyncio
import sys
from contextlib import ExitStack

import pytest

from mcpeak.model.target import Target
from mcpeak.protocol.client.answers import Answers
from mcpeak.protocol.client.client import connect
from mcpeak.protocol.client.transport import ConnectionLost, MalformedReply, RequestTimeout
from mcpeak.protocol.server.http import HttpServer
from mcpeak.protocol.server.peer import Channel
from mcpeak_recorder.model import Operation
from tests.support import asking_server
from tests.support.mocks import call, modern, request, text_of

WORDS = [{"action": "accept", "content": {"word": word}} for word in ("good", "day")]


@pytest.fixture(params=["stdio-legacy", "stdio-modern", "http-legacy", "http-modern"])
def client(request):
    transport, era = request.param.split("-")
    with ExitStack() as stack:
        target = Target.of([sys.executable, asking_server.__file__])
        if transport == "http":
            target = Target.of(url=stack.enter_context(HttpServer(asking_server.make_server())).url)
        yield stack.enter_context(connect(target, era=era))


def test_a_handler_asks_twice_and_reports(client):
    operation = Operation(method="tools/call", name="ask")
    outcome = client.perform(operation, Answers({"elicitation": WORDS}))
    assert text_of(outcome.result) == "good day"
    assert [exchange.method for exchange in outcome.exchanges] == [
        *["elicitation/create"] * 2,
        "notifications/progress",
        "notifications/message",
    ]
    assert client.describe().instructions == "Ask."
    assert client.capabilities.keys() == {"tools", "resources", "logging"}


def test_each_fault_reaches_the_client(client, monkeypatch):
    monkeypatch.setattr("mcpeak.protocol.client.stdio._GARBLED_SECONDS", 0.01)
    faults = [("hang", RequestTimeout), ("malformed", MalformedReply), ("exit", ConnectionLost)]
    for name, error in faults:
        timeout = 0.05 if name == "hang" else 60
        outcome = client.perform(Operation(method="tools/call", name=name), timeout=timeout)
        assert isinstance(outcome.error, error)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_answers_over_http(mode):
    from mcp import Client
    from mcp.types import ElicitResult

    async def answer(context, params):
        return ElicitResult(action="accept", content={"word": params.message})

    async def ask(url):
        async with Client(url, mode=mode, elicitation_callback=answer) as client:
            return (await client.call_tool("ask", {})).content[0].text

    with HttpServer(asking_server.make_server()) as http:
        assert asyncio.run(ask(http.url)) == "One? Two?"


def test_a_client_without_the_capability_is_not_asked():
    error = asking_server.make_server().handle(modern(call()))["error"]
    assert (error["code"], error["data"]) == (-32021, {"requiredCapabilities": {"elicitation": {}}})


def test_a_question_ends_when_nobody_can_answer():
    assert "left without" in asking_server.make_server().handle(call())["error"]["message"]


def test_a_missing_resource_has_the_code_of_its_era():
    server, read = asking_server.make_server(), request("resources/read", uri="a://b")
    assert [server.handle(one)["error"]["code"] for one in (read, modern(read))] == [-32002, -32602]


def test_logs_honour_the_level_and_updates_the_subscription():
    server, channel, sent = asking_server.make_server(), Channel(), []
    channel.send = sent.append
    server.methods["tools/call"] = lambda _, peer: peer.log("info", "x") or peer.log("error", "y")
    server.subscriptions.add_legacy(channel)
    server.handle(request("logging/setLevel", level="warning"), channel)
    server.handle(request("resources/subscribe", uri="a://b"), channel)
    server.handle(call(), channel)
    server.announce_update("a://b")
    server.announce_update("a://c")
    assert [one["params"] for one in sent] == [{"level": "error", "data": "y"}, {"uri": "a://b"}]
