import json
import os
import sys
from pathlib import Path

import pytest

from mcpeak.bridge.settings import load_settings
from tests.support.adapters import collection, item, pairs, stdio_server, write
from tests.support.commands import BIN, run_command

SECRETS = {"T": "plum-7731-aa", "K": "plum-7731-kk", "P": "plum-7731-pp"}


def bridge(*words, **options):
    done = run_command(BIN / "mcpeak-bridge", *words, **options)
    assert "plum" not in done.stdout + done.stderr and "Traceback" not in done.stderr
    return done


@pytest.fixture
def stored(api):
    write(Path("c.json"), collection(item("a", "/{{bed}}", header=pairs({"X-Pin": "{{pin}}"}))))
    flags = "--source c.json --token-env T --api-key-env K --var bed=east --secret-env pin=P"
    assert bridge("setup", *flags.split(), "--base-url", api.url, env=SECRETS).returncode == 0
    [path] = Path.home().rglob("bridge.json")
    return path


def test_what_setup_stores_is_private_and_loads_at_start(stored, api, tmp_path):
    assert stored.stat().st_mode & 0o777 == 0o600
    with stdio_server("mcpeak-bridge", cwd=tmp_path) as server:
        assert "plum" not in str(server.call("postman_call_api", name="a"))
    [sent] = api.requests
    assert (sent.path, sent.headers["X-Pin"]) == ("/east", SECRETS["P"])
    assert sent.headers["Authorization"] == f"Bearer {SECRETS['T']}"
    status = bridge("status").stdout
    assert all(text in status for text in ("Garden (1 request)", api.url, "bed, pin"))
    assert "postman_call_api" in run_command("mcpeak", "trace", "list", "mcpeak-bridge").stdout


def test_another_source_does_not_get_the_stored_token(stored, stranger):
    other = write(Path("other.json"), collection(item("a", stranger.url)))
    with stdio_server("mcpeak-bridge", other) as server:
        server.call("postman_call_api", name="a")
    assert stranger.requests[0].headers["Authorization"] is None


def test_setup_for_another_source_starts_afresh(stored):
    bridge("setup", "--source", "other.json")
    assert json.loads(stored.read_text()) == {
        "source": os.path.abspath("other.json"),
        "api_key": SECRETS["K"],
    }


def test_setup_asks_without_flags_and_saves_all_or_nothing(stored):
    before = json.loads(stored.read_text())
    assert bridge("setup", input="\n-\n").returncode == 2
    assert json.loads(stored.read_text()) == before
    assert bridge("setup", input="\n-\n\nplum-7731-new\nbed=\nside=a=b\n\n").returncode == 0
    del before["api_key"]
    assert json.loads(stored.read_text()) == before | {
        "token": "plum-7731-new",
        "variables": {"side": "a=b"},
    }


@pytest.mark.parametrize("status", [0, 1])
def test_register_runs_claude_mcp_add_without_secrets(stored, tmp_path, status):
    stand_in = tmp_path / "bin" / "claude"
    stand_in.parent.mkdir()
    stand_in.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@"\nexit {status}\n')
    stand_in.chmod(0o755)
    done = bridge("register", "--name", "garden", "--allow-writes", env={"PATH": stand_in.parent})
    expected = ["mcp", "add", "--transport", "stdio", "--scope", "local", "garden", "--"]
    assert done.stdout.splitlines()[:8] == expected and done.stdout.endswith("--allow-writes\n")
    assert done.returncode == status * 2


def test_without_claude_register_prints_a_configuration_that_works(stored, tmp_path):
    printed = bridge("register", "--settings", stored, env={"PATH": tmp_path}).stdout
    entry = json.loads(printed)["mcpServers"]["mcpeak-bridge"]
    assert entry["command"] == sys.executable
    with stdio_server(entry["command"], *entry["args"], cwd=tmp_path) as server:
        assert server.call("postman_status")["collection"]["name"] == "Garden"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gone.json"], "gone.json"),
        (["--files", "gone"], "not a folder"),
        (["--base-url", "garden"], "http://"),
        (["setup", "--token-env", "plum-7731-aa"], "never the secret itself"),
        (["setup", "--var", "plum-7731-aa"], "NAME=VALUE"),
        (["status", "--settings", "odd.json"], '"token"'),
    ],
)
def test_mistakes_are_explained(words, cause):
    write(Path("odd.json"), {"tokn": "plum-7731-aa"})
    done = bridge(*words, input="")
    assert done.returncode == 2 and cause in done.stderr


def test_the_settings_of_the_first_release_open():
    path = Path(__file__).parent / "first-release.json"
    loaded = {key: value for key, value in load_settings(path)._asdict().items() if value}
    assert loaded == json.loads(path.read_text())
