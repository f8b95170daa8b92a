import json
import re

import jsonschema
import pytest

from mcpeak.files import load_json
from mcpeak.mock.answers import load_mock
from mcpeak.mock.cards import Tool, check_response
from mcpeak.mock.definition import SCHEMA_FILE, check_definition, likely_typos
from mcpeak.mock.responses import slot
from mcpeak.problems import InvalidFile
from mcpeak_recorder.base.jsonpath import format_path
from mcpeak_recorder.base.jsontext import parse
from tests.support.commands import ROOT
from tests.support.mocks import ADD, EVERY_FEATURE, SUM_SCHEMA, definition, save

MANUAL = (ROOT / "docs/mocks.md").read_text(encoding="utf-8")


def problems(document):
    return {format_path(problem.path): problem.message for problem in check_definition(document)}


@pytest.mark.parametrize(
    "document",
    [
        {"tools": []},
        EVERY_FEATURE,
        load_json(ROOT / "tests/conformance/tools.mock.json", "definition"),
        json.loads(re.findall("```json(.*?)```", MANUAL, re.DOTALL)[0]),
        {"$schema": "mock.schema.json", "note": 1, "tools": [ADD | {"icons": []}]},
        definition({"args": {"a": "breaks the schema"}, "result": None, "note": "kept"}),
        definition({"args": {"a": 1}, "result": 1}, {"args": {"a": True}, "result": 2}),
        definition({"args": {}, "result": 1}, {"argsInclude": {}, "result": 2}, {"result": 3}),
        definition({"result": "Too big", "isError": True}, outputSchema=SUM_SCHEMA),
        definition({"result": "3", "structuredContent": {"sum": 3}}, outputSchema=SUM_SCHEMA),
    ],
)
def test_valid_definitions_also_fit_the_published_schema(document):
    assert problems(document) == {}
    jsonschema.validate(document, load_json(SCHEMA_FILE, "schema"))


@pytest.mark.parametrize(
    ("document", "path", "words"),
    [
        ([], "", "expected an object"),
        ({}, "tools", "a list of tools"),
        ({"tools": [], "responses": {}}, "responses", "a list of responses"),
        ({"tools": ["add"]}, "tools[0]", "expected an object"),
        ({"tools": [{"inputSchema": {}}]}, "tools[0].name", "missing"),
        ({"tools": [{"name": "a"}]}, "tools[0].inputSchema", "missing"),
        ({"tools": [ADD, ADD]}, "tools[1].name", "another tool"),
        (definition(description=3), "tools[0].description", "expected a string"),
        (definition(inputSchema={"type": "array"}), "tools[0].inputSchema.type", '"object"'),
        (definition(inputSchema={"required": "a"}), "tools[0].inputSchema.required", "array"),
        (
            definition(inputSchema=parse('{"required": 1e999}')),
            "tools[0].inputSchema.required",
            "array",
        ),
        (definition(outputSchema={"$ref": "#/nowhere"}), "tools[0].outputSchema", "nowhere"),
        ({"tools": [], "responses": [3]}, "responses[0]", "expected an object"),
        (definition({"tool": [], "result": 1}), "responses[0].tool", "expected a string"),
        (definition({"tool": "ad", "result": 1}), "responses[0].tool", 'Did you mean "add"?'),
        (definition({}), "responses[0].result", "give a result"),
        (definition({"args": [1], "result": 1}), "responses[0].args", "object"),
        (definition({"isError": "true", "result": 1}), "responses[0].isError", "true or false"),
        (definition({"delayMs": -1, "result": 1}), "responses[0].delayMs", "at least 0"),
        (definition({"content": [], "result": 1}), "responses[0].content", "not both"),
        (
            definition({"args": {}, "argsInclude": {}, "result": 1}),
            "responses[0].argsInclude",
            "not both",
        ),
        (
            definition({"content": [{"type": "image", "data": "AA=="}]}),
            "responses[0].content[0].mimeType",
            "missing",
        ),
        (
            definition({"result": {"sum": "3"}}, outputSchema=SUM_SCHEMA),
            "responses[0].result.sum",
            'breaks outputSchema: expected number, got "3"',
        ),
        (
            definition({"content": []}, outputSchema=SUM_SCHEMA),
            "responses[0].structuredContent",
            "outputSchema",
        ),
    ],
)
def test_each_problem_points_at_its_field(document, path, words):
    found = problems(document)
    assert list(found) == [path]
    assert words in found[path]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"args": {"a": 1, "b": 2}}, {"args": {"b": 2.0, "a": 1}}),
        ({"args": {}}, {"args": None}),
        ({"argsInclude": {"a": 1}}, {"argsInclude": {"a": 1}}),
        ({}, {}),
    ],
)
def test_equal_claims_are_duplicates(first, second):
    (problem,) = check_definition(definition(first | {"result": 1}, second | {"result": 2}))
    assert problem.path[:2] == ("responses", 1)
    assert problem.message.startswith("responses[0] already")
    assert slot(first) == slot(second)


def test_all_problems_are_listed(tmp_path):
    broken = [{"args": {"a": n}, "result": 1, "isError": "no"} for n in range(200)]
    with pytest.raises(InvalidFile, match="has 201 problems"):
        load_mock(save(tmp_path, definition(*broken, description=1)))


def test_one_card_is_checked_alone():
    tool = Tool(ADD | {"outputSchema": SUM_SCHEMA})
    (problem,) = check_response({"tool": "add", "result": {}}, {tool.name: tool})
    assert problem.path == ("result", "sum")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    document = definition({"result": "맑음"})
    path = tmp_path / "a.json"
    text = json.dumps(document, indent=1, ensure_ascii=False)
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert load_mock(path).answer("add", {"a": 1, "b": 2}).result["content"][0]["text"] == "맑음"


def test_misspelt_keys_are_noticed_and_notes_are_not():
    responses = [{"note": "x", "source": "y", "comment": "z"}, {"arguments": {}, "is_error": True}]
    assert list(map(str, likely_typos(responses))) == [
        'responses[1].arguments: this key has no effect. Did you mean "args"?',
        'responses[1].is_error: this key has no effect. Did you mean "isError"?',
    ]


def test_a_definition_that_the_first_release_exported_answers_as_it_did():
    mock = load_mock(ROOT / "tests/mock/exported-by-0.1.0.mock.json")
    calls = {"city": "서울"}, {"city": "Map"}, {"city": "Oslo", "password": "any"}
    assert [mock.answer("weather", call).result["content"] for call in calls] == [
        [{"type": "text", "text": '{"tempC":21.5}'}],
        [{"type": "image", "mimeType": "image/png", "data": "aGk="}],
        [{"type": "text", "text": "No such city"}],
    ]
