import base64
import json
import re

import pytest
from mitmproxy import io

from mcpeak_recorder.model import Exchange
from mcpeak_recorder.redaction import PLACEHOLDER
from tests.support.commands import run_command
from tests.support.recordings import exchange, record, request


@pytest.fixture
def path(tmp_path):
    login = exchange(request("/login?a=1", {"password": "pear"}), "\x1b[2J https://x.test/a")
    calls = [
        login,
        exchange("/logo", b"\x89PNG\0"),
        Exchange(request("/"), None, "failed", "reset"),
    ]
    return record(tmp_path / "a.db", cases={"first": calls}, command=["node", "my server.js"])


def session(*argv):
    result = run_command("mcpeak", "session", *argv)
    return result.returncode, PLACEHOLDER.sub("*", result.stdout + result.stderr)


def test_show_lists_calls_what_was_hidden_and_what_remains(path):
    status, output = session("show", path)
    heading, *lines = output.splitlines()
    assert status == 0
    assert heading.startswith(f"{path}: 1 tool call, 3 HTTP calls, ")
    assert lines == [
        "Server: node 'my server.js'",
        "",
        "Hidden",
        "       2  url (path rule)",
        "       1  request body password (name rule)",
        "",
        "Values that look generated, and stayed",
        "  None.",
        "",
        "E-mail addresses",
        "  None.",
        "",
        "URLs that remain",
        "       1  x.test",
        "          https://x.test/a",
        "",
        f"To hide any of these: mcpeak session redact {path} --name FIELD (or --value TEXT)",
        "",
        "Calls",
        'first: fetch {"for":"first"}',
        "  #1 POST https://api.example.test/login?a=1 -> 200 (21 B, 0 ms)",
        "  #2 GET https://api.example.test/* -> 200 (5 B, 0 ms)",
        "  #3 GET https://api.example.test/ -> failed: reset (0 B, 0 ms)",
    ]


def test_show_filters_calls_and_says_what_it_cut(tmp_path):
    links = [f"https://x.test/{number}" for number in range(5)]
    cases = {"one": [exchange("/users/41", links), exchange("/", status=404)], "two": [exchange()]}
    path = record(tmp_path / "a.db", cases=cases)

    def shown(*options):
        return re.findall(r"#(\d) GET", session("show", path, *options)[1])

    assert shown("--case", "two") == ["3"]
    assert shown("--status", "4xx", "--tool", "fetch") == ["2"]
    assert "None match" in session("show", path, "--tool", "other")[1]
    short, whole = session("show", path)[1], session("show", path, "--all")[1]
    assert "/users/41 -> 200" in short
    assert "and 2 more" in short
    assert short.endswith("Add --all to see it whole.\n")
    assert all(link in whole for link in links)


def test_redact_says_what_it_hid(path):
    status, output = session("redact", path, "--value", "https://x.test/a")
    assert (status, output.splitlines()[1]) == (0, "       1  response body (value rule)")
    assert session("redact", path) == (0, f"Found nothing more to hide in {path}.\n")
    assert session("redact", path, "--pattern", "(")[0] == 2


def test_show_prints_one_call_as_text(path):
    _, output = session("show", path, "--call", 1)
    assert '{"password": "*"}\n\nHTTP/1.1 200 OK\n\n\\u001b[2J https://x.test/a\n' in output


def test_a_har_export_opens_in_mitmproxy(path):
    out = path.with_suffix(".har")
    assert session("export", path, "--har", out) == (0, f"Wrote 3 HTTP calls to {out}.\n")
    login, logo, failed = json.loads(out.read_bytes())["log"]["entries"]
    assert login["request"]["queryString"] == [{"name": "a", "value": "1"}]
    assert login["_toolCall"]["case"] == "first"
    assert base64.b64decode(logo["response"]["content"]["text"]) == b"\x89PNG\0"
    assert (failed["response"]["status"], failed["response"]["_error"]) == (0, "reset")
    with out.open("rb") as file:
        flows = list(io.FlowReader(file).stream())
    assert flows[0].request.json() == {"password": "redacted-secret-00000001"}
    assert flows[1].response.content == b"\x89PNG\0"


def test_an_export_replaces_nothing_unasked(path):
    out = path.with_suffix(".har")
    out.write_text("mine")
    before = path.read_bytes()
    for options in ([], ["--har", out], ["--har", path, "--force"]):
        status, output = session("export", path, *options)
        assert (status, output[:6]) == (2, "Error:")
    assert (out.read_text(), path.read_bytes()) == ("mine", before)
