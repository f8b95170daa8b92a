"""The main job, outside the checkout, from each kind of install on each supported Python."""

import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.commands import BIN, ROOT, run_command, start_command
from tests.support.tools import conda_packages

pytestmark = pytest.mark.full


def succeed(*argv, **options):
    done = run_command(*argv, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def find_python(version):
    pyenv = Path.home().glob(f".pyenv/versions/{version}.*/bin/python")
    on_path = shutil.which(f"python{version}")
    return next(pyenv, on_path) or conda_packages(f"python={version}") / "bin/python"


@pytest.fixture(params=["3.15"])
def version(request):
    return request.param


@pytest.fixture(params=["wheel", "git"])
def installed(request, version, tmp_path):
    """The `bin` folder of a new environment, resolved as a user's would be: without our pins."""
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        succeed(BIN / "uv", "build", "--out-dir", tmp_path, cwd=ROOT)
        (source,) = tmp_path.glob("*.whl")
    succeed(find_python(version), "-m", "venv", tmp_path / "env", cwd="/")
    succeed(tmp_path / "env/bin/pip", "install", "--no-compile", source, cwd=tmp_path)
    return tmp_path / "env/bin"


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
    assert "--allow-writes" in succeed(installed / "mcpeak-bridge", "--help")


def save_mock_from_recording(link, project):
    before = set(project.glob("*.mock.json"))
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        home = browser.get(link)
        assert browser.get(home.url.join("/static/app.css")).status_code == 200
        form = {"recording": "weather.session.db"}
        editor = browser.post(home.url.join("/mock/from-recording"), data=form)
        draft = re.search(r"/mock/drafts/[\w-]+", editor.text)[0]
        browser.post(home.url.join(f"{draft}/save")).raise_for_status()
    (mock,) = set(project.glob("*.mock.json")) - before
    return mock
