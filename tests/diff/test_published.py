"""Two releases of the reference filesystem server. The expected changes are from their sources."""

import json

import pytest

from tests.support.commands import run_command
from tests.support.tools import npm_packages

PACKAGE = "@modelcontextprotocol/server-filesystem"
LISTING = {
    "id": "listed",
    "name": "It lists its tools",
    "operation": {"type": "listTools"},
    "assertions": [{"type": "toolExists", "tool": "read_file"}],
}


def server(*packages):
    return [npm_packages(*packages) / "node_modules/.bin/mcp-server-filesystem", "."]


@pytest.mark.full
def test_an_upgrade_is_told_by_what_it_breaks(tmp_path):
    # The older release needs Zod 3, and does not say so.
    old, new = server(f"{PACKAGE}@2025.8.21", "zod@3.25.76"), server(f"{PACKAGE}@2026.8.31")
    suite = {"schemaVersion": 1, "id": "files", "name": "Files", "cases": [LISTING]}
    (tmp_path / "suite.json").write_text(json.dumps(suite))

    def mcpeak(*words):
        return run_command("mcpeak", *words, cwd=tmp_path)

    assert mcpeak("test", "suite.json", "--record-session", "a.session", "--", *old).returncode == 0
    assert "No changes." in mcpeak("diff", "a.session", "--", *old).stdout
    done = mcpeak("diff", "a.session", "--json", "--", *new)
    assert done.returncode == 1
    changes = json.loads(done.stdout)["changes"]

    def places(**wanted):
        found = [each for each in changes if wanted.items() <= each.items()]
        return [f"{each['subject']} {each['path']}" for each in found]

    assert places(severity="breaking", witness={"paths": []}) == ["read_multiple_files input.paths"]
    assert len(places(severity="breaking") + places(severity="undecided")) == 1
    assert places(message="is a new field") == ["directory_tree input.excludePatterns"]
    assert places(message="reworded") == ["read_media_file description", "search_files description"]
    assert len(places(message="now has a schema")) == 14
    assert mcpeak("diff", "a.session", "--", *new).stdout.count("now has a schema") == 1
