"""Definitions, messages and running mocks for the tests of the mock and the server core."""

import json
from contextlib import contextmanager

from mcpeak.protocol.revisions import CAPABILITIES_KEY, MODERN_VERSION, VERSION_KEY
from tests.support.commands import start_command

ADD = {
    "name": "add",
    "inputSchema": {
        "type": "object",
        "properties": {"a": {"type": "number"}, "b": {"type": "number"}},
        "required": ["a", "b"],
    },
}
SUM_SCHEMA = {"type": "object", "properties": {"sum": {"type": "number"}}, "required": ["sum"]}
REASON_FORM = {"type": "object", "properties": {"reason": {"type": "string"}}}
EVERY_FEATURE = {
    "instructions": "Close with care.",
    "tools": [{"name": name, "inputSchema": {}} for name in ("get", "close", "poll", "crash")],
    "resources": [{"uri": "docs://guide", "name": "guide", "text": "Be brief."}],
    "resourceTemplates": [
        {"uriTemplate": "issue://n/{n}", "name": "i", "text": "Issue {{args.n}}"}
    ],
    "prompts": [
        {
            "name": "reply",
            "arguments": [{"name": "tone", "required": True}],
            "completions": {"tone": ["kind", "stern"]},
            "messages": [
                {"role": "user", "content": {"type": "text", "text": "Be {{args.tone}}."}}
            ],
        }
    ],
    "responses": [
        {"tool": "get", "result": "open"},
        {"tool": "get", "state": "closed", "result": "closed"},
        {
            "tool": "close",
            "template": True,
            "elicit": {"message": "Close {{args.n}}?", "requestedSchema": REASON_FORM},
            "result": "Closed {{args.n}}: {{elicit.content.reason}}",
            "nextState": "closed",
        },
        {"tool": "poll", "sequence": [{"result": "busy", "progress": 2}, {"result": "done"}]},
        {"tool": "crash", "fault": {"code": -32000, "message": "Out of order"}},
    ],
}
ENVELOPE = {VERSION_KEY: MODERN_VERSION, CAPABILITIES_KEY: {}}


def definition(*responses, **tool_keys):
    return {"tools": [ADD | tool_keys], "responses": [{"tool": "add"} | r for r in responses]}


def save(folder, document):
    path = folder / "test.mock.json"
    path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    return path


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(name, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


def call(id=1, **arguments):
    return request("tools/call", id, name="add", arguments=arguments)


def modern(message):
    return message | {"params": message["params"] | {"_meta": ENVELOPE}}


def text_of(result):
    (block,) = result["content"]
    return block["text"]


def send(process, *messages):
    process.stdin.writelines(json.dumps(message) + "\n" for message in messages)
    process.stdin.flush()


def receive(process):
    return json.loads(process.stdout.readline())


@contextmanager
def running(*argv):
    with start_command(*argv) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def http_mock(path, *flags):
    with running("mcpeak-mock", path, "--http", *flags) as process:
        yield process.stdout.readline().strip()
