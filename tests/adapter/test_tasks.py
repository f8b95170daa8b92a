import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcpeak.adapter import Failure
from tests.support.adapters import stdio_server
from tests.support.commands import run_command


def test_a_task_runs_once_and_only_with_its_own_arguments(declare):
    runs = itertools.count()
    act = declare(lambda call, **given: next(runs))
    first = act(task_id="a", x=1, y=2)
    assert act(y=2.0, x=1, task_id="a") == first
    assert act(task_id="a", x=2)["code"] == "TASK_CONFLICT"
    assert act(task_id="a", x=1, y=2) == first
    assert [act(task_id="b")["result"], act()["result"], act()["result"]] == [1, 2, 3]


def test_any_text_is_a_task_id(declare):
    runs = itertools.count()
    act = declare(lambda call: next(runs))
    assert act(task_id="서울\ud83d") == act(task_id="서울\ud83d") == {"ok": True, "result": 0}


def test_concurrent_calls_share_one_run(declare):
    runs, arrived = itertools.count(), threading.Barrier(8)
    act = declare(lambda call: next(runs))

    def call(_):
        arrived.wait()
        return act(task_id="a")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, range(8))) == [{"ok": True, "result": 0}] * 8


@pytest.mark.parametrize(("retryable", "expected"), [(True, "Run 1."), (False, "Run 0.")])
def test_only_a_final_failure_is_kept(declare, retryable, expected):
    runs = itertools.count()

    def action(call):
        raise Failure("NO", f"Run {next(runs)}.", retryable=retryable)

    act = declare(action)
    act(task_id="a")
    assert act(task_id="a")["message"] == expected


def test_a_result_outlives_the_process(server, tmp_path):
    with stdio_server(*server, "--allow-writes") as first:
        result = first.call("order", task_id="a")
    with stdio_server(*server) as second:
        assert second.call("order", task_id="a") == result
    assert (tmp_path / "orders").read_text() == "a\n"


def test_the_operator_allows_writing_while_the_server_runs(server):
    def operator(*words):
        assert run_command(*server, *words).returncode == 0

    with stdio_server(*server, "--allow-tool", "cancel") as running:

        def allowed(**arguments):
            return running.call("order", **arguments).get("code") != "WRITES_DISABLED"

        assert not allowed(task_id="a")
        operator("allow", "--task", "a", "--tool", "order")
        assert (allowed(task_id="a"), allowed(task_id="b"), allowed()) == (True, False, False)
        operator("allow", "--for", "0.001s")
        assert not allowed()
        operator("allow", "--for", "1h")
        assert allowed()
        operator("revoke")
        assert not allowed()


@pytest.mark.parametrize(
    ("words", "cause"), [(["--allow-tool", "ordr"], '"order"'), (["allow"], "--task or --for")]
)
def test_a_mistaken_grant_is_refused(server, words, cause):
    done = run_command(*server, *words, input="")
    assert done.returncode == 2 and cause in done.stderr


def test_prints_neither_break_stdio_nor_show_credentials(server):
    with stdio_server(*server, env={"SHOP_TOKEN": "plum-7731-aa"}) as running:
        assert running.call("chatter")["code"] == "INTERNAL_ERROR"
        output, log = running.communicate()
    assert output == "" and "plum" not in log
    assert all(text in log for text in ("ready redacted", "raw", "with redacted", "ValueError"))
