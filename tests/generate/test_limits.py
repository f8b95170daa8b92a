"""Schemas that explode are named in plain words, under a cap on memory and CPU time."""

import json

import pytest

from tests.support.commands import run_command
from tests.support.contracts import inputs_by_id, recording_of, tool_with

CAPPED = ["prlimit", f"--as={2**30}", "--cpu=30", "mcpeak"]
TEXT = {"type": "string"}


def fields(properties, required=None, **keywords):
    return tool_with(properties, required, **keywords)["inputSchema"]


def chained(length, link):
    definitions = {str(n): link({"$ref": f"#/$defs/{n + 1}"}) for n in range(length)}
    return fields({"x": {"$ref": "#/$defs/0"}}) | {"$defs": definitions | {str(length): TEXT}}


def matching(pattern, **keywords):
    return TEXT | {"pattern": pattern} | keywords


CROSSED = {"allOf": [{"anyOf": [fields({a + str(n): TEXT}) for a in "ab"]} for n in range(200)]}
EXPLODING = {
    "crossed unions": fields({"x": CROSSED}),
    "nested items": chained(50, lambda to: {"type": "array", "minItems": 15_000, "items": to}),
    "nested maps": chained(
        8, lambda to: {"type": "object", "minProperties": 100, "additionalProperties": to}
    ),
    "dependent fields": chained(
        40,
        lambda to: fields(
            {"a": TEXT, "b": to, "c": to}, ["a"], dependentRequired={"a": ["b", "c"]}
        ),
    ),
    "a chain of optional fields": chained(
        500, lambda to: fields({"a": to}, [], minProperties=1, additionalProperties=False)
    ),
    "empty repeats": fields({"x": matching("^(?=a)((((?=a)){9999}){9999}){9999}a$")}),
    "a number past any float": fields({"x": {"multipleOf": 0.1, "minimum": 10**400}}),
}
BACKTRACKING = fields(
    {f"x{n}": matching(r"^(a|a|\w)*(?=c)\1b$", minLength=60) for n in range(100)}, []
)


def generated(folder, schema):
    """What was printed, and the suite's ids, for this schema beside a plain tool."""
    path = recording_of(folder, [{"name": "huge", "inputSchema": schema}, tool_with({})], [])
    done = run_command(*CAPPED, "generate", "--from-session", path, "--out", folder / "s.json")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout, list(inputs_by_id(json.loads((folder / "s.json").read_bytes())))


@pytest.mark.full
@pytest.mark.parametrize("schema", EXPLODING.values(), ids=EXPLODING)
def test_the_tool_is_named_and_the_rest_go_on(tmp_path, schema):
    output, ids = generated(tmp_path, schema)
    assert "so it has no cases" in output and ids == ["t-success"]


@pytest.mark.full
def test_patterns_that_backtrack_run_out_of_time(tmp_path):
    output, ids = generated(tmp_path, BACKTRACKING)
    assert "huge: its schema takes too much work" in output
    assert ids == ["huge-success", "t-success"]


def test_a_large_default_is_not_copied_into_every_case(tmp_path):
    optional = {f"field{n}": TEXT for n in range(400)}
    schema = fields({"x": TEXT | {"default": "a " * 500_000}} | optional, ["x"])
    output, ids = generated(tmp_path, schema)
    assert "cases for only some of its rules" in output and 2 < len(ids) < 20


def test_limits_that_no_float_holds(tmp_path):
    rules = {
        "minimum": "number",
        "multipleOf": "number",
        "maxItems": "array",
        "maxLength": "string",
    }
    limits = {rule: {"type": kind, rule: "INF"} for rule, kind in rules.items()}
    text = json.dumps({"tools": [tool_with(limits, [])], "responses": [{"tool": "t", "result": 1}]})
    (tmp_path / "m.json").write_text(text.replace('"INF"', "1e999"))
    server = ["--", "mcpeak-mock", "m.json"]
    done = run_command(*CAPPED, "generate", "--out", "s.json", *server, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and "success 1/1" in done.stdout


def test_lint_says_what_it_could_not_check(tmp_path):
    tool = tool_with({"api_key": TEXT, "x": CROSSED})
    (tmp_path / "m.json").write_text(json.dumps({"tools": [tool]}))
    done = run_command(*CAPPED, "lint", tmp_path / "m.json")
    assert "[tangled-schema]" in done.stdout and "[credential-parameter]" in done.stdout
