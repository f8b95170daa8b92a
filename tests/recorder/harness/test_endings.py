"""Every way in which a response can end, as the server sees it in each mode."""

import gzip
import itertools
import socket
import struct

import pytest

from tests.support.api import make_certificates, serve_api
from tests.support.sockets import read_head, serve_tcp, server_context

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
OF_100 = OK + b"Content-Length: 100\r\n\r\n"
ZIPPED = gzip.compress(b"body")
ENDINGS = {
    # name: what the API sends, what it then does, and the status, body and ending that are seen.
    "length": (OK + b"Content-Length: 4\r\n\r\nbody", "wait", [200, "body", "complete"]),
    "chunks": (CHUNKED + b"4\r\nbody\r\n0\r\n\r\n", "wait", [200, "body", "complete"]),
    "trailers": (
        CHUNKED + b"4\r\nbody\r\n0\r\nX-Sum: 1\r\n\r\n",
        "wait",
        [200, "body", "complete"],
    ),
    "until-close": (OK + b"\r\nbody", "close", [200, "body", "complete"]),
    "zipped": (
        OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(ZIPPED), ZIPPED),
        "wait",
        [200, "body", "complete"],
    ),
    "empty": (OK + b"Content-Length: 0\r\n\r\n", "wait", [200, "", "complete"]),
    "no-content": (b"HTTP/1.1 204 No Content\r\n\r\n", "wait", [204, "", "complete"]),
    "head": (OF_100, "wait", [200, "", "complete"]),
    "after-hints": (
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK + b"Content-Length: 4\r\n\r\nbody",
        "wait",
        [200, "body", "complete"],
    ),
    "short-of-length": (OF_100 + b"body", "close", [200, "body", "broken"]),
    "no-last-chunk": (CHUNKED + b"4\r\nbody\r\n", "close", [200, "body", "broken"]),
    "head-alone": (OF_100, "close", [200, "", "broken"]),
    "half-a-head": (OK + b"Content-Le", "close", [None, "", "broken"]),
    "not-http": (b"hello\r\n\r\n", "close", [None, "", "broken"]),
    "closed": (b"", "close", [None, "", "broken"]),
    "reset": (b"", "reset", [None, "", "broken"]),
    "stalled": (OF_100 + b"body", "wait", [200, "body", "open"]),
    "silent": (b"", "wait", [None, "", "open"]),
}
CLIENT = """
    import httpx
    client = httpx.Client(http2=True)

    def fetch(url, patience):
        seen = [None, "", "complete"]
        method = "HEAD" if url.endswith("/head") else "GET"
        try:
            with client.stream(method, url, timeout=patience) as got:
                seen[0] = got.status_code
                for text in got.iter_text():
                    seen[1] += text
        except httpx.TransportError as error:
            seen[2] = "open" if isinstance(error, httpx.TimeoutException) else "broken"
        return seen
"""


def talk(client):
    while head := read_head(client):
        sent, then, _ = ENDINGS[head.split()[1].decode().removeprefix("/")]
        client.sendall(sent)
        if then == "reset":
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if then != "wait":
            client.close()
            return


@pytest.mark.parametrize("http2", [False, pytest.param(True, marks=pytest.mark.full)])
def test_each_ending_is_the_same_when_recorded_replayed_and_extended(project, http2):
    """Over TLS, the server speaks HTTP/2 to MCPeak."""
    authority, chain = make_certificates(project.folder)
    project.env["SSL_CERT_FILE"] = str(authority)
    project.python(CLIENT)
    expected = {name: seen for name, (_, _, seen) in ENDINGS.items()}
    with serve_tcp(talk, server_context(chain) if http2 else None) as api:
        url = f"{'https' if http2 else 'http'}://127.0.0.1:{api.port}"
        project.calls(
            *[
                ("fetch", {"url": f"{url}/{name}", "patience": 0.7 if seen[2] == "open" else 30})
                for name, seen in expected.items()
            ]
        )
        assert dict(zip(ENDINGS, project.record().answers, strict=True)) == expected
        connections = api.connections
        for flags in ([], ["--record-missing"]):
            assert dict(zip(ENDINGS, project.replay(*flags).answers, strict=True)) == expected
        assert api.connections == connections


def test_resets_and_refusals_break_the_same_way_in_replay(project):
    def reset(request):
        request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def half():
        yield b"half"
        raise ConnectionError

    with (
        serve_api(lambda r: reset(r) if r.path == "/reset" else (200, [], half())) as api,
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        refusing = f"http://127.0.0.1:{closed.getsockname()[1]}"
        project.calls(
            *[
                ("send", {"url": url, "method": "POST", "body": "x"})
                for url in (f"{api.url}/reset", f"{api.url}/half", refusing)
            ]
        )
        answers = project.round_trip(api).answers
    raised = [answer["raised"] for answer in answers]
    assert raised == ["RemoteDisconnected", "IncompleteRead", "RemoteDisconnected"]
    assert [(exchange.state, exchange.failure) for exchange in project.exchanges()] == [
        ("failed", "connection reset"),
        ("unfinished", "connection reset"),
        ("failed", "could not connect"),
    ]


def test_a_stream_without_end_replays_what_was_read(project):
    project.python("""
        def first_three(url):
            with urllib.request.urlopen(url) as stream:
                return [stream.readline().decode() for _ in range(3)]
    """)
    endless = (b"data: %d\n" % number for number in itertools.count())
    with serve_api(lambda _: (200, [("Content-Type", "text/event-stream")], endless)) as api:
        project.calls(("first_three", {"url": api.url}))
        assert project.round_trip(api).answers == [["data: 0\n", "data: 1\n", "data: 2\n"]]
    assert [exchange.state for exchange in project.exchanges()] == ["unfinished"]
