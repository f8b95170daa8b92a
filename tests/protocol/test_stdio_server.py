import io
import json
import sys

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mcpeak.protocol.results import text_result
from mcpeak.protocol.server import requests
from mcpeak.protocol.server import stdio as stdio_server
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.methods import tool_methods
from tests.support.mocks import call, notification, receive, request, running, send, text_of

PING = json.dumps(request("ping", "last")).encode()
NOISY_SERVER = """
import subprocess, sys, threading
from mcpeak.protocol.results import text_result
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.methods import tool_methods
from mcpeak.protocol.server.stdio import serve_stdio

def call(name, arguments):
    if arguments.get("hang"):
        threading.Event().wait()
    print("a stray print")
    child = "import sys; print('a child read', len(sys.stdin.read()))"
    subprocess.run([sys.executable, "-c", child])
    return text_result("done")

serve_stdio(Server("noisy", "1", tool_methods(list, call)))
"""


def responses_to(data):
    sink = io.BytesIO()
    server = Server("echo", "1", tool_methods(list, lambda _, arguments: text_result(arguments)))
    stdio_server.serve_streams(server, io.BytesIO(data), sink)
    return [json.loads(line) for line in sink.getvalue().splitlines()]


def test_a_bom_crlf_blank_lines_and_a_missing_last_newline_are_read():
    responses = responses_to(b"\xef\xbb\xbf" + PING + b"\r\n\r\n\n" + PING)
    assert [response["result"] for response in responses] == [{}, {}]


def test_megabytes_and_lone_surrogates_pass_whole():
    text = "한\u2028" * 1_000_000 + "\ud800"
    (response,) = responses_to(json.dumps(call(text=text)).encode())
    assert json.loads(text_of(response["result"])) == {"text": text}


def test_a_line_past_the_limit_is_refused_once(monkeypatch):
    for module in (requests, stdio_server):
        monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 1 << 20)
    refusal, last = responses_to(b" " * (3 << 20) + b"x\n" + PING)
    assert refusal["error"]["message"] == "A message may hold 1 MB at most."
    assert last["id"] == "last"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.binary() | st.text('[]{}":,\\0e-', max_size=12).map(str.encode))
def test_no_line_stops_the_server(garbage):
    assume(b"method" not in garbage)
    *refusals, last = responses_to(garbage + b"\n" + PING)
    assert "error" not in last
    assert all(isinstance(refusal, list) or refusal["error"]["code"] < 0 for refusal in refusals)


def test_prints_children_and_hanging_calls_do_not_disturb_the_conversation():
    with running(sys.executable, "-c", NOISY_SERVER) as server:
        send(server, call(1, hang=True), call(2))
        assert receive(server) == {"jsonrpc": "2.0", "id": 2, "result": text_result("done")}
        send(server, notification("cancelled", requestId=1))
        assert server.communicate() == ("", "a stray print\na child read 0\n")
        assert server.returncode == 0
