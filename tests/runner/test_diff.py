import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsondiff import ABSENT, differences
from mcpeak_recorder.base.jsonpath import format_path, parse_pattern

VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, "", "1"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["a", "0", "*", "a.b", '"]', "", "서울"]), inner, max_size=3
        )
    ),
    max_leaves=8,
)


def test_finds_changed_missing_and_extra_values():
    assert differences(
        {"a": [1, 2], "b": True, "c": 1}, {"d": None, "c": 1.0, "b": 1, "a": [1]}
    ) == [
        (("a", 1), 2, ABSENT),
        (("b",), True, 1),
        (("d",), ABSENT, None),
    ]


def test_ignores_paths_with_wildcards():
    expected = {"items": [{"at": 1, "n": 1}, {"n": 2}], "by": {"x": {"id": 1}}}
    actual = {"items": [{"at": 5, "n": 1}, {"at": 6, "n": 3}], "by": {"x": {"id": 2}}}
    assert differences(expected, actual, ["items[*].at", "by.*.id"]) == [(("items", 1, "n"), 2, 3)]


@pytest.mark.parametrize("text", ["", ".a", "a.", "a[", "a[x]", "a[0]b", '["\\x"]'])
def test_refuses_a_malformed_path(text):
    with pytest.raises(ValueError):
        parse_pattern(text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VALUES, VALUES)
def test_agrees_with_the_canonical_form_and_its_paths_can_be_ignored(left, right):
    found = differences([left], [right])
    assert (not found) == (canonical(left) == canonical(right))
    paths = [format_path(difference.path) for difference in found]
    assert list(map(parse_pattern, paths)) == [difference.path for difference in found]
    assert not differences([left], [right], paths)
