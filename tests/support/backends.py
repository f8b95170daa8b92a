"""Real Gitea and Prometheus on loopback, and published MCP servers for them."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mcpeak.process.tree import ProcessTree
from tests.support.tools import conda_packages, npm_packages, python_packages

OWNER, REPOSITORY = "tester", "notes"
_START_SECONDS = 90
_GITEA_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""
_PROMETHEUS_SETTINGS = """
global: {{scrape_interval: 1s}}
scrape_configs: [{{job_name: prometheus, static_configs: [{{targets: ["127.0.0.1:{port}"]}}]}}]
"""


class Backend(NamedTuple):
    port: int
    token: str = ""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def call(self, path, body=None, method=None):
        headers = {"Content-Type": "application/json", "Authorization": f"token {self.token}"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=30) as answer:
            return json.loads(answer.read() or "null")


class Server(NamedTuple):
    """Replay needs `settings` only, and recording `credentials` too."""

    command: list[str]
    settings: dict[str, str]
    credentials: dict[str, str]

    def flags(self):
        return [word for name in self.settings | self.credentials for word in ("--env", name)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def gitea():
    """With the repository OWNER/REPOSITORY, and a token that may do anything."""
    programs, port = conda_packages("gitea=1.25.5") / "bin", free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.ini").write_text(_GITEA_SETTINGS.format(port=port))
        command = [str(programs / "gitea"), "--work-path", folder, "--config", f"{folder}/app.ini"]
        env = os.environ | {"HOME": folder, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

        def run(*words):
            done = subprocess.run([*command, *words], env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        run("migrate")
        user = ["--username", OWNER, "--email", "tester@example.com", "--random-password"]
        run("admin", "user", "create", *user, "--admin", "--must-change-password=false")
        said = run(
            "admin", "user", "generate-access-token", "-u", OWNER, "--scopes", "all", "--raw"
        )
        backend = Backend(port, said.split()[-1])
        with _running([*command, "web"], env, folder, lambda: backend.call("/api/v1/version")):
            backend.call("/api/v1/user/repos", {"name": REPOSITORY})
            yield backend


@contextmanager
def prometheus():
    """It scrapes itself each second, and has a sample of `up` by the time it is given."""
    program, backend = conda_packages("prometheus=2.34.0") / "bin/prometheus", Backend(free_port())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "prometheus.yml").write_text(_PROMETHEUS_SETTINGS.format(port=backend.port))
        command = [str(program), f"--web.listen-address=127.0.0.1:{backend.port}"]

        def has_sample():
            return backend.call("/api/v1/query?query=up")["data"]["result"]

        with _running(command, None, folder, has_sample):
            yield backend


def gitea_server(backend):
    """In Python. Followed by `serve --transport http --port N`, it listens at /mcp."""
    program = python_packages("gitea-mcp==0.5.1") / "bin" / "gitea-mcp"
    settings = {"GITEA_URL": backend.url, "FASTMCP_CHECK_FOR_UPDATES": "off"}
    return Server([str(program)], settings, {"GITEA_TOKEN": backend.token})


def prometheus_server(backend, language):
    """In "python", "node" or "go"."""
    settings = {"PROMETHEUS_URL": backend.url}
    if language == "python":
        folder = python_packages("prometheus-mcp-server==1.6.2")
        command = [str(folder / "bin" / "prometheus-mcp-server")]
        settings["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    elif language == "node":
        folder = npm_packages("prometheus-mcp@1.1.3")
        command = [str(folder / "node_modules" / ".bin" / "prometheus-mcp"), "stdio"]
    else:
        name = "mcp-prometheus-linux-amd64"
        command = [str(npm_packages(f"{name}@2.1.1") / "node_modules" / name / "bin" / name)]
        # Go sends nothing for 127.0.0.1 or plain localhost through a proxy.
        settings["PROMETHEUS_URL"] = f"http://prometheus.localhost:{backend.port}"
    return Server(command, settings, {})


@contextmanager
def _running(command, env, folder, is_ready):
    log = Path(folder, "output.log")
    with (
        log.open("wb") as output,
        ProcessTree(command, env, cwd=folder, stdout=output, stderr=output) as tree,
    ):
        deadline = time.monotonic() + _START_SECONDS
        while not _holds(is_ready):
            assert tree.child.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield


def _holds(check):
    try:
        return check()
    except OSError:
        return False
