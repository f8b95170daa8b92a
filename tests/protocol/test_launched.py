"""`--url URL -- CMD`, and what a server sends outside its responses."""

import json
import socket
import sys

import pytest

from mcpeak.model.target import Target
from mcpeak.protocol.client.client import connect
from mcpeak_recorder.base.errors import UserError
from tests.support.commands import ROOT, wait_until
from tests.support.sockets import free_port
from tests.support.suites import BOOKING

OWN_CORE = """
import os, sys, threading
from mcpeak.protocol.server.http import HttpServer
from tests.support.asking_server import make_server
print("warming up", flush=True)
HttpServer(make_server(), int(sys.argv[1]), on_exit=lambda: os._exit(7))
threading.Event().wait()
"""


def own_core(port, url_port=None):
    url = f"http://127.0.0.1:{url_port}/mcp" if url_port else ""
    return Target.of([sys.executable, "-c", OWN_CORE, str(port)], url=url, cwd=str(ROOT))


def test_starts_the_server_waits_for_it_and_tells_of_its_death():
    port = free_port()
    with pytest.raises(UserError) as raised, connect(own_core(port, port)) as client:
        assert [tool["name"] for tool in client.list_tools()] == ["ask"]
        client.call_tool("exit", {})
    assert "exited with status 7 before it answered" in raised.value.message
    assert "warming up" in raised.value.message


def test_a_command_that_listens_is_told_so_long_before_the_timeout(monkeypatch):
    monkeypatch.setattr("mcpeak.protocol.client.stdio._SILENT_SECONDS", 0.05)
    port = free_port()
    with pytest.raises(UserError, match=f"put --url http://localhost:{port}/mcp before"):
        connect(own_core(port), timeout=3600)


@pytest.mark.full
def test_names_the_port_that_the_server_took_instead():
    port = free_port()
    with pytest.raises(UserError, match=f"did not listen .* It listens on port {port}"):
        connect(own_core(port, free_port()), timeout=4)


def test_another_server_on_the_port_is_not_tested_in_its_place():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(UserError, match="Something already listens"):
            connect(own_core(port, port))


def test_a_server_that_dies_at_once_is_quoted():
    command = [sys.executable, "-Sc", "raise SystemExit('no licence')"]
    with pytest.raises(UserError, match=r"status 1 before it listened.\nIts stderr:\n  no licence"):
        connect(Target.of(command, url=f"http://127.0.0.1:{free_port()}/mcp"), timeout=3600)


@pytest.mark.full
@pytest.mark.parametrize("era", ["legacy", "modern"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_hears_that_the_official_sdks_tools_have_changed(transport, era):
    port = free_port()
    target = Target.of(BOOKING)
    if transport == "http":
        target = Target.of([*BOOKING, str(port)], url=f"http://127.0.0.1:{port}/mcp")
    with connect(target, era=era) as client:
        client.list_tools()
        client.call_tool("extend", {})
        wait_until(lambda: client.is_responsive(60) and client.tools_changed)
        assert "Cancelled" in json.dumps(client.call_tool("cancel", {}))
