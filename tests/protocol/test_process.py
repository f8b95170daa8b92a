"""No descendant outlives a run, however it ends."""

import json
import os
import signal
import subprocess
import sys

import pytest

from mcpeak.process.tree import ProcessTree
from mcpeak_recorder.base.errors import UserError
from tests.support.commands import start_command, wait_until
from tests.support.suites import HABITS, call, is_alive, mcpeak_test, write_suite

WRAPPED = ["sh", "-c", '"$@"; true', "sh", *HABITS, "lingers"]
BREED = call("breed", "breed", {"file": "pids.json"})


@pytest.fixture
def survivors(tmp_path):
    def find():
        pids = json.loads((tmp_path / "pids.json").read_text())
        # The last one has left the process group, and only Linux can follow it.
        return [pid for pid in pids[: None if sys.platform == "linux" else -1] if is_alive(pid)]

    yield find
    for pid in find():
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("ending", "status"),
    [(call("fine", "say"), 0), (call("slow", "hang", timeoutMs=50), 1), (call("crash", "die"), 1)],
)
def test_after_a_pass_a_timeout_and_a_crash(tmp_path, survivors, ending, status):
    done = mcpeak_test(tmp_path, write_suite(tmp_path, BREED, ending), server=WRAPPED)
    assert (done.returncode, survivors()) == (status, [])


def start_hanging(folder):
    suite = write_suite(folder, BREED, call("slow", "hang", {"marker": "busy"}), call("z", "say"))
    runner = start_command("mcpeak", "test", suite, "--json", "--", *WRAPPED, cwd=folder)
    wait_until((folder / "busy").exists)
    return runner


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_after_an_interruption_which_is_still_reported(tmp_path, survivors, number):
    runner = start_hanging(tmp_path)
    runner.send_signal(number)
    output, errors = runner.communicate()
    assert (runner.returncode, survivors()) == (130, [])
    report = json.loads(output)
    assert [case["status"] for case in report["cases"]] == ["passed", "cancelled", "notRun"]
    assert report["stopReason"]["code"] == "INTERRUPTED"
    assert errors.endswith("1 passed, 1 cancelled, 1 not run  (3 total)\n")


def test_after_the_runner_is_killed(tmp_path, survivors):
    runner = start_hanging(tmp_path)
    assert survivors()
    runner.kill()
    runner.communicate()
    wait_until(lambda: not survivors())


def test_after_an_interruption_in_the_middle_of_starting():
    started = []

    def spawn(command, **options):
        started.append(subprocess.Popen(command, **options))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ProcessTree(["sleep", "300"], spawn=spawn)
    status = started[0].poll()
    started[0].kill()
    assert status == (-signal.SIGTERM if sys.platform == "linux" else None)


def test_our_own_commands_need_not_be_on_the_path():
    with ProcessTree(["mcpeak", "--version"], {"PATH": ""}, stdout=subprocess.PIPE) as tree:
        assert tree.child.communicate()[0].startswith(b"mcpeak ")


def test_ending_one_tree_leaves_another_alone():
    with ProcessTree(["sleep", "300"]) as other, subprocess.Popen(["sleep", "300"]) as stranger:
        assert ProcessTree(["sleep", "300"]).end() == -signal.SIGTERM
        assert (other.child.poll(), stranger.poll()) == (None, None)
        stranger.kill()


@pytest.mark.parametrize(
    ("program", "hint"), [("no-such-program", "on PATH"), ("node server.mjs", "No shell is used")]
)
def test_a_missing_program_is_named(program, hint):
    with pytest.raises(UserError, match=f"Cannot start {program}: No such file.*\n.*{hint}"):
        ProcessTree([program])
