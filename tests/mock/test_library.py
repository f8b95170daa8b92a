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


def test_limited_answers_come_first_and_again_after_a_reset():
    with create_mock_server([ADD]).on("add", ANY, "done") as mock:
        mock.on("add", ANY, "busy", times=2, is_error=True).on("add", ANY, "nearly", times=1)
        for _ in range(2):
            texts = [text_of(post(mock, call(a=1, b=1))) for _ in range(5)]
            assert texts == ["busy", "busy", "nearly", "done", "done"] and len(mock.calls) == 5
            mock.reset()


def test_states_can_be_scripted():
    with create_mock_server([ADD]).on("add", ANY, "first", next_state="used") as mock:
        mock.on("add", ANY, "again", state="used")
        assert [text_of(post(mock, call(a=1, b=1))) for _ in range(2)] == ["first", "again"]
        assert mock.state == "used"


def test_a_function_gives_the_answer():
    async def doubled(args):
        return {"sum": 2 * args["b"]}

    with create_mock_server([ADD | {"outputSchema": SUM_SCHEMA}]) as mock:
        mock.on("add", ANY, lambda args: {"sum": args["a"] + args["b"]})
        mock.on("add", {"a": 0}, doubled, partial=True)
        post(mock, request("tools/list"))
        assert post(mock, call(a=2, b=3))["structuredContent"] == {"sum": 5}
        assert text_of(post(mock, call(a=0, b=3))) == '{"sum":6}'
        assert text_of(mock.calls[0].answer.result) == '{"sum":5}'
        mock.on("add", ANY, {"sum": 0}, replace=True)
        assert text_of(post(mock, call(a=2, b=3))) == '{"sum":0}'


@pytest.mark.parametrize(
    ("function", "raised"), [(lambda args: args["c"], KeyError), (lambda args: {}, UserError)]
)
def test_a_function_that_fails_fails_the_test(function, raised):
    mock = create_mock_server([ADD | {"outputSchema": SUM_SCHEMA}]).on("add", ANY, function)
    assert post(mock, call(a=1, b=1))["isError"]
    with pytest.raises(raised):
        mock.close()


def failure_of(assertion, *arguments, **options):
    with pytest.raises(AssertionError) as raised:
        assertion(*arguments, **options)
    return str(raised.value).splitlines()


def test_assertions_on_calls_show_the_closest():
    with create_mock_server([ADD]).on("add", {"a": 1}, 0, partial=True) as mock:
        assert failure_of(mock.assert_called, "add")[1] == "The mock got no calls."
        for b in (20, 777, 20):
            post(mock, call(a=1, b=b))
        mock.assert_no_misses()
        post(mock, call(a=5, b=5))
    mock.assert_called("add", {"b": 20}, partial=True, times=2)
    mock.assert_not_called("add", {"b": 20})
    mock.assert_called_in_order(("add", {"b": 777}), "add", ("add", {"a": 5}), partial=True)
    assert failure_of(mock.assert_called, "add", {"a": 1, "b": 778}) == [
        'Expected a call of add with {"a":1,"b":778}, but got 0.',
        "The closest of 4 calls differs in b:",
        '  call 2: add {"a":1,"b":777}',
    ]
    assert len(failure_of(mock.assert_called, "add", times=1)) == 5
    order = ("add", {"a": 5}), ("add", {"b": 777})
    assert failure_of(mock.assert_called_in_order, *order, partial=True) == [
        'Expected a call of add with at least {"b":777} after call 4, add.',
        "It came only earlier:",
        '  call 2: add {"a":1,"b":777}',
    ]
    assert failure_of(mock.assert_no_misses)[1] == '  call 4: add {"a":5,"b":5}'
    with pytest.raises(UserError, match='Did you mean "add"'):
        mock.assert_not_called("ad")
