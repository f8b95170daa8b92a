"""A server repeats every credential that a live run could know of, and no report shows one."""

import json
import sys

import pytest

from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.suites import FAILS, HABITS, call, equals, matches, mcpeak_test, write_suite

MARK = "zq7"
SOURCES = "forwarded argument setting shell logged answered later header cookie query"
SECRET = {source: f"{source}-{MARK}-4410" for source in SOURCES.split()}
KEY_FILE = "\n".join(f"line-{number}-{MARK}" for number in range(30))
SHELL = {
    "API_KEY": SECRET["forwarded"],
    "ARGUMENT_TOKEN": SECRET["argument"],
    "SETTING_TOKEN": SECRET["setting"],
    "UNUSED_TOKEN": SECRET["shell"],
    "PRIVATE_KEY": KEY_FILE,
    "TENANT": SECRET["header"],
    "JAR": f"theme=dark; session_token={SECRET['cookie']}",
}


def said(*sources):
    return "saw " + " and ".join(SECRET[source] for source in sources)


def name_server(folder, entry):
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"mine": entry}}))
    (folder / "mcpeak.toml").write_text('[[suite]]\nserver = "mine"')


def name_stdio_server(folder):
    env = {"API_KEY": "${API_KEY}", "PRIVATE_KEY": "${PRIVATE_KEY}", "LOGIN": "me ${SETTING_TOKEN}"}
    name_server(
        folder, {"command": HABITS[0], "args": [*HABITS[1:], "${ARGUMENT_TOKEN}"], "env": env}
    )


def report(folder, suite, kind):
    if kind == "pytest":
        words = ["-m", "pytest", suite, "--showlocals", "--junitxml", "junit.xml"]
        done = run_command(sys.executable, *words, cwd=folder, env=SHELL)
    else:
        words = [suite, kind, "--junit", "junit.xml", "--server", "mine"]
        done = mcpeak_test(folder, *words, server=None, env=SHELL)
    assert done.returncode == 1, done.stderr
    return done.stdout + done.stderr + (folder / "junit.xml").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["--json", "--events", "pytest"])
def test_on_stdio(tmp_path, kind):
    echo = said("forwarded", "argument", "setting", "shell", "logged", "answered", "later")
    issued = {"body": {"token": SECRET["answered"]}, "log": f"password: {SECRET['logged']}\n"}
    name_stdio_server(tmp_path)
    suite = write_suite(
        tmp_path,
        call("issues", "say", issued),
        call("answers", "say", {"body": echo, "log": echo}, equals(""), matches({"const": 1})),
        call("prints", "say", {"noise": f"{echo}\n{KEY_FILE}"}),
        call("doubtful", "say", {"body": echo, "isError": True}, FAILS),
        call("refuses", "refuse", {"code": 1, "message": echo}),
        call("dies", "die", {"log": echo}),
        call("logs in", "say", {"password": SECRET["later"]}),
    )
    output = report(tmp_path, suite, kind)
    assert "saw redacted" in output
    assert MARK not in output


def test_over_http(tmp_path):
    def handle(request):
        message = json.loads(request.body)
        if message["method"] == "tools/call":
            return 500, [], f"{said('header', 'cookie', 'query', 'shell')} v2.0.1-beta".encode()
        result = {"supportedVersions": ["2026-07-28"], "capabilities": {}, "tools": []}
        result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    headers = {"X-Tenant": "${TENANT}", "Cookie": "${JAR}", "X-Api-Version": "v2.0.1-beta"}
    with serve_api(handle) as api:
        name_server(tmp_path, {"url": f"{api.url}/mcp?key={SECRET['query']}", "headers": headers})
        output = report(tmp_path, write_suite(tmp_path, call("a", "say")), "--json")
    assert "saw redacted" in output and "v2.0.1-beta" in output
    assert MARK not in output


def test_a_recording_knows_the_variables_that_the_server_list_expands(tmp_path):
    name_stdio_server(tmp_path)
    suite = write_suite(tmp_path, call("a", "say", {"body": said("argument", "setting")}, FAILS))
    words = [suite, "--server", "mine", "--record-session", "a.db"]
    done = mcpeak_test(tmp_path, *words, server=None, env=SHELL)
    assert "saw redacted" in done.stdout
    assert MARK.encode() not in done.stdout.encode() + (tmp_path / "a.db").read_bytes()


def test_a_command_that_cannot_start(tmp_path):
    suite = write_suite(tmp_path, call("a", "say"))
    done = mcpeak_test(tmp_path, suite, server=[f"node server.mjs {SECRET['shell']}"], env=SHELL)
    assert "Cannot start node server.mjs redacted" in done.stderr
