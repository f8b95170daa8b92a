"""Holding what a server sends to the schema of the revision that it speaks."""

import os
import re
from functools import cache

from mcpeak.protocol.revisions import LATEST_LEGACY_VERSION, MODERN_VERSION, Json
from mcpeak.schema import Schema, Violation
from mcpeak_recorder.base import jsontext

DEFINITIONS = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "completion/complete": "CompleteResult",
    "input_required": "InputRequiredResult",
    "elicitation/create": "ElicitRequest",
    "sampling/createMessage": "CreateMessageRequest",
    "roots/list": "ListRootsRequest",
    "notifications/progress": "ProgressNotification",
    "notifications/message": "LoggingMessageNotification",
    "notifications/resources/updated": "ResourceUpdatedNotification",
}
"""For a client's method, the definition of its result; for a server's, that of the message."""
_FOLDER = os.path.join(os.path.dirname(__file__), "schemas")
# The next revision only added to the first one.
_STAND_INS = {"2024-11-05": "2025-03-26"}


def violations_of(method: str, value: Json, version: str) -> list[Violation]:
    """`value` is the result of a client's request, or a server's whole request or notification."""
    if version == MODERN_VERSION:
        # The specification tells clients to assume this where a result does not say.
        value = {"resultType": "complete", **value}
        if value["resultType"] == "input_required":
            method = "input_required"
    return violations_of_part(DEFINITIONS.get(method, ""), value, version)


def violations_of_part(definition: str, value: object, version: str) -> list[Violation]:
    """`definition` is the specification's name, such as `Tool`, `Prompt` or `CallToolResult`.

    The official clients read every legacy revision with the last one's schema, so it applies too.
    """
    revisions = [version] if version == MODERN_VERSION else [LATEST_LEGACY_VERSION, version]
    for revision in dict.fromkeys(revisions):
        schema = _schema(_STAND_INS.get(revision, revision), definition)
        if schema and (violations := schema.violations(value)):
            return _without_guesses(violations, version)
    return []


def compile_common_schemas() -> None:
    """Otherwise each is compiled when it is first needed."""
    for method in ("initialize", "tools/list", "tools/call"):
        _schema(LATEST_LEGACY_VERSION, DEFINITIONS[method])


def _without_guesses(violations: list[Violation], version: str) -> list[Violation]:
    """A block of an unknown type is said to be that, and is not compared with a text block."""
    unknown = {
        one.path[:-1]: one._replace(expected=f"a type of content that MCP {version} has")
        for one in violations
        if one.keyword == "const" and one.path[-1] == "type" and "content" in one.path[-3:-1]
    }
    return [*unknown.values(), *(one for one in violations if one.path[:-1] not in unknown)]


@cache
def _schema(revision: str, definition: str) -> Schema | None:
    """It holds only the definitions that it needs, since each takes time to compile."""
    definitions = _definitions(revision)
    if definition not in definitions:
        return None
    needed: Json = {}
    pending = [definition]
    while pending:
        if (name := pending.pop()) not in needed:
            needed[name] = definitions[name]
            pending += re.findall(r'"#/\$defs/(\w+)"', jsontext.compact(needed[name]))
    return Schema({"$ref": f"#/$defs/{definition}", "$defs": needed})


@cache
def _definitions(revision: str) -> Json:
    with open(os.path.join(_FOLDER, f"{revision}.json"), "rb") as file:
        definitions: Json = jsontext.parse(file.read())["$defs"]
    return definitions
