"""The reference server that uses every feature of the protocol."""

import pytest

from tests.support.tools import npm_packages
from tests.support.workbench import Workbench

pytestmark = [pytest.mark.full, pytest.mark.node]

ACCEPT = {"action": "accept", "content": {"name": "Ada", "check": True}}
SAMPLED = {"role": "assistant", "model": "test", "content": {"type": "text", "text": "Hello"}}
COMPLETABLE = {"type": "ref/prompt", "name": "completable-prompt"}


def tool(name, client=None, **arguments):
    operation = {"type": "callTool", "tool": name, "input": arguments}
    return {"operation": operation, "client": client or {}}


def asking(kind, **members):
    return {"operation": {"type": kind, **members}}


STEPS = [
    tool("echo", message="Hello {{name}} 서울"),
    tool("get-sum", a=0.1, b=2),
    tool("get-tiny-image"),
    tool("get-annotated-message", messageType="error", includeImage=True),
    tool("get-structured-content", location="Chicago"),
    tool("get-resource-links", count=2),
    tool("get-resource-reference", resourceType="Text", resourceId=1),
    tool("trigger-long-running-operation", duration=0.2, steps=2),
    tool("trigger-elicitation-request", {"elicitation": [ACCEPT]}),
    tool("trigger-elicitation-request", {"elicitation": [{"action": "decline"}]}),
    tool("trigger-sampling-request", {"sampling": [SAMPLED]}, prompt="Greet"),
    tool("get-roots-list", {"roots": [{"uri": "file:///project"}]}),
    asking("readResource", uri="demo://resource/static/document/architecture.md"),
    asking("readResource", uri="demo://resource/dynamic/text/3"),
    asking("readResource", uri="demo://resource/dynamic/blob/4"),
    asking("getPrompt", name="simple-prompt"),
    asking("getPrompt", name="args-prompt", input={"city": "Oslo"}),
    asking("getPrompt", name="resource-prompt", input={"resourceType": "Text", "resourceId": "2"}),
    asking("complete", ref=COMPLETABLE, argument={"name": "department", "value": "E"}),
]
REFUSED = [
    tool("get-sum", a="one"),
    asking("readResource", uri="demo://nothing"),
    asking("getPrompt", name="args-prompt"),
]


def test_its_exported_mock_passes_the_suite_exported_with_it(tmp_path):
    folder = npm_packages("@modelcontextprotocol/server-everything@2026.8.31")
    server = ["--", folder / "node_modules" / ".bin" / "mcp-server-everything"]
    bench = Workbench(tmp_path)
    cases = [
        {"id": f"c{number}", "name": f"Case {number}", **step}
        | {"assertions": [{"type": "isError", "expected": step in REFUSED}]}
        for number, step in enumerate(STEPS + REFUSED)
    ]
    bench.write("first.json", {"schemaVersion": 1, "id": "e", "name": "E", "cases": cases})
    bench.run("test", "first.json", "--record-session", "e.session.db", *server)
    notes = bench.run("session", "export", "e.session.db", "--mock", "m.json", "--suite", "s.json")
    assert "Left out" not in notes and "loose" not in notes
    mock = bench.read("m.json")
    assert all(mock[key] for key in ("instructions", "resources", "resourceTemplates", "prompts"))
    assert len(bench.read("s.json")["cases"]) == len(cases) + 4
    for era in ("legacy", "modern"):
        for suite in ("s.json", "first.json"):
            bench.run("test", suite, "--era", era, "--", "mcpeak-mock", "m.json")
    bench.run("session", "export", "e.session.db", "--suite", "s.json", "--force", *server)
    bench.run("test", "s.json", *server)
