"""A flow on a published server that listens over HTTP, against real Gitea."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.backends import OWNER, REPOSITORY, free_port, gitea, gitea_server
from tests.support.suites import call, flow, includes, mcpeak_test, sent, step, write_suite

pytestmark = pytest.mark.full

REPO = {"owner": OWNER, "repo": REPOSITORY}
ISSUE = REPO | {"issue_number": "{{n}}"}
TITLE = "try-{{unique}}"
CLOSE = flow(
    "close",
    step("create_issue", REPO | {"title": TITLE}, save={"n": "number"}),
    step("add_comment", ISSUE | {"body": "Seen"}, includes({"body": "Seen"})),
    step(
        "update_issue",
        ISSUE | {"state": "closed"},
        includes({"state": "closed"}),
        sent("PATCH", "/api/v1/repos/*/*/issues/{{n}}", body={"state": "closed"}, times=1),
    ),
    step("get_issue", ISSUE, includes({"title": TITLE, "state": "closed", "comments": 1})),
    # The server has no tool that deletes an issue.
    cleanup=[step("update_issue", ISSUE | {"title": "done"})],
)
BUGS = {
    "create_issue": ('{"title": title, "body": body}', '{"title": body, "body": title}'),
    "add_comment": ("return await get_client().post_json(", 'return {"body": body} or print('),
    "update_issue": ('payload["state"] = state', 'payload["state"] = "open"'),
    "get_issue": ('    issue["comments_list"] =', '    issue["comments"] ='),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gitea")
    suite = write_suite(folder, CLOSE)
    with gitea() as backend:
        server = gitea_server(backend)

        def run(*words, env=(), before=()):
            port = free_port()
            command = [*before, *server.command, "serve", "--transport", "http", "--port", port]
            words = [*words, *server.flags(), "--url", f"http://127.0.0.1:{port}/mcp"]
            return mcpeak_test(folder, *words, server=command, env=server.settings | dict(env))

        live = [
            run(suite, *words, env=server.credentials)
            for words in ([], ["--record-session", "a.db"])
        ]
        issues = backend.call(f"/api/v1/repos/{OWNER}/{REPOSITORY}/issues?state=all")
    return SimpleNamespace(folder=folder, server=server, run=run, live=live, issues=issues)


def test_it_passes_twice_in_a_row_and_cleans_up(recorded):
    assert [done.returncode for done in recorded.live] == [0, 0], recorded.live
    left = [(issue["title"], issue["state"], issue["comments"]) for issue in recorded.issues]
    assert left == [("done", "closed", 1)] * 2


def test_it_replays_without_gitea_or_the_token(recorded):
    done = recorded.run("demo.suite.json", "--session", "a.db")
    assert (done.returncode, "Replayed 6 HTTP calls" in done.stdout) == (0, True), done.stdout


@pytest.mark.parametrize("tool", BUGS)
def test_the_replay_fails_at_the_tool_that_is_broken(recorded, tmp_path, tool):
    (package,) = Path(recorded.server.command[0]).parents[1].glob("lib/*/site-packages/gitea_mcp")
    source = shutil.copytree(package, tmp_path / "gitea_mcp") / "tools/issues.py"
    right, wrong = BUGS[tool]
    assert source.read_text().count(right) == 1
    source.write_text(source.read_text().replace(right, wrong))
    words = ["demo.suite.json", "--session", "a.db", "--json"]
    done = recorded.run(*words, before=["env", f"PYTHONPATH={tmp_path}"])
    (case,) = json.loads(done.stdout)["cases"]
    assert (done.returncode, case["status"]) == (1, "failed")
    if tool == "add_comment":
        assert "POST" in case["diagnostics"][0]["message"]
    else:
        assert case["evidence"]["call"].startswith(tool)


def test_stderr_has_the_cause_and_neither_banner_nor_colours(recorded):
    suite = write_suite(
        recorded.folder, call("a", "get_issue", REPO | {"issue_number": 1}), name="b"
    )
    done = recorded.run(
        suite, "--json", env=recorded.server.credentials, before=["env", "FORCE_COLOR=1"]
    )
    stderr = "\n".join(json.loads(done.stdout)["cases"][0]["evidence"]["stderr"])
    assert "ConnectError" in stderr and "POST /mcp" not in stderr
    assert not set(stderr) & set("\x1b│╭▄█")
