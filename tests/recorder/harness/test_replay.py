"""Misses, the network that a replayed server has, and adding to a recording."""

import os
import subprocess

import pytest

from mcpeak_recorder.store.reader import open_recording
from tests.support.api import serve_api
from tests.support.sockets import serve_tcp

HAS_USER_NAMESPACES = subprocess.run(["unshare", "-Urn", "true"]).returncode == 0
CAN_ISOLATE = HAS_USER_NAMESPACES or subprocess.run(["unshare", "-n", "true"]).returncode == 0


def test_a_swallowed_miss_fails_the_run_and_reaches_no_network(project):
    with serve_api(lambda _: {}) as api:
        project.calls(("send", {"url": api.url, "method": "POST", "body": "once"}))
        project.record()
        project.calls(*[("send", {"url": api.url, "method": "POST", "body": "once"})] * 2)
        for flags in ([], ["--allow-network"]):
            replayed = project.replay(*flags, status=1)
            assert [status for status, _ in replayed.answers] == [200, 501]
            assert "1 missed" in replayed.output and "--record-missing" in replayed.output
        assert api.connections == 1


def test_an_empty_recording_warns_and_answers_nothing(project):
    project.python("def idle(): return 1")
    project.calls(("idle", {}))
    assert "No HTTP call was captured" in project.record().output
    with serve_api(lambda _: {}, tls=True) as api:
        project.sends(api.url)
        project.replay(status=1)
        assert api.connections == 0


def test_a_miss_at_start_up_fails_the_run(project):
    with serve_api(lambda _: {}) as api:
        project.sends(api.url)
        project.record()
        project.python(f"send('{api.url}/hello')")
        assert "Outside any tool call" in project.replay(status=1).output


def test_the_rule_that_a_miss_prints_mends_it(project):
    project.python("""
        def order(url):
            body = json.dumps({"sku": "A4", "machine": os.environ["USER"]})
            return send(url + "/orders", "POST", body, {"Content-Type": "application/json"})
    """)
    with serve_api(lambda _: {}) as api:
        project.calls(("order", {"url": api.url}))
        project.record(env={"USER": "laptop"})
    project.env = {"USER": "runner"}
    rule = 'ignore = ["POST /orders body.machine"]'
    assert rule in project.replay(status=1).output
    (project.folder / "mcpeak.toml").write_text(f"[matching]\n{rule}\n")
    assert project.replay().answers == [[200, "{}"]]


def test_unused_calls_are_reported(project):
    with serve_api(lambda _: {}) as api:
        project.sends(f"{api.url}/a", f"{api.url}/b")
        project.record()
    project.sends(f"{api.url}/a")
    assert "1 recorded call went unused: #2 GET" in project.replay().output


def test_a_local_database_needs_allow_network(project):
    project.python("""
        def query(port):
            with socket.create_connection(("127.0.0.1", port)) as database:
                return database.recv(9).decode()
    """)
    with serve_tcp(lambda client: client.sendall(b"ready")) as database:
        project.calls(("query", {"port": database.port}))
        assert project.record().answers == ["ready"]
        allowed = project.replay("--allow-network")
        assert allowed.answers == ["ready"] and "could use the network" in allowed.output
        sealed = project.replay()
    if CAN_ISOLATE:
        assert sealed.answers[0]["raised"] == "ConnectionRefusedError"
        assert "ran with no other network" in sealed.output and database.connections == 2
    else:
        assert "was not cut off" in sealed.output


@pytest.mark.full
def test_each_way_of_isolating_replays_and_says_so(project):
    """Root without CAP_SYS_ADMIN isolates as users do. An unmapped user may make no namespace."""
    with serve_api(lambda _: {}) as api:
        project.sends(api.url)
        answers = project.record().answers
    as_a_user = ["setpriv", "--bounding-set=-sys_admin"] * (os.geteuid() == 0)
    refusing = ["unshare", "--user"] if HAS_USER_NAMESPACES else as_a_user
    for before, isolated in ((as_a_user, HAS_USER_NAMESPACES), (refusing, False)):
        replayed = project.replay(before=before)
        assert replayed.answers == answers
        assert ("no other network" if isolated else "was not cut off") in replayed.output


@pytest.mark.full
def test_a_server_that_cannot_start_without_its_database_is_pointed_to_allow_network(project):
    with serve_tcp(lambda _: None) as database:
        project.python(f"socket.socket().connect_ex(('127.0.0.1', {database.port})) and exit(1)")
        project.calls(("print", {}))
        project.record()
        output = project.replay(status=2 if CAN_ISOLATE else 0).output
    assert ("--allow-network" in output) == CAN_ISOLATE


@pytest.mark.parametrize("language", ["python", pytest.param("node", marks=pytest.mark.node)])
def test_lookups_of_recorded_hosts_are_answered(project, language):
    """The API is dialled by address, so its name exists nowhere but in the recording."""
    with serve_api(lambda _: {}) as api:
        project.calls(("send", {"url": api.url, "headers": {"Host": "api.example.test"}}))
        project.record()
    project.python("def find(name): return socket.getaddrinfo(name, 80, socket.AF_INET)[0][4][0]")
    if language == "node":
        project.node("""
            import { lookup } from "node:dns/promises";
            export const find = async ({ name }) => (await lookup(name)).address;
        """)
    project.calls(("find", {"name": "api.example.test"}))
    assert project.replay().answers == ["127.0.0.1"]


def test_record_missing_sends_only_what_is_new(project):
    with serve_api(lambda request: (200, [], request.path.encode()), tls=True) as api:
        project.env = {"SSL_CERT_FILE": api.ca_file}
        project.sends(f"{api.url}/old")
        project.record()
        project.sends(f"{api.url}/old", f"{api.url}/new")
        added = project.replay("--record-missing")
        assert added.answers == [[200, "/old"], [200, "/new"]] and "1 new HTTP" in added.output
        project.replay("--record-missing")
        assert [request.path for request in api.requests] == ["/old", "/new"]
    assert project.replay().answers == added.answers
    with open_recording(project.recording) as recording:
        assert recording.counts()[:2] == (2, 2)


def test_record_missing_never_sends_a_stand_in(project):
    project.python("""
        def get(url): return send(url, headers={"X-Api-Key": os.environ["API_KEY"]})
    """)
    with serve_api(lambda _: {}) as api:
        project.calls(("get", {"url": f"{api.url}/old"}))
        project.record("--env", "API_KEY", env={"API_KEY": "lime-40417-secret"})
        project.calls(("get", {"url": f"{api.url}/new"}))
        assert "was not sent" in project.replay("--record-missing", status=1).output
        assert len(api.requests) == 1


@pytest.mark.parametrize("is_new", [True, pytest.param(False, marks=pytest.mark.full)])
def test_what_a_failed_case_adds_is_not_kept(project, is_new):
    project.python("""
        def get(url):
            if (answer := send(url + open("path").read()))[0] != 200:
                raise SystemExit
            return answer
    """)
    (project.folder / "path").write_text("")
    with serve_api(lambda _: (status, [], b"up")) as api:
        status, calls = 200, [("get", {"url": f"{api.url}/{name}"}) for name in "ab"]
        project.calls(calls[0])
        project.record()
        if is_new:
            project.calls(*calls)
        else:
            (project.folder / "path").write_text("/more")
        status = 503
        output = project.replay("--record-missing", status=1).output
        assert "Recorded 0 new" in output and "Nothing was kept of the cases that failed" in output
        assert [exchange.response.status for exchange in project.exchanges()] == [200]
        status = 200
        project.replay("--record-missing")
    assert project.replay().answers[-1] == [200, "up"]
