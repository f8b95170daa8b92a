"""Recording some cases over a file, in both of its forms."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import CALL_TOOL, Exchange, Operation
from mcpeak_recorder.store.editing import convert, editing
from mcpeak_recorder.store.reader import open_recording
from tests.support.recordings import bytes_in, close, exchange, new_writer, request
from tests.support.stored import bodies_by_case, run_cases, text_result

FORMAT_1 = Path(__file__).with_name("format-1.session.db")
REFUSED = Exchange(request("/a"), None, "failed", "connection refused")


@pytest.fixture(params=["a.session.db", "a.session"])
def path(tmp_path, request):
    path = tmp_path / request.param
    cases = {name: [exchange(f"/{name}", f"old {name}")] for name in "abc"}
    run_cases(path, cases, startup=[exchange("/start", "old start")])
    return path


def test_one_case_is_replaced_in_its_place_under_the_same_labels(path):
    with open_recording(path) as recording:
        before = recording.salt, [call.url for call in recording.http_calls()]
    saved = run_cases(path, {"b": [exchange("/b", "new b")]}, has="abc")
    assert list(bodies_by_case(path).items()) == [
        (None, ["old start"]),
        ("a", ["old a"]),
        ("b", ["new b"]),
        ("c", ["old c"]),
    ]
    with open_recording(path) as recording:
        assert (recording.salt, [call.url for call in recording.http_calls()]) == before
        assert recording.counts()[:2] == (3, 4)
        assert recording.origin.finished
    assert saved.lines == ("Kept 2 other cases.",)
    assert os.listdir(path.parent) == [path.name]


def test_another_machine_adds_a_case_and_changes_nothing_shared(path):
    with open_recording(path) as recording:
        before = recording.origin, recording.server
    run_cases(path, {"d": []}, has="abcd", command=["/home/kim/bin/server"])
    with open_recording(path) as recording:
        assert (recording.origin, recording.server) == before


def test_only_cases_that_their_suite_lost_are_dropped(path):
    run_cases(path, {"x": [exchange("/x", "other suite")]}, suite="t")
    saved = run_cases(path, {"new": [exchange("/new", "new")]}, has=["c", "new", "a"])
    assert list(bodies_by_case(path)) == [None, "c", "new", "a", "x"]
    assert saved.lines == ("Kept 3 other cases.", "Dropped 1 case that no suite has: b.")


def test_two_suites_may_use_one_case_id(path):
    run_cases(path, {"a": [exchange("/a", "of t")]}, suite="t")
    with open_recording(path) as recording:
        assert [(case.suite, case.id) for case in recording.cases()][::3] == [
            ("s", "a"),
            ("t", "a"),
        ]


def test_recording_every_case_again_leaves_nothing_old(path):
    run_cases(path, {name: [exchange(f"/{name}", "new")] for name in "cba"})
    assert list(bodies_by_case(path).items()) == [(name, ["new"]) for name in "cba"]


def test_a_secret_that_the_new_run_reveals_leaves_the_kept_cases(path):
    secret = "fig-20984-bb"
    run_cases(path, {"a": [exchange("/a", f"see {secret}")]}, has="abc")
    run_cases(path, {"b": [exchange("/b", {"access_token": secret})]}, has="abc")
    assert secret.encode() not in bytes_in(path.parent)


@pytest.mark.parametrize(
    "failure",
    [
        REFUSED,
        exchange("/a", "no", status=401),
        exchange("/a", "no", status=403),
        exchange("/a", "no", status=503),
        exchange("/login", "no", status=401),
        Exchange(request("http://elsewhere.test/z"), None, "unfinished"),
    ],
)
def test_an_outage_is_set_aside_with_the_command_that_takes_it(path, failure):
    before = bodies_by_case(path)
    saved = run_cases(path, {"a": [failure]}, has="abc")
    assert bodies_by_case(path) == before
    *command, source, target, _ = shlex.split(saved.lines[1].partition("same: ")[2])
    assert (command, source) == (["mcpeak", "session", "convert"], saved.set_aside)
    convert(source, target, force=True)
    assert bodies_by_case(path) == before | {"a": [failure.response and "no"]}
    run_cases(path, {"a": [exchange("/a", "back")]}, has="abc")
    assert os.listdir(path.parent) == [path.name]


def test_a_server_that_fails_before_it_calls_replaces_nothing(path):
    before = bodies_by_case(path)
    writer = new_writer(path, force=True)
    call = writer.begin(Operation(method=CALL_TOOL, name="fetch"), "a", "s")
    writer.end(call, text_result("API_KEY is not set") | {"isError": True})
    close(writer)
    assert "an error before any call" in writer.saved.lines[0]
    assert bodies_by_case(path) == before


def test_an_outage_at_the_start_is_set_aside_too(path):
    saved = run_cases(path, {"a": []}, has="abc", startup=[exchange("/start", status=500)])
    assert saved.set_aside


@pytest.mark.parametrize(
    "calls",
    [
        [exchange("/a", status=503), exchange("/a", "retried")],
        [exchange("/a", status=404)],
        [],
        [exchange("/a"), Exchange(request("/telemetry"), None, "unfinished")],
    ],
)
def test_other_failures_are_no_outage(path, calls):
    assert not run_cases(path, {"a": calls}, has="abc").set_aside


def test_a_case_that_was_meant_to_fail_is_no_outage(path):
    for body in ("first", "second"):
        saved = run_cases(path, {"d": [exchange("/d", body, status=500)]}, has="abcd")
    assert (saved.set_aside, bodies_by_case(path)["d"]) == ("", ["second"])


def test_version_1_cases_are_replaced_by_their_ids(tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path / "a.db")
    run_cases(path, {"ripe": [exchange("/a", "new")]}, has=["ripe", "down"])
    with open_recording(path) as recording:
        assert [(case.id, case.suite, case.facts) for case in recording.cases()] == [
            ("ripe", "s", {}),
            ("down", "", {"format": 1}),
            # It may be another suite's: version 1 does not say.
            ("spelling", "", {"format": 1}),
        ]


def test_a_damaged_file_is_replaced_whole(tmp_path):
    path = tmp_path / "a.db"
    path.write_bytes(FORMAT_1.read_bytes()[:9000])
    run_cases(path, {"a": [exchange("/a", "new")]})
    assert bodies_by_case(path) == {"a": ["new"]}


def test_a_recording_that_is_appended_to_is_whole_after_each_call(path, tmp_path):
    writer = new_writer(path, mode="append")
    for number in range(1, 4):
        call = writer.begin(Operation(method=CALL_TOOL, name="fetch"))
        writer.add(exchange("/more", interaction=call))
        writer.end(call, text_result("done"))
        writer.write()
        copy = tmp_path / f"{number}-{path.name}"
        (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
        with open_recording(copy) as recording:
            assert recording.counts()[:2] == (3 + number, 4 + number)
    close(writer)
    assert not list(tmp_path.glob(f"{path.name}?*"))


def test_an_edit_that_fails_changes_nothing(path):
    before = bytes_in(path.parent)
    with pytest.raises(ZeroDivisionError), editing(path) as tables:
        tables.drop_case("a", "s")
        raise ZeroDivisionError
    assert bytes_in(path.parent) == before
    with editing(path) as tables:
        tables.drop_case("a", "s")
    assert b"old a" not in bytes_in(path.parent)
    with open_recording(path) as recording:
        assert recording.counts()[:2] == (2, 3)


def test_converting_replaces_only_with_force_and_only_a_recording(path, tmp_path):
    with pytest.raises(UserError, match="--force"):
        convert(FORMAT_1, path)
    (tmp_path / "notes.session").mkdir()
    (tmp_path / "notes.session" / "a.json").write_text("mine")
    with pytest.raises(UserError, match="nor the folder of a recording"):
        convert(path, tmp_path / "notes.session", force=True)
