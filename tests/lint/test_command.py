import base64
import json
import sys
from random import Random

import pytest

from mcpeak.lint.rules import lint_tools
from mcpeak.protocol.results import text_result
from mcpeak_recorder.store.reader import open_recording
from tests.support.contracts import recording_of, tool_with
from tests.support.suites import HABITS
from tests.support.workbench import EXAMPLE, WEATHER_SERVER, Workbench

ENCODED = base64.b64encode(Random(1).randbytes(3000)).decode()


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


def test_it_is_quiet_on_the_example(bench):
    assert bench.run("lint", "--", *WEATHER_SERVER) == "2 tools: 0 errors, 0 advice\n"
    assert bench.run("lint", EXAMPLE / "weather.mock.json") == "2 tools: 0 errors, 0 advice\n"


def test_advice_passes_and_an_error_fails(bench):
    output = bench.run("lint", bench.write("a.json", {"tools": [tool_with({})]}))
    assert output == (
        "advice  t  [missing-description]\n"
        "  An agent chooses tools by their descriptions.\n"
        "  Fix: Add a description that says what it is for and when to use it.\n\n"
        "1 tool: 0 errors, 1 advice\n"
    )
    bench.write("a.json", {"tools": [tool_with({}, name="\x1b[2J")]})
    assert "\x1b" not in bench.run("lint", "a.json", status=1)
    report = json.loads(bench.run("lint", "a.json", "--json", status=1))
    assert report["summary"] == {"tools": 1, "errors": 1, "advice": 1}
    assert report["findings"][0].keys() == {"severity", "rule", "tool", "field", "reason", "fix"}


def test_noise_on_stdout_is_an_error(bench):
    script = "import sys; print('ready v3'); exec(open(sys.argv[1], 'rb').read())"
    output = bench.run("lint", "--", sys.executable, "-c", script, WEATHER_SERVER[1], status=1)
    assert "[stdout-noise]" in output and "ready v3" in output


def test_bad_input_gets_a_clear_error(bench):
    assert 'no "tools" list' in bench.run("lint", bench.write("a.json", []), status=2)
    assert "one at a time" in bench.run("lint", "a.json", "--", "server", status=2)


def test_large_and_encoded_answers_are_found_in_a_recording(bench):
    wrapped = base64.encodebytes(Random(2).randbytes(3000)).decode()
    answers = {
        "long": text_result("word " * 20_000),
        "encoded": text_result({"file": ENCODED}),
        "wrapped": text_result({"file": wrapped}),
        "image": {"content": [{"type": "image", "mimeType": "image/png", "data": ENCODED * 30}]},
        "hashes": text_result(
            "\n".join(Random(n).randbytes(32).hex() for n in range(99)) + "-" * 2000
        ),
    }
    path = recording_of(bench.folder, [], [(name, {}, answer) for name, answer in answers.items()])
    with open_recording(path) as recording:
        found = [(finding.tool, finding.rule) for finding in lint_tools([], recording)]
    assert found == [
        ("long", "oversized-answer"),
        ("encoded", "base64-answer"),
        ("wrapped", "base64-answer"),
    ]
    assert "100,000 characters" in bench.run("lint", "--session", path)


def test_a_live_server_is_held_to_its_revision(bench):
    output = bench.run("lint", "--json", "--", *HABITS, "null-title", "no-version", status=1)
    opening, title = (one for one in json.loads(output)["findings"] if one["severity"] == "error")
    assert "serverInfo.version" in opening["reason"]
    assert (title["rule"], title["field"]) == ("invalid-message", "title")
