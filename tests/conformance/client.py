"""What the suite runs as the client: open, list, and use what the scenario offers."""

import json
import os
import sys

from mcpeak.model.target import Target
from mcpeak.protocol.client.answers import Answers
from mcpeak.protocol.client.client import connect
from mcpeak_recorder.model import Operation, ServerDescription


def arguments_for(name, tools):
    if name == "json_schema_echo":
        return {"schema": tools["json_schema_2020_12_tool"]["inputSchema"]}
    schema = tools[name]["inputSchema"]
    fields = schema.get("properties", {})
    return {
        key: 2 if fields[key].get("type") == "number" else "x" for key in schema.get("required", ())
    }


def operations_for(scenario, server, tools):
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    calls = context.get("toolCalls") or [
        {"name": name, "arguments": arguments_for(name, tools)}
        for name in tools
        if name != "json_schema_2020_12_tool" and scenario != "json-schema-ref-no-deref"
    ]
    for call in calls:
        yield Operation(method="tools/call", name=call["name"], params=call["arguments"])
    for resource in server.resources or ():
        yield Operation(method="resources/read", name=resource["uri"])
    for prompt in server.prompts or ():
        yield Operation(method="prompts/get", name=prompt["name"])


scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
with connect(Target.of(url=sys.argv[-1])) as client:
    server = ServerDescription() if scenario == "request-metadata" else client.describe()
    for operation in operations_for(scenario, server, client.tools):
        outcome = client.perform(operation, Answers({"elicitation": [{"action": "accept"}]}))
        if outcome.error:
            raise outcome.error
