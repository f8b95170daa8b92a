import json
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.suites import call, write_suite

SERVER = [sys.executable, "-S", Path(__file__).parent / "servers/habits.py"]
TOKEN = "plum-7731-aa9Zq"
ALL = "401 429 500 502-html 200-html cut reset silence"
AFTER_ARRIVAL = ALL.removeprefix("401 429 ")


class Shop:
    """A folder with a suite that calls these tools, and its recording. The API is gone."""

    def __init__(self, folder, *tools):
        self.folder = folder
        cases = [call(tool, tool, {"id": "acme-pot"} if tool == "honest" else {}) for tool in tools]
        self.suite = write_suite(folder, *cases)
        with serve_api(lambda request: {"name": "pot", "stock": 12}) as api:
            self.env = {"SHOP_URL": api.url, "SHOP_TOKEN": TOKEN}
            done = self.mcpeak("test", self.suite, "--record-session", "a.session.db")
        assert done.returncode == 0, done.stdout
        del self.env["SHOP_TOKEN"]

    def mcpeak(self, *words, server=()):
        variables = ["--env", "SHOP_URL", "--env", "SHOP_TOKEN"]
        argv = ["mcpeak", *words, *variables, "--", *SERVER, *server]
        return run_command(*argv, env=self.env, cwd=self.folder)

    def faults(self, *words):
        done = self.mcpeak("faults", self.suite, "--session", "a.session.db", "--json", *words)
        assert "Traceback" not in done.stderr
        done.report = json.loads(done.stdout) if done.stdout else None
        return done


def faults_by_verdict(report):
    found = defaultdict(list)
    for finding in report["findings"]:
        found[finding["tool"], finding["verdict"]].append(finding["fault"])
    return {key: " ".join(faults) for key, faults in found.items()}


def test_sound_habits_raise_no_alarm(tmp_path):
    tools = "honest with_optional_call varying poisoned log_in after_login"
    done = Shop(tmp_path, *tools.split()).faults("--fault", "500", "--fault", "cut")
    assert (done.returncode, done.report["summary"]) == (0, {"trials": 12, "ok": 12}), done.stderr
    assert "GET 127.0.0.1/v1/items/*" in done.stderr and "acme" not in done.stderr


def test_what_one_trial_leaves_behind_hides_no_finding(tmp_path):
    done = Shop(tmp_path, "cached").faults("--fault", "401", "--fault", "500", "--fault", "reset")
    assert faults_by_verdict(done.report) == {("cached", "false-success"): "500 reset"}


@pytest.fixture(scope="module")
def buggy(tmp_path_factory):
    tools = "swallowing", "repeating", "storming", "leaking", "dying", "waiting"
    shop = Shop(tmp_path_factory.mktemp("buggy"), *tools)
    shop.env["SHOP_TOKEN"] = TOKEN
    shop.done = shop.faults("--patience", "4", "--junit", "j.xml", "--save", "found.suite.json")
    return shop


def test_each_bug_gets_its_verdict(buggy):
    assert buggy.done.returncode == 1
    assert faults_by_verdict(buggy.done.report) == {
        ("dying", "crash"): ALL,
        ("leaking", "leak"): ALL,
        ("repeating", "repeated-write"): AFTER_ARRIVAL,
        ("repeating", "retry-storm"): "429",
        ("storming", "retry-storm"): ALL.removesuffix(" silence"),
        ("swallowing", "false-success"): ALL,
        ("waiting", "hang"): "silence",
    }


def test_the_reports_group_findings_and_show_no_credential(buggy):
    junit = (buggy.folder / "j.xml").read_text()
    assert ElementTree.fromstring(junit).attrib["failures"] == "39"
    assert TOKEN not in junit + buggy.done.stdout + buggy.done.stderr
    assert buggy.done.stderr.count("false-success  swallowing  under 401, 429, 500") == 1
    assert "--tool swallowing --fault 401" in buggy.done.stderr


def test_saved_cases_fail_until_the_server_is_fixed(buggy):
    replay = ["test", "found.suite.json", "--session", "a.session.db"]
    some = ["-k", "500", "-k", "waiting"]
    assert "0 passed, 5 failed, 1 timed out" in buggy.mcpeak(*replay, *some).stdout
    fixed = buggy.mcpeak(*replay, server=["fixed"])
    assert fixed.returncode == 0 and "39 passed" in fixed.stdout, fixed.stdout


def test_a_partial_answer_can_be_allowed_with_a_reason(tmp_path):
    shop = Shop(tmp_path, "swallowing")
    allowance = '[[faults.allow]]\ntool = "swallowing"\nroute = "GET /v1/tags"\n'
    (tmp_path / "mcpeak.toml").write_text(allowance)
    assert "reason: missing" in shop.faults().stderr
    (tmp_path / "mcpeak.toml").write_text(allowance + 'reason = "Tips are extra."')
    done = shop.faults("--fault", "500")
    assert done.returncode == 0 and done.report["findings"] == []
    assert [each["reason"] for each in done.report["allowed"]] == ["Tips are extra."]


def test_a_request_that_the_recording_lacks_settles_nothing(tmp_path):
    done = Shop(tmp_path, "refreshing").faults("--fault", "401")
    [trial] = done.report["inconclusive"]
    assert done.returncode == 0 and "lacks a request" in trial["reason"]


def test_a_destructive_tool_runs_only_when_asked(tmp_path):
    shop = Shop(tmp_path, "purge")
    (tmp_path / "purged").unlink()
    refused = shop.faults()
    assert refused.returncode == 2 and "--include-destructive" in refused.stderr
    assert not (tmp_path / "purged").exists()
    assert shop.faults("--include-destructive", "--fault", "500").report["summary"]["ok"] == 1
