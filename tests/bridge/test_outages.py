"""An API that hangs, resets or answers without end, and settings that cannot be saved."""

import itertools
import json
import socket
import struct
import threading
import time
import zlib
from pathlib import Path

import brotli
import pytest

from mcpeak.bridge import tools
from tests.support.adapters import AS_A_USER, collection, item, on_a_full_disk, stdio_server, write
from tests.support.commands import run_command, wait_until

POTS = collection(item("List", "/pots"), item("Water", "/pots", "POST"))
CAPPED = ["env", "MALLOC_ARENA_MAX=1", "prlimit", f"--as={2**30}", "--cpu=30"]
MEGABYTE = bytes(2**20)
# What is sent first, and what follows it again and again.
ENDLESS = {
    "silence": (b"", b""),
    "headers": (b"HTTP/1.1 200 OK\r\nLong: ", b"x"),
    "hints": (b"", b"HTTP/1.1 103 Early Hints\r\n\r\n"),
    "body": (b"HTTP/1.1 200 OK\r\n\r\n", b"x"),
    "trailers": (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", b"A: 1\r\n"),
}


@pytest.mark.parametrize(("first", "again"), ENDLESS.values(), ids=ENDLESS)
def test_an_answer_without_end_times_out_and_is_let_go(start, api, monkeypatch, first, again):
    left = threading.Event()

    def drip(request):
        try:
            request.connection.sendall(first)
            while again:
                request.connection.sendall(again)
                time.sleep(0.01)
            request.connection.recv(1)
        finally:
            left.set()

    api.handler = drip
    monkeypatch.setattr(tools, "TIMEOUT", 0.2)
    agent = start(POTS)

    def reaches_the_api():
        assert agent.call_api(name="List")["code"] == "TIMEOUT"
        return api.requests

    wait_until(reaches_the_api)
    assert left.wait(60)


def reset(request):
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    socket.close(request.connection.detach())


def sending(data):
    return lambda request: request.connection.sendall(data)


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        (lambda request: None, "closed connection"),
        (reset, "reset"),
        (sending(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n[1"), "cut short"),
        (sending(b"SSH-2.0\r\n"), "not valid HTTP"),
    ],
    ids=["closed", "reset", "cut", "foreign"],
)
def test_a_dropped_read_is_retried_and_a_dropped_write_is_not(start, api, handler, cause):
    api.handler = handler
    agent = start(POTS)
    read, written = agent.call_api(name="List"), agent.call_api(name="Water")
    assert [(f["code"], f["attempts"], f["retryable"]) for f in (read, written)] == [
        ("NETWORK_ERROR", 3, True),
        ("NETWORK_ERROR", 1, False),
    ]
    assert cause in read["message"] and len(api.requests) == 4


@pytest.mark.parametrize("location", ["http://[", "http://a b/", "http://a..b/", "app://done"])
def test_a_redirect_to_nowhere_is_the_answer(start, api, stranger, monkeypatch, location):
    monkeypatch.setenv("http_proxy", stranger.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    api.handler = lambda request: (302, [("Location", location)], b"")
    result = start(POTS).call_api(name="Water")
    assert (result["status"], result["headers"]["location"]) == (302, location)
    assert "Location" in result["note"] and stranger.requests == []


def gzip_bomb():
    packer = zlib.compressobj(wbits=31)
    return (packer.compress(MEGABYTE) + packer.flush()) * 4096


def brotli_bomb():
    packer = brotli.Compressor(quality=1)
    return b"".join(map(packer.process, [MEGABYTE * 64] * 40)) + packer.finish()


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("identity", lambda: itertools.repeat(MEGABYTE)),
        ("gzip", gzip_bomb),
        pytest.param("br", brotli_bomb, marks=pytest.mark.full),
    ],
    ids=["stream", "gzip", "br"],
)
def test_a_body_past_the_limit_is_refused_under_a_cap(api, encoding, body):
    source = write(Path("c.json"), POTS)
    with stdio_server(*CAPPED, "mcpeak-bridge", source, "--base-url", api.url) as server:
        api.handler = lambda request: (200, [("Content-Encoding", encoding)], body())
        failure = server.call("postman_call_api", name="List")
        assert failure["code"] == "UNREADABLE_ANSWER" and "128 M" in failure["message"]
        api.handler = lambda request: {}
        assert server.call("postman_call_api", name="List")["status"] == 200


@pytest.mark.parametrize(
    ("before", "mode"), [(on_a_full_disk(5), 0o700), (AS_A_USER, 0o500)], ids=["full", "locked"]
)
def test_settings_that_cannot_be_saved_stay_as_they_were(tmp_path, before, mode):
    path = tmp_path / "settings" / "bridge.json"
    path.parent.mkdir()
    write(path, {"token": "plum-7731-aa"})
    path.parent.chmod(mode)
    done = run_command(*before, "mcpeak-bridge", "setup", "--settings", path, "--var", "bed=east")
    assert done.returncode == 2 and "Nothing was changed" in done.stderr
    assert json.loads(path.read_text()) == {"token": "plum-7731-aa"}
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_while_settings_are_saved_leaves_the_old_ones():
    path = Path(write(Path("bridge.json"), {"token": "plum-7731-aa"}))
    dying = (
        "import os, mcpeak.cli.bridge as b; os.fsync = lambda _: os.kill(os.getpid(), 9); b.main()"
    )
    done = run_command("python", "-c", dying, "setup", "--settings", path, "--var", "bed=east")
    assert done.returncode == -9 and json.loads(path.read_text()) == {"token": "plum-7731-aa"}
    assert all(other.stat().st_mode & 0o077 == 0 for other in Path().iterdir() if other != path)
