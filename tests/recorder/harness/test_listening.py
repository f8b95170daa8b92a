"""Reaching a server that listens on a port, also when it is sealed off."""

import os
import subprocess
import sys

import pytest

from mcpeak.process.tree import ProcessTree
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.harness import Harness
from mcpeak_recorder.settings import Settings

GREETER = """
import socket
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
while True:
    listener.accept()[0].sendall(b"hello")
"""


def harness_for(path, mode):
    return Harness(path, mode, command=["server"], forwarded={}, settings=Settings())


@pytest.fixture
def replay(tmp_path):
    harness_for(tmp_path / "a.db", "record").close(finished=True)
    harness = harness_for(tmp_path / "a.db", "replay")
    yield harness
    harness.close(finished=True)


def test_each_start_of_a_sealed_server_can_be_reached(replay):
    for _ in range(2):
        command = [sys.executable, "-c", GREETER]
        with ProcessTree(command, os.environ, replay.spawn, stdout=subprocess.PIPE) as tree:
            with tree.child.stdout as said:
                port = int(said.readline())
            assert tree.listening_ports() == [port]
            for host in ("127.0.0.1", "localhost"):
                with replay.connect(host, port, 5) as connection:
                    assert connection.recv(5) == b"hello"
        with pytest.raises(ConnectionRefusedError):
            replay.connect("localhost", port, 5)


def test_a_sealed_server_starts_with_its_own_environment_and_signals(replay):
    command = ["/bin/cat", "/proc/self/status", "/proc/self/environ"]
    with ProcessTree(command, {"odd-name": "1"}, replay.spawn, stdout=subprocess.PIPE) as tree:
        said = tree.child.communicate()[0].decode()
    plain = subprocess.run(command[:2], capture_output=True, text=True).stdout
    assert next(line for line in plain.splitlines() if line.startswith("SigIgn")) in said
    assert "odd-name=1" in said and "LC_CTYPE" not in said


def test_a_program_that_is_missing_is_named(replay):
    with pytest.raises(UserError, match="Cannot start no-such-program: No such file"):
        ProcessTree(["no-such-program"], os.environ, replay.spawn)
