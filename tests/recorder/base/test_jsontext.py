import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None)
@given(values)
def test_what_is_written_reads_back(value):
    beside_a_spelled_number = jsontext.pretty([jsontext.parse("1.10"), value])
    plain = json.dumps([1.1, value], indent=2, ensure_ascii=False)
    assert beside_a_spelled_number == plain.replace("1.1", "1.10", 1)
    assert jsontext.parse(jsontext.encode(value)) == value
    assert canonical(json.loads(canonical(value))) == canonical(value)


def test_number_spelling_key_order_and_lone_surrogates_survive():
    text = rb'{"z":1.10,"9":1e3,"a":[-0,1E+2,0.10000000000000000001,1e999],"s":"\ud800"}'
    assert jsontext.encode(jsontext.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a":NaN}', "NaN is not"),
        ('{"a":1,"b":2,"b":3}', '"b" appears twice'),
        ("[" * 129 + "]" * 129, "128 levels"),
        ("[" * 200_000, "128 levels"),
    ],
    ids=["nan", "repeat", "deep", "very deep"],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        jsontext.parse(text, unique_keys=True)


def test_nesting_at_the_limit_is_read():
    text = "[" * 128 + "]" * 127 + ",[]]"
    assert jsontext.compact(jsontext.parse(text)) == text


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        ('{"a":1,"b":2}', '{"b":2.0,"a":1}', True),
        ("1.10", "1.1", True),
        ("-0", "0.0", True),
        ("[1,2]", "[2,1]", False),
        ("true", "1", False),
        ('"1"', "1", False),
    ],
)
def test_canonical_form(left, right, equal):
    assert (canonical(jsontext.parse(left)) == canonical(jsontext.parse(right))) is equal


def test_depth_is_told_without_parsing():
    text = '[{"a": ["[[[["]}, [], []]'
    assert (jsontext.is_deeper_than(text, 2), jsontext.is_deeper_than(text, 3)) == (True, False)


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        ("0.100000000000000001", "0.100000000000000002", False),
        ("0.100000000000000001", "0.1", False),
        ("12345678901234568.99", "12345678901234567.89", False),
        ("1e-99999999", "0", False),
        ("1e999", "2e999", False),
        ("1.10", "1.1", True),
        ("1e3", "1000", True),
        ("12345678901234567890.0", "12345678901234567890", True),
        ("0.100000000000000001", "1.00000000000000001e-1", True),
    ],
)
def test_numbers_are_equal_by_their_exact_value(left, right, equal):
    left, right = (jsontext.parse(f'{{"b":[{number}],"a":"é"}}') for number in (left, right))
    assert (left == right, canonical(left) == canonical(right)) == (equal, equal)
