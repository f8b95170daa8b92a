import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpeak_dashboard.forms.offers import Offer
from mcpeak_dashboard.forms.schema_form import SchemaForm
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.errors import UserError

TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "$defs": {
        "Unit": {"enum": ["C", "F"]},
        "Cat": {"properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}}},
        "Dog": {"properties": {"kind": {"const": "dog"}, "name": TEXT}},
        "Tree": {
            "type": "object",
            "properties": {"a": {"$ref": "#/$defs/Tree"}},
            "required": ["a"],
        },
    },
    "properties": {
        "a": {"anyOf": [{"type": "null"}, TEXT, {"type": "number"}]},
        "unit": {"allOf": [{"$ref": "#/$defs/Unit"}], "description": "Of degrees."},
        "pet": {"oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}]},
        "tags": {"type": "array", "items": TEXT},
        "pair": {"prefixItems": [{"type": "boolean"}, {"$ref": "#/$defs/Unit"}]},
        "tree": {"$ref": "#/$defs/Tree"},
        "a/b:as": True,
    },
}
KEYS = st.sampled_from([*SCHEMA["properties"], "kind", "lives", "name", "other"])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, "", " ", "C", "cat", "dog", "1", "a\nb", "a\r\n", "\ud800"])
    | st.sampled_from(["1.10", "1e3", "12345678901234567890123"]).map(jsontext.parse),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


def member(question, *labels):
    for label in labels:
        question = next(each for each in question.members if each.label == label)
    return question


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_arguments_go_from_json_to_the_form_and_back_unchanged(value):
    fields = {"f:as": "json", "f:was": "json", "f": jsontext.pretty(value)}
    for variant, kind in (("object0", "object"), ("json", "json")):
        fields["f:as"] = variant
        SchemaForm(SCHEMA, "f", fields)
        form = SchemaForm(SCHEMA, "f", fields)
        assert form.root.variant.kind == kind
        assert canonical(form.value()) == canonical(value)


def test_references_unions_and_lists_get_controls_of_their_own():
    form = SchemaForm(SCHEMA, "f", {})
    form.fill({"a": "", "unit": "F", "pet": {"kind": "dog", "name": "Rex"}, "pair": [False, "C"]})
    assert member(form.root, "a").variant.kind == "empty"
    assert member(form.root, "unit").variant.choices == (('"C"', "C"), ('"F"', "F"))
    assert member(form.root, "unit").description == "Of degrees."
    assert member(form.root, "pet").variant.label == 'kind: "dog"'
    assert member(form.root, "pet", "name").text == "Rex"
    assert [item.variant.label for item in member(form.root, "pair").members] == [
        "boolean",
        "choice",
    ]


def test_a_schema_that_requires_itself_gives_a_finite_form():
    form = SchemaForm(SCHEMA, "f", {"f/tree:as": "object0"})
    assert form.value() == {"tree": {"a": {"a": {"a": {}}}}}


@pytest.mark.parametrize(
    "fields",
    [
        {"f/tags:as": "json", "f/tags:was": "json", "f/tags": '["a",]'},
        {"f/a:as": "number2", "f/a": "soon"},
        {"f:more": "[]"},
        {"f/unit": '"C"', "f:more": '{"unit": "F"}'},
    ],
)
def test_what_cannot_be_read_is_neither_sent_nor_lost_by_a_switch(fields):
    typed = dict(fields)
    fields["f:as"] = "json"
    form = SchemaForm(SCHEMA, "f", fields)
    assert form.root.variant.kind == "object" and typed.items() <= fields.items()
    with pytest.raises(UserError, match="Fix that field"):
        form.value()


@pytest.mark.parametrize("schema", [{"type": 3}, None, {"$ref": "#/nowhere"}, False])
def test_a_schema_that_gives_no_form_takes_json(schema):
    assert SchemaForm(schema, "f", {"f": '{"a": 1}'}).value() == {"a": 1}


def test_a_long_list_is_asked_for_as_json():
    form = SchemaForm(SCHEMA, "f", {})
    form.fill(value := {"tags": list(map(str, range(5000)))})
    assert member(form.root, "tags").variant.kind == "json" and form.value() == value


@pytest.mark.parametrize(
    ("template", "uri"),
    [
        ("x:{hello}", "x:Hello%20World%21"),
        ("x:{+path}/here", "x:/foo/bar/here"),
        ("x:{/var,x}{.var}", "x:/value/1024.value"),
        ("x:{?x,gone,var}", "x:?x=1024&var=value"),
        ("x:{;x}{#path}", "x:;x=1024#/foo/bar"),
    ],
)
def test_a_uri_template_is_filled_as_rfc_6570_shows(template, uri):
    values = {"var": "value", "hello": "Hello World!", "path": "/foo/bar", "x": "1024"}
    assert Offer.of("resourceTemplates", {"uriTemplate": template}).operation(values).name == uri
