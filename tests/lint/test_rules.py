import pytest

from mcpeak.lint.rules import lint_server, lint_tools
from mcpeak_recorder.model import ServerDescription
from tests.support.contracts import tool_with

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def tool(properties=None, **keys):
    return tool_with(properties or {}) | {"description": "Does one thing."} | keys


def found(*tools):
    return [(finding.rule, finding.field) for finding in lint_tools(tools)]


@pytest.mark.parametrize(
    ("rule", "schema", "names", "innocent"),
    [
        (
            "credential-parameter",
            TEXT,
            "api_key apiKey password token accessToken client_secret",
            "page_token nextToken key sort_key author keyword",
        ),
        (
            "no-maximum",
            INTEGER,
            "timeout timeoutMs limit count max_count page_size perPage top_k maxResults retries"
            " max_files",
            "offset page year id account discount max_price",
        ),
        (
            "internal-parameter",
            TEXT,
            "base_url baseURL proxy verify_ssl debug dsn",
            "url host path",
        ),
        ("missing-description", TEXT, "data q value", "city repo_path 도시 s3"),
    ],
)
def test_parameter_names(rule, schema, names, innocent):
    fields = dict.fromkeys(f"{names} {innocent}".split(), schema)
    assert found(tool(fields)) == [(rule, name) for name in names.split()]


def test_maximums_are_found_however_they_are_written():
    bounded = [
        INTEGER | {"exclusiveMaximum": 5},
        {"enum": [1, 2]},
        {"allOf": [INTEGER, {"maximum": 3}]},
    ]
    unbounded = [{"anyOf": [INTEGER, {"type": "null"}]}, INTEGER | {"maximum": 2**53 - 1}]
    assert [len(found(tool({"limit": one}))) for one in bounded + unbounded] == [0, 0, 0, 1, 1]


def test_nested_and_recursive_parameters_are_reported_once():
    login = tool_with({"password": TEXT, "backup": {"$ref": "#/properties/logins/items"}})
    fields = {"logins": {"type": "array", "items": login["inputSchema"]}, "max_token": INTEGER}
    assert found(tool(fields)) == [("credential-parameter", "logins[0].password")]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"name": "get weather"}, ("invalid-name", "")),
        ({"name": "x" * 129}, ("invalid-name", "")),
        ({"name": None}, ("invalid-name", "")),
        ({"description": " "}, ("missing-description", "")),
        ({"inputSchema": {"type": "object", "required": "a"}}, ("invalid-schema", "inputSchema")),
        ({"inputSchema": {"type": "object", "$ref": "#/no"}}, ("invalid-schema", "inputSchema")),
        ({"inputSchema": {"type": "array"}}, ("invalid-schema", "inputSchema")),
        ({"inputSchema": None}, ("invalid-schema", "inputSchema")),
        ({"outputSchema": {"type": "text"}}, ("invalid-schema", "outputSchema")),
        ({"name": "github.deleteRepo", "annotations": {"title": "X"}}, ("unannotated-write", "")),
    ],
)
def test_tool_faults(keys, expected):
    assert found(tool(**keys)) == [expected]


def test_tools_that_read_need_no_annotations():
    assert (
        found(*(tool(name=name, annotations=None) for name in ("get_commit", "add", "echo"))) == []
    )


def test_errors_come_first_and_each_has_a_reason_and_a_fix():
    findings = lint_tools([tool(description=""), tool(description="")], noise=["ready v3"])
    assert [(one.severity, one.rule) for one in findings] == [
        ("error", "duplicate-name"),
        ("error", "stdout-noise"),
        ("advice", "missing-description"),
    ]
    assert "ready v3" in findings[1].reason and "stderr" in findings[1].fix


@pytest.mark.parametrize(("reason", "count"), [("It is write-only.", 0), ("", 1), (True, 1)])
def test_an_exception_needs_a_reason(reason, count):
    meta = {"mcpeak/lint": {"allow": {"credential-parameter": reason}}}
    assert len(found(tool({"token": TEXT}, _meta=meta))) == count


def found_in(version=None, **lists):
    findings = lint_server(ServerDescription(**lists), version)
    return [(finding.rule, finding.tool, finding.field) for finding in findings]


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"title": None}, "title"),
        ({"annotations": {"readOnlyHint": "true"}}, "annotations.readOnlyHint"),
        ({"outputSchema": {"type": "array"}}, "outputSchema.type"),
        (
            {"inputSchema": {"type": "object", "properties": {"all": True}}},
            "inputSchema.properties.all",
        ),
    ],
)
def test_tools_that_official_clients_refuse(keys, field):
    assert found_in("2025-06-18", tools=[tool(**keys)]) == [("invalid-message", "t", field)]


def test_output_of_any_type_passes_unless_the_server_is_known_to_be_legacy():
    tools = [tool(outputSchema={"type": "array"})]
    assert found_in(tools=tools) == found_in("2026-07-28", tools=tools) == []


def test_a_fault_is_not_said_by_two_rules():
    tools = [tool(inputSchema={"type": "array"})]
    assert found_in(tools=tools) == [("invalid-schema", "t", "inputSchema")]


def test_resources_templates_and_prompts():
    described = {"description": "Does one thing."}
    allowed = {"_meta": {"mcpeak/lint": {"allow": {"missing-description": "It is plain."}}}}
    assert found_in(
        resources=[
            {"name": "a", "uri": "notes.txt"},
            {"name": "b", "uri": "db://ann:pear@host/b", "size": "9"},
            {"name": "fine", "uri": "file:///{odd}"},
        ],
        resource_templates=[
            {"name": "c", "uriTemplate": "a://{id", **described},
            {"name": "d", "uriTemplate": "a://{+path}{?page,api_key}", **described},
        ],
        prompts=[
            {"name": "e", "arguments": [{"name": "password"}, {"name": "topic"}]},
            *[{"name": "f", **allowed}] * 2,
        ],
    ) == [
        ("invalid-message", "resource b", "size"),
        ("invalid-uri", "resource a", "uri"),
        ("credential-parameter", "resource b", "uri"),
        ("invalid-uri", "template c", "uriTemplate"),
        ("credential-parameter", "template d", "api_key"),
        ("credential-parameter", "prompt e", "password"),
        ("duplicate-name", "prompt f", ""),
        ("missing-description", "prompt e", ""),
    ]
