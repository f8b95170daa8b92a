import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_dashboard.mock.cards import MOCK, ResponseCard, ToolCard
from mcpeak_dashboard.mock.shaping import ticked_in
from mcpeak_recorder.base import jsontext

KEYS = "name description inputSchema outputSchema tool args argsInclude result"
KEYS += " isError delayMs x state sequence structuredContent uri messages instructions"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES))
def test_any_object_comes_back_from_its_card_unchanged(value):
    for kind in (MOCK.head, *MOCK.lists):
        card = kind.read(1, value)
        typed_again = kind(1, {name: str(text) for name, text in card.fields.items()}, card.keys)
        assert jsontext.compact(typed_again.value) == jsontext.compact(value)
        assert typed_again.unreadable == []


def test_arguments_wait_while_a_card_is_a_catch_all():
    value = {"result": 1, "args": {"a": 1}, "tool": "t"}
    catch_all = ResponseCard.read(1, value).edited({"match": "any"})
    assert catch_all.value == {"result": 1, "tool": "t"}
    assert json.dumps(catch_all.edited({"match": "args"}).value) == json.dumps(value)


@pytest.mark.parametrize(
    ("more", "message"),
    [("[1]", "one JSON object"), ("null", "one JSON object"), ('{"tool": "u"}', "its own field")],
)
def test_other_keys_that_cannot_be_saved_are_named(more, message):
    (problem,) = ResponseCard.read(1, {"tool": "t"}).edited({"more": more}).unreadable
    assert problem.path == ("more",)
    assert message in problem.message


def test_rows_change_only_what_they_show():
    schema = {
        "required": ["b", "elsewhere", "a"],
        "properties": {
            "a": {"minimum": 1, "type": "integer"},
            "b": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            "c": {"type": "string"},
        },
        "additionalProperties": False,
    }
    edits = {
        "row.0.name": "days",
        "row.0.type": "number",
        "row.1.required": "",
        "row.1.description": "Optional.",
        "row.2.removed": "on",
        "row.3.name": "도시",
        "row.3.required": "on",
        "row.4.name": "",
    }
    card = ToolCard.read(1, {"inputSchema": schema}).edited(edits)
    assert json.dumps(card.value["inputSchema"]) == json.dumps(
        {
            "required": ["elsewhere", "days", "도시"],
            "properties": {
                "days": {"minimum": 1, "type": "number"},
                "b": schema["properties"]["b"] | {"description": "Optional."},
                "도시": {"type": "string"},
            },
            "additionalProperties": False,
        }
    )


def test_a_name_typed_through_another_rows_name_loses_neither_row():
    properties = {"a": {"maximum": 1}, "b": {"maximum": 2}}
    card = ToolCard.read(1, {"inputSchema": {"properties": properties}}).edited({"row.1.name": "a"})
    assert [problem.message for problem in card.unreadable] == ['Two fields are named "a".']
    renamed = card.edited({"row.1.name": "ab"}).value["inputSchema"]["properties"]
    assert renamed == {"a": {"maximum": 1}, "ab": {"maximum": 2}}


BODY = {"id": 7, "data": {"n": 2, "items": [{"a": 1, "b": 2}, {"a": 3, "b": 4}, {"b": 5}]}}


@pytest.mark.parametrize(
    ("ticks", "result"),
    [
        ([("id",)], {"id": 7}),
        ([("data", "n")], {"n": 2}),
        ([("data", "n"), ("id",)], {"id": 7, "data": {"n": 2}}),
        ([("data", "items", 0, "a")], [{"a": 1}, {"a": 3}, {}]),
        ([("data", "items", 1)], [{"a": 3, "b": 4}]),
        ([("data", "items", 1), ("data", "items", 0, "b")], [{"b": 2}, {"a": 3, "b": 4}, {"b": 5}]),
        ([("data",), ("data", "n")], {"data": BODY["data"]}),
    ],
)
def test_ticked_fields_shape_a_body(ticks, result):
    assert json.dumps(ticked_in(BODY, ticks)) == json.dumps(result)
