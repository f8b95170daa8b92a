import json
import socket
import threading
import time
from contextlib import suppress

import pytest

from mcpeak import ANY, create_mock_server
from mcpeak.model.target import HttpTarget
from mcpeak.protocol.client.client import connect
from mcpeak.protocol.client.transport import ClientError, ConnectionLost, RequestTimeout
from mcpeak.runner.body import body_of
from mcpeak_recorder.base.errors import UserError
from tests.support.api import serve_api

REGION = {"type": "string", "x-mcp-header": "Region"}
TOOL = {"name": "where", "inputSchema": {"type": "object", "properties": {"region": REGION}}}
JSON, STREAM = [("Content-Type", "application/json")], [("Content-Type", "text/event-stream")]
INFO = {"name": "scripted", "version": "1"}
OPENING = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": INFO}
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def reply(message, result):
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode()


def legacy(on_call, on_get=None):
    """A handler for a server with sessions, which refuses the modern opening as SDKs do."""

    def handle(request):
        message = json.loads(request.body or "{}")
        if message.get("method") == "initialize":
            opening = reply(message, OPENING)
            return 200, [*JSON, ("Mcp-Session-Id", "s1")], opening
        if request.headers["Mcp-Session-Id"] != "s1":
            return 400, [], b"No session"
        if request.method == "GET":
            return on_get(request)
        return on_call(message) if message.get("method") == "tools/call" else (202, [], b"")

    return handle


def modern(on_call, tools=()):
    def handle(request):
        message = json.loads(request.body)
        known = {"server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {}}}
        known["tools/list"] = {"tools": tools}
        result = known.get(message["method"]) or on_call(message["params"])
        return 200, JSON, reply(message, MODERN | result)

    return handle


@pytest.mark.parametrize(
    ("era", "version"), [("auto", "2026-07-28"), ("modern", "2026-07-28"), ("legacy", "2025-11-25")]
)
def test_talks_to_the_mock_in_each_era(era, version):
    with create_mock_server([TOOL]) as mock, connect(HttpTarget(mock.url), era=era) as client:
        mock.on("where", ANY, "here")
        assert [tool["name"] for tool in client.list_tools()] == ["where"]
        assert body_of(client.call_tool("where", {"region": "서울"})) == "here"
        assert client.protocol_version == version


def test_keeps_a_session_answers_a_ping_in_the_stream_and_ends_the_session():
    def on_call(message):
        ping = b'data: {"jsonrpc":"2.0","id":"p","method":"ping"}\n\n'
        return 200, STREAM, iter([ping, b"data: " + reply(message, {"content": []}) + b"\n\n"])

    with serve_api(legacy(on_call)) as api:
        with connect(HttpTarget(api.url, {"X-Key": "k"})) as client:
            assert client.call_tool("t", {}) == {"content": []}
        *_, pong, farewell = api.requests
    assert json.loads(pong.body) == {"jsonrpc": "2.0", "id": "p", "result": {}}
    assert farewell.method == "DELETE"
    assert (pong.headers["MCP-Protocol-Version"], pong.headers["X-Key"]) == ("2025-06-18", "k")


def test_resumes_a_stream_that_the_server_closed():
    asked = []

    def on_call(message):
        asked.append(message)
        return 200, STREAM, b"id: e7\nretry: 1\ndata:\n\n"

    def on_get(request):
        assert request.headers["Last-Event-ID"] == "e7"
        return 200, STREAM, b"data: " + reply(asked[0], {"content": []}) + b"\n\n"

    with serve_api(legacy(on_call, on_get)) as api, connect(HttpTarget(api.url)) as client:
        assert client.call_tool("t", {}) == {"content": []}
        assert not client.noise


@pytest.mark.parametrize("tls", [False, True])
def test_a_stream_that_only_keeps_alive_times_out(tls, monkeypatch):
    done = threading.Event()

    def trickle():
        while not done.is_set():
            yield b": still here\n\n"
            time.sleep(0.01)

    handler = legacy(lambda message: (200, STREAM, trickle()))
    with serve_api(handler, tls=tls) as api:
        if tls:
            monkeypatch.setenv("SSL_CERT_FILE", str(api.ca_file))
        with connect(HttpTarget(api.url)) as client, pytest.raises(RequestTimeout):
            client.call_tool("t", {}, timeout=0.2)
        done.set()


@pytest.mark.parametrize(
    ("response", "kind", "words"),
    [
        ((500, [], b"<h1>Oops</h1>"), ClientError, "HTTP 500.*Oops"),
        ((200, STREAM, b": nothing\n\n"), ClientError, "holds no answer"),
        ((200, STREAM, b"data: {'id': 3, 'result': {}}\n\n"), ClientError, "not strict JSON"),
        ((200, [*JSON, ("Content-Encoding", "br")], b"?"), ClientError, "br, which was not asked"),
        ((307, [("Location", "mailto:a")], b""), ClientError, "HTTP 307.*mailto:a"),
        ((404, [], b""), ConnectionLost, "ended the session"),
        (None, ConnectionLost, "connection to 127.0.0.1"),
    ],
)
def test_says_what_came_in_place_of_an_answer(response, kind, words):
    with serve_api(legacy(lambda message: response)) as api, connect(HttpTarget(api.url)) as client:
        with pytest.raises(kind, match=words):
            client.call_tool("t", {})
        assert not client.noise


def test_streamed_answers_share_one_connection(monkeypatch):
    monkeypatch.setattr("mcpeak.protocol.client.http._STREAM_END_SECONDS", 60)

    def on_call(message):
        return 200, STREAM, iter([b"data: " + reply(message, {"content": []}) + b"\n\n"])

    with serve_api(legacy(on_call)) as api, connect(HttpTarget(api.url)) as client:
        assert [client.call_tool("t", {}) for _ in range(3)] == [{"content": []}] * 3
    assert api.connections == 1


def test_an_answer_counts_though_its_stream_stays_open():
    done = threading.Event()

    def linger(message):
        yield b"data: " + reply(message, {"content": []}) + b"\n\n"
        done.wait()

    handler = legacy(lambda message: (200, STREAM, linger(message)))
    with serve_api(handler) as api, connect(HttpTarget(api.url)) as client:
        assert [client.call_tool("t", {}, timeout=3600) for _ in range(2)] == [{"content": []}] * 2
        done.set()


def test_a_refusal_points_at_credentials_and_does_not_repeat_them():
    def refuse(request):
        return 401, [], f"{request.headers['X-Tenant']} is unknown".encode()

    with serve_api(refuse) as api, pytest.raises(UserError, match="HTTP 401") as raised:
        connect(HttpTarget(api.url, {"X-Tenant": "fig-20984-bb"}))
    assert "--header-env" in raised.value.hint
    assert "fig-20984" not in str(raised.value)


def test_follows_a_redirect_only_within_the_origin():
    answer = modern(lambda params: {"content": []})
    with serve_api(answer) as elsewhere:
        moves = {"/near": "/mcp", "/far": elsewhere.url}

        def handle(request):
            moved = moves.get(request.path)
            return (307, [("Location", moved)], b"") if moved else answer(request)

        with serve_api(handle) as api:
            connect(HttpTarget(api.url + "/near")).close()
            with pytest.raises(UserError, match="HTTP 307"):
                connect(HttpTarget(api.url + "/far"))
    assert not elsewhere.requests


def test_sends_the_login_of_the_url_and_gives_cookies_back():
    answer = modern(None)

    def handle(request):
        status, headers, body = answer(request)
        return status, [*headers, ("Set-Cookie", "node=b")], body

    with serve_api(handle) as api, connect(HttpTarget(api.url.replace("//", "//ann:pear@"))) as c:
        c.list_tools()
    sent = api.requests[-1].headers
    assert (sent["Authorization"], sent["Cookie"]) == ("Basic YW5uOnBlYXI=", "node=b")


def test_headers_that_drip_time_out():
    def drip(listener):
        with listener.accept()[0] as peer, suppress(OSError):
            peer.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while True:
                peer.sendall(b"a")
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=[listener], daemon=True).start()
        target = HttpTarget(f"http://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(UserError, match="within 200 ms"):
            connect(target, era="legacy", timeout=0.2)


def test_verifies_the_servers_certificate(monkeypatch):
    with serve_api(modern(None), tls=True) as api:
        with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
            connect(HttpTarget(api.url))
        monkeypatch.setenv("SSL_CERT_FILE", str(api.ca_file))
        with connect(HttpTarget(api.url)) as client:
            assert client.list_tools() == []


def test_calls_again_with_the_state_of_a_question():
    def on_call(params):
        if "requestState" in params:
            return {"content": [], "structuredContent": params}
        form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
        questions = {"sure": {"method": "elicitation/create", "params": form}}
        return {"resultType": "input_required", "inputRequests": questions, "requestState": "r1"}

    with serve_api(modern(on_call)) as api, connect(HttpTarget(api.url)) as client:
        second = client.call_tool("t", {"a": 1})["structuredContent"]
    assert (second["requestState"], second["arguments"]) == ("r1", {"a": 1})
    assert second["inputResponses"] == {"sure": {"action": "decline"}}


def test_neither_lists_nor_calls_a_tool_with_a_bad_header_annotation():
    fields = {"a": REGION | {"x-mcp-header": "a b"}}
    bad = {"name": "bad", "inputSchema": {"type": "object", "properties": fields}}
    with serve_api(modern(None, [TOOL, bad])) as api, connect(HttpTarget(api.url)) as client:
        assert client.list_tools() == [TOOL]
        with pytest.raises(ClientError, match="not a valid header name"):
            client.call_tool("bad", {})


@pytest.mark.parametrize(
    "target", [HttpTarget("localhost:80"), HttpTarget("http://127.0.0.1", {"X-Key": "a\nb"})]
)
def test_refuses_a_bad_url_or_header_before_connecting(target):
    with pytest.raises(UserError, match=r"not valid|does not allow"):
        connect(target)


def test_a_web_page_is_named_and_not_quoted():
    page = 404, [("Content-Type", "text/html")], b"<p>Not here</p>\n" * 100
    with serve_api(lambda request: page) as api, pytest.raises(UserError) as raised:
        connect(HttpTarget(api.url))
    modern_fault, legacy_fault = raised.value.message.splitlines()
    assert modern_fault.endswith(": a web page") and legacy_fault.endswith(": a web page")
