"""No two generated cases share a name, nor create a thing under one."""

import sys

import pytest
from jsonschema import Draft202012Validator

from mcpeak.generate.suite import generate_suite
from mcpeak.model.references import fill
from mcpeak.model.suite_format import check_suite
from tests.support.contracts import tool_with
from tests.support.suites import run_cases

TEXT = {"type": "string"}
NAME = TEXT | {"minLength": 3, "maxLength": 30, "pattern": "^[a-z0-9.-]+$"}
REFUSES_A_NAME_TWICE = """
from typing import Annotated, Literal
from mcp.server.mcpserver import MCPServer
from pydantic import Field
server, names = MCPServer("repos", log_level="CRITICAL"), set()
@server.tool()
def create_repo(
    name: Annotated[str, Field(max_length=30)], private: bool = False, kind: Literal["a", "b"] = "a"
) -> str:
    assert name not in names
    names.add(name)
    return name
server.run()
"""


def creating(name, fields, required=None):
    return tool_with(fields, required, name) | {"annotations": {}}


def inputs(tool, **options):
    suite = generate_suite([tool], **options).suite
    assert check_suite(suite) == []
    steps = {case["id"]: case.get("steps", [case])[0] for case in suite["cases"]}
    judge = Draft202012Validator(tool["inputSchema"])
    for step in steps.values():
        arguments = fill(step["operation"]["input"], {"unique": "u9f8e7d6c5"}.get)
        assert judge.is_valid(arguments) != step["assertions"][0]["expected"], step
    return {id.split("-", 2)[2]: step["operation"]["input"] for id, step in steps.items()}


def test_the_name_of_a_new_thing_is_unique_and_other_real_values_stay():
    fields = {"repo_name": TEXT, "branch": NAME, "from_branch": TEXT, "force": {"type": "boolean"}}
    fixtures = {"*": {"repo_name": "demo", "from_branch": "main"}}
    found = inputs(creating("create_branch", fields), fixtures=fixtures)
    expected = {"repo_name": "demo", "branch": "example{{unique}}", "from_branch": "main"}
    assert found["success"] == expected | {"force": False}
    assert found["missing-force"] == expected
    assert found["bound-upper-branch"]["branch"].endswith("a{{unique}}")
    assert found["bound-lower-branch"]["branch"] == "exa"


def test_a_unique_value_keeps_its_form():
    fields = {"email": TEXT | {"format": "email"}, "path": TEXT, "key": {"enum": ["a"]}}
    fields |= {"title": TEXT, "slug": TEXT | {"pattern": "^[a-z]+$"}, "note": TEXT}
    fixtures = {"*": {"path": "a.md", "title": "{{x}}", "note": "n-{{unique}}"}}
    assert generate_suite([creating("createUser", fields)], fixtures=fixtures).suite["cases"][0][
        "steps"
    ][0]["operation"]["input"] == {
        "email": "user1{{unique}}@example.com",
        "path": "a{{unique}}.md",
        "key": "a",
        "title": "{{{{x}}{{unique}}",
        "slug": "example",
        "note": "n-{{unique}}",
    }


def test_tools_that_create_nothing_keep_their_values():
    assert inputs(creating("get_repo", {"name": TEXT}))["success"] == {"name": "example"}
    labelled = inputs(creating("add_label", {"name": TEXT}), fixtures={"*": {"name": "bug"}})
    assert labelled["success"] == {"name": "bug"}


def test_an_update_knows_its_own_cases_and_builds_on_them():
    suite = generate_suite([creating("create_repo", {"name": TEXT})]).suite
    wider = creating("create_repo", {"name": TEXT, "about": TEXT}, ["name"])
    found = inputs(wider, update=suite)
    assert list(found)[len(suite["cases"]) :] == ["branch-with-about", "type-about"]
    assert found["branch-with-about"]["name"] == "example{{unique}}"


@pytest.mark.full
def test_the_suite_passes_twice_on_a_server_that_refuses_a_name_twice():
    fields = {"name": TEXT | {"maxLength": 30}, "private": {"type": "boolean"}}
    tool = creating("create_repo", fields | {"kind": {"enum": ["a", "b"]}}, ["name"])
    cases = [case | {"id": ""} for case in generate_suite([tool]).suite["cases"]]
    results, _ = run_cases(*cases, *cases, command=[sys.executable, "-c", REFUSES_A_NAME_TWICE])
    assert {result.status for result in results} == {"passed"}


def test_case_names_are_unique():
    variants = [tool_with({"a": TEXT, name: TEXT})["inputSchema"] for name in "bc"]
    cases = generate_suite([tool_with({"x": {"anyOf": variants}})]).suite["cases"]
    names = [case["name"] for case in cases]
    assert len(set(names)) == len(names) > len({name.partition(" (t-")[0] for name in names})
