import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak.mock.answers import MAX_OFFERED, Mock
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from tests.support.mocks import ADD, SUM_SCHEMA, definition, text_of

LAYERED = definition(
    {"result": "catch-all"},
    {"argsInclude": {"a": 1}, "result": "first part"},
    {"argsInclude": {"b": 5}, "result": "second part"},
    {"args": {"a": 1, "b": 2}, "result": "exact"},
    {"args": {"a": "one"}, "result": "Use digits", "isError": True},
)


def result_for(response, **tool_keys):
    return Mock(definition(response, **tool_keys)).answer("add", {"a": 1, "b": 2}).result


def rule_for(response, arguments):
    mock = Mock(definition(response | {"result": 1}, inputSchema={}))
    return mock.answer("add", arguments).rule


@pytest.mark.parametrize(
    ("arguments", "rule", "index", "mark"),
    [
        ({"b": 2.0, "a": 1}, "exact", 3, None),
        ({"a": "one"}, "exact", 4, "declared"),
        ({"a": 1}, "schema", None, "schema"),
        ({"a": 1, "b": 5}, "include", 1, None),
        ({"a": 2, "b": 5}, "include", 2, None),
        ({"a": 2, "b": 2}, "catch-all", 0, None),
    ],
)
def test_rules_apply_in_order(arguments, rule, index, mark):
    answer = Mock(LAYERED).answer("add", arguments)
    assert (answer.rule, answer.response_index) == (rule, index)
    assert answer.result.get("_meta", {}).get("mcpeak/rule") == mark
    assert answer.result.get("isError", False) == bool(mark)


@pytest.mark.parametrize(
    ("response", "arguments", "rule"),
    [
        ({"args": None}, {}, "exact"),
        ({"args": {}}, None, "exact"),
        ({"args": {}}, {"a": None}, "miss"),
        ({"args": {"a": 1}}, {"a": True}, "miss"),
        ({"args": {"a": [1, 2]}}, {"a": [2, 1]}, "miss"),
        ({"args": {"a": 1.1}}, jsontext.parse('{"a": 1.10}'), "exact"),
        ({"args": {"a": "\ud800"}}, {"a": "?"}, "miss"),
        ({"argsInclude": {"a": {"b": 1}}}, {"a": {"b": 1.0, "c": 2}, "d": 3}, "include"),
        ({"argsInclude": {"a": [1]}}, {"a": [1, 2]}, "miss"),
        ({"argsInclude": {"a": [0]}}, {"a": [False]}, "miss"),
        ({"argsInclude": {"a": None}}, {}, "miss"),
    ],
)
def test_what_counts_as_equal(response, arguments, rule):
    assert rule_for(response, arguments) == rule


scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=3)
objects = st.dictionaries(st.text(max_size=3), scalars | st.lists(scalars, max_size=2), max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(objects, objects)
def test_key_order_is_free_and_extra_fields_only_suit_args_include(registered, extra):
    arguments = dict(reversed((extra | registered).items()))
    assert rule_for({"argsInclude": registered}, arguments) == "include"
    same = len(arguments) == len(registered)
    assert rule_for({"args": registered}, arguments) == ("exact" if same else "miss")


def test_results_keep_their_key_order_and_number_spelling():
    result = jsontext.parse('{"z": 1.10, "a": ["서울", 1e3]}')
    assert text_of(result_for({"result": result})) == '{"z":1.10,"a":["서울",1e3]}'


@pytest.mark.parametrize(("result", "text"), [("A sentence.", "A sentence."), (None, "null")])
def test_a_result_is_one_text_block(result, text):
    assert result_for({"result": result}) == {"content": [{"type": "text", "text": text}]}


def test_structured_content_follows_the_output_schema():
    success = result_for({"result": {"sum": 3}}, outputSchema=SUM_SCHEMA)
    failure = result_for({"result": "No", "isError": True}, outputSchema=SUM_SCHEMA)
    assert success["structuredContent"] == {"sum": 3}
    assert "structuredContent" not in failure


def test_content_and_structured_content_go_out_as_written():
    response = {
        "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}],
        "structuredContent": {"sum": 3},
    }
    assert result_for(response) == response
    assert text_of(result_for({"structuredContent": {"sum": 3}})) == '{"sum":3}'


def test_a_violation_names_the_field_and_how_to_make_it_deliberate():
    schema = {
        "properties": {"stops": {"items": {"$ref": "#/$defs/stop"}}},
        "$defs": {"stop": {"properties": {"days": {"maximum": 7}}}},
    }
    answer = Mock(definition(inputSchema=schema)).answer("add", {"stops": [{}, {"days": 9}]})
    assert text_of(answer.result).splitlines() == [
        "Input validation error: stops[1].days: expected at most 7, got 9.",
        'To make this rejection deliberate, add a response for "add" with these "args" and '
        '"isError": true.',
    ]


def test_a_miss_lists_the_closest_arguments_first():
    cities = [*(f"Town {n}" for n in range(300)), "Seoul", "Oslo"]
    responses = [{"args": {"city": city, "days": 1}, "result": 1} for city in cities]
    answer = Mock(definition(*responses, inputSchema={})).answer(
        "add", {"city": "seoul", "days": 1}
    )
    lines = text_of(answer.result).splitlines()
    assert lines[:3] == [
        'The mock has no response for "add" with {"city":"seoul","days":1}.',
        "Closest registered arguments, of 302:",
        '  {"city":"Seoul","days":1} (differs in city)',
    ]
    assert len(lines) == 8
    assert answer.result["_meta"] == {"mcpeak/rule": "miss"}


def test_an_unknown_tool_gets_the_nearest_name():
    answer = Mock(LAYERED).answer("ad", {})
    assert answer.result["isError"]
    assert text_of(answer.result) == 'Unknown tool "ad". Did you mean "add"? The mock declares add.'


def test_tools_are_listed_as_written_with_an_offer():
    tool = ADD | {"x-note": 1, "_meta": {"own": True}}
    offer = {"accepted": [{"a": 1, "b": 2}], "rejected": [{"a": "one"}], "catchAll": True}
    listed = Mock(LAYERED | {"tools": [tool]}).list_tools()
    assert listed == [tool | {"_meta": {"own": True, "mcpeak/mock": offer}}]
    assert tool["_meta"] == {"own": True}


def test_the_offer_is_short_and_a_rejecting_catch_all_is_no_offer():
    responses = [{"args": {"a": n, "b": 0}, "result": n} for n in range(50)]
    (tool,) = Mock(definition(*responses, {"result": "No", "isError": True})).list_tools()
    offer = tool["_meta"]["mcpeak/mock"]
    assert (len(offer["accepted"]), offer["rejected"], offer["catchAll"]) == (
        MAX_OFFERED,
        [],
        False,
    )


def test_an_untyped_input_schema_is_listed_as_an_object():
    (tool,) = Mock(definition(inputSchema={})).list_tools()
    assert tool["inputSchema"] == {"type": "object"}


def test_a_partial_rejection_is_offered_even_when_it_is_not_valid_alone():
    response = {"argsInclude": {"b": 0}, "result": "No zeros", "isError": True}
    (tool,) = Mock(definition(response)).list_tools()
    assert tool["_meta"]["mcpeak/mock"]["rejected"] == [{"b": 0}]


@pytest.mark.parametrize(
    ("kinds", "depth", "words"),
    [(1, 20, "c.c.c: expected object, got 1."), (2, 5, "c: expected object"), (9, 40, "fits the")],
)
def test_deep_arguments_under_a_recursive_choice_are_rejected_promptly(kinds, depth, words):
    fields = [{"c": {"$ref": "#"}, "kind": {"const": kind}} for kind in range(kinds)]
    schema = {"anyOf": [{"type": "object", "properties": each} for each in fields]}
    arguments = jsontext.parse('{"c":' * depth + "1" + "}" * depth)
    answer = Mock(definition(inputSchema=schema)).answer("add", arguments)
    assert answer.rule == "schema"
    assert words in text_of(answer.result)


nested = st.recursive(
    st.sampled_from([0, False, "x", [0]]),
    lambda inner: st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=5,
)
fields = st.dictionaries(st.sampled_from("abc"), nested)


def holds(value, part):
    if isinstance(part, dict) and isinstance(value, dict):
        return all(key in value and holds(value[key], part[key]) for key in part)
    return repr(value) == repr(part)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(fields, unique_by=canonical), fields)
def test_the_first_included_response_in_the_file_answers(parts, arguments):
    responses = [{"argsInclude": part, "result": 1} for part in parts]
    answer = Mock(definition(*responses, inputSchema={})).answer("add", arguments)
    included = (index for index, part in enumerate(parts) if holds(arguments, part))
    assert answer.response_index == next(included, None)
