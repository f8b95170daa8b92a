import gzip
import json
import queue
import socket
import threading
import time
from contextlib import suppress

import pytest

from mcpeak import ANY, create_mock_server
from mcpeak.model.target import Endpoint, Target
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


def legacy(on_call, on_get=lambda request: (405, [], b"")):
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
    with create_mock_server([TOOL]) as mock, connect(Target.of(url=mock.url), era=era) as client:
        mock.on("where", ANY, "here")
        assert [tool["name"] for tool in client.list_tools()] == ["where"]
        assert body_of(client.call_tool("where", {"region": "서울"})) == "here"
        assert client.protocol_version == version


def test_keeps_a_session_answers_a_ping_in_the_stream_and_ends_the_session():
    def on_call(message):
        ping = b'data: {"jsonrpc":"2.0","id":"p","method":"ping"}\n\n'
        return 200, STREAM, iter([ping, b"data: " + reply(message, {"content": []}) + b"\n\n"])

    with serve_api(legacy(on_call)) as api:
        with connect(Target(endpoint=Endpoint(url=api.url, headers={"X-Key": "k"}))) as client:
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

    with serve_api(legacy(on_call, on_get)) as api, connect(Target.of(url=api.url)) as client:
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
        with connect(Target.of(url=api.url)) as client, pytest.raises(RequestTimeout):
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
    with (
        serve_api(legacy(lambda message: response)) as api,
        connect(Target.of(url=api.url)) as client,
    ):
        with pytest.raises(kind, match=words):
            client.call_tool("t", {})
        assert not client.noise


def test_streamed_answers_share_one_connection(monkeypatch):
    monkeypatch.setattr("mcpeak.protocol.client.http._STREAM_END_SECONDS", 60)

    def on_call(message):
        return 200, STREAM, iter([b"data: " + reply(message, {"content": []}) + b"\n\n"])

    with serve_api(legacy(on_call)) as api, connect(Target.of(url=api.url)) as client:
        assert [client.call_tool("t", {}) for _ in range(3)] == [{"content": []}] * 3
    assert api.connections == 1


def test_an_answer_counts_though_its_stream_stays_open():
    done = threading.Event()

    def linger(message):
        yield b"data: " + reply(message, {"content": []}) + b"\n\n"
        done.wait()

    handler = legacy(lambda message: (200, STREAM, linger(message)))
    with serve_api(handler) as api, connect(Target.of(url=api.url)) as client:
        assert [client.call_tool("t", {}, timeout=3600) for _ in range(2)] == [{"content": []}] * 2
        done.set()


def test_a_refusal_points_at_credentials_and_does_not_repeat_them():
    def refuse(request):
        return 401, [], f"{request.headers['X-Tenant']} is unknown".encode()

    with serve_api(refuse) as api, pytest.raises(UserError, match="HTTP 401") as raised:
        connect(Target(endpoint=Endpoint(url=api.url, headers={"X-Tenant": "fig-20984-bb"})))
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
            connect(Target.of(url=api.url + "/near")).close()
            with pytest.raises(UserError, match="HTTP 307"):
                connect(Target.of(url=api.url + "/far"))
    assert not elsewhere.requests


def test_sends_the_login_of_the_url_and_gives_cookies_back():
    answer = modern(None)

    def handle(request):
        status, headers, body = answer(request)
        return status, [*headers, ("Set-Cookie", "node=b")], body

    with (
        serve_api(handle) as api,
        connect(Target.of(url=api.url.replace("//", "//ann:pear@"))) as c,
    ):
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
        target = Target.of(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(UserError, match="within 200 ms"):
            connect(target, era="legacy", timeout=0.2)


def test_verifies_the_servers_certificate(monkeypatch):
    with serve_api(modern(None), tls=True) as api:
        with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
            connect(Target.of(url=api.url))
        monkeypatch.setenv("SSL_CERT_FILE", str(api.ca_file))
        with connect(Target.of(url=api.url)) as client:
            assert client.list_tools() == []


def test_calls_again_with_the_state_of_a_question():
    def on_call(params):
        if "requestState" in params:
            return {"content": [], "structuredContent": params}
        form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
        questions = {"sure": {"method": "elicitation/create", "params": form}}
        return {"resultType": "input_required", "inputRequests": questions, "requestState": "r1"}

    with serve_api(modern(on_call)) as api, connect(Target.of(url=api.url)) as client:
        second = client.call_tool("t", {"a": 1})["structuredContent"]
    assert (second["requestState"], second["arguments"]) == ("r1", {"a": 1})
    assert second["inputResponses"] == {"sure": {"action": "decline"}}


def test_neither_lists_nor_calls_a_tool_with_a_bad_header_annotation():
    fields = {"a": REGION | {"x-mcp-header": "a b"}}
    bad = {"name": "bad", "inputSchema": {"type": "object", "properties": fields}}
    with serve_api(modern(None, [TOOL, bad])) as api, connect(Target.of(url=api.url)) as client:
        assert client.list_tools() == [TOOL]
        with pytest.raises(ClientError, match="not a valid header name"):
            client.call_tool("bad", {})


@pytest.mark.parametrize(
    "target",
    [
        Target.of(url="localhost:80"),
        Target(endpoint=Endpoint(url="http://127.0.0.1", headers={"X-Key": "a\nb"})),
    ],
)
def test_refuses_a_bad_url_or_header_before_connecting(target):
    with pytest.raises(UserError, match=r"not valid|does not allow"):
        connect(target)


def test_a_web_page_is_named_and_not_quoted():
    page = 404, [("Content-Type", "text/html")], b"<p>Not here</p>\n" * 100
    with serve_api(lambda request: page) as api, pytest.raises(UserError) as raised:
        connect(Target.of(url=api.url))
    modern_fault, legacy_fault = raised.value.message.splitlines()
    assert modern_fault.endswith(": a web page") and legacy_fault.endswith(": a web page")


def test_answers_what_the_server_asks_on_its_get_stream():
    asked, answered = queue.Queue(), threading.Event()

    def events():
        yield b": open\n\n"
        yield from iter(asked.get, None)

    def on_call(message):
        asked.put(b'data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n\n')
        asked.put(b'data: {"jsonrpc":"2.0","id":"r","method":"roots/list"}\n\n')
        answered.wait()
        return 200, JSON, reply(message, {"content": []})

    def handle(request):
        if b'"result":{"roots":[]}' in request.body:
            answered.set()
        return legacy(on_call, lambda request: (200, STREAM, events()))(request)

    with serve_api(handle) as api, connect(Target.of(url=api.url)) as client:
        assert client.call_tool("t", {}) == {"content": []}
        assert client.tools_changed
        asked.put(None)


@pytest.mark.parametrize("kind", [JSON, STREAM])
def test_reads_a_gzip_answer(kind):
    result = {"content": [{"type": "text", "text": "x" * 1_000_000}]}

    def on_call(message):
        body = reply(message, result)
        body = b"data: %b\n\n" % body if kind == STREAM else body
        return 200, [*kind, ("Content-Encoding", "gzip")], gzip.compress(body)

    with serve_api(legacy(on_call)) as api, connect(Target.of(url=api.url)) as client:
        assert client.call_tool("t", {}) == result


def test_honours_all_proxy(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serve_api(modern(None)) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        connect(Target.of(url="http://mcp.test/mcp")).close()
    assert proxy.requests[0].path == "http://mcp.test/mcp"


def test_names_the_old_transport():
    def handle(request):
        greeting = b"event: endpoint\ndata: /messages?session=1\n\n"
        return (200, STREAM, greeting) if request.method == "GET" else (404, [], b"Not found")

    with serve_api(handle) as api, pytest.raises(UserError, match=r"speaks HTTP\+SSE"):
        connect(Target.of(url=api.url))


def test_a_401_gives_its_reason_once():
    challenge = 'Bearer error_description="It expired, sorry", resource_metadata="http://a.test/m"'
    refusal = 401, [("WWW-Authenticate", challenge)], b""
    with serve_api(lambda request: refusal) as api, pytest.raises(UserError) as raised:
        connect(Target.of(url=api.url))
    assert raised.value.message.count("It expired, sorry") == 1
    assert "mcp-remote" in raised.value.hint
