import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonedit import edited

values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.text('a",{[', max_size=2),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("abc:"), inner),
    max_leaves=10,
)
POTS = '{\r\n\t"pots": [\r\n\t\t{"id": 1, "size": 1.50},\r\n\t\t{"id": 2}\r\n\t]\r\n}\r\n'


@settings(derandomize=True, deadline=None)
@given(values, values, st.sampled_from([None, 0, 2, "\t"]))
def test_any_text_can_be_edited_to_hold_any_value(old, new, indent):
    text = json.dumps(old, indent=indent)
    assert json.dumps(json.loads(edited(text, new))) == json.dumps(new)
    assert edited(text, old) == text


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        (lambda pots: pots[0].update(id=7), '"id": 1', '"id": 7'),
        (lambda pots: pots.append({"id": 3}), '{"id": 2}', '{"id": 2},\r\n\t\t{"id": 3}'),
        (lambda pots: pots.pop(0), '{"id": 1, "size": 1.50},\r\n\t\t', ""),
        (lambda pots: pots[1].update(size=2), '{"id": 2}', '{"id": 2, "size": 2}'),
    ],
    ids=["changed", "added", "removed", "new field"],
)
def test_only_what_differs_is_rewritten(change, before, after):
    value = jsontext.parse(POTS)
    change(value["pots"])
    assert edited(POTS, value) == POTS.replace(before, after)
