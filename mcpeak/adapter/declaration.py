"""Declaration: what a tool is, and which declarations are refused."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from mcpeak.problems import InvalidFile, Problem
from mcpeak.schema import InvalidSchema, Schema
from mcpeak_recorder import names_credential
from mcpeak_recorder.base.jsonpath import JsonPath

Writes = bool | Literal["sometimes"]
MAX_RETRIES = 5
MAX_TIMEOUT = 3600
CREDENTIAL_RULE = "credential-parameter"

_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_TASK_ID = {
    "type": "string",
    "minLength": 1,
    "maxLength": 128,
    "description": "Your own id for this action. Repeating it returns the first result, "
    "without running the action again.",
}
_UPPER_BOUNDS = {"maximum", "exclusiveMaximum", "enum", "const"}
_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "$defs", "definitions"}
_HOLD_SCHEMAS = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"}


class Policy(NamedTuple):
    writes: Writes
    retries: int
    timeout: float
    tasks: bool
    lint_exceptions: Mapping[str, str]


class Tool:
    def __init__(
        self,
        name: str,
        description: str,
        schema: Mapping[str, Any],
        function: Callable[..., Any],
        policy: Policy,
    ) -> None:
        self.name, self.function, self.policy = name, function, policy
        schema = {"type": "object", "additionalProperties": False, **schema}
        if problems := [*_check_schema(schema, policy), *_check_tool(name, description, policy)]:
            raise InvalidFile(f"The tool {name}", problems)
        parameters = schema.get("properties", {})
        self.credential_parameters = _credential_names(schema)
        self.defaults = {
            key: rule["default"]
            for key, rule in parameters.items()
            if isinstance(rule, dict) and "default" in rule
        }
        schema["properties"] = parameters | ({"task_id": _TASK_ID} if policy.tasks else {})
        self.schema = Schema(schema)
        self.listing = _listing(name, description, schema, policy)


def _listing(name: str, description: str, schema: Any, policy: Policy) -> dict[str, Any]:
    hints = {"readOnlyHint": not policy.writes, "destructiveHint": bool(policy.writes)}
    tool = {"name": name, "description": description, "inputSchema": schema, "annotations": hints}
    if policy.lint_exceptions:
        tool["_meta"] = {"mcpeak/lint": {"allow": dict(policy.lint_exceptions)}}
    return tool


def _check_tool(name: str, description: str, policy: Policy) -> Iterator[Problem]:
    if not _NAME.fullmatch(name):
        yield Problem(("name",), "use up to 128 ASCII letters, digits, `_`, `-` and `.`.")
    if not description:
        yield Problem(("description",), "give the function a docstring; agents choose by it.")
    if not 0 <= policy.retries <= MAX_RETRIES:
        yield Problem(("retries",), f"expected 0 to {MAX_RETRIES}.")
    if not 0 < policy.timeout <= MAX_TIMEOUT:
        yield Problem(("timeout",), f"expected more than 0 and at most {MAX_TIMEOUT} seconds.")


def _check_schema(schema: dict[str, Any], policy: Policy) -> Iterator[Problem]:
    try:
        Schema(schema)
    except InvalidSchema as error:
        yield Problem(error.path, error.message)
        return
    if schema["type"] != "object":
        yield Problem(("type",), 'the arguments are an object, so this must be "object".')
    if "task_id" in schema.get("properties", ()):
        yield Problem(("properties", "task_id"), "the adapter adds it; read `call.task_id`.")
    for path, node in _subschemas(schema, ()):
        kinds = node.get("type", ())
        if ("integer" in kinds or "number" in kinds) and not _UPPER_BOUNDS & node.keys():
            yield Problem(path, "a number needs a `maximum`, or an agent can ask for any amount.")
        if CREDENTIAL_RULE in policy.lint_exceptions:
            continue
        for key in _credential_names(node):
            yield Problem(
                (*path, "properties", key),
                "a credential is no parameter; name it in `Adapter(credentials=[…])`.",
            )


def _credential_names(schema: dict[str, Any]) -> list[str]:
    return [
        name
        for name, rule in schema.get("properties", {}).items()
        if names_credential(name)
        and (not isinstance(rule, dict) or "string" in rule.get("type", "string"))
    ]


def _subschemas(node: Any, path: JsonPath) -> Iterator[tuple[JsonPath, dict[str, Any]]]:
    if isinstance(node, list):
        for index, child in enumerate(node):
            yield from _subschemas(child, (*path, index))
    elif isinstance(node, dict):
        yield path, node
        for keyword, content in node.items():
            if keyword in _HOLD_SCHEMAS:
                yield from _subschemas(content, (*path, keyword))
            elif keyword in _HOLD_NAMED_SCHEMAS:
                for name, child in content.items():
                    yield from _subschemas(child, (*path, keyword, name))
