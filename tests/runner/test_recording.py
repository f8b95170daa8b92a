"""`mcpeak test` with a recording."""

import json
import shutil
from types import SimpleNamespace

import pytest

from tests.support.api import serve_api
from tests.support.suites import (
    HABITS,
    assert_snapshot,
    call,
    equals,
    mcpeak_test,
    statuses,
    write_suite,
)

KEY = "plum-7731-aa-4410"


def forecast(api, city, *assertions):
    return call(city, "fetch", {"url": f"{api.url}/forecast?city={city}"}, *assertions)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with serve_api(lambda request: {"tempC": 21, "by": request.headers["Authorization"]}) as api:
        suite = write_suite(folder, forecast(api, "oslo", equals({"tempC": 20}, "by")))
        words = [suite, "--record-session", "a.db", "--env", "API_KEY", "--show-path", "127.0.0.1"]
        done = mcpeak_test(folder, *words, "--json", "--junit", "junit.xml", env={"API_KEY": KEY})
        yield SimpleNamespace(folder=folder, api=api, done=done)


@pytest.fixture
def api(original, tmp_path):
    shutil.copy(original.folder / "a.db", tmp_path)
    original.api.requests.clear()
    return original.api


def test_a_failing_case_lists_its_http_calls_and_no_report_holds_the_key(original):
    done = original.done
    (http_call,) = json.loads(done.stdout)["cases"][0]["httpCalls"]
    assert (http_call["url"].endswith("/forecast?city=oslo"), http_call["outcome"]) == (True, "200")
    assert KEY not in done.stdout + done.stderr + (original.folder / "junit.xml").read_text()
    assert_snapshot("recorded.txt", done.stderr)


def test_replays_twice_without_the_api_or_the_key(api, tmp_path):
    suite = write_suite(tmp_path, forecast(api, "oslo", equals({"tempC": 21}, "by")))
    done = mcpeak_test(tmp_path, suite, "--session", "a.db", "--env", "API_KEY", "--determinism")
    assert (done.returncode, api.requests) == (0, [])
    assert "0 of 1 case differed" in done.stdout


def test_a_miss_that_the_server_swallows_fails_its_case(api, tmp_path):
    suite = write_suite(tmp_path, forecast(api, "oslo"), forecast(api, "rome"))
    done = mcpeak_test(tmp_path, suite, "--session", "a.db", "--allow-network")
    assert (done.returncode, api.requests) == (1, [])
    assert_snapshot("miss.txt", done.stdout)


def test_a_miss_is_not_buried_by_what_follows_from_it(api, tmp_path):
    suite = write_suite(tmp_path, forecast(api, "rome", equals({"tempC": 21})))
    done = mcpeak_test(tmp_path, suite, "--session", "a.db", "--json")
    assert "1 assertion failed as well." in done.stderr
    assert (done.stderr.count("→"), "--allow-network" in done.stderr) == (1, False)
    assert "BODY_MISMATCH" in done.stdout


def test_unused_calls_are_news_only_when_every_case_ran(api, tmp_path):
    words = [write_suite(tmp_path, call("quiet", "say")), "--session", "a.db"]
    assert "went unused" in mcpeak_test(tmp_path, *words).stdout
    assert "went unused" not in mcpeak_test(tmp_path, *words, "-k", "quiet").stdout


def test_a_miss_at_start_up_fails_the_run(api, tmp_path):
    words = [write_suite(tmp_path, forecast(api, "oslo")), "--session", "a.db", "--json"]
    done = mcpeak_test(tmp_path, *words, "--junit", "j.xml", server=[*HABITS, f"{api.url}/login"])
    assert (done.returncode, statuses(done)) == (1, {"oslo": "passed"})
    assert json.loads(done.stdout)["status"] == "failed"
    assert "REPLAY_MISS" in (tmp_path / "j.xml").read_text()


def test_record_missing_calls_the_api_only_for_what_is_new(api, tmp_path):
    suite = write_suite(tmp_path, forecast(api, "oslo"), forecast(api, "rome"))
    words = [suite, "--session", "a.db", "--record-missing", "--env", "API_KEY"]
    assert mcpeak_test(tmp_path, *words, env={"API_KEY": KEY}).returncode == 0
    assert mcpeak_test(tmp_path, suite, "--session", "a.db").returncode == 0
    assert [request.path for request in api.requests] == ["/forecast?city=rome"]


def test_suites_that_share_a_case_id_each_replay_alone(tmp_path):
    with serve_api(lambda request: {"n": len(api.requests)}) as api:
        cases = {name: forecast(api, "oslo", equals({"n": n})) for n, name in enumerate("ab", 1)}
        suites = [write_suite(tmp_path, case, name=name) for name, case in cases.items()]
        assert mcpeak_test(tmp_path, *suites, "--record-session", "a.db").returncode == 0
    assert [mcpeak_test(tmp_path, s, "--session", "a.db").returncode for s in suites] == [0, 0]


def test_a_recording_is_not_replaced_by_one_in_which_the_server_died(api, tmp_path):
    before = (tmp_path / "a.db").read_bytes()
    words = [write_suite(tmp_path, call("crash", "die")), "--record-session", "a.db"]
    assert "--force" in mcpeak_test(tmp_path, *words).stderr
    assert "does not replace the earlier one" in mcpeak_test(tmp_path, *words, "--force").stdout
    assert (tmp_path / "a.db").read_bytes() == before


def test_a_case_that_asserts_on_a_hidden_value_is_told_so(tmp_path):
    body = {"user": {"password": "swordfish"}}
    with serve_api(lambda request: body) as api:
        suite = write_suite(tmp_path, call("a", "fetch", {"url": api.url}, equals(body)))
        assert mcpeak_test(tmp_path, suite, "--record-session", "a.db").returncode == 0
    assert (
        "The recording hid this value." in mcpeak_test(tmp_path, suite, "--session", "a.db").stdout
    )


def test_a_variable_that_the_suite_holds_in_clear_is_no_secret(tmp_path):
    board = "Xq7Lm2Vr9Tz4Kp8Wn3Yd6Bh5"
    with serve_api(lambda request: {"of": board}) as api:
        case = call("a", "fetch", {"url": api.url}, equals({"of": board}))
        words = [write_suite(tmp_path, case), "--env", "BOARD"]
        for flag in ("--record-session", "--session"):
            done = mcpeak_test(tmp_path, *words, flag, "a.db", env={"BOARD": board})
            assert done.returncode == 0, done.stdout
