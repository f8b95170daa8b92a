import pytest

from mcpeak_recorder.base.errors import UserError

NUMBER = {"type": "number", "minimum": 0}


@pytest.mark.parametrize(
    ("rule", "place"),
    [
        ({"type": "integer"}, "properties.n:"),
        ({"type": ["integer", "null"]}, "properties.n:"),
        ({"type": "array", "items": NUMBER}, "properties.n.items:"),
        ({"anyOf": [{"type": "string"}, NUMBER]}, "properties.n.anyOf[1]:"),
        ({"properties": {"maximum": NUMBER}}, "properties.n.properties.maximum:"),
        ({"$ref": "#/properties/n/$defs/a", "$defs": {"a": NUMBER}}, "$defs.a:"),
    ],
)
def test_a_number_without_a_maximum_is_refused(declare, rule, place):
    with pytest.raises(UserError, match="needs a `maximum`") as error:
        declare(lambda call: None, {"properties": {"n": rule}})
    assert place in str(error.value)


@pytest.mark.parametrize("bound", [{"maximum": 9}, {"exclusiveMaximum": 9}, {"enum": [1, 2]}])
def test_any_upper_bound_will_do(declare, bound):
    act = declare(lambda call, n: n, {"properties": {"n": NUMBER | bound}})
    assert act(n=2) == {"ok": True, "result": 2}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"schema": {"properties": {"apiKey": {"type": "string"}}}}, "credential is no parameter"),
        ({"schema": {"properties": {"a": {"default": "7/lime+ab9Q"}}}}, "holds a credential"),
        ({"schema": {"properties": {"task_id": {}}}}, "the adapter adds it"),
        ({"schema": {"type": "strung"}}, "type"),
        ({"schema": {"type": "array"}}, 'must be "object"'),
        ({"name": "two words"}, "ASCII letters"),
        ({"retries": 100}, "0 to 5"),
        ({"timeout": float("inf")}, "at most 3600"),
    ],
)
def test_bad_declarations_are_refused(declare, options, cause):
    with pytest.raises(UserError, match=cause):
        declare(lambda call: None, **options)


def test_a_name_is_declared_once(declare):
    declare(lambda call: None)
    with pytest.raises(UserError, match="declared twice"):
        declare(lambda call: None)


def test_the_listing_comes_from_the_function(adapter):
    @adapter.tool({"properties": {"page_token": {"type": "string"}}}, writes=True)
    def restock(call):
        """Order what is missing."""

    [tool] = adapter.list_tools()
    assert (tool["name"], tool["description"]) == ("restock", "Order what is missing.")
    assert list(tool["inputSchema"]["properties"]) == ["page_token", "task_id"]
    assert tool["annotations"] == {"readOnlyHint": False, "destructiveHint": True}
