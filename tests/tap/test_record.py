import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import count
from random import Random

import pytest

from mcpeak_recorder.store.reader import open_recording
from tests.support.adapters import AS_A_USER, on_a_full_disk
from tests.support.api import serve_api
from tests.support.commands import environment, run_command, start_command, wait_until
from tests.support.recordings import bytes_in
from tests.support.scripted import Project
from tests.support.suites import is_alive
from tests.support.workbench import WEATHER_SERVER, Workbench, weather_api

KEY = "plum-7731-fig-20984"
RECORD = ["mcpeak", "record", "--out", "used.db", "--"]


@pytest.fixture(scope="module")
def env():
    with weather_api() as url:
        yield {"WEATHER_API_URL": url, "WEATHER_API_KEY": KEY}


def request(id, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}) + "\n"


def ask(process, *message, **params):
    process.stdin.write(request(*message, **params))
    process.stdin.flush()
    return json.loads(process.stdout.readline())["result"]


@contextmanager
def used_for(city, folder, env):
    with start_command(*RECORD, *WEATHER_SERVER, env=env, cwd=folder) as process:
        ask(process, 1, "initialize")
        ask(process, 2, "tools/list")
        answer = ask(process, "a", "tools/call", name="get_weather", arguments={"city": city})
        assert not answer["isError"]
        yield process


def calls_in(folder):
    with open_recording(folder / "used.db") as recording:
        return recording, recording.interactions(results=True)


def wrapped(folder, script, sent=b""):
    command = [*RECORD, sys.executable, "-c", script]
    options = {"env": environment(ODD_SETTING="kept"), "cwd": folder, "timeout": 120}
    return subprocess.run(command, input=sent, capture_output=True, **options)


def test_restarts_lose_nothing_however_the_client_ends_us(tmp_path, env):
    with used_for("서울", tmp_path, env) as process:
        process.kill()
    with used_for("Lisbon", tmp_path, env) as process:
        process.send_signal(signal.SIGTERM)
        # The next one starts while this one is still closing.
        with used_for("Nairobi", tmp_path, env) as last:
            assert last.communicate()[0] == ""
    assert (process.returncode, last.returncode) == (0, 0)
    recording, calls = calls_in(tmp_path)
    assert [(call.operation.params["city"], call.http_count) for call in calls] == [
        ("서울", 1),
        ("Lisbon", 1),
        ("Nairobi", 1),
    ]
    assert (
        recording.origin.finished,
        recording.server.info["name"],
        len(recording.server.tools),
    ) == (True, "weather", 2)
    assert os.listdir(tmp_path) == ["used.db"] and KEY.encode() not in bytes_in(tmp_path)

    bench = Workbench(tmp_path, WEATHER_API_URL=env["WEATHER_API_URL"])
    server = ["--env", "WEATHER_API_URL", "--", *WEATHER_SERVER]
    bench.run("session", "export", "used.db", "--suite", "s.json", *server)
    assert "4 passed" in bench.run("test", "s.json", "--session", "used.db", *server)


def test_bytes_environment_stderr_and_exit_status_pass_unchanged(tmp_path):
    script = """import os, sys
sys.stdout.buffer.write(sys.stdin.buffer.read())
sys.stderr.write(os.environ["ODD_SETTING"])
sys.exit(7)"""
    sent = b'{ "id" : 1.50 }\r\n\xff\x00 not JSON\n[]\n' + b"[" * 3_000_000 + b"\nno line end"
    done = wrapped(tmp_path, script, sent)
    assert done.stdout == sent
    assert (done.returncode, done.stderr[:4]) == (7, b"kept")


def test_answers_find_their_calls_in_any_order(tmp_path):
    def call(id):
        return request(id, "tools/call", name=f"tool-{id!r}")

    sent = request(8, "tools/list") + request(9, "tools/list", cursor="")
    sent += f"[{call(1).strip()},{call('1')}".strip() + "]\n" + call(2) + call(3)
    sent += json.dumps({"method": "notifications/cancelled", "params": {"requestId": 2}}) + "\n"
    replies = [
        {"id": 8, "result": {"tools": [{"name": "a"}], "nextCursor": ""}},
        {"id": 9, "result": {"tools": [{"name": "b"}]}},
        {"id": 1, "method": "roots/list"},
        {"id": "1", "error": {"code": -32602, "message": "No."}},
        {"id": 1, "result": {"content": []}},
    ]
    script = f"import sys; sys.stdin.read(); print(*{[json.dumps(r) for r in replies]}, sep='\\n')"
    wrapped(tmp_path, script, sent.encode())
    recording, calls = calls_in(tmp_path)
    assert recording.server.tools == [{"name": "a"}, {"name": "b"}]
    assert {call.operation.name: call.error or call.result for call in calls} == {
        "tool-1": {"content": []},
        "tool-'1'": "MCP error -32602: No.",
        "tool-2": "The client cancelled the call.",
        "tool-3": "The server stopped before it answered.",
    }


def test_a_server_that_ignores_the_end_of_input_does_not_stay(tmp_path):
    done = wrapped(tmp_path, "import os, time; print(os.getpid(), flush=True); time.sleep(600)")
    assert done.returncode == 0
    wait_until(lambda: not is_alive(int(done.stdout)))


def test_the_client_keeps_its_server_when_the_disk_fills(tmp_path, env):
    def weather(id, **more):
        return ask(process, id, "tools/call", name="get_weather", arguments={"city": "서울"} | more)

    command = [*on_a_full_disk(1 << 20), *RECORD, *WEATHER_SERVER]
    with start_command(*command, env=env, cwd=tmp_path) as process:
        answers = [weather(1), weather(2, padding="x " * (1 << 20)), weather(3)]
        errors = process.communicate()[1]
    assert [answer["isError"] for answer in answers] == [False] * 3
    assert process.returncode == 2 and "used.db" in errors and "Traceback" not in errors
    assert calls_in(tmp_path)[1][0].result == answers[0]


def test_a_read_only_folder_is_refused_before_the_server_starts(tmp_path):
    tmp_path.chmod(0o555)
    done = run_command(*AS_A_USER, *RECORD, "echo", "started", cwd=tmp_path, input="")
    assert (done.returncode, done.stdout, os.listdir(tmp_path)) == (2, "", [])
    assert "used.db" in done.stderr and "Traceback" not in done.stderr


def answers_until_it_ends(process, url, tags):
    answered = []
    with suppress(BrokenPipeError):
        for tag in tags:
            call = request(tag, "tools/call", name="tagged", arguments={"url": url, "tag": tag})
            os.write(process.stdin.fileno(), call.encode())
            if not process.stdout.readline():
                break
            answered.append(tag)
    return answered


@pytest.mark.full
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_at_a_random_moment_loses_no_answered_call(tmp_path, name):
    project, moments, tags, answered = Project(tmp_path), Random(name), count(), set()
    project.python("""
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Only the wrapper's tracebacks count.
        print(os.getpid(), flush=True)
        def tagged(url, tag): return send(url, headers={"Authorization": os.environ["API_KEY"]})
    """)
    # A killed run cannot remove its temporary folder.
    options = {"env": {"API_KEY": KEY, "TMPDIR": tmp_path}, "cwd": tmp_path}
    with serve_api(lambda request: {"sky": "clear"}) as api:
        for round in range(12):
            with start_command(*RECORD, *project.command, **options) as process:
                server = int(process.stdout.readline())
                # Every other signal may come while the recorder is still loading.
                if round % 2 == 0:
                    answered.update(answers_until_it_ends(process, api.url, [next(tags)]))
                sent = [getattr(signal, name)]
                threading.Timer(moments.uniform(0, 0.4), process.send_signal, sent).start()
                answered.update(answers_until_it_ends(process, api.url, tags))
                assert "Traceback" not in process.communicate()[1]
            assert process.returncode == (-signal.SIGKILL if name == "SIGKILL" else 0)
            wait_until(lambda server=server: not is_alive(server))
            calls = calls_in(tmp_path)[1]
            kept = {
                call.operation.params["tag"] for call in calls if call.result and call.http_count
            }
            assert answered and answered <= kept
            assert all(KEY.encode() not in file.read_bytes() for file in tmp_path.glob("used.db*"))


def test_bad_input_gets_a_clear_error(tmp_path):
    bench = Workbench(tmp_path)
    assert "No server was named" in bench.run(*RECORD[1:], status=2)
    assert "Cannot start" in bench.run(*RECORD[1:], "./no-such-server", status=2)
    (tmp_path / "used.db").write_text("notes " * 100)
    assert "used.db" in bench.run(*RECORD[1:], *WEATHER_SERVER, status=2, input="")
    assert (tmp_path / "used.db").read_text() == "notes " * 100


def test_the_official_client_sees_only_its_server(tmp_path, env):
    import asyncio

    from mcp import Client, StdioServerParameters, stdio_client

    async def use():
        words = [*RECORD[1:], *map(str, WEATHER_SERVER)]
        server = StdioServerParameters(
            command="mcpeak", args=words, env=environment(**env), cwd=tmp_path
        )
        async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
            return await client.call_tool("get_weather", {"city": "서울"})

    text = asyncio.run(use()).content[0].text
    assert "21.5" in text
    assert calls_in(tmp_path)[1][0].result["content"][0]["text"] == text
