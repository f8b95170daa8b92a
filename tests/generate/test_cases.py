import json

import pytest

from mcpeak.generate.suite import generate_suite
from tests.support.contracts import inputs_by_id, judged, tool_with

TEXT = {"type": "string"}
INTEGER = {"type": "integer"}


def values_for(schema, **keywords):
    """What each case sends as the one required field, by the middle of its id."""
    inputs = inputs_by_id(judged([tool_with({"x": schema}, **keywords)]).suite)
    return {id.removeprefix("t-"): arguments.get("x") for id, arguments in inputs.items()}


def test_one_required_string_gives_three_cases():
    suite = judged([tool_with({"city": TEXT}, name="get_weather")]).suite
    assert inputs_by_id(suite) == {
        "get-weather-success": {"city": "London"},
        "get-weather-missing-city": {},
        "get-weather-type-city": {"city": ["London"]},
    }


def test_ids_follow_the_field_and_the_rule():
    fields = {
        "days": INTEGER | {"minimum": 1, "maximum": 7},
        "unit_system": {"enum": ["metric", "imperial"]},
    }
    inputs = inputs_by_id(judged([tool_with(fields, ["days"], additionalProperties=False)]).suite)
    assert inputs == {
        "t-success": {"days": 1},
        "t-missing-days": {},
        "t-type-days": {"days": "wrong-type"},
        "t-range-lower-days": {"days": 0},
        "t-bound-upper-days": {"days": 7},
        "t-range-upper-days": {"days": 8},
        "t-type-days-fraction": {"days": 1.5},
        "t-branch-with-unit-system": {"days": 1, "unit_system": "metric"},
        "t-branch-enum-unit-system-last": {"days": 1, "unit_system": "imperial"},
        "t-enum-unit-system": {"days": 1, "unit_system": "not-in-enum"},
        "t-undeclared": {"days": 1, "undeclaredField": 1},
    }


DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
ARRAY, OBJECT = {"type": "array"}, {"type": "object"}
FEATURES = {
    "exclusive limits": (
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 10},
        {"bound-lower-x": 0.01, "range-lower-x": 0, "bound-upper-x": 9.99, "range-upper-x": 10},
    ),
    "multiples": (
        INTEGER | {"multipleOf": 5, "minimum": 7, "maximum": 22},
        {
            "success": 10,
            "range-lower-x": 5,
            "bound-upper-x": 20,
            "range-upper-x": 25,
            "multiple-x": 11,
        },
    ),
    "multiples that floats deny": (
        {"type": "number", "multipleOf": 0.1, "maximum": 0.7},
        {"success": 0.5},
    ),
    "lengths": (
        TEXT | {"minLength": 2, "maxLength": 8},
        {"bound-lower-x": "ex", "length-lower-x": "e", "length-upper-x": "exampleaa"},
    ),
    "a pattern with a length": (
        TEXT | {"pattern": "^[A-Z]+-[0-9]$", "maxLength": 5},
        {
            "success": "A-1",
            "bound-upper-x": "AAA-1",
            "length-upper-x": "AAAA-1",
            "pattern-x": "!-1",
        },
    ),
    "another script": (TEXT | {"pattern": "^[가-힣]{2}$"}, {"success": "가가"}),
    "a backreference": (TEXT | {"pattern": r"^([0-9])-\1$"}, {"success": "1-1"}),
    "a format": (TEXT | {"format": "date"}, {"success": "2024-01-01", "type-x": ["wrong-type"]}),
    "a type list": ({"type": ["null", "integer"]}, {"success": 1, "branch-variant-x-null": None}),
    "a broken default": (INTEGER | {"default": "ten", "minimum": 3}, {"success": 3}),
    "a default": (INTEGER | {"default": 10}, {"success": 10}),
    "an example": (TEXT | {"examples": [4, "Oslo"], "default": "Rome"}, {"success": "Oslo"}),
    "an example in prose": (
        TEXT | {"description": "A zone (e.g., 'Asia/Seoul')"},
        {"success": "Asia/Seoul"},
    ),
    "allOf": (
        {"allOf": [{"type": "number", "minimum": 2.5}, INTEGER | {"maximum": 4}]},
        {"success": 3, "range-upper-x": 5},
    ),
    "oneOf that overlaps": ({"oneOf": [INTEGER, INTEGER | {"maximum": 2}]}, {"success": 3}),
    "not": (INTEGER | {"not": {"enum": [1, 2]}}, {"success": 3}),
    "a tuple": (
        ARRAY | {"prefixItems": [INTEGER, {"type": "boolean"}], "minItems": 2, "maxItems": 2},
        {"success": [1, False], "type-x-1": [1, "wrong-type"], "items-lower-x": [1]},
    ),
    "unique items": (
        ARRAY | {"items": INTEGER, "minItems": 3, "uniqueItems": True},
        {"success": [1, 2, 3], "unique-x": [1, 2, 1]},
    ),
    "unique objects": (
        ARRAY
        | {"items": tool_with({"n": INTEGER})["inputSchema"], "minItems": 2, "uniqueItems": True},
        {"success": [{"n": 1}, {"n": 2}], "missing-x-0-n": [{}, {"n": 2}]},
    ),
    "contains": (ARRAY | {"items": INTEGER, "contains": {"minimum": 9}}, {"success": [9]}),
    "a map": (
        OBJECT | {"additionalProperties": INTEGER, "propertyNames": {"pattern": "^k$"}},
        {"success": {}, "branch-with-x-k": {"k": 1}, "type-x-k": {"k": "wrong-type"}},
    ),
    "patterned keys": (
        OBJECT
        | {
            "patternProperties": {"^n_": INTEGER},
            "additionalProperties": False,
            "minProperties": 1,
        },
        {"success": {"n_": 1}, "fields-lower-x": {}},
    ),
    "dependent fields": (
        OBJECT | {"properties": {"a": INTEGER, "b": INTEGER}, "dependentRequired": {"a": ["b"]}},
        {"branch-with-x-a": {"a": 1, "b": 1}, "missing-x-b": {"a": 1}},
    ),
    "a condition": (
        tool_with({"on": {"type": "boolean"}, "n": INTEGER}, ["on"])["inputSchema"]
        | {"if": {"properties": {"on": {"const": True}}}, "then": {"required": ["n"]}},
        {"success": {"on": False}, "missing-x-n": {"on": True}},
    ),
    "a required recursion": (
        {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
        {"success": None, "branch-variant-x-object": {"x": None}},
    ),
}


@pytest.mark.parametrize(("schema", "expected"), FEATURES.values(), ids=FEATURES)
def test_schema_feature(schema, expected):
    values = values_for(schema)
    assert {id: values.get(id, "absent") for id in expected} == expected


def test_a_choice_of_required_fields():
    either = {"oneOf": [{"required": ["id"]}, {"required": ["name"]}]}
    inputs = inputs_by_id(judged([tool_with({"id": INTEGER, "name": TEXT}, [], **either)]).suite)
    assert inputs["t-success"] == {"id": 1}
    assert inputs["t-branch-variant-object"] == {"name": "example"}
    assert inputs["t-missing-id"] == {}
    assert inputs["t-type-name"] == {"name": ["example"]}


def test_older_drafts():
    pair = values_for(ARRAY | {"items": [TEXT, INTEGER], "additionalItems": False}, **DRAFT_7)
    assert pair["type-x-1"] == ["example", "wrong-type"]
    positive = values_for(INTEGER | {"minimum": 1, "exclusiveMinimum": True}, **DRAFT_4)
    assert (positive["success"], positive["range-lower-x"]) == (2, 1)


@pytest.mark.parametrize("junk", [{"required": True}, {"allOf": 1}, {"minLength": "3"}])
def test_keywords_that_the_validator_ignores_may_hold_anything(junk):
    tool = tool_with({"x": ARRAY | {"prefixItems": [junk]}, "y": TEXT}, **DRAFT_7)
    assert "t-type-y" in inputs_by_id(judged([tool]).suite)


def test_a_recursive_union_takes_its_way_out():
    expression = {"$ref": "#/$defs/expression"}
    operations = [
        tool_with({"op": {"const": op}, "left": expression, "right": expression})["inputSchema"]
        for op in "abcdefghijklmnop"
    ]
    values = values_for(expression, **{"$defs": {"expression": {"oneOf": [*operations, INTEGER]}}})
    assert values["success"] == 1
    assert values["branch-variant-x-p"] == {"op": "p", "left": 1, "right": 1}


def doubling(levels, required):
    def link(level):
        return {"$ref": f"#/$defs/{level}"}

    definitions = {
        str(level): tool_with({"a": link(level + 1), "b": link(level + 1)}, required)["inputSchema"]
        for level in range(levels)
    }
    return tool_with({"x": link(0)}, name="huge", **{"$defs": definitions | {str(levels): TEXT}})


@pytest.mark.parametrize(
    "tool",
    [
        tool_with({"x": INTEGER | {"minimum": 2, "maximum": 1}}, name="huge"),
        tool_with({"x": {"$ref": "#"}}, name="huge"),
        tool_with({"x": {"type": "text"}}, name="huge"),
        tool_with({"x": {"$ref": "other.json"}}, name="huge"),
        tool_with({"x": TEXT | {"minLength": 10**12}}, name="huge"),
        tool_with({"x": ARRAY | {"minItems": 10**12}}, name="huge"),
        tool_with({"x": TEXT | {"pattern": "^a{900}$", "maxLength": 5}}, name="huge"),
        tool_with(
            {"x": {"allOf": [*({"anyOf": [{}, {}]} for _ in range(2000)), False]}}, name="huge"
        ),
        doubling(40, ["a", "b"]),
        doubling(500, ["a"]),
        {"name": "huge", "annotations": {"readOnlyHint": True}},
    ],
)
def test_a_tool_that_cannot_be_satisfied_is_reported_and_the_rest_go_on(tool):
    suite, notes, coverage = generate_suite([tool, tool_with({})])
    assert list(inputs_by_id(suite)) == ["t-success"]
    assert [row.cases for row in coverage] == [0, 1]
    assert notes[0].startswith("huge: ") and "has no cases" in notes[0]


def test_shared_definitions_do_not_multiply_the_cases():
    suite, notes, _ = judged([doubling(40, [])])
    assert len(suite["cases"]) < 150
    assert notes[0].startswith("huge: too deep or too often used for cases inside them: x.b.b, ")


def test_vast_limits_are_counted_as_not_covered():
    _, _, (coverage,) = judged([tool_with({"x": TEXT | {"maxLength": 10**9}})])
    assert str(coverage) == "t: 3 cases (success 1/1, missing 1/1, type 1/1, bound 0/1, length 0/1)"


def test_rules_without_a_case_are_named():
    tool = tool_with({"day": TEXT | {"format": "date"}, "x": TEXT | {"maxLength": 10**9}})
    _, notes, (coverage,) = judged([tool])
    assert coverage.rules["format"] == (0, 1)
    assert [note.rpartition(": ")[2] for note in notes[1:]] == [
        "t-format-day.",
        "t-bound-upper-x, t-length-upper-x.",
    ]


def test_the_order_of_keywords_changes_nothing():
    tags = ARRAY | {"items": TEXT, "uniqueItems": True}
    tool = tool_with({"tags": tags}, additionalProperties=False, **DRAFT_7)
    suite, notes, _ = judged([tool])
    assert {"t-undeclared", "t-unique-tags"} <= inputs_by_id(suite).keys()
    assert "Zod 3" in notes[1]
    assert judged([json.loads(json.dumps(tool, sort_keys=True))]).suite == suite


def test_names_that_slug_alike_get_different_ids():
    tools = [tool_with({}, name=name) for name in ("a_b", "a-b", "날씨", "!", "{}")]
    ids = list(inputs_by_id(judged(tools).suite))
    assert ids == ["a-b-success", "a-b-success-2", "날씨-success", "success", "success-2"]


def test_destructive_tools_get_no_calls_unless_asked():
    erase = tool_with({"path": TEXT}, name="erase") | {"annotations": {"destructiveHint": True}}
    plain = tool_with({}, name="plain") | {"annotations": {"title": "Plain"}}
    suite, notes, _ = judged([erase, plain])
    assert list(inputs_by_id(suite)) == ["plain-success"]
    assert [note.rpartition(": ")[2] for note in notes] == ["erase.", "plain."]
    assert len(judged([erase], include_destructive=True).suite["cases"]) == 3
    assert inputs_by_id(judged([erase]).suite) == {"listed": None}


def test_the_output_schema_is_part_of_the_contract():
    output = tool_with({"tempC": INTEGER})["inputSchema"]
    tools = [
        tool_with({}) | {"outputSchema": output},
        tool_with({}, name="u") | {"outputSchema": output | {"x-a": 1}},
    ]
    first, second = judged(tools).suite["cases"]
    assert first["assertions"][1] == {"type": "structuredContentMatchesSchema", "schema": output}
    assert len(second["assertions"]) == 1


def test_the_tools_are_left_as_they_were():
    tools = [tool_with({"x": schema}, name=name) for name, (schema, _) in FEATURES.items()]
    before = json.dumps(tools)
    generate_suite(tools)
    assert json.dumps(tools) == before
