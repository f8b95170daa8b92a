import copy
import json

import jsonschema
import pytest

from mcpeak.model.suite import Suite, load_suite_json
from mcpeak.model.suite_format import check_suite
from mcpeak.model.target import Target
from mcpeak.problems import InvalidFile
from tests.support.commands import ROOT
from tests.support.suites import SUCCEEDS, call, equals, listing, matches, run_cases, suite_of

PUBLISHED = jsonschema.Draft202012Validator(
    json.loads((ROOT / "mcpeak/schemas/suite.schema.json").read_text())
)
STRUCTURED = matches(True, "structuredContentMatchesSchema")
COMPLETE = {"$schema": "suite.schema.json", "approval": {"by": "x"}} | suite_of(
    listing("listed", "say"),
    call("all", "say", {}, SUCCEEDS, equals(None, "a[*].b"), matches({}), STRUCTURED, timeoutMs=5),
)


def problems(suite):
    return [str(problem) for problem in check_suite(suite)]


def test_lists_every_problem_with_its_place():
    suite = suite_of(
        call("a", "say", {}, {"type": "isErorr"}, equals(1, "a..b"), timeout=5),
        call("a", "say", {}, {"type": "toolExists", "tool": "say"}, {"type": "isError"}),
        "b",
    )
    assert problems(suite | {"schemaVersion": True}) == [
        "schemaVersion: expected 1, got true.",
        "cases[0].assertions[0].type: expected one of toolExists, isError, bodyEquals, "
        "bodyIncludes, bodyMatchesSchema, structuredContentMatchesSchema, textContains, "
        'resultIncludes, failsSafely, httpSent, got "isErorr". Did you mean "isError"?',
        'cases[0].assertions[1].ignore[0]: expected a path such as "items[*].at", got "a..b".',
        'cases[0].timeout: unknown key. Did you mean "timeoutMs"?',
        "cases[1].assertions[1].expected: missing; expected true or false.",
        "cases[1].assertions[0].type: toolExists goes with a listTools operation.",
        'cases[1].id: cases[0] has the id "a" too.',
        'cases[2]: expected an object, got "b".',
    ]


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ({"anyOf": [{"items": {"requird": []}}]}, "anyOf[0].items.requird: unknown schema keyword"),
        ({"properties": {"a": {"stringContains": 1}}}, "a.stringContains: expected a string"),
        ({"type": "text"}, "schema.type: expected"),
        ({"$ref": "#/$defs/none"}, "does not exist"),
    ],
)
def test_checks_the_schemas_of_assertions(schema, problem):
    (found,) = problems(suite_of(call("a", "say", {}, matches(schema))))
    assert problem in found


def test_property_names_and_constants_are_not_keywords():
    schema = {"properties": {"requird": {"const": {"anything": 1}}}}
    assert problems(suite_of(call("a", "say", {}, matches(schema)))) == []


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(child, (*path, step))


def mutants(suite):
    for *parents, last in filter(None, places(suite)):
        for change in ["remove", "add", None, True, 0, 1.0, 1.5, 2**31, "", "listTools", [], {}]:
            mutant = parent = copy.deepcopy(suite)
            for step in parents:
                parent = parent[step]
            if change == "remove":
                del parent[last]
            elif change == "add" and isinstance(parent, dict):
                parent["extra"] = 1
            else:
                parent[last] = change
            yield mutant


def test_the_published_schema_agrees_with_the_check():
    PUBLISHED.check_schema(PUBLISHED.schema)
    assert problems(COMPLETE) == []
    for mutant in mutants(COMPLETE):
        assert PUBLISHED.is_valid(mutant) == (not problems(mutant)), mutant


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_loads_a_file_as_windows_saves_it(tmp_path, encoding):
    suite = suite_of(call("서울", "say"))
    path = tmp_path / "a.json"
    path.write_text(json.dumps(suite, indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert load_suite_json(path) == suite


def test_an_invalid_file_is_named(tmp_path):
    (tmp_path / "a.json").write_text("[]")
    with pytest.raises(InvalidFile, match=r"a\.json has 1 problem"):
        load_suite_json(tmp_path / "a.json")


def test_a_suite_of_the_first_release_means_what_it_meant(mcpeak_mock):
    document = load_suite_json(ROOT / "tests/runner/first-release.json")
    assert Suite.from_json(document).to_json() == document
    schema = {"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}}
    tool = {"name": "create_note", "inputSchema": schema, "outputSchema": {"type": "object"}}
    mock = mcpeak_mock([tool]).on("create_note", {"title": "{{서울}}"}, {"id": 1})
    results, _ = run_cases(*document["cases"], target=Target.of(url=mock.url))
    assert [result.status for result in results] == ["passed"] * 3
