import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from mcpeak.model.target import Target
from mcpeak.protocol.client.client import connect
from tests.support.contracts import inputs_by_id, judged, tool_with
from tests.support.tools import npm_packages
from tests.support.workbench import EXAMPLE, WEATHER_SERVER, Workbench, weather_api

SERVERS = Path(__file__).parent / "servers"
MOCK = ["--", "mcpeak-mock", "mock.json"]
GENERATE = ["generate", "--out", "weather.suite.json"]
TEST = ["test", "weather.suite.json", "--env", "WEATHER_API_URL"]


@pytest.fixture
def bench(tmp_path):
    """With a mock that knows only 서울, and has no catch-all."""
    bench = Workbench(tmp_path, WEATHER_API_URL="")
    responses = [
        {"tool": "get_weather", "args": {"city": "서울"}, "result": {"tempC": 21}},
        {"tool": "get_forecast", "args": {"city": "서울", "days": 3}, "result": {"days": []}},
    ]
    tools = json.loads((EXAMPLE / "weather.mock.json").read_bytes())["tools"]
    bench.write("mock.json", {"tools": tools, "responses": responses})
    return bench


def test_the_contract_passes_on_mock_and_server_and_catches_each_removed_check(bench):
    output = bench.run(*GENERATE, "--baseline-only", *MOCK)
    assert "get_weather: 3 cases (success 1/1, missing 1/1, type 1/1" in output
    assert "no answer: get-forecast-bound-lower-days, get-forecast-bound-upper-days" in output
    assert "11 passed" in bench.run(*TEST, *MOCK)
    source = (EXAMPLE / "server.py").read_text("utf-8")
    failed = []
    with weather_api() as bench.env["WEATHER_API_URL"]:
        assert "11 passed" in bench.run(*TEST, "--", *WEATHER_SERVER)
        for check in re.finditer(r"(?m)^    check\(.*\n", source):
            careless = source[: check.start()] + source[check.end() :]
            (bench.folder / "careless.py").write_text(careless, "utf-8")
            report = bench.run(
                *TEST, "--stderr-lines=0", "--", sys.executable, "careless.py", status=1
            )
            failed.append(re.findall(r"✗ (\S+)", report)[0])
    assert failed == [
        "get-weather-type-city",
        "get-forecast-type-city",
        "get-forecast-missing-days",
        "get-forecast-range-lower-days",
    ]


def test_no_tool_is_called_and_the_bytes_never_vary(bench):
    files = set()
    for seed in (1, 2):
        bench.env["PYTHONHASHSEED"] = seed
        bench.run(*GENERATE, "--force", "--", "mcpeak", "record", "--out", "seen.db", *MOCK)
        files.add((bench.folder / "weather.suite.json").read_bytes())
    assert len(files) == 1
    assert "0 tool calls" in bench.run("session", "show", "seen.db")


def test_an_existing_suite_is_kept_unless_updated_or_forced(bench):
    bench.run(*GENERATE, "--suite-id", "wx", "--name", "날씨", *MOCK)
    path = bench.folder / "weather.suite.json"
    path.write_bytes(before := json.dumps(bench.read(path.name)).encode("utf-16"))
    assert "--update" in bench.run(*GENERATE, *MOCK, status=2)
    assert "Added 0 cases" in bench.run(*GENERATE, "--update", *MOCK)
    assert path.read_bytes() == before
    definition = bench.read("mock.json")
    definition["tools"].append(tool_with({}, name="ping"))
    definition["responses"].append({"tool": "ping", "result": "pong"})
    bench.write("mock.json", definition)
    assert "Added 1 case to" in bench.run(*GENERATE, "--update", *MOCK)
    suite = bench.read(path.name)
    assert (suite["id"], suite["name"], suite["cases"][-1]["id"]) == ("wx", "날씨", "ping-success")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_fixtures_are_found_and_read_as_people_save_them(bench, encoding):
    text = '{"schemaVersion": 1,\r\n"tools": {"get_weather": {"city": "Köln"}}}'
    (bench.folder / "mcpeak.fixtures.json").write_bytes(text.encode(encoding))
    bench.run(*GENERATE, "--", *WEATHER_SERVER)
    assert inputs_by_id(bench.read("weather.suite.json"))["get-weather-success"] == {"city": "Köln"}


def test_bad_input_gets_a_clear_error_and_writes_nothing(bench):
    bench.write("bad.json", {"schemaVersion": 1, "tools": {"t": 1}})
    assert "tools.t: expected an object" in bench.run(
        *GENERATE, "--fixtures", "bad.json", *MOCK, status=2
    )
    assert "Cannot read" in bench.run(*GENERATE, "--fixtures", "none.json", *MOCK, status=2)
    assert "No server was named" in bench.run(*GENERATE, status=2)
    bench.write("mock.json", {"tools": []})
    assert "no tools" in bench.run(*GENERATE, *MOCK, status=2)
    assert not (bench.folder / "weather.suite.json").exists()


def test_a_recording_gives_real_values(bench):
    with weather_api() as bench.env["WEATHER_API_URL"]:
        record = ["--record-session", "w.db", "--env", "WEATHER_API_URL", "--", *WEATHER_SERVER]
        bench.run("test", EXAMPLE / "weather.suite.json", *record)
        assert "made up" not in bench.run(*GENERATE, "--from-session", "w.db")
        assert "13 passed" in bench.run(*TEST, "--", *WEATHER_SERVER)
    assert (
        inputs_by_id(bench.read("weather.suite.json"))["get-forecast-success"]["city"] == "Nairobi"
    )


def generated_ids(bench, *server):
    """Once the independent validator has agreed."""
    with connect(Target.of([str(word) for word in server]), timeout=120) as client:
        tools = client.list_tools()
    # Python's `re` lacks the Unicode properties that Zod's patterns may use.
    judged([tool for tool in tools if "\\\\p{" not in json.dumps(tool)])
    bench.run(*GENERATE, "--", *server)
    return inputs_by_id(bench.read("weather.suite.json")).keys()


def failures_on(bench, *server):
    return set(re.findall(r"✗ (\S+)", bench.run(*TEST, "--", *server, status=1)))


def test_pydantic_agrees_except_on_sets_and_a_missing_check_shows(bench):
    server = [sys.executable, SERVERS / "pydantic_server.py"]
    assert generated_ids(bench, *server) >= {
        "order-pattern-billing-postcode",
        "order-undeclared-shipping",
        "order-missing-payment-due",
        "order-branch-variant-category-parent-object",
        "collect-type-point-2",
        "schedule-branch-variant-price-string",
    }
    merged = {"collect-unique-labels"}
    assert failures_on(bench, *server) == merged
    assert failures_on(bench, *server, "--careless") == merged | {"search-range-upper-limit"}


@pytest.mark.full
@pytest.mark.node
@pytest.mark.parametrize("version", ["v3", "v4"])
def test_zod_agrees_except_where_version_3_drops_fields(bench, version):
    folder = npm_packages("@modelcontextprotocol/sdk@1.32.3", "zod@4.6.7")
    server = ["node", shutil.copy(SERVERS / "zod_server.mjs", folder), version]
    ids = generated_ids(bench, *server)
    assert ids >= {
        "search-pattern-name",
        "search-multiple-step",
        "order-length-upper-payment-digits",
        "order-undeclared-strict",
    }
    if version == "v4":
        bench.run(*TEST, "--", *server)
    else:
        dropped = {id for id in ids if "-undeclared" in id} - {"order-undeclared-strict"}
        assert failures_on(bench, *server) == dropped
