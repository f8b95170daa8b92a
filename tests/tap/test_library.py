"""A test that brings its own client, and gets the real server on a recording."""

import asyncio
import json
import shutil
import sys
from pathlib import Path

import pytest

from mcpeak import RecordedServer, ReplayMiss
from mcpeak.model.target import Target
from mcpeak.protocol.client.client import connect
from mcpeak_recorder.base.errors import UserError
from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.scripted import Project, write_suite
from tests.support.sockets import free_port
from tests.support.tools import npm_packages, python_packages
from tests.support.workbench import WEATHER_SERVER, Workbench, weather_api

OFFICIAL_CLIENT = """
import asyncio, os
from mcp import Client, StdioServerParameters

def test_weather(mcpeak_server):
    server = mcpeak_server(COMMAND, env=["WEATHER_API_URL", "WEATHER_API_KEY"])
    program, *args = server.command

    async def ask():
        async with Client(StdioServerParameters(command=program, args=args)) as client:
            return await client.call_tool("get_weather", {"city": os.environ["CITY"]})

    print(asyncio.run(ask()).content[0].text)
"""
FASTMCP_CLIENT = """
import asyncio, json, sys
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

async def ask(program, *args):
    async with Client(StdioTransport(program, list(args))) as client:
        print((await client.call_tool("get_weather", {"city": "서울"})).content[0].text)

asyncio.run(ask(*sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def express():
    folder = npm_packages("@modelcontextprotocol/sdk@1.32.3", "express@5", "zod@4.6.7")
    return ["node", shutil.copy(Path(__file__).with_name("express_server.mjs"), folder)]


def sends(project, url, **options):
    with (
        RecordedServer(project.command, project.recording, cwd=project.folder, **options) as server,
        connect(Target.of(server.command)) as client,
    ):
        return json.dumps(client.call_tool("send", {"url": url}))


def test_tests_share_a_recording_and_a_miss_fails(tmp_path):
    project = Project(tmp_path)
    with serve_api(lambda request: {"asked": request.path}) as api:
        for case in ("rain", "snow"):
            assert case in sends(project, f"{api.url}/?{case}", case=case, record=True)
    for case in ("rain", "snow"):
        assert case in sends(project, f"{api.url}/?{case}", case=case)
    with pytest.raises(ReplayMiss, match="No recorded answer"):
        sends(project, f"{api.url}/?hail", case="rain")


def test_a_failed_test_replaces_nothing(tmp_path):
    project = Project(tmp_path)
    with serve_api(lambda request: {"sky": "clear"}) as api:
        sends(project, api.url, record=True)
    with pytest.raises(KeyError), RecordedServer(project.command, project.recording, record=True):
        raise KeyError
    assert "clear" in sends(project, api.url)


def test_says_what_is_wrong_with_its_arguments(tmp_path):
    with pytest.raises(UserError, match="MCPEAK_RECORD=1"):
        RecordedServer(["true"], tmp_path / "gone.db", record=False)
    with pytest.raises(UserError, match="list of words"):
        RecordedServer("node server.mjs", tmp_path / "gone.db")
    server = RecordedServer(["./no-such"], tmp_path / "a.db", record=True)
    with pytest.raises(UserError, match="Cannot start"), server:
        run_command(*server.command, input="")


@pytest.mark.full
def test_the_fixture_records_under_its_flag_and_fails_the_test_on_a_miss(tmp_path):
    source = OFFICIAL_CLIENT.replace("COMMAND", repr(list(map(str, WEATHER_SERVER))))
    (tmp_path / "test_sky.py").write_text(source)

    def pytest_with(*flags, **env):
        words = [sys.executable, "-m", "pytest", "-qs", "-p", "no:hypothesispytest", *flags]
        return run_command(*words, cwd=tmp_path, env={"WEATHER_API_URL": url, **env}).stdout

    with weather_api() as url:
        assert "21.5" in pytest_with("--mcpeak-record", CITY="서울", WEATHER_API_KEY="plum-7731")
    assert (tmp_path / "recordings/test_sky/test_weather.session.db").exists()
    replayed, missed = pytest_with(CITY="서울"), pytest_with(CITY="Lisbon")
    assert "21.5" in replayed and "1 passed" in replayed
    assert "1 failed in" in missed and "No recorded answer" in missed


@pytest.mark.full
def test_fastmcps_client(tmp_path):
    python = python_packages("fastmcp==4.2.12") / "bin/python"

    def ask(**options):
        with RecordedServer(WEATHER_SERVER, tmp_path / "sky.db", **options) as server:
            env = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
            return run_command(python, "-c", FASTMCP_CLIENT, *server.command, env=env).stdout

    with weather_api() as url:
        assert "21.5" in ask(env={"WEATHER_API_URL": url, "WEATHER_API_KEY": "k-7731"}, record=True)
    assert "21.5" in ask(env={"WEATHER_API_URL": url})


@pytest.mark.full
@pytest.mark.node
def test_an_express_server_records_and_replays_in_a_suite(tmp_path, express):
    port, bench = free_port(), Workbench(tmp_path)
    write_suite(tmp_path / "s.json", [("tide", {"harbour": "Brest"})])
    with serve_api(lambda request: {"height": 6}) as api:
        command = ["--", *express, port, api.url]
        server = ["--url", f"http://localhost:{port}/mcp", *command]
        assert "1 HTTP call" in bench.run("test", "s.json", "--record-session", "s.db", *server)
        assert "put --url" in bench.run("test", "s.json", "--session", "s.db", *command, status=2)
    assert "Replayed 1 HTTP call" in bench.run("test", "s.json", "--session", "s.db", *server)
    bench.env["PARAMETER"] = "port"
    broken = bench.run("test", "s.json", "--session", "s.db", "--env=PARAMETER", *server, status=1)
    assert "No recorded answer" in broken


@pytest.mark.full
@pytest.mark.node
def test_the_official_client_gets_a_url_for_an_http_server(tmp_path, express):
    from mcp import Client

    async def tide(url, harbour):
        async with Client(url) as client:
            return (await client.call_tool("tide", {"harbour": harbour})).content[0].text

    def ask(harbour, **options):
        command, url = [*express, str(port), api.url], f"http://127.0.0.1:{port}/mcp"
        with RecordedServer(command, tmp_path / "tides.db", url=url, **options) as server:
            return asyncio.run(tide(server.url, harbour))

    port = free_port()
    with serve_api(lambda request: {"height": 6}) as api:
        assert ask("Brest", record=True) == '{"height": 6}'
    assert ask("Brest") == '{"height": 6}'
    with pytest.raises(ReplayMiss):
        ask("Cork")
