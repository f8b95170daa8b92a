import json

import pytest

from mcpeak.model.target import HttpTarget, StdioTarget, configured_server, configured_servers
from mcpeak_recorder.base.errors import UserError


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
    assert configured_servers(tmp_path) == {
        "local": StdioTarget(
            ["node", "server.mjs"],
            {"API_KEY": "k1", "EMPTY": ""},
            str(tmp_path),
            ("NOT_SET",),
            {"KEY": "k1"},
        ),
        "remote": HttpTarget("http://a.test/mcp", {"X": "Bearer k1"}),
    }


def test_a_folder_without_the_file_has_no_servers(tmp_path):
    assert configured_servers(tmp_path) == {}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("wether", 'Did you mean "weather"'),
        ("weather", '"args" to be a list of strings'),
        ("old", 'has the type "sse"'),
        ("empty", 'needs a "command" or a "url"'),
    ],
)
def test_says_why_a_server_cannot_be_used(tmp_path, name, words):
    weather, old = {"command": "node", "args": "server.mjs"}, {"type": "sse", "url": "http://a"}
    configure(tmp_path, weather=weather, old=old, empty={})
    with pytest.raises(UserError, match=words):
        configured_server(tmp_path, name)
