import json

import pytest

from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import (
    CAPABILITIES_KEY,
    LEGACY_VERSIONS,
    SERVER_INFO_KEY,
    SUBSCRIPTION_KEY,
    VERSION_KEY,
)
from mcpeak.protocol.server.core import Server, encode_response
from mcpeak.protocol.server.methods import tool_methods
from mcpeak.protocol.server.peer import Channel
from tests.support.mocks import ADD, ENVELOPE, call, modern, notification, request, text_of


def make_server(tool=ADD, run=lambda _, arguments: text_result(arguments), **options):
    return Server("test", "1.2", tool_methods(lambda: [tool], run), **options)


@pytest.mark.parametrize("asked", [*LEGACY_VERSIONS, "2099-01-01", None, []])
def test_initialize_agrees_on_a_legacy_version(asked):
    result = make_server().handle(request("initialize", protocolVersion=asked))["result"]
    assert result["protocolVersion"] == (asked if asked in LEGACY_VERSIONS else "2025-11-25")
    assert result["serverInfo"] == {"name": "test", "version": "1.2"}


def test_discover_describes_the_server():
    response = make_server().handle(modern(request("server/discover")))
    assert response["result"] == {
        "supportedVersions": ["2026-07-28"],
        "capabilities": {"tools": {"listChanged": False}},
        "ttlMs": 0,
        "cacheScope": "private",
        "resultType": "complete",
        "_meta": {SERVER_INFO_KEY: {"name": "test", "version": "1.2"}},
    }


def test_eras_can_alternate():
    server = make_server()
    results = [server.handle(message)["result"] for message in (modern(call(a=1)), call(a=1))]
    assert [result.get("resultType") for result in results] == ["complete", None]
    assert list(map(text_of, results)) == ['{"a":1}'] * 2


def test_output_that_is_no_object_is_for_modern_clients_only():
    tool = ADD | {"outputSchema": {"type": "array"}}
    server = make_server(tool, lambda *_: text_result([1]) | {"structuredContent": [1]})
    assert server.handle(modern(request("tools/list")))["result"]["tools"] == [tool]
    assert server.handle(modern(call()))["result"]["structuredContent"] == [1]
    assert server.handle(request("tools/list"))["result"]["tools"] == [ADD]
    assert server.handle(call())["result"] == text_result([1])


@pytest.mark.parametrize(
    ("message", "id", "code"),
    [
        (42, None, -32600),
        ([], None, -32600),
        ({"id": 1, "method": "ping"}, 1, -32600),
        (request("ping", True), None, -32600),
        (request("ping") | {"params": []}, 1, -32600),
        (request("resources/list", "r"), "r", -32601),
        (modern(request("ping")), 1, -32601),
        (modern(request("subscriptions/listen")), 1, -32601),
        (request("tools/call", 0), 0, -32602),
        (request("tools/call", name="add", arguments=[]), 1, -32602),
        (request("server/discover"), 1, -32602),
        (request("tools/list", _meta={CAPABILITIES_KEY: {}}), 1, -32602),
        (request("tools/list", _meta=ENVELOPE | {VERSION_KEY: "2099-01-01"}), 1, -32022),
    ],
)
def test_errors(message, id, code):
    response = make_server().respond(message)
    assert (response["id"], response["error"]["code"]) == (id, code)


def test_a_batch_is_answered_without_its_notifications_and_responses():
    silent = [notification("unheard-of"), {"jsonrpc": "2.0", "id": 5, "result": {}}]
    assert make_server().respond(silent) is None
    assert [r["id"] for r in make_server().respond([call(1), *silent, call(2)])] == [1, 2]


def test_a_crash_is_an_error_without_its_text():
    error = make_server(run=lambda *_: int("plum-7731")).handle(call())["error"]
    assert error == {"code": -32603, "message": "The server failed with ValueError."}


def test_a_result_that_is_not_json_is_an_error():
    response = make_server(run=lambda *_: {"content": {1}}).handle(call(9))
    sent = json.loads(encode_response(response))
    assert (sent["id"], sent["error"]["code"]) == (9, -32603)


def test_changes_reach_only_the_subscriptions_that_asked():
    server, sent = make_server(changing=True), []
    channel = Channel()
    channel.send = sent.append
    for id, kind in enumerate(["promptsListChanged", "toolsListChanged"]):
        listen = modern(request("subscriptions/listen", id, notifications={kind: True}))
        assert server.handle(listen, channel) is None
    server.announce_change()
    assert [(m["method"], m["params"]["_meta"][SUBSCRIPTION_KEY]) for m in sent] == [
        ("notifications/subscriptions/acknowledged", 0),
        ("notifications/subscriptions/acknowledged", 1),
        ("notifications/tools/list_changed", 1),
    ]
