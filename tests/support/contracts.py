"""Tools and recordings to generate from, and `jsonschema` as a judge of the cases."""

from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for

from mcpeak.generate.suite import generate_suite
from mcpeak.model.suite_format import check_suite
from mcpeak_recorder.model import CALL_TOOL, Operation, ServerDescription
from tests.support.recordings import close, new_writer


def tool_with(properties, required=None, name="t", **keywords):
    required = list(properties) if required is None else required
    schema = {"type": "object", "properties": properties, "required": required} | keywords
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": True}}


def inputs_by_id(suite):
    return {case["id"]: case["operation"].get("input") for case in suite["cases"]}


def judged(tools, **options):
    """Generate, and check every expectation, with formats asserted and without."""
    generated = generate_suite(tools, **options)
    assert check_suite(generated.suite) == []
    schemas = {tool["name"]: tool["inputSchema"] for tool in tools}
    for case in generated.suite["cases"]:
        if case["operation"]["type"] == "callTool":
            schema, arguments = schemas[case["operation"]["tool"]], case["operation"]["input"]
            judge = validator_for(schema, Draft202012Validator)
            is_error = case["assertions"][0]["expected"]
            errors = list(judge(schema).iter_errors(arguments))
            assert len({tuple(error.path) for error in errors}) == is_error, (case, errors)
            assert (
                judge(schema, format_checker=judge.FORMAT_CHECKER).is_valid(arguments) != is_error
            )
    return generated


def recording_of(folder, tools, calls):
    """Each call is a tool's name, its arguments, and its answer or the error in its place."""
    writer = new_writer(folder / "calls.session.db")
    writer.describe_server(ServerDescription(info={"name": "server"}, tools=tools))
    for tool, arguments, outcome in calls:
        ending = (None, outcome) if isinstance(outcome, str) else (outcome, None)
        writer.end(writer.begin(Operation(method=CALL_TOOL, name=tool, params=arguments)), *ending)
    return close(writer)
