import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from mcpeak.model.target import Launch, Target
from mcpeak.protocol.client import transport
from mcpeak.protocol.client.client import NOISE_LINES, Client, connect
from mcpeak.protocol.client.transport import ConnectionLost, MalformedReply, RequestTimeout
from mcpeak.protocol.revisions import VERSION_KEY, RpcError
from mcpeak.runner.body import body_of
from mcpeak_recorder.base.errors import UserError
from tests.support.commands import wait_until
from tests.support.suites import HABITS


def client_of(*habits, **options):
    return connect(Target.of([*HABITS, *habits]), **options)


@pytest.fixture(scope="module")
def client():
    with client_of() as shared:
        yield shared


def test_opens_a_legacy_server_without_probing_it(client):
    methods = [message["method"] for message in body_of(client.call_tool("history", {}))]
    assert methods[:2] == ["initialize", "notifications/initialized"]
    assert (client.protocol_version, client.server_info) == (
        "2024-11-05",
        {"name": "habits", "version": "1"},
    )


def test_turns_to_the_modern_era_when_initialize_is_refused():
    with client_of("modern") as client:
        *_, last = body_of(client.call_tool("history", {}))
    assert last["params"]["_meta"][VERSION_KEY] == client.protocol_version == "2026-07-28"


@pytest.mark.parametrize(("habit", "era"), [("modern", "legacy"), ("legacy", "modern")])
def test_a_forced_era_is_the_only_one_tried(habit, era):
    with pytest.raises(UserError, match=rf"refused the {era} opening.*\nTry it without --era"):
        client_of(habit, era=era)


def test_names_a_version_that_it_does_not_speak():
    with pytest.raises(UserError, match="1999-01-01"):
        client_of("ancient")


def test_a_refusal_is_still_told_when_the_other_opening_kills_the_server():
    with pytest.raises(UserError, match=r"No licence\nThe server exited with status 3"):
        client_of("unlicensed")


def test_a_garbled_opening_is_not_taken_for_a_refusal(monkeypatch):
    monkeypatch.setattr("mcpeak.protocol.client.stdio._GARBLED_SECONDS", 0.01)
    with pytest.raises(UserError, match="not strict JSON") as raised:
        client_of("prompt")
    assert "modern" not in raised.value.message


def test_an_endless_line_on_stderr_is_shown_from_its_start():
    with client_of() as client:
        client.call_tool("say", {"log": "start" + "x" * 1_000_000})
        assert client.stderr_tail()[0].startswith("startxxx")


def test_goes_on_past_noise_and_reports_it():
    with client_of("banner") as client:
        assert body_of(client.call_tool("say", {"body": "hi", "noise": '{"level":1}'})) == "hi"
        assert client.noise == ["ready v3", "42", '{"level":1}']
        assert client.stderr_tail() == ["starting up"]


def test_reads_a_huge_line_with_crlf_under_a_flood_of_stderr():
    with client_of("crlf") as client:
        assert body_of(client.call_tool("flood", {"size": 3_000_000})) == "x" * 3_000_000
        assert client.stderr_tail(2) == ["log line"] * 2
        assert not client.noise


def test_sends_more_than_a_pipe_holds(client):
    assert body_of(client.call_tool("say", {"body": "é" * 500_000})) == "é" * 500_000


def test_times_out_while_writing_to_a_server_that_does_not_read():
    with client_of() as client:
        for arguments in ({}, {"padding": "x" * 1_000_000}):
            with pytest.raises(RequestTimeout):
                client.call_tool("hang", arguments, timeout=0.05)


def test_refuses_a_message_past_the_limit(monkeypatch):
    monkeypatch.setattr(transport, "MAX_MESSAGE_BYTES", 1 << 20)
    with pytest.raises(UserError, match="more than 1 MB"), client_of() as client:
        client.call_tool("flood", {"size": 3_000_000})


def test_output_without_end_does_not_hold_up_the_verdict():
    client = Client(Target.of(["yes"]))

    def has_flooded():
        with pytest.raises(RequestTimeout):
            client.list_tools(timeout=0.05)
        return client.noise_count > NOISE_LINES

    with pytest.raises(UserError, match="did not answer initialize") as raised, client:
        wait_until(has_flooded)
        client.open(timeout=0.05)
    assert raised.value.message.count("\n  y") == NOISE_LINES


def test_lists_every_page_from_the_empty_cursor_on(client):
    with client_of("pages") as paged:
        assert paged.list_tools() == client.list_tools()


def test_stops_at_a_cursor_that_never_advances():
    with pytest.raises(UserError, match="never reaches its end"), client_of("stuck-cursor") as c:
        c.list_tools()


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ('"result":{"content":[],"isError":"false"}', 'isError: expected boolean, got "false"'),
        ('"result":{"content":"hi"}', 'content: expected array, got "hi"'),
        ('"result":{"content":[{"type":"text","text":1}]}', "text: expected string, got 1"),
        ('"result":{}', "content: expected a value"),
        ('"result":[]', "result must be an object"),
        ('"error":"boom"', 'error must be an object, got "boom"'),
        ('"error":{"message":"boom"}', "error.code must be an integer"),
    ],
)
def test_names_what_is_wrong_with_a_reply(client, reply, fault):
    with pytest.raises(MalformedReply, match=fault):
        client.call_tool("raw", {"line": f'{{"jsonrpc":"2.0","id":ID,{reply}}}'})


@pytest.mark.parametrize(
    "line",
    [
        '{"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}',
        'working...{"jsonrpc":"2.0","id":ID,"result":{}}',
        '{"jsonrpc":"2.0","id":"ID","result":{}}',
        '{"id":ID,"result":{}}',
        '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}',
    ],
)
def test_a_garbled_reply_fails_long_before_the_timeout(client, line, monkeypatch):
    monkeypatch.setattr("mcpeak.protocol.client.stdio._GARBLED_SECONDS", 0.01)
    with pytest.raises(MalformedReply, match=r"not strict JSON|it lacks"):
        client.call_tool("raw", {"line": line}, timeout=3600)
    assert not client.noise


def test_what_only_looks_like_a_garbled_reply_is_noise(monkeypatch):
    monkeypatch.setattr("mcpeak.protocol.client.stdio._GARBLED_SECONDS", 3600)
    with client_of() as client:
        assert body_of(client.call_tool("say", {"noise": "sent {'id': 2, 'result': 1}"})) == ""
        assert client.noise == ["sent {'id': 2, 'result': 1}"]


def test_reads_a_reply_inside_a_batch(client):
    batch = '[{"jsonrpc":"2.0","method":"x"},{"jsonrpc":"2.0","id":ID,"result":{"content":[]}}]'
    assert client.call_tool("raw", {"line": batch}) == {"content": []}


def test_ignores_an_error_that_answers_a_notification():
    with client_of("answers-notifications") as client:
        assert body_of(client.call_tool("say", {"body": "hi"})) == "hi"


def test_raises_a_json_rpc_error(client):
    with pytest.raises(RpcError, match="boom") as raised:
        client.call_tool("refuse", {"code": -32603, "message": "boom"})
    assert raised.value.code == -32603


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("ping", {"result": {}}),
        ("elicitation/create", {"result": {"action": "decline"}}),
        ("roots/list", {"result": {"roots": []}}),
        ("tasks/list", {"error": {"code": -32601, "message": "Method not found"}}),
    ],
)
def test_answers_the_servers_requests(client, method, answer):
    form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
    reply = body_of(client.call_tool("ask", {"method": method, **form}))
    assert reply == {"jsonrpc": "2.0", "id": "question", **answer}


def test_a_question_that_breaks_the_schema_fails_the_call(client):
    with pytest.raises(MalformedReply, match=r"elicitation/create does not fit .*requestedSchema"):
        client.call_tool("ask", {"method": "elicitation/create", "message": "Sure?"})
    assert body_of(client.call_tool("say", {"body": "hi"})) == "hi"


@pytest.mark.parametrize(("habit", "place"), [("null-title", "title"), ("no-version", "version")])
def test_no_tool_can_be_called_after_an_answer_that_official_clients_refuse(habit, place):
    with client_of(habit) as client:
        assert client.list_tools()
        with pytest.raises(MalformedReply, match=f"{place}: expected"):
            client.call_tool("say", {})


def test_cancels_a_request_that_timed_out(client):
    with pytest.raises(RequestTimeout):
        client.call_tool("ignore", {}, timeout=0.01)
    ignored, cancellation = [*pairwise(body_of(client.call_tool("history", {})))][-2]
    assert cancellation["method"] == "notifications/cancelled"
    assert cancellation["params"]["requestId"] == ignored["id"]


def test_notices_a_death_while_a_descendant_holds_the_pipes():
    script = 'sleep 300 & exec "$@"'
    with connect(Target.of(["sh", "-c", script, "sh", *HABITS])) as client:
        with pytest.raises(ConnectionLost, match="exited with status 3"):
            client.call_tool("die", {"log": "last words"}, timeout=3600)
        assert client.stderr_tail() == ["last words"]


def test_a_server_that_dies_at_once_is_quoted_with_secrets_hidden():
    script = "import os, sys; sys.exit('bad key ' + os.environ['API_KEY'])"
    with pytest.raises(UserError) as raised:
        connect(
            Target(
                launch=Launch(
                    command=[sys.executable, "-Sc", script], forwarded={"API_KEY": "plum-7731-aa"}
                )
            )
        )
    assert "exited with status 1" in raised.value.message
    assert "Its stderr:\n  bad key " in raised.value.message
    assert "plum" not in str(raised.value)


def test_a_server_that_closes_its_output_is_not_waited_for():
    with pytest.raises(UserError, match="closed its stdout before it answered"):
        connect(Target.of(["sh", "-c", "exec >&-; read -r a; read -r b"]), timeout=3600)


def test_a_silent_server_runs_into_the_start_timeout():
    with pytest.raises(UserError, match="did not answer initialize within 50 ms"):
        connect(Target.of(["sh", "-c", "cat > /dev/null"]), timeout=0.05)


def test_the_server_gets_only_the_variables_meant_for_it(monkeypatch):
    monkeypatch.setenv("PRIVATE_THING", "1")
    monkeypatch.setenv("WANTED", "2")
    with connect(Target.of(HABITS).forwarding(["WANTED"])) as client:
        variables = body_of(client.call_tool("environment", {}))
    assert {"PATH", "WANTED"} <= variables.keys()
    assert "PRIVATE_THING" not in variables


def test_the_bridge_for_systems_that_poll_only_sockets(monkeypatch):
    from mcpeak.protocol.client import stdio as stdio_client

    monkeypatch.setattr(stdio_client, "_pollable", stdio_client._through_socket)
    with client_of("banner") as client:
        assert body_of(client.call_tool("say", {"body": "x" * 300_000})) == "x" * 300_000
    assert client.stderr_tail() == ["starting up"]


def test_another_thread_can_close_it_during_a_call(tmp_path):
    marker = tmp_path / "hanging"

    def interrupt():
        wait_until(marker.exists)
        client.close()

    with client_of() as client, ThreadPoolExecutor() as pool:
        closing = pool.submit(interrupt)
        with pytest.raises(ConnectionLost):
            client.call_tool("hang", {"marker": str(marker)}, timeout=3600)
        closing.result()
