"""Recordings in a team's hands: the real command, and a real repository."""

import json
import shlex
import shutil
import time
import uuid
from email.utils import formatdate

import pytest

from tests.support.api import serve_api
from tests.support.commands import run_command, start_command, wait_until
from tests.support.scripted import Project
from tests.support.stored import bodies_by_case

FORMS = ["shop.session.db", pytest.param("shop.session", marks=pytest.mark.full)]
TOOLS = """
import time, uuid

def order(url, item):
    token = json.loads(send(f"{url}/login", "POST", "{}")[1])["access_token"]
    body = json.dumps({"item": item, "reference": str(uuid.uuid4()), "sent_at": time.time()})
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    return json.loads(send(f"{url}/orders", "POST", body, headers)[1])
"""


class Shop:
    """Its tokens, request ids and dates are new each time, and it echoes the order."""

    def __init__(self):
        self.prices, self.is_down = {"fig": 3, "plum": 4, "lime": 5, "yam": 6}, False

    def __call__(self, request):
        if self.is_down:
            return 503, [], b"busy"
        order = json.loads(request.body)
        body = {"access_token": uuid.uuid4().hex}
        if order:
            body = {"reference": order["reference"], "price": self.prices[order["item"]]}
        headers = [
            ("Date", formatdate(time.time() + len(body))),
            ("X-Request-Id", uuid.uuid4().hex),
        ]
        return 200, [("Content-Type", "application/json"), *headers], json.dumps(body).encode()


@pytest.fixture
def project(tmp_path):
    shop = Shop()
    with serve_api(shop) as api:
        project = Project(tmp_path)
        project.python(TOOLS)
        project.recording, project.shop, project.api = tmp_path / "shop.session", shop, api
        yield project


def write_cases(project, *items):
    """The id of each case is its item."""
    project.calls(*[("order", {"url": project.api.url, "item": item}) for item in items])
    suite = json.loads((project.folder / "suite.json").read_text())
    for case, item in zip(suite["cases"], items, strict=True):
        case |= {"id": item, "name": item}
    (project.folder / "suite.json").write_text(json.dumps(suite))


def git(project, *words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    env = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    done = run_command("git", *who, *words, cwd=project.folder, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit(project):
    git(project, "add", "shop.session")
    git(project, "commit", "-m", "Record")


def test_a_recording_is_reviewed_and_merged_like_code(project):
    git(project, "init", "-b", "main")
    write_cases(project, "fig", "plum")
    project.record()
    commit(project)

    assert "Left 2 unchanged cases alone." in project.record("--force").output
    assert git(project, "status", "--porcelain", "shop.session") == ""

    project.shop.prices["plum"] = 40
    project.record("--force")
    assert git(project, "diff", "--name-only").split() == ["shop.session/s.plum.json"]
    added = [line for line in git(project, "diff").splitlines() if line.startswith("+ ")]
    assert sum('"price": 40' in line for line in added) == 2
    commit(project)

    for item in ("lime", "yam"):
        git(project, "switch", "-c", item, "main")
        write_cases(project, "fig", "plum", item)
        project.record("--force")
        commit(project)
    git(project, "merge", "lime")

    project.api.stop()
    write_cases(project, "fig", "plum", "lime", "yam")
    for file in project.recording.iterdir():
        file.unlink()
    git(project, "-c", "core.autocrlf=true", "restore", "shop.session")
    assert [answer["price"] for answer in project.replay().answers] == [3, 40, 5, 6]


def test_one_changed_field_gives_a_few_lines(project):
    stations = [{"id": number, "celsius": 20} for number in range(50)]
    with serve_api(lambda _: {"stations": stations}) as api:
        project.python("def get(url): return json.loads(send(url)[1])")
        project.calls(("get", {"url": api.url}))
        git(project, "init")
        project.record()
        commit(project)
        stations[7]["celsius"] = 21
        project.record("--force")
    changed = [line.split()[1] for line in git(project, "diff").splitlines() if line[:2] == "+ "]
    assert changed.count('"celsius":') == 2 and len(changed) <= 7


SESSION_TOOLS = """
import uuid
SESSION = str(uuid.uuid4())

def get(url):
    return json.loads(send(url, "POST", json.dumps({"client": SESSION}))[1])
"""


@pytest.mark.full
def test_cases_that_share_a_generated_value_stay_or_go_together(project):
    answers = {"/a": 1, "/b": 1}
    with serve_api(lambda request: {"n": answers[request.path]}) as api:
        project.python(SESSION_TOOLS)
        project.calls(*[("get", {"url": api.url + path}) for path in answers])
        project.record()
        assert "Left 2 unchanged" in project.record("--force").output
        answers["/b"] = 2
        assert "unchanged" not in project.record("--force").output
    assert project.replay().answers == [{"n": 1}, {"n": 2}]


@pytest.mark.full
def test_a_unique_name_is_no_change_and_a_header_is(project):
    headers = [("Deprecation", "no")]
    with serve_api(lambda request: (200, headers, request.path.encode())) as api:
        operation = {
            "type": "callTool",
            "tool": "send",
            "input": {"url": api.url + "/x-{{unique}}"},
        }
        cases = [{"id": "a", "name": "A", "steps": [{"operation": operation}]}]
        suite = {"schemaVersion": 1, "id": "s", "name": "S", "cases": cases}
        (project.folder / "suite.json").write_text(json.dumps(suite))
        project.record()
        assert "Left 1 unchanged" in project.record("--force").output
        headers[0] = ("Deprecation", "soon")
        assert "unchanged" not in project.record("--force").output
    project.replay()


@pytest.mark.parametrize("name", FORMS)
def test_no_slip_costs_a_recorded_case(project, name):
    project.recording = project.folder / name
    write_cases(project, "fig", "plum", "lime")
    project.record()
    before = bodies_by_case(project.recording)

    project.shop.prices["plum"] = 40
    assert "Kept 2 other cases." in project.record("--force", "-k", "plum").output
    after = bodies_by_case(project.recording)
    assert [case for case in before if after[case] != before[case]] == ["plum"]

    project.shop.is_down = True
    output = project.record("--force", status=1).output
    assert bodies_by_case(project.recording) == after
    command = shlex.split(output.partition("all the same: ")[2].splitlines()[0])
    assert run_command(*command, cwd=project.folder).returncode == 0
    assert bodies_by_case(project.recording)["fig"] == ["busy"]


@pytest.mark.parametrize("name", FORMS)
def test_the_recording_alone_is_whole_while_mcpeak_record_is_idle(project, name):
    path, copy = project.folder / name, project.folder / f"copy-{name}"
    argv = ["mcpeak", "record", "--out", name, "--", *project.command]
    with start_command(*argv, cwd=project.folder, env={"TMPDIR": project.folder}) as wrapper:
        for id in range(3):
            params = {"name": "order", "arguments": {"url": project.api.url, "item": "fig"}}
            call = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
            print(json.dumps(call), file=wrapper.stdin, flush=True)
            assert "price" in wrapper.stdout.readline()

        def copied_calls():
            path.copy(copy)
            try:
                return len(project.exchanges(copy))
            finally:
                shutil.rmtree(copy) if copy.is_dir() else copy.unlink()

        wait_until(lambda: copied_calls() == 6, timeout=10)
        wrapper.kill()
    assert copied_calls() == 6
