"""Lint for a server, and the rules about a tool as a whole."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mcpeak.generate.budget import TooComplex
from mcpeak.generate.cases import hints_of, named_tools
from mcpeak.generate.document import Document
from mcpeak.generate.strings import words_of
from mcpeak.lint.answers import answer_findings
from mcpeak.lint.findings import Finding
from mcpeak.lint.messages import message_findings
from mcpeak.lint.parameters import parameter_findings
from mcpeak.lint.resources import named_items, resource_findings, subject_of
from mcpeak.lint.traffic import traffic_findings
from mcpeak.problems import preview
from mcpeak.protocol.headers import annotation_problem
from mcpeak.schema import InvalidSchema, Schema
from mcpeak_recorder import Recording, ServerDescription

_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_READING = re.compile(r"get|list|read|search|find|fetch|show|describe|query|check|count|view")
_WRITING = re.compile(
    r"add|append|approve|archive|cancel|clear|commit|create|delete|deploy|destroy|drop|edit|execute"
    r"|insert|kill|merge|modify|move|patch|pay|post|publish|purge|push|put|refund|remove|rename"
    r"|reset|restart|revoke|save|send|set|submit|transfer|update|upload|upsert|write"
)


def lint_server(
    server: ServerDescription,
    version: str | None = None,
    recording: Recording | None = None,
    noise: Sequence[str] = (),
) -> list[Finding]:
    """Errors first. `version` is the revision that the server spoke, if that is known."""
    findings = lint_tools(server.tools, recording, noise)
    # An unusable schema or name is said once, by the rule that knows more about it.
    said = {(one.tool, one.field or "name") for one in findings if one.rule.startswith("invalid-")}
    for finding in message_findings(server, version):
        if (finding.tool, finding.field.partition(".")[0]) not in said:
            findings.append(finding)
    findings += resource_findings(server)
    declared = {
        subject_of(kind, item): item for kind, _, items in named_items(server) for item in items
    }
    return _reported(findings, declared)


def lint_tools(
    tools: Sequence[Any], recording: Recording | None = None, noise: Sequence[str] = ()
) -> list[Finding]:
    """Errors first. `noise` is what the server printed on stdout besides JSON-RPC."""
    by_name = named_tools(tools)
    findings = [finding for tool in tools for finding in _of_tool(tool, by_name)]
    if recording:
        findings += [*answer_findings(recording), *traffic_findings(recording, by_name)]
    if noise:
        reason = f"Clients may drop the connection over output such as {preview(noise[0])}."
        findings.append(Finding("stdout-noise", "", reason))
    return _reported(findings, by_name)


def _reported(findings: list[Finding], declared: dict[str, Any]) -> list[Finding]:
    kept = (one for one in dict.fromkeys(findings) if not _is_allowed(one, declared.get(one.tool)))
    return sorted(kept, key=lambda finding: finding.severity != "error")


def _unusable(tool: str, key: str, fault: str) -> Finding:
    return Finding("invalid-schema", tool, f"Clients cannot use it: {fault.rstrip('.')}.", key)


def _of_tool(tool: Any, by_name: dict[str, dict[str, Any]]) -> Iterator[Finding]:
    name = tool.get("name") if isinstance(tool, dict) else None
    if not isinstance(name, str) or not name:
        yield Finding("invalid-name", "", f"A tool has no name: {preview(tool)}.")
        return
    if not _NAME.fullmatch(name):
        yield Finding("invalid-name", name, "Clients and model APIs refuse such a name.")
    if by_name[name] is not tool:
        yield Finding("duplicate-name", name, "Only one of the tools with this name can be called.")
    if not str(tool.get("description") or "").strip():
        yield Finding("missing-description", name, "An agent chooses tools by their descriptions.")
    if not hints_of(tool) and _seems_to_write(name):
        reason = "Its name says that it writes, and clients cannot tell whether that is harmless."
        yield Finding("unannotated-write", name, reason)
    yield from _of_input(name, tool.get("inputSchema"))
    if tool.get("outputSchema") is not None:
        try:
            Schema(tool["outputSchema"])
        except InvalidSchema as error:
            yield _unusable(name, "outputSchema", str(error))


def _of_input(name: str, schema: Any) -> Iterator[Finding]:
    try:
        document = Document(schema)
        if not isinstance(schema, dict) or schema.get("type") != "object":
            yield _unusable(name, "inputSchema", 'its root does not say "type": "object"')
        elif fault := annotation_problem(schema):
            yield _unusable(name, "inputSchema", fault)
        else:
            yield from parameter_findings(name, document)
    except InvalidSchema as error:
        yield _unusable(name, "inputSchema", str(error))
    except TooComplex:
        reason = "It has too many combinations for an agent to follow, or for lint to check all."
        yield Finding("tangled-schema", name, reason, "inputSchema")


def _seems_to_write(name: str) -> bool:
    """The first verb decides, so `get_commit` reads. A bare `add` is arithmetic."""
    verbs = (
        word for word in words_of(name) if _READING.fullmatch(word) or _WRITING.fullmatch(word)
    )
    return name != "add" and bool(_WRITING.fullmatch(next(verbs, "")))


def _is_allowed(finding: Finding, declared: Any) -> bool:
    """A tool makes an exception with a reason in `_meta["mcpeak/lint"].allow[RULE]`."""
    for key in ("_meta", "mcpeak/lint", "allow", finding.rule):
        declared = declared.get(key) if isinstance(declared, dict) else None
    return isinstance(declared, str) and bool(declared.strip())
