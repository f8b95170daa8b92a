"""Published servers on real backends replay a year on, with no backend and no credentials."""

import json
import sqlite3
from contextlib import closing

import pytest

from mcpeak_recorder.matching.times import DAY, shifted
from tests.support import backends
from tests.support.suites import call, contains, flow, step
from tests.support.tools import days_later
from tests.support.workbench import Workbench

pytestmark = pytest.mark.full

RECORDING = "a.session.db"
QUERIES = {
    "python": [
        call("now", "execute_query", {"query": "up"}, contains("prometheus")),
        call("names", "list_metrics", {"filter_pattern": "up"}, contains("up")),
        call("cached", "list_metrics", {"filter_pattern": "scrape"}, contains("scrape")),
    ],
    "node": [
        call("now", "prometheus_query", {"query": "up"}, contains("prometheus")),
        call("labels", "prometheus_list_labels", {}, contains("job")),
    ],
    "go": [
        call("now", "query", {"promql": "up"}, contains("prometheus")),
        call("window", "queryRange", {"promql": "up", "duration": "1h"}, contains("prometheus")),
        call("two-windows", "compareTimeRanges", {"promql": "up"}),
    ],
}


def run(folder, server, *flags, env, status=0):
    forwarded = [word for name in env for word in ("--env", name)]
    words = ["test", "suite.json", *flags, *forwarded, "--", *server.command]
    return Workbench(folder, **env).run(*words, status=status)


def record(folder, server, cases):
    folder.mkdir(exist_ok=True)
    suite = {"schemaVersion": 1, "id": "s", "name": "S", "defaultTimeoutMs": 60_000}
    (folder / "suite.json").write_text(json.dumps(suite | {"cases": cases}))
    env = server.settings | server.credentials | {"TZ": "Asia/Seoul"}
    run(folder, server, "--record-session", RECORDING, env=env)


def replay_later(folder, server, *flags):
    env = server.settings | days_later(400) | {"TZ": "America/Lima"}
    return run(folder, server, "--session", RECORDING, *flags, env=env)


def make_older(path, days):
    """The clock of a Go program cannot be put ahead, so its recording is put back."""
    seconds = -days * DAY
    with closing(sqlite3.connect(path)) as database, database:
        database.create_function("older", 1, lambda text: shifted(text, seconds))
        database.create_function("older_body", 1, lambda b: shifted(b.decode(), seconds).encode())
        database.execute("UPDATE http_calls SET url = older(url)")
        database.execute("UPDATE messages SET body = older_body(body) WHERE id % 2 = 0")
        for table in ("http_calls", "tool_calls", "cases"):
            database.execute(f"UPDATE {table} SET started_at = started_at + ?", [seconds])


def test_a_flow_with_writes_on_gitea(tmp_path):
    where = {"owner": backends.OWNER, "repo": backends.REPOSITORY}
    issue = where | {"issue_number": "{{n}}"}
    case = flow(
        "close",
        step(
            "create_issue", where | {"title": "try-{{unique}}", "body": "b"}, save={"n": "number"}
        ),
        step("get_issue", issue, contains("open")),
        step("add_comment", issue | {"body": "Done."}),
        step("update_issue", issue | {"state": "closed"}),
        step("get_issue", issue, contains("closed")),
    )
    with backends.gitea() as backend:
        server = backends.gitea_server(backend)
        record(tmp_path, server, [case])
    output = replay_later(tmp_path, server)
    assert "1 passed" in output and "Stand-ins took the place of GITEA_TOKEN" in output


@pytest.mark.node
def test_queries_on_prometheus(tmp_path):
    with backends.prometheus() as backend:
        servers = {name: backends.prometheus_server(backend, name) for name in QUERIES}
        for name, server in servers.items():
            record(tmp_path / name, server, QUERIES[name])
    assert "3 passed" in replay_later(tmp_path / "python", servers["python"])
    assert "2 passed" in replay_later(tmp_path / "node", servers["node"])
    go, folder = servers["go"], tmp_path / "go"
    make_older(folder / RECORDING, 400)
    output = run(folder, go, "--session", RECORDING, env=go.settings)
    assert "3 passed" in output and "as far from the clock" in output
    suite = folder / "suite.json"
    suite.write_text(suite.read_text().replace('"1h"', '"6h"'))
    assert "1 failed" in run(folder, go, "--session", RECORDING, env=go.settings, status=1)
