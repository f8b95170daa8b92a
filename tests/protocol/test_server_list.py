import json

import pytest

from mcpeak.model.server_list import configured_server, configured_servers
from mcpeak.model.target import Endpoint, Launch, Target
from mcpeak_recorder.base.errors import UserError

VS_CODE = """{
  // Shared with the team
  "inputs": [{"id": "api-key", "password": true}, {"id": "region", "default": "eu"},],
  "servers": {
    "tides": { /* the "real" one, */
      "type": "stdio",
      "command": "node",
      "args": ["${workspaceFolder}/a.mjs", "http://a.test//b,]", "${input:region}",],
      "cwd": "server",
      "env": {"PORT": 3000, "GONE": null, "KEY": "${input:api-key}", "WHO": "${env:WHO}"},
    },
  },
}"""


def configure(folder, encoding="utf-8", **servers):
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_both_kinds_of_server_and_expands_variables(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("KEY", "k1")
    env = {"API_KEY": "${KEY}", "OTHER": "${NOT_SET}", "EMPTY": ""}
    configure(
        tmp_path,
        encoding,
        local={"command": "node", "args": ["${NOT_SET:-server.mjs}"], "env": env},
        remote={"type": "http", "url": "http://a.test/mcp", "headers": {"X": "Bearer ${KEY}"}},
        old={"type": "sse", "url": "http://a.test/sse"},
    )
    launch = Launch(
        command=["node", "server.mjs"],
        forwarded={"API_KEY": "k1", "EMPTY": ""},
        cwd=str(tmp_path),
        expanded={"KEY": "k1"},
    )
    assert configured_servers(tmp_path) == {
        "local": Target(launch=launch, unset=("NOT_SET",)),
        "remote": Target(endpoint=Endpoint(url="http://a.test/mcp", headers={"X": "Bearer k1"})),
    }


def test_a_variable_that_is_empty_beats_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    configure(tmp_path, a={"command": "node", "args": ["--mode=${EMPTY:-d}"]})
    assert configured_server(tmp_path, "a").launch.command == ["node", "--mode="]


@pytest.mark.parametrize("name", [".vscode/mcp.json", ".mcp.json"])
def test_reads_the_file_as_vs_code_does(tmp_path, monkeypatch, name):
    monkeypatch.setenv("WHO", "ada")
    monkeypatch.delenv("API_KEY", raising=False)
    (tmp_path / ".vscode").mkdir()
    (tmp_path / name).write_text(VS_CODE, newline="\r\n")
    target = configured_server(tmp_path, "tides")
    assert target.launch.command == ["node", f"{tmp_path}/a.mjs", "http://a.test//b,]", "eu"]
    assert target.launch.cwd == str(tmp_path / "server")
    assert (target.launch.forwarded, target.unset) == ({"PORT": "3000", "WHO": "ada"}, ("API_KEY",))
    monkeypatch.setenv("API_KEY", "k1")
    assert configured_server(tmp_path, "tides").launch.forwarded["KEY"] == "k1"


def test_a_folder_without_the_file_has_no_servers(tmp_path):
    assert configured_servers(tmp_path) == {}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": "node", "args": "server.mjs"}, "args: expected a list of strings"),
        ({"type": "sse", "url": "http://a"}, 'has the type "sse"'),
        ({}, 'needs a "command" or a "url"'),
        ({"command": "node", "envFile": ".env"}, '"envFile"'),
        ({"command": "${config:python.path}"}, "config:python.path"),
        (3, "expected an object"),
    ],
)
def test_says_why_a_server_cannot_be_used(tmp_path, entry, words):
    configure(tmp_path, weather=entry)
    with pytest.raises(UserError, match=words):
        configured_server(tmp_path, "weather")
    with pytest.raises(UserError, match='Did you mean "weather"'):
        configured_server(tmp_path, "wether")
