"""APIs and answers, between two recordings that were made apart."""

import json
from itertools import count

import pytest

from mcpeak.diff.compare import compare, open_version
from mcpeak_recorder.model import Exchange
from mcpeak_recorder.settings import Settings
from tests.support.recordings import exchange, request
from tests.support.stored import run_cases

USER = {"id": 41, "name": "Ada", "address": {"city": "London"}, "tags": [{"label": "a"}]}
XML = [("Content-Type", "application/xml")]


@pytest.fixture
def diff(tmp_path):
    numbers = count()

    def run(old, new, results=(None, None)):
        paths = [str(tmp_path / f"{next(numbers)}.db") for _ in range(2)]
        for path, cases, answers in zip(paths, (old, new), results, strict=True):
            run_cases(path, cases if isinstance(cases, dict) else {"a": cases}, results=answers)
        with open_version(paths[0], Settings()) as one, open_version(paths[1], Settings()) as two:
            assert one.recording.salt != two.recording.salt
            return compare(one, two)

    return run


def lines(diff):
    return [f"{each.severity} {each.path} {each.message}" for each in diff.changes]


def user(body, status=200):
    return [exchange("/v1/users/41", body, status=status)]


def without(key, **more):
    return {name: value for name, value in USER.items() if name != key} | more


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (user(USER | {"id": 4.5, "name": "Grace", "tags": []}), []),
        ([exchange("/v1/users/7?x=1", USER)], []),
        (user(without("name")), ["breaking body.name is gone"]),
        (
            user(without("name", full_name="Grace")),
            ["breaking body.name is gone, and seems renamed to full_name"],
        ),
        (user(USER | {"id": "41"}), ["breaking body.id went from number to string"]),
        (user(USER | {"tags": [{}]}), ["breaking body.tags[*].label is gone"]),
        (user(USER | {"address": None}), ["undecided body.address is now null"]),
        (user(USER | {"age": 3}), ["compatible body.age is a new field"]),
        (user({"error": "gone"}, 410), ["breaking status went from 200 to 410"]),
        (user(USER, 201), ["undecided status went from 200 to 201"]),
        (user("<html>"), ["breaking body went from JSON to text"]),
        (user("busy", 503) + user(USER), []),
        (
            [Exchange(request("/v1/users/41"), None, "failed", "refused")],
            ["breaking status went from 200 to no answer"],
        ),
    ],
)
def test_a_route_changes_by_its_structure_and_never_by_its_values(diff, calls, expected):
    found = diff(user(USER), calls)
    assert lines(found) == expected
    for change in found.changes:
        assert (change.subject, change.tools) == ("GET api.example.test/v1/users/*", ["fetch"])


def test_keys_that_are_data_and_fields_that_were_optional(diff):
    old = {"days": {"2027-01-01": {"hi": 1}}, "items": [{"a": 1, "note": "x"}, {"a": 2}]}
    new = {"days": {"2027-01-02": {"hi": "1"}}, "items": [{"a": 1}]}
    assert lines(diff(user(old), user(new))) == [
        "breaking body.days[*].hi went from number to string",
        "undecided body.items[*].note was in some answers, and is now in none",
    ]


def test_two_hidden_paths_of_one_tool_are_not_confused(diff):
    old = [exchange("/v1/geocode", {"name": "x", "lat": 1}), exchange("/v1/outlook", {"name": "y"})]
    new = [old[0], exchange("/v1/outlook", {})]
    assert lines(diff(old, new)) == ["breaking body.name is gone"]


def test_xml_has_a_structure_too(diff):
    old, new = ([exchange("/a", f"<r><u id='1'><{t}>x</{t}></u></r>", XML)] for t in ("nm", "name"))
    assert lines(diff(old, new)) == ["breaking body.u[*].nm is gone, and seems renamed to name"]


def test_a_new_host_and_a_new_write_break(diff):
    sent = exchange(request("https://collector.test/events", "{}")._replace(method="POST"))
    found = diff(user(USER), [*user(USER), sent])
    assert [(each.subject, each.severity, each.message) for each in found.changes] == [
        ("collector.test", "breaking", "is a new host"),
        ("POST collector.test/events", "breaking", "is a write where there was none"),
    ]


def test_a_local_api_may_move_to_another_port(diff):
    assert not diff(
        [exchange("http://127.0.0.1:81/a")], [exchange("http://localhost:82/a")]
    ).changes


def test_answers_are_aligned_by_case(diff):
    old = {"a": json.dumps({"sky": "clear", "wind": 3}), "b": "Sunny", "c": "same"}
    new = {"c": "same", "b": "Rain", "a": json.dumps({"sky": "grey"}), "d": "new"}
    found = diff({case: [] for case in old}, {case: [] for case in new}, (old, new))
    assert [each.subject for each in found.changes] == ["a", "a", "b"]
    assert lines(found) == [
        "breaking body.wind is gone",
        'value body.sky went from "clear" to "grey"',
        'value body went from "Sunny" to "Rain"',
    ]
    assert found.notes == [f"Only {found.new} has 1 call, of d."]


def test_hidden_values_are_no_difference(diff):
    old = {"a": json.dumps({"access_token": "fig-20984-bb"})}
    new = {"z": json.dumps({"password": "plum-31337-cc"}), "a": old["a"].replace("fig", "yam")}
    assert not diff({"a": []}, {"z": [], "a": []}, (old, new)).changes
