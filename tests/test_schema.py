import pytest

from mcpeak.schema import InvalidSchema, Schema
from mcpeak_recorder.base import jsontext
from tests.support.api import serve_api

PETS = [
    {"properties": {"kind": {"const": "cat"}, "lives": {"maximum": 9}}},
    {"properties": {"kind": {"const": "dog"}}},
]


@pytest.mark.parametrize(
    ("schema", "value", "wording"),
    [
        (
            {"required": ["a b"]},
            "{}",
            '["a b"]: expected a value (the field is required), got none',
        ),
        ({"items": {"type": "string"}}, '["a",1]', "[1]: expected string, got 1"),
        ({"additionalProperties": False}, '{"x":2}', "x: expected no such field, got 2"),
        ({"maximum": 1}, "1.50", "expected at most 1, got 1.5"),
        ({"format": "date"}, '"soon"', 'expected the format "date", got "soon"'),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, "1", "expected string or null, got 1"),
        ({"oneOf": PETS}, '{"kind":"cat","lives":10}', "lives: expected at most 9, got 10"),
        ({"oneOf": [{}, {}]}, "1", "expected a value that fits exactly one alternative, got 1"),
    ],
)
def test_wording(schema, value, wording):
    assert [str(found) for found in Schema(schema).violations(jsontext.parse(value))] == [wording]


def test_a_broken_schema_names_the_place():
    with pytest.raises(InvalidSchema, match=r'properties\.a\.type: expected one of .*got "text"'):
        Schema({"properties": {"a": {"type": "text"}}})


def test_a_reference_is_never_fetched():
    with serve_api(lambda request: {}) as api, pytest.raises(InvalidSchema):
        Schema({"$ref": f"{api.url}/schema.json"})
    assert api.connections == 0


def test_a_huge_value_is_searched_only_up_to_its_first_fault():
    schema = Schema({"items": {"type": "string"}})
    assert len(schema.violations([1] * 1000)) == 50
    assert [str(found) for found in schema.violations(["a", *[1] * 500_000])] == [
        "[1]: expected string, got 1"
    ]


def test_a_schema_that_would_take_long_to_compile_is_refused():
    doubling = "(a)" + "".join(f"(\\{n}\\{n})" for n in range(1, 40))
    with pytest.raises(InvalidSchema, match="more than 30 backreferences"):
        Schema({"pattern": doubling})
    with pytest.raises(InvalidSchema, match="more than 20,000 references"):
        Schema({"$defs": {str(n): {"$ref": f"#/$defs/{n + 1}"} for n in range(20_001)}})
    assert Schema({"allOf": [{"pattern": r"(a)\1"}] * 40}).is_valid("aa")


@pytest.mark.parametrize("keyword", ["const", "maximum"])
def test_numbers_are_held_to_all_their_digits(keyword):
    schema = Schema({keyword: jsontext.parse("0.100000000000000001")})
    assert schema.is_valid(jsontext.parse("0.100000000000000001"))
    [violation] = schema.violations(jsontext.parse("0.100000000000000002"))
    assert violation.message.endswith("0.100000000000000001, got 0.100000000000000002")
