"""Whether an expected error was a deliberate refusal, or may have been a crash or a mock's miss."""

import re

from mcpeak.protocol.revisions import RULE_KEY, Json, member
from mcpeak.runner.body import text_of

_VALIDATION = (
    # The TypeScript SDK gives this code to a tool's own invalid result as well.
    r"MCP error -32602:(?! Output validation error| Invalid tools/call result)"
    r"|Input validation error:"
    # Pydantic, under FastMCP. It names the model: one of a tool's arguments, or the tool's call.
    r"|(?:Error (?:executing|calling) tool \S+: )?\d+ validation errors? for "
    r"(?:\S+Arguments\b|call\[)"
)


def expects_rejection(case: Json) -> bool:
    return any(each["type"] == "isError" and each["expected"] for each in case["assertions"])


def is_deliberate(answer: Json, held: list[Json]) -> bool:
    """An assertion that `held` and pins the error's text has settled the matter itself."""
    if rule := member(answer, "_meta", RULE_KEY):
        return rule in ("schema", "declared")
    return bool(re.match(_VALIDATION, text_of(answer))) or any(map(_pins_text, held))


def _pins_text(assertion: Json) -> bool:
    schema = assertion.get("schema")
    return assertion["type"] == "bodyEquals" or (
        isinstance(schema, dict) and bool(schema.keys() - {"type"})
    )
