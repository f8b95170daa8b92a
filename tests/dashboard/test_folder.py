import json
import os
import sqlite3
from contextlib import closing

import pytest

from mcpeak_dashboard.folder import Folder
from mcpeak_recorder.base.errors import UserError
from tests.support.editor import Screen
from tests.support.recordings import exchange, record
from tests.support.suites import call, suite_of

MOCK = json.dumps({"tools": [{"name": "날씨", "inputSchema": {}}]}, ensure_ascii=False)


def kinds_in(project):
    return {file.name: file.kind for file in Folder(project).find("recording", "mock", "suite")}


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)


def test_files_are_known_by_name_or_by_content(project):
    write(project / "broken.mock.json", "{")
    write(project / "deep/er/definition.json", MOCK, "utf-16")
    write(project / "checks.json", json.dumps(suite_of(call("a", "b"))), "utf-8-sig")
    write(project / "package.json", '{"name": "x", "tools": {}}')
    write(project / "nested.json", "[" * 100_000)
    record(project / "calls.sqlite", exchange())
    with closing(sqlite3.connect(project / "app.db")) as other:
        other.execute("CREATE TABLE users (name)")
    os.mkfifo(project / "pipe.json")
    assert kinds_in(project) == {
        "broken.mock.json": "mock",
        "deep/er/definition.json": "mock",
        "checks.json": "suite",
        "calls.sqlite": "recording",
    }


def test_a_changed_file_is_looked_at_again(project):
    write(project / "a.json", "{}")
    assert kinds_in(project) == {}
    write(project / "a.json", MOCK)
    assert kinds_in(project) == {"a.json": "mock"}


def test_dependencies_and_hidden_folders_are_not_entered(project):
    write(project / "env/pyvenv.cfg", "")
    for name in ("node_modules/x", ".venv", ".git", "env", "src"):
        write(project / name / "a.mock.json", MOCK)
    assert list(kinds_in(project)) == ["src/a.mock.json"]


@pytest.fixture
def outside(project):
    outside = project.with_name("project-2")
    write(outside / "a.mock.json", MOCK)
    write(outside / "a.suite.json", json.dumps(suite_of(call("a", "b"))))
    write(outside / ".mcp.json", '{"mcpServers": {"elsewhere": {"command": "true"}}}')
    record(outside / "a.session.db", cases={"one": [exchange(body="private words")]})
    (project / "door").symlink_to(outside)
    (project / "loop.json").symlink_to("loop.json")
    for file in outside.iterdir():
        (project / file.name).symlink_to(file)
    return outside


def test_links_that_leave_the_folder_are_not_listed(project, outside):
    write(project / "inside/real.mock.json", MOCK)
    (project / "alias.mock.json").symlink_to("inside/real.mock.json")
    assert set(kinds_in(project)) == {"inside/real.mock.json", "alias.mock.json"}
    with pytest.raises(UserError, match="not a file inside"):
        Folder(project).servers()


@pytest.mark.parametrize("way", ["../project-2/", "door/", "", "{outside}/", "\0"])
def test_no_route_leaves_the_folder(client, project, outside, way):
    way, before = way.format(outside=outside), sorted(outside.iterdir())
    write(project / "own.suite.json", json.dumps(suite_of(call("a", "b"))))
    file, screen = f"{way}a.session.db", Screen(client, "/suites/edit?file=own.suite.json")

    def post(address, **fields):
        fields = {"server": "typed", "command": "true"} | fields
        return client.post(address, data=screen.held | {"fields": json.dumps(fields)})

    responses = [
        client.get("/recordings/view", params={"file": file}),
        client.get("/recordings/har", params={"file": file}),
        client.get("/bodies/response/1/download", params={"recording": file}),
        client.post("/recordings/export", data={"file": file, "kind": "mock"}),
        client.post("/recordings/hide", data={"file": file, "kind": "found"}),
        client.get("/suites/edit", params={"file": f"{way}a.suite.json"}),
        post(f"{screen.at}/runs", server=f"mock:{way}a.mock.json"),
        post(f"{screen.at}/runs", mode="replay", recording=file),
        post(f"{screen.at}/runs", mode="record", recording=file),
        post("/server/connect", recording=file),
    ]
    for response in responses:
        assert response.status_code == 400 and "not a file inside" in response.text
    assert sorted(outside.iterdir()) == before


def test_a_new_name_avoids_files_and_dangling_links(project):
    write(project / "a.mock.json", MOCK)
    (project / "a-2.mock.json").symlink_to("../gone")
    assert Folder(project).unused_name("a", ".mock.json") == "a-3.mock.json"
