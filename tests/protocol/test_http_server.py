import json
import socket

import httpx
import pytest

from mcpeak.protocol.headers import annotation_problem, mirrored_headers
from mcpeak.protocol.results import text_result
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.http import HttpServer
from mcpeak.protocol.server.methods import tool_methods
from tests.support.commands import wait_until
from tests.support.mocks import call, modern, notification, request, text_of

REGION = {"type": "string", "x-mcp-header": "Region"}
SIZE = {"type": "integer", "x-mcp-header": "Size"}
SCHEMA = {"properties": {"region": REGION, "page": {"properties": {"size": SIZE}}}}
ROUTED = modern(call(region="서울", page={"size": 5}))


@pytest.fixture
def core():
    tools = [{"name": "add", "inputSchema": SCHEMA}]
    return Server(
        "echo", "1", tool_methods(lambda: tools, lambda _, given: text_result(given)), changing=True
    )


@pytest.fixture
def client(core):
    with HttpServer(core) as http:
        base = http.url.removesuffix("/mcp")
        with httpx.Client(base_url=base, trust_env=False, verify=False, timeout=60) as client:
            yield client


def post_modern(client, message, changes=None):
    headers = mirrored_headers(message, SCHEMA) | (changes or {})
    return client.post("/mcp", json=message, headers={k: v for k, v in headers.items() if v})


def test_legacy_calls_need_no_session(client):
    response = client.post("/mcp", json=call(a=1), headers={"MCP-Protocol-Version": "2025-06-18"})
    assert text_of(response.json()["result"]) == '{"a":1}'
    assert "Mcp-Session-Id" not in response.headers
    assert client.post("/mcp", json=notification("initialized")).status_code == 202
    assert len(client.post("/mcp", json=[call(1), call(2)]).json()) == 2


def test_a_chunked_body_is_read(client):
    data = json.dumps(call(a=1)).encode()
    for _ in range(2):
        headers = {"Content-Type": "application/json; charset=utf-8"}
        response = client.post("/mcp", content=iter([data[:9], data[9:]]), headers=headers)
        assert text_of(response.json()["result"]) == '{"a":1}'


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:6274"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "https://127.0.0.1.page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"MCP-Protocol-Version": "1999-01-01"}, 400),
        ({"MCP-Protocol-Version": "2026-07-28"}, 400),
    ],
)
def test_headers_that_decide_whether_a_call_is_made(client, headers, status):
    response = client.post("/mcp", json=call(), headers=headers)
    assert response.status_code == status
    assert ("result" in response.json()) == (status == 200)


def test_other_paths_and_methods(client):
    assert client.post("/", json=call()).status_code == 404
    assert client.delete("/mcp").headers["Allow"] == "POST"
    events = {"Accept": "text/event-stream", "MCP-Protocol-Version": "2026-07-28"}
    assert client.get("/mcp", headers=events).status_code == 405


def test_an_unknown_method_is_404_for_modern_clients_only(client):
    assert post_modern(client, modern(request("prompts/list"))).status_code == 404
    assert client.post("/mcp", json=request("prompts/list")).status_code == 200


@pytest.mark.parametrize("changes", [{}, {"Mcp-Param-Size": "5.0"}])
def test_mirrored_headers_are_accepted(client, changes):
    assert post_modern(client, ROUTED, changes).json()["result"]["resultType"] == "complete"


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        (ROUTED, {"MCP-Protocol-Version": "2025-11-25"}),
        (ROUTED, {"Mcp-Method": None}),
        (ROUTED, {"Mcp-Name": "other"}),
        (ROUTED, {"Mcp-Param-Region": "=?base64?!?="}),
        (ROUTED, {"Mcp-Param-Size": None}),
        (modern(call()), {"Mcp-Param-Size": "None"}),
    ],
)
def test_headers_must_agree_with_the_body(client, message, changes):
    response = post_modern(client, message, changes)
    assert (response.status_code, response.json()["id"]) == (400, 1)
    assert response.json()["error"]["code"] == -32020


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": REGION | {"x-mcp-header": "two words"}}},
        {"properties": {"a": REGION | {"type": "number"}}},
        {"properties": {"a": REGION, "b": REGION | {"x-mcp-header": "REGION"}}},
        {"properties": {"a": {"items": REGION}}},
    ],
)
def test_annotations_that_clients_must_refuse(schema):
    assert annotation_problem(schema)


@pytest.mark.parametrize("length", ["-1", "many", str(1 << 40)])
def test_an_impossible_length_is_refused_unread(client, length):
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(f"POST /mcp HTTP/1.1\r\nContent-Length: {length}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_changes_are_streamed_until_the_client_leaves(client, core, era):
    listen = modern(request("subscriptions/listen", notifications={"toolsListChanged": True}))
    streams = {
        "legacy": client.stream("GET", "/mcp", headers={"Accept": "text/event-stream"}),
        "modern": client.stream("POST", "/mcp", json=listen, headers=mirrored_headers(listen)),
    }
    with streams[era] as stream:
        wait_until(lambda: core.subscriptions)
        core.announce_change()
        assert any("notifications/tools/list_changed" in line for line in stream.iter_lines())
    wait_until(lambda: not core.subscriptions)


def test_a_token_is_needed_in_the_path_or_as_a_bearer(core):
    resets = []
    with HttpServer(core, token="plum", actions={"/reset": lambda: resets.append(1)}) as http:
        base = http.url.removesuffix("/mcp/plum")

        def status(path, **headers):
            response = httpx.post(base + path, json=call(), headers=headers, trust_env=False)
            return response.status_code

        assert status("/mcp/plum") == status("/mcp", Authorization="Bearer plum") == 200
        assert status("/mcp") == status("/mcp/pear") == status("/reset") == 401
        assert status("/mcp", Authorization="Bearer pear") == 401
        assert (status("/reset", Authorization="Bearer plum"), resets) == (204, [1])
