"""The main job, outside the checkout, from each kind of install."""

import re
import subprocess
import sys

import httpx
import pytest

from tests.support.commands import BIN, ROOT, run_command, start_command
from tests.support.tools import python_packages

pytestmark = pytest.mark.full


def succeed(*argv, **options):
    done = run_command(*argv, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(params=["wheel", "git", "pipx", "uv tool", "beside the SDKs"])
def installed(request, tmp_path):
    """The folder of the commands, resolved as a user's would be: without our pins."""
    source, commands = f"git+{ROOT.as_uri()}", tmp_path / "env/bin"
    if request.param == "pipx":
        homes = {"PIPX_HOME": tmp_path / "pipx", "PIPX_BIN_DIR": commands}
        pipx = python_packages("pipx==1.22.0") / "bin/pipx"
        succeed(pipx, "install", "--python", sys.executable, ROOT, env=homes)
    elif request.param == "uv tool":
        homes = {"UV_TOOL_DIR": tmp_path / "uv", "UV_TOOL_BIN_DIR": commands}
        succeed(BIN / "uv", "tool", "install", "--python", sys.executable, ROOT, env=homes)
    else:
        if request.param == "wheel":
            succeed(BIN / "uv", "build", "--out-dir", tmp_path, cwd=ROOT)
            (source,) = tmp_path.glob("*.whl")
        # Asked for without versions, since pip would quietly settle for old ones.
        others = ["mcp", "fastmcp"] if request.param == "beside the SDKs" else []
        succeed(sys.executable, "-m", "venv", tmp_path / "env")
        succeed(commands / "pip", "install", "--no-compile", source, *others, cwd=tmp_path)
        if others:
            assert "Version: 2." in succeed(commands / "pip", "show", "mcp")
    return commands


def test_record_fill_a_mock_replay_and_serve(installed, tmp_path):
    demo = [installed / "mcpeak-dashboard", "--demo", "--no-open", "--port", "0"]
    with start_command(
        *demo, cwd=tmp_path, env={"TMPDIR": tmp_path, "HOME": tmp_path}, stderr=subprocess.STDOUT
    ) as dashboard:
        try:
            link = next(
                word for line in dashboard.stdout for word in line.split() if "token=" in word
            )
            (project,) = tmp_path.glob("mcpeak-demo-*/weather")
            mock = save_mock_from_recording(link, project)
        finally:
            dashboard.terminate()

    test = [installed / "mcpeak", "test", "weather.suite.json"]
    replay = ["--server", "weather", "--session", "weather.session.db"]
    assert "7 passed" in succeed(*test, *replay, cwd=project)
    assert "7 passed" in succeed(*test, "--", installed / "mcpeak-mock", mock, cwd=project)
    assert b"demo-key" not in (project / "weather.session.db").read_bytes()
    faults = [installed / "mcpeak", "faults", "weather.suite.json", "--tool", "get_weather"]
    assert "1 handled" in succeed(*faults, "--fault", "500", *replay, cwd=project)
    assert "--allow-writes" in succeed(installed / "mcpeak-bridge", "--help")


def save_mock_from_recording(link, project):
    before = set(project.glob("*.mock.json"))
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        home = browser.get(link)
        assert browser.get(home.url.join("/static/app.css")).status_code == 200
        form = {"recording": "weather.session.db"}
        editor = browser.post(home.url.join("mock/from-recording"), data=form)
        draft = re.search('data-at="(.*?)"', editor.text)[1]
        browser.post(home.url.join(f"{draft}/save")).raise_for_status()
    (mock,) = set(project.glob("*.mock.json")) - before
    return mock
