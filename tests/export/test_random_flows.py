"""Seeded random use of a stateful tracker, exported as a mock and as a suite."""

import json
import random
import sys
import time

import pytest

from mcpeak.export.merge import merged
from mcpeak.export.mock import mock_from
from mcpeak.export.source import Source
from mcpeak.export.suite import cases_from
from mcpeak.mock.answers import Mock
from mcpeak.mock.server import MockServer
from mcpeak.mock.state import State
from mcpeak.model.suite import Suite
from mcpeak.model.suite_format import check_suite
from mcpeak.model.target import Target
from mcpeak.protocol.server.http import HttpServer
from mcpeak.runner.case import run_case
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak_recorder.model import CALL_TOOL, Interaction, Operation, ServerDescription
from tests.export import tracker as tracking
from tests.export.tracker import READS, TOOLS, Tracker, random_calls, server_for
from tests.support.api import serve_api
from tests.support.commands import BIN
from tests.support.mocks import notification, receive, request, running, send
from tests.support.workbench import Workbench

SEEDS = [*range(20), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(20, 100))]


def source_of(tracker, calls):
    interactions = [
        Interaction(
            operation=Operation(method=CALL_TOOL, name=tool, params=arguments),
            result=tracker.call(tool, arguments),
            started_at=time.time(),
        )
        for tool, arguments in calls
    ]
    return Source(server=ServerDescription(tools=TOOLS), interactions=interactions)


def used(seed):
    tracker = Tracker(seed)
    return tracker, source_of(tracker, random_calls(seed, tracker, 5 + seed % 30))


def assert_answers(document, interactions):
    mock, state = Mock(document), State()
    for interaction in interactions:
        answer = mock.answer(interaction.operation.name, interaction.operation.params, state)
        assert answer.result["content"] == interaction.result["content"], interaction
        state = answer.state


def failures(suite, server):
    with HttpServer(server) as http, ServerUnderTest(Target.of(url=http.url)) as subject:
        steps = [step for case in suite.cases for step in run_case(suite, case, subject).steps]
    return [(step.step.operation, step.diagnostics) for step in steps if step.diagnostics]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_mock_gives_each_answer_however_often_and_in_whatever_order_it_is_read(seed):
    _, source = used(seed)
    mock, state, draw = Mock(mock_from(source).document), State(), random.Random(seed)
    reads = [each.operation for each in source.interactions if each.operation.name in READS]
    for interaction in source.interactions:
        for read in draw.choices(reads, k=2):
            state = mock.answer(read.name, read.params, state).state
        answer = mock.answer(interaction.operation.name, interaction.operation.params, state)
        assert answer.result["content"] == interaction.result["content"], interaction
        state = answer.state


@pytest.mark.parametrize("seed", SEEDS)
def test_the_suite_passes_on_its_mock_and_live_again_but_not_without_writes(seed):
    tracker, source = used(seed)
    suite = Suite(id="s", name="S", cases=cases_from(source)[0])
    assert check_suite(suite.to_json()) == []
    assert sum(len(case.steps) for case in suite.cases) == len(source.interactions)
    assert failures(suite, MockServer(Mock(mock_from(source).document))) == []
    for _ in range(2):
        assert failures(suite, server_for(tracker.call)) == []
    assert failures(suite, server_for(Tracker(seed, keeps_writes=False).call))


@pytest.mark.full
@pytest.mark.parametrize("seed", [3, 4])
def test_through_the_commands_and_an_api(tmp_path, seed):
    bench, tracker = Workbench(tmp_path), Tracker(seed)
    tapped, tested = tmp_path / "tapped.session.db", "tested.session.db"
    with serve_api(lambda sent: tracker.call(sent.path[1:], json.loads(sent.body))) as api:
        server = ["--", sys.executable, tracking.__file__, api.url]
        with running(BIN / "mcpeak", "record", "--out", tapped, *server) as tap:
            for message in (request("initialize"), request("tools/list")):
                send(tap, message)
                receive(tap)
            send(tap, notification("initialized"))
            for tool, arguments in random_calls(seed, tracker, 25):
                send(tap, request("tools/call", name=tool, arguments=arguments))
                receive(tap)
            tap.communicate()
        bench.run("session", "export", tapped, "--suite", "s.json", "--mock", "m.json")
        bench.run("test", "s.json", "--record-session", tested, *server)
        tracker.keeps_writes = False
        bench.run("test", "s.json", *server, status=1)
    bench.run("test", "s.json", "--session", tapped, *server)
    bench.run("session", "export", tested, "--suite", "again.json", "--mock", "again.mock.json")
    for suite, mock in [("s", "m"), ("s", "again.mock"), ("again", "again.mock")]:
        bench.run("test", f"{suite}.json", "--", "mcpeak-mock", f"{mock}.json")


@pytest.mark.parametrize("seed", [*range(12), 19, 43, 47, 74])
def test_exporting_over_an_earlier_export_gives_the_new_answers(seed):
    (_, earlier), (_, later) = used(seed), used(seed + 12)
    document, _ = merged(mock_from(earlier).document, mock_from(later).document)
    assert_answers(document, later.interactions)


def test_flows_run_alone_and_in_any_order():
    tracker = Tracker(0)
    for title in ("One", "Two"):
        tracker.create_issue(title)
    tools = "get_issue", "close_issue", "get_issue"
    calls = [(tool, {"issue_id": key}) for key in tracker.data["issues"] for tool in tools]
    source = source_of(tracker, calls)
    assert_answers(mock_from(source).document, source.interactions[3:] + source.interactions[:3])


def test_a_write_moves_only_the_reads_that_it_changed():
    tracker, one = Tracker(6), {"issue_id": 1}
    tracker.key = "number"
    tracker.create_issue("Old")
    reads = [("get_issue", one), ("list_comments", one)]
    writes = [("reopen_issue", one), ("add_comment", one | {"text": "Seen"}), ("close_issue", one)]
    source = source_of(tracker, reads + writes + reads)
    moved = {
        each["tool"]: each.get("nextState") for each in mock_from(source).document["responses"]
    }
    assert moved["reopen_issue"] is None
    assert (list(moved["add_comment"]), list(moved["close_issue"])) == (
        ["list_comments 1"],
        ["get_issue 1"],
    )


def test_chosen_calls_make_one_flow():
    source = source_of(Tracker(0), [("list_issues", {"state": s}) for s in ("open", "closed")])
    (case,), *_ = cases_from(source, as_one_flow=True, taken_ids=["list-issues"])
    assert (case.id, case.is_flow, len(case.steps)) == ("list-issues-2", True, 2)
