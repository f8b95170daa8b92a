"""Messages past a limit, and peers that never stop, under a cap on memory and CPU time."""

import json
import socket
import sys
from itertools import repeat
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support import mocks
from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.suites import call, listing, write_suite

# Each thread's own arena would count against the cap on address space.
CAPPED = ["env", "MALLOC_ARENA_MAX=1", "prlimit", f"--as={2**30}", "--cpu=60"]
DEEP = '{"jsonrpc":"2.0","id":3,"result":' + "[" * 10**6 + "]" * 10**6 + "}"
PING = '{"jsonrpc":"2.0","id":"p","method":"ping"}'
PROGRESS = '{"jsonrpc":"2.0","method":"notifications/progress"}'
SERVER = """
import json, sys

def send(request, **result):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

def page(request, tools):
    send(request, tools=tools, nextCursor=str(request["id"]))

def forever(stream, text):
    while True:
        stream.write(text * 10_000)

for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        info = {"name": "endless", "version": "1"}
        send(request, protocolVersion="2025-11-25", capabilities={}, serverInfo=info)
    elif request["method"] == sys.argv[1]:
        exec(sys.argv[2])
    elif request["method"] == "tools/list":
        send(request, tools=[])
"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


def failure(folder, case, *server):
    done = run_command(*CAPPED, "mcpeak", "test", write_suite(folder, case), *server, cwd=folder)
    assert (done.returncode, done.stderr) == (1, "")
    assert len(done.stdout) < 20_000
    return done.stdout


def on_stdio(folder, method, code):
    """A server that runs this code when it is sent this method."""
    (folder / "server.py").write_text(SERVER)
    return ["--", sys.executable, "-S", "server.py", method, code]


def case_expecting(words):
    return call("a", "t", timeoutMs=3000 if words == "No answer came" else 120_000)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        slow("""print('{"id":3,"result":' + '[' * 10**6, flush=True)""", "128 levels"),
        slow("forever(sys.stdout, 'x')", "more than 256 MB"),
        slow("forever(sys.stdout, 'x\\n')", "No answer came"),
        slow("forever(sys.stdout, '\\n')", "No answer came"),
        slow("forever(sys.stderr, 'x')", "No answer came"),
        slow("forever(sys.stderr, 'x\\n')", "No answer came"),
        slow(f"forever(sys.stdout, '{PING}\\n')", "No answer came"),
        slow(f"forever(sys.stdout, '{PROGRESS}\\n')", "No answer came"),
    ],
)
def test_a_stdio_server(tmp_path, code, words):
    assert words in failure(
        tmp_path, case_expecting(words), *on_stdio(tmp_path, "tools/call", code)
    )


@pytest.mark.parametrize(
    ("tools", "words"),
    [
        ("[{'name': 'a'}] * 1000", "more than 100,000 tools"),
        slow("[{'name': 'a', 'description': 'x' * 10**6}]", "or 64 MB"),
        slow("[]", "never reaches its end"),
    ],
)
def test_pages_without_end(tmp_path, tools, words):
    server = on_stdio(tmp_path, "tools/list", f"page(request, {tools})")
    assert words in failure(tmp_path, listing("a", "t"), *server)


def endless(text):
    return repeat(text.encode() * (2**16 // len(text)))


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        ("text/event-stream", f"data: {DEEP}\n\n".encode(), "128 levels"),
        slow("application/json", DEEP.encode(), "128 levels"),
        slow("application/json", endless("x"), "more than 256 MB"),
        slow("text/event-stream", endless("x"), "more than 256 MB"),
        slow("text/event-stream", endless(f"data: {'x' * 1000}\n"), "more than 256 MB"),
        slow("text/event-stream", endless(": still here\n\n"), "No answer came"),
        slow("text/event-stream", endless("data: noise\n\n"), "No answer came"),
        slow("text/event-stream", endless(f"data: {PING}\n\n"), "No answer came"),
    ],
    ids=["deep event", "deep body", "body", "line", "event", "comments", "noise", "pings"],
)
def test_an_http_server(tmp_path, kind, body, words):
    def handle(request):
        message = json.loads(request.body)
        if message.get("method") == "tools/call":
            return 200, [("Content-Type", kind)], body
        result = {"supportedVersions": ["2026-07-28"], "capabilities": {}, "tools": []}
        result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    with serve_api(handle) as api:
        assert words in failure(tmp_path, case_expecting(words), "--url", api.url)


def capped_mock(folder, *flags):
    return mocks.running(*CAPPED, "mcpeak-mock", mocks.save(folder, mocks.definition()), *flags)


@pytest.mark.parametrize(
    ("piece", "count", "words"), [("[", 1, "128 levels"), slow("x", 1100, "256 MB")]
)
def test_a_stdio_client_is_refused_and_served_on(tmp_path, piece, count, words):
    with capped_mock(tmp_path) as mock:
        mock.stdin.writelines([*repeat(piece * 2**20, count), "\n"])
        mocks.send(mock, mocks.request("ping"))
        assert words in mocks.receive(mock)["error"]["message"]
        assert mocks.receive(mock)["result"] == {}


@pytest.mark.full
def test_an_http_client_is_refused_and_served_on(tmp_path):
    with capped_mock(tmp_path, "--http") as mock, httpx.Client(trust_env=False) as client:
        url = mock.stdout.readline().strip()
        chunk = b"100000\r\n" + b"x" * 2**20 + b"\r\n"
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
            connection.sendall(b"POST /mcp HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n")
            for data in [*repeat(chunk, 256), b"1\r\n"]:
                connection.sendall(data)
            assert b"256 MB" in connection.makefile("rb").read()
        headers = {"Content-Type": "application/json"}
        assert "128 levels" in client.post(url, content=DEEP, headers=headers, timeout=None).text
        assert client.post(url, json=mocks.request("ping"), timeout=None).is_success
