import json
import signal
import sys

import httpx
import pytest

from mcpeak import create_mock_server
from tests.support.commands import BIN, run_command
from tests.support.mocks import (
    call,
    definition,
    modern,
    notification,
    receive,
    request,
    running,
    save,
    send,
    text_of,
)


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def test_the_same_call_gives_the_same_bytes_in_any_locale(tmp_path):
    path = save(tmp_path, definition({"result": {"sky": "맑음"}}))
    calls = lines(*[call(a=1, b=2)] * 2)
    done = run_command("mcpeak-mock", path, input=calls, env={"LC_ALL": "C", "PYTHONUTF8": 0})
    result = r'{"content":[{"type":"text","text":"{\"sky\":\"맑음\"}"}]}'
    assert done.stdout == f'{{"jsonrpc":"2.0","id":1,"result":{result}}}\n' * 2
    assert (done.returncode, done.stderr) == (0, "")


def test_a_delayed_answer_is_passed(tmp_path):
    with running(
        "mcpeak-mock", save(tmp_path, definition({"result": 1, "delayMs": 3_600_000}))
    ) as mock:
        send(mock, call(1, a=1, b=1), request("ping", 2))
        assert receive(mock)["id"] == 2


def test_a_delayed_answer_is_still_sent_after_the_input_ends(tmp_path):
    path = save(tmp_path, definition({"result": 1, "delayMs": 200}))
    done = run_command("mcpeak-mock", path, input=lines(call(1, a=1, b=1)))
    assert text_of(json.loads(done.stdout)["result"]) == "1"


def test_stdio_loads_nothing_heavy(tmp_path):
    argv = [sys.executable, "-X", "importtime", BIN / "mcpeak-mock", save(tmp_path, definition())]
    done = run_command(*argv, input=lines(request("ping")))
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "mcpeak.protocol.server.stdio" in loaded
    assert not loaded & {"asyncio", "dataclasses", "http.server", "inspect", "logging", "pydantic"}


def test_check_counts_and_warns(tmp_path):
    done = run_command(
        "mcpeak-mock", save(tmp_path, definition({"arg": {}, "result": 1})), "--check"
    )
    assert done.returncode == 0
    assert done.stdout.endswith("is valid: 1 tool, 1 response.\n")
    assert 'responses[0].arg: this key has no effect. Did you mean "args"?' in done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "Cannot read the mock definition"),
        ('{"tools": [],}', "is not valid JSON"),
        ("[" * 100_000, "nested more than"),
        ('{"tools": [{"name": "a"}]}', "tools[0].inputSchema"),
    ],
    ids=["missing", "syntax", "depth", "shape"],
)
def test_a_broken_definition_gets_a_clear_error(tmp_path, text, words):
    if text:
        (tmp_path / "a.json").write_text(text)
    done = run_command("mcpeak-mock", tmp_path / "a.json", input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_a_busy_or_impossible_port_gets_a_clear_error(tmp_path):
    with create_mock_server([]) as busy:
        for port in (busy.port, 70000):
            done = run_command("mcpeak-mock", save(tmp_path, definition()), "--port", port)
            assert done.returncode == 2
            assert f"Cannot listen on port {port}" in done.stderr


def test_http_prints_its_url_and_stops_cleanly(tmp_path):
    with running("mcpeak-mock", save(tmp_path, definition({"result": 3})), "--http") as mock:
        answer = httpx.post(
            mock.stdout.readline().strip(), json=call(a=1, b=2), trust_env=False, timeout=None
        )
        assert text_of(answer.json()["result"]) == "3"
        mock.send_signal(signal.SIGTERM)
        assert "Traceback" not in mock.communicate()[1]


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_watch_tells_the_client_and_keeps_the_last_good_definition(tmp_path, era):
    def answer():
        send(mock, call(a=1, b=2))
        return text_of(receive(mock)["result"])

    def wait_for(words):
        assert any(words in line for line in mock.stderr)

    path = save(tmp_path, definition({"result": "first"}))
    with running("mcpeak-mock", path, "--watch") as mock:
        if era == "legacy":
            send(mock, request("initialize"), notification("initialized"))
            assert receive(mock)["result"]["capabilities"]["tools"]["listChanged"]
        else:
            wanted = {"toolsListChanged": True}
            send(mock, modern(request("subscriptions/listen", 7, notifications=wanted)))
            assert receive(mock)["params"]["notifications"] == wanted
        for breakage in (lambda: path.write_text("{"), path.unlink):
            breakage()
            wait_for("Still serving the last valid definition.")
            assert answer() == "first"
        save(tmp_path, definition({"result": "second"}))
        assert receive(mock)["method"] == "notifications/tools/list_changed"
        assert answer() == "second"


def test_the_log_gains_a_line_for_each_call(tmp_path):
    path = save(tmp_path, definition({"result": "서울", "nextState": "used"}))
    log = tmp_path / "calls.jsonl"
    for message in (call(a=1, b=2), call(a=1)):
        run_command("mcpeak-mock", path, "--log", log, input=lines(request("tools/list"), message))
    first, second = map(json.loads, log.read_bytes().splitlines())
    assert first == {
        "method": "tools/call",
        "tool": "add",
        "arguments": {"a": 1, "b": 2},
        "rule": "catch-all",
        "state": "used",
        "result": {"content": [{"type": "text", "text": "서울"}]},
    }
    assert (second["rule"], second["state"]) == ("schema", "start")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("test.mock.json", "would overwrite"),
        ("notes", "not a mock's log"),
        ("no/log", "Cannot write"),
    ],
)
def test_the_log_spoils_no_other_file(tmp_path, name, words):
    (tmp_path / "notes").write_text("Mine")
    done = run_command("mcpeak-mock", save(tmp_path, definition()), "--log", tmp_path / name)
    assert done.returncode == 2 and words in done.stderr
    assert (tmp_path / "notes").read_text() == "Mine"
