"""States, sequences, templates, defaults, resources and prompts, without a transport."""

import pytest

from mcpeak.mock.answers import Mock
from mcpeak.mock.definition import check_definition
from mcpeak.mock.state import State
from tests.support.mocks import EVERY_FEATURE, SUM_SCHEMA, definition, text_of

ONE = {"a": 1, "b": 1}


def texts(document, *calls):
    mock, state, seen = Mock(document), State(), []
    for arguments in calls:
        answer = mock.answer("add", arguments, state)
        seen.append(text_of(answer.result))
        state = answer.state
    return seen


def test_a_response_with_a_state_beats_a_closer_one_without():
    exact = {"args": ONE, "result": "exact", "nextState": "down"}
    document = definition(exact, {"state": "down", "result": "down"})
    assert texts(document, ONE, ONE) == ["exact", "down"]


def test_a_miss_names_the_state_that_it_lacks():
    later = {"args": ONE, "state": "ready", "result": 1}
    document = definition(later, {"args": {"a": 2, "b": 2}, "result": 2, "nextState": "ready"})
    assert 'only in the state "ready"' in texts(document, ONE)[0]


def test_an_invalid_call_advances_no_sequence():
    document = definition({"sequence": [{"result": "one"}, {"result": "two"}]})
    assert texts(document, {}, ONE, ONE, ONE)[1:] == ["one", "two", "two"]


def test_a_template_keeps_types_and_never_reads_what_it_filled_in():
    result = {"a": "{{args.a}}", "both": "{{args.a}} {{args.note}}", "ci": "${{ github.sha }}"}
    schema = {"properties": {"a": {}, "note": {}}}
    document = definition({"template": True, "result": result}, inputSchema=schema)
    assert texts(document, {"a": [1], "note": '"{{args.a}}'}) == [
        '{"a":[1],"both":"[1] \\"{{args.a}}","ci":"${{ github.sha }}"}'
    ]
    assert texts(definition({"result": "{{args.a}}"}), ONE) == ["{{args.a}}"]


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ({"result": {"sum": "{{args}}"}}, "breaks its outputSchema"),
        ({"isError": True, "content": [{"type": "text", "text": "{{args.a}}"}]}, "1"),
    ],
)
def test_a_filled_template_is_held_to_what_clients_accept(response, words):
    document = definition(response | {"template": True}, outputSchema=SUM_SCHEMA)
    assert words in texts(document, ONE)[0]


@pytest.mark.parametrize(
    ("registered", "sent", "rule"),
    [
        ({}, {"page": 1}, "exact"),
        ({"page": 1}, {}, "exact"),
        ({"by": {}}, {"by": {"order": "up"}}, "exact"),
        ({}, {"page": 2}, "miss"),
    ],
)
def test_an_argument_at_its_default_equals_one_left_out(registered, sent, rule):
    fields = {"page": {"default": 1}, "by": {"$ref": "#/$defs/by"}}
    schema = {"properties": fields, "$defs": {"by": {"properties": {"order": {"default": "up"}}}}}
    mock = Mock(definition({"args": registered, "result": 1}, inputSchema=schema))
    assert mock.answer("add", sent).rule == rule


def test_a_response_beats_the_content_of_a_resource_template():
    own = {"resource": "issue://n/8", "result": "Locked"}
    mock = Mock(EVERY_FEATURE | {"responses": [own]})
    results = [mock.perform("resources/read", f"issue://n/{n}", {}).result for n in ("a%20b", 8)]
    assert [result["contents"][0]["text"] for result in results] == ["Issue a b", "Locked"]


def test_a_prompt_needs_its_arguments():
    assert "tone" in Mock(EVERY_FEATURE).perform("prompts/get", "reply", {}).fault["message"]


@pytest.mark.parametrize(
    ("responses", "words"),
    [
        ([{"result": 1, "nextState": "closed"}, {"state": "clsoed", "result": 2}], 'mean "closed"'),
        ([{"state": "a", "result": 1, "nextState": "a"}], "cannot be reached"),
        (
            [{"result": 1, "nextState": "a"}, {"args": {}, "result": 1, "nextState": ""}],
            "nextState",
        ),
        ([{"template": True, "result": "{{args.c}}"}], "names no argument"),
        ([{"template": True, "result": "{{a}}"}], "Write {{args.a}}"),
        ([{"sequence": []}], "not empty"),
        ([{"sequence": [{"result": 1}], "result": 2}], "not both"),
        ([{"fault": "crash"}], "hang"),
        ([{"result": 1, "elicit": {"message": "Sure?"}}], "requestedSchema"),
    ],
)
def test_validation(responses, words):
    (problem,) = check_definition(definition(*responses))
    assert words in str(problem)
