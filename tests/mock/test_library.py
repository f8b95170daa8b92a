import asyncio
import json
import time
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from mcpeak import ANY, assert_mock_definition, create_mock_server
from mcpeak_recorder.base.errors import UserError
from tests.support.mocks import ADD, SUM_SCHEMA, call, definition, request, save, text_of


def post(mock, message):
    response = httpx.post(mock.url, json=message, verify=False, trust_env=False, timeout=None)
    return response.json()["result"]


def test_answers_and_calls():
    with create_mock_server([ADD]) as mock:
        mock.on("add", {"a": 1, "b": 2}, {"sum": 3})
        mock.on("add", {"b": 0}, "No zeros", is_error=True, partial=True)
        mock.on("add", ANY, None)
        results = [post(mock, call(a=1, b=b)) for b in (2, 0, 9)]
    assert list(map(text_of, results)) == ['{"sum":3}', "No zeros", "null"]
    assert [result.get("isError") for result in results] == [None, True, None]
    assert [(made.tool, made.arguments["b"], made.answer.rule) for made in mock.calls] == [
        ("add", 2, "exact"),
        ("add", 0, "include"),
        ("add", 9, "catch-all"),
    ]


def test_async_tests_are_served_concurrently():
    async def scenario():
        async with create_mock_server([ADD]) as mock, httpx.AsyncClient(trust_env=False) as client:
            mock.on("add", {"a": 0, "b": 0}, "slow", delay_ms=3_600_000).on("add", ANY, "quick")
            slow = asyncio.create_task(client.post(mock.url, json=call(a=0, b=0), timeout=None))
            while not mock.calls:
                await asyncio.sleep(0.01)
            quick = await client.post(mock.url, json=call(a=1, b=1), timeout=None)
            assert slow.cancel()
            return text_of(quick.json()["result"])

    assert asyncio.run(scenario()) == "quick"


def test_a_delay_holds_the_answer_back():
    with create_mock_server([ADD]).on("add", ANY, 1, delay_ms=200) as mock:
        start = time.monotonic()
        post(mock, call(a=1, b=1))
        assert time.monotonic() - start >= 0.2


def test_a_file_can_be_served_and_overridden(tmp_path):
    with create_mock_server(save(tmp_path, definition({"result": "old"}))) as mock:
        with pytest.raises(UserError, match="replace=True"):
            mock.on("add", ANY, "new")
        assert text_of(post(mock, call(a=1, b=1))) == "old"
        mock.on("add", ANY, "new", replace=True)
        assert text_of(post(mock, call(a=1, b=1))) == "new"


def test_later_responses_are_offered_and_later_edits_are_not_seen():
    arguments = {"a": 1, "b": 2}
    with create_mock_server([ADD]) as mock:
        post(mock, request("tools/list"))
        mock.on("add", arguments, 3)
        arguments["a"] = 9
        (tool,) = post(mock, request("tools/list"))["tools"]
    assert tool["_meta"]["mcpeak/mock"]["accepted"] == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("registration", "words"),
    [
        (("ad", ANY, {"sum": 1}), 'Did you mean "add"'),
        (("add", ANY, {"total": 1}), "breaks outputSchema"),
        (("add", {"a": ANY}, {"sum": 1}), "ANY replaces all arguments"),
        (("add", ANY), "give a result"),
    ],
)
def test_a_bad_response_fails_where_it_is_registered(registration, words):
    tools = [ADD | {"outputSchema": SUM_SCHEMA}]
    with create_mock_server(tools) as mock, pytest.raises(UserError, match=words):
        mock.on(*registration)


def test_closing_ends_open_connections_and_may_be_repeated():
    mock = create_mock_server([ADD])
    with closing(HTTPConnection("127.0.0.1", mock.port)) as client:
        client.request(
            "POST", "/mcp", json.dumps(request("ping")), {"Content-Type": "application/json"}
        )
        assert json.load(client.getresponse())["result"] == {}
        mock.close()
        mock.close()
        assert client.sock.recv(1) == b""


def test_asserting_a_definition(tmp_path):
    assert_mock_definition(save(tmp_path, definition({"result": 1})))
    with pytest.raises(AssertionError, match=r"responses\[0\]\.tool: no tool is named"):
        assert_mock_definition(definition({"tool": "nope", "result": 1}))
