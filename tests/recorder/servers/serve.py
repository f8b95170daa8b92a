"""An MCP server whose tools are the functions of the script that it is given.

Each answer is also appended to `answers.jsonl`, unredacted, for the test to read.
"""

import json
import runpy
import sys

TOOLS = runpy.run_path(sys.argv[1])
LISTED = [
    {"name": name, "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": True}}
    for name in TOOLS.get("DESTRUCTIVE", ())
]


def call(name, arguments=None, **_):
    try:
        value = TOOLS[name](**arguments or {})
    except Exception as error:
        value = {"raised": type(error).__name__, "message": str(error)}
    with open("answers.jsonl", "a") as log:
        print(json.dumps(value), file=log)
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


METHODS = {
    "initialize": lambda protocolVersion, **_: {
        "protocolVersion": protocolVersion,
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "scripted", "version": "1"},
    },
    "tools/list": lambda **_: {"tools": LISTED},
    "tools/call": call,
}

for line in sys.stdin:
    request = json.loads(line)
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] in METHODS:
        reply = {"result": METHODS[request["method"]](**request.get("params", {}))}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
