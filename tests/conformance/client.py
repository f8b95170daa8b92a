"""What the suite runs as the client: open, list, and make the calls that the scenario wants."""

import json
import os
import sys

from mcpeak.model.target import Target
from mcpeak.protocol.client.client import connect


def arguments_for(name, tools):
    if name == "json_schema_echo":
        return {"schema": tools["json_schema_2020_12_tool"]["inputSchema"]}
    schema = tools[name]["inputSchema"]
    fields = schema.get("properties", {})
    return {
        key: 2 if fields[key].get("type") == "number" else "x" for key in schema.get("required", ())
    }


scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
with connect(Target.of(url=sys.argv[-1])) as client:
    if scenario != "request-metadata":
        client.list_tools()
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    calls = context.get("toolCalls") or [
        {"name": name, "arguments": arguments_for(name, client.tools)}
        for name in client.tools
        if name != "json_schema_2020_12_tool" and scenario != "json-schema-ref-no-deref"
    ]
    for call in calls:
        client.call_tool(call["name"], call["arguments"])
