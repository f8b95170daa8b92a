"""Nothing finished is lost, and no process or secret is left, however a recording ends."""

import gzip
import os
import random
import signal
import threading
import time

import pytest

from mcpeak_recorder.store.reader import open_recording
from tests.support.api import serve_api
from tests.support.commands import wait_until
from tests.support.sockets import serve_tcp

SECRET = "fig-20984-bb-plum"
LOGS_ITS_ID = "open('pid', 'w').write(str(os.getpid()))"
SLOW_IMPORT = """
import sys, time
def delay(event, details):
    if event == "import" and details[0] == "mitmproxy":
        time.sleep(2)
        open("loaded", "w").close()
sys.addaudithook(delay)
"""


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] == "Z"
    except FileNotFoundError, ProcessLookupError:
        return True


@pytest.fixture
def api(project):
    """An API with a finished recording. It hangs on /hang, and shows a token before it names it."""
    released = threading.Event()

    def handler(request):
        if request.path == "/hang":
            return released.wait(120) and None
        if request.path == "/large":
            return 200, [], random.Random(len(api.requests)).randbytes(200_000)
        return {"access_token" if request.path == "/login" else "note": SECRET}

    with serve_api(handler) as api:
        project.python(LOGS_ITS_ID)
        project.sends(f"{api.url}/login")
        project.record()
        api.previous = project.recording.read_bytes()
        yield api
        released.set()


def record_until_it_hangs(project, api, mode="--record-session", flag="--force"):
    project.sends(*[f"{api.url}/{path}" for path in ("note", "login", "hang")])
    running = project.start(mode, project.recording.name, flag)
    wait_until(lambda: api.requests[-1].path == "/hang")
    return running


@pytest.mark.parametrize(
    "name", ["SIGINT", pytest.param("SIGTERM", marks=pytest.mark.full), "SIGKILL"]
)
def test_a_signal_keeps_the_previous_recording_and_the_finished_cases(project, api, name):
    running = record_until_it_hangs(project, api)
    running.send_signal(getattr(signal, name))
    output = "".join(running.communicate())
    assert running.returncode in (130, -signal.SIGKILL) and "Traceback" not in output
    wait_until(lambda: has_ended((project.folder / "pid").read_text()))
    assert project.recording.read_bytes() == api.previous
    if name != "SIGKILL":
        assert SECRET.encode() not in project.stored_bytes()
    with open_recording(project.partial) as partial:
        assert not partial.origin.finished
        states = [call.state for call in partial.http_calls()]
    assert states == ["answered", "answered", *["unfinished"] * (name != "SIGKILL")]
    project.sends(f"{api.url}/login")
    project.record("--force")
    assert [path.name for path in project.folder.glob("run.*")] == ["run.session.db"]


@pytest.mark.full
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_at_random_moments(project, api, name):
    """Moments are counted in answers, so that a machine of any speed meets each phase."""
    project.sends(f"{api.url}/login", *[f"{api.url}/note"] * 99)
    project.record("--force")
    moments, pid = random.Random(name), project.folder / "pid"
    for answered, longest_delay in [(0, 0.05), (0, 0.6), (1, 0.1), (50, 0.1), (100, 0.05)] * 5:
        pid.unlink()
        running = project.start_recording("--force")
        wait_until(lambda least=answered: pid.exists() and len(project.answers()) >= least)
        time.sleep(moments.uniform(0, longest_delay))
        running.send_signal(getattr(signal, name))
        assert "Traceback" not in "".join(running.communicate())
        wait_until(lambda: has_ended(pid.read_text() or 0))
        assert SECRET.encode() not in project.stored_bytes()
        assert len(project.exchanges()) == 100
        if project.partial.exists() and (finished := len(project.answers()) - 1) > 0:
            assert len(project.exchanges(project.partial)) >= finished
        if name != "SIGKILL":
            assert list(project.folder.glob("mcpeak-*")) == []


@pytest.mark.full
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_while_adding_to_a_recording_keeps_it(project, api, name):
    running = record_until_it_hangs(project, api, "--session", "--record-missing")
    running.send_signal(getattr(signal, name))
    assert "Traceback" not in "".join(running.communicate())
    wait_until(lambda: has_ended((project.folder / "pid").read_text()))
    assert project.recording.read_bytes() == api.previous
    earlier, added, *_ = project.exchanges(project.partial)
    assert earlier.state == added.state == "answered"


@pytest.mark.full
def test_a_call_that_is_slow_to_redact_is_saved_before_the_next_case(project):
    project.python("""
        import sqlite3
        def size(url): return len(send(url)[1])
        def saved():
            partial = sqlite3.connect("file:run.session.db.partial?mode=ro", uri=True)
            return partial.execute("SELECT count(*) FROM http_calls").fetchone()[0]
    """)
    packed = gzip.compress(bytes(2**26))
    with serve_api(lambda _: (200, [("Content-Encoding", "gzip")], packed)) as api:
        project.calls(("size", {"url": api.url}), ("saved", {}))
        assert project.record().answers == [len(packed), 1]


def test_a_full_disk(project, api):
    """A cap on file size fails writes as a full disk does, and needs no privileges."""
    project.python("def size(url): return len(send(url)[1])")
    project.calls(*[("size", {"url": f"{api.url}/large"})] * 20)
    done = project.record("--force", status=2, before=["prlimit", "--fsize=1500000"])
    assert project.recording.read_bytes() == api.previous
    assert "run.session.db" in done.stderr and 1 < len(done.answers) < 20
    with open_recording(project.partial) as partial:
        assert not partial.origin.finished
        assert partial.counts().http_calls >= len(done.answers) - 1


@pytest.mark.full
def test_a_read_only_folder(project, api):
    locked = project.folder / "locked"
    locked.mkdir(mode=0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    done = project.run("--record-session", "locked/new.db", status=2, before=as_a_user)
    assert "locked" in done.stderr and done.answers == [] and list(locked.iterdir()) == []


@pytest.mark.full
def test_a_second_writer_is_refused(project, api):
    first = record_until_it_hangs(project, api)
    assert "run.session.db" in project.record("--force", status=2).stderr
    first.terminate()
    first.communicate()
    assert len(project.exchanges(project.partial)) == 3


@pytest.mark.full
def test_of_writers_that_start_together_one_records(project, api):
    project.sends(f"{api.url}/login", f"{api.url}/hang")
    writers = [project.start_recording("--force") for _ in range(3)]
    wait_until(lambda: [writer.poll() for writer in writers].count(2) == 2)
    wait_until(lambda: api.requests[-1].path == "/hang")
    for writer in writers:
        writer.terminate()
    outputs = ["".join(writer.communicate()) for writer in writers]
    assert sum("Another process is recording" in output for output in outputs) == 2
    assert project.recording.read_bytes() == api.previous
    assert len(project.exchanges(project.partial)) == 2


def test_a_recording_is_replaced_only_with_force_and_by_a_finished_run(project, api):
    assert "--force" in project.record(status=2).stderr
    for command in (["no-such-program"], ["false"]):
        project.command = command
        project.record("--force", status=2)
    assert project.recording.read_bytes() == api.previous


@pytest.mark.full
def test_an_api_that_hangs_fails_its_case_only(project, api):
    project.sends(f"{api.url}/hang", f"{api.url}/login")
    suite = project.folder / "suite.json"
    suite.write_text(
        suite.read_text().replace('"id": "case-0"', '"id": "case-0", "timeoutMs": 3000')
    )
    project.recording.unlink()  # An earlier answer would not be replaced by a hang.
    output = project.record(status=1).output
    assert "1 passed" in output and "unfinished" in output
    assert [exchange.state for exchange in project.exchanges()] == ["unfinished", "answered"]


@pytest.mark.full
@pytest.mark.parametrize("stall", ["handshake", "head", "stream"])
def test_ctrl_c_while_an_api_never_finishes(project, stall):
    def talk(client):
        client.recv(4096)
        if stall != "handshake":
            client.sendall(b"HTTP/1.1 200 OK\r\n")
        if stall == "stream":
            client.sendall(b"\r\n")
        called.set()
        while stall == "stream":
            client.sendall(b"data: more\n\n")
            time.sleep(0.001)
        while client.recv(4096):
            pass

    called = threading.Event()
    project.python(LOGS_ITS_ID)
    with serve_tcp(talk) as api:
        project.sends(f"http{'s' * (stall == 'handshake')}://127.0.0.1:{api.port}")
        running = project.start_recording()
        assert called.wait(60)
        running.send_signal(signal.SIGINT)
        assert "Traceback" not in "".join(running.communicate()) and running.returncode == 130
    assert has_ended((project.folder / "pid").read_text())
    assert [exchange.state for exchange in project.exchanges(project.partial)] == ["unfinished"]


@pytest.mark.full
def test_a_slow_start_of_the_recorder_is_over_before_the_first_call(project):
    (project.folder / "slow").mkdir()
    (project.folder / "slow" / "sitecustomize.py").write_text(SLOW_IMPORT)
    project.python("def is_loaded(): return os.path.exists('loaded')")
    project.calls(("is_loaded", {}))
    assert project.record(env={"PYTHONPATH": "slow"}).answers == [True]
