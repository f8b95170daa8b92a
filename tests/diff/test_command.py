"""`mcpeak diff`, on definitions and a live server."""

import copy
import json

import pytest

from tests.support.commands import run_command
from tests.support.suites import call, write_suite

CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
OLD = {
    "instructions": "Ask for one city.",
    "tools": [
        {"name": "get", "description": "Gives the weather.", "inputSchema": CITY},
        {"name": "list", "inputSchema": CITY, "annotations": {"readOnlyHint": True}},
    ],
    "resources": [{"uri": "a://b", "name": "b", "mimeType": "text/plain", "text": "hello"}],
    "prompts": [
        {
            "name": "plan",
            "arguments": [{"name": "day"}],
            "messages": [{"role": "user", "content": {"type": "text", "text": "Plan"}}],
        }
    ],
}


@pytest.fixture
def diff(tmp_path):
    new = copy.deepcopy(OLD)
    new["tools"][0]["description"] = "Gives `the` weather. \x1b[2J<b>@all</b>\nNow."
    new["tools"][0]["inputSchema"] = CITY | {"required": ["city"]}
    del new["tools"][1]["annotations"]
    new["tools"].append({"name": "add", "inputSchema": CITY})
    new["resources"] = []
    new["prompts"][0]["arguments"][0]["required"] = True
    for name, definition in (("old", OLD), ("new", new)):
        (tmp_path / f"{name}.json").write_text(json.dumps(definition))
    return lambda *words: run_command("mcpeak", "diff", "old.json", *words, cwd=tmp_path)


def test_breaking_changes_come_first(diff):
    done = diff("new.json")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "Breaking",
        "  tool get",
        "    input.city: is now required",
        "      now refused: {}",
        "  resource a://b",
        "    is gone",
        "  prompt plan",
        "    arguments.day: is now required",
        "",
        "Cannot be decided",
        "  tool list",
        "    annotations.readOnlyHint: was true, and is gone",
        "",
        "Compatible",
        "  tool add",
        "    is new",
        "",
        "Words that an agent reads",
        "  tool get",
        "    description: reworded",
        "      was: Gives the weather.",
        "      now: Gives `the` weather. \\u001b[2J<b>@all</b>\\nNow.",
        "",
        "Changes: 3 breaking, 1 undecided, 1 compatible, 1 in wording.",
    ]


def test_a_live_server_gives_what_its_definition_gives(diff):
    live = json.loads(diff("--json", "--", "mcpeak-mock", "new.json").stdout)
    assert live["changes"] == json.loads(diff("new.json", "--json").stdout)["changes"]
    assert live["changes"][0]["witness"] == {}
    same = diff("--", "mcpeak-mock", "old.json")
    assert (same.returncode, same.stdout) == (0, "No changes.\n")


def test_markdown_keeps_a_servers_text_in_code(diff):
    text = diff("new.json", "--markdown").stdout
    assert "#### Breaking\n\n- `tool get`\n  - `input.city`: is now required\n" in text
    assert "- now: `` Gives `the` weather. \\u001b[2J<b>@all</b>\\nNow. ``\n" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "Name one thing to compare"),
        (("new.json", "--", "server"), "Name one thing to compare"),
        (("lost.session",), "There is no recording"),
        (("lost.json",), "lost.json"),
    ],
)
def test_a_slip_is_explained(diff, words, message):
    done = diff(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


GROWING = """
import json, sys
names = ["discover"]
for line in sys.stdin:
    request, result = json.loads(line), None
    if request["method"] == "initialize":
        result = request["params"] | {"serverInfo": {"name": "growing", "version": "1"}}
        result["capabilities"] = {"tools": {"listChanged": True}}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
    elif request["method"] == "tools/call":
        names, result = ["discover", "more"], {"content": []}
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
    reply = {"error": {"code": -32601, "message": "No"}} if result is None else {"result": result}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def test_tools_that_a_call_brought_out_are_not_gone_from_a_fresh_server(tmp_path):
    (tmp_path / "server.py").write_text(GROWING)
    suite = write_suite(tmp_path, call("first", "discover"), call("second", "more"))
    server = ["--", "python", "server.py"]
    record = ["mcpeak", "test", suite, "--record-session", "a.session", *server]
    assert run_command(*record, cwd=tmp_path).returncode == 0
    assert "more" in (tmp_path / "a.session/server.json").read_text()
    done = run_command("mcpeak", "diff", "a.session", *server, cwd=tmp_path)
    assert done.returncode == 0 and "No changes." in done.stdout, done.stdout
