"""A file that cannot be written costs nothing, for each command that writes one."""

import os

import pytest

from mcpeak.protocol.results import text_result
from tests.support.adapters import AS_A_USER, on_a_full_disk
from tests.support.commands import run_command
from tests.support.contracts import recording_of, tool_with

EXPORT = ["session", "export", "calls.session.db", "--force"]
GENERATE = ["generate", "--from-session", "calls.session.db"]
WRITERS = {
    "mock": [*EXPORT, "--mock"],
    "suite": [*EXPORT, "--suite"],
    "generate": [*GENERATE, "--force", "--out"],
    "update": [*GENERATE, "--update", "--out"],
}
EARLIER = """{"schemaVersion": 1, "id": "s", "name": "S", "cases": [{"id": "a", "name": "A",
"operation": {"type": "listTools"}, "assertions": [{"type": "toolExists", "tool": "t"}]}]}"""


@pytest.mark.parametrize("words", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize(
    ("before", "mode"),
    [(on_a_full_disk(2000), 0o755), (AS_A_USER, 0o555)],
    ids=["full disk", "read-only folder"],
)
def test_the_earlier_file_stays(tmp_path, words, before, mode):
    calls = [("t", {"city": "far away " * 300}, text_result("Sunny"))]
    recording_of(tmp_path, [tool_with({"city": {"type": "string"}})], calls)
    (tmp_path / "out.json").write_text(EARLIER)
    tmp_path.chmod(mode)
    done = run_command(*before, "mcpeak", *words, "out.json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: Cannot write out.json")
    assert sorted(os.listdir(tmp_path)) == ["calls.session.db", "out.json"]
    assert (tmp_path / "out.json").read_text() == EARLIER
