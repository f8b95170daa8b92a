"""The rule that what a server lists must fit the protocol's own schema."""

from collections.abc import Iterator

from mcpeak.generate.cases import objects_in
from mcpeak.lint.findings import Finding
from mcpeak.lint.resources import named_items, subject_of
from mcpeak.protocol.conformance import violations_of_part
from mcpeak.protocol.revisions import LATEST_LEGACY_VERSION, Json, member
from mcpeak_recorder import ServerDescription
from mcpeak_recorder.base.jsonpath import format_path

_DEFINITIONS = {"resource": "Resource", "template": "ResourceTemplate", "prompt": "Prompt"}


def message_findings(server: ServerDescription, version: str | None) -> Iterator[Finding]:
    """A file names no revision. It is held to the last legacy one, but may have any output."""
    for tool in objects_in(server.tools):
        if not version and member(tool, "outputSchema", "type") != "object":
            tool = {key: value for key, value in tool.items() if key != "outputSchema"}
        yield from _of_item(str(tool.get("name", "")), "Tool", tool, version)
    for kind, _, items in named_items(server):
        for item in items:
            yield from _of_item(subject_of(kind, item), _DEFINITIONS[kind], item, version)


def _of_item(subject: str, definition: str, item: Json, version: str | None) -> Iterator[Finding]:
    for violation in violations_of_part(definition, item, version or LATEST_LEGACY_VERSION):
        reason = f"Official clients refuse the whole list over it: {violation.message}."
        yield Finding("invalid-message", subject, reason, format_path(violation.path))
