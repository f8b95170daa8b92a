"""Checking one tool or one response. Paths start inside the card."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from mcpeak.files import load_json
from mcpeak.problems import JsonPath, Problem, preview, suggest
from mcpeak.protocol.revisions import Json
from mcpeak.schema import InvalidSchema, Schema, Violation
from mcpeak_recorder.canonical import canonical

SCHEMA_FILE = os.path.join(os.path.dirname(__file__), os.pardir, "schemas", "mock.schema.json")
CATCH_ALL = "*"
INCLUDES = "~"


class Tool:
    """A declared tool, with its problems and those of its schemas that compile."""

    def __init__(self, declaration: Any) -> None:
        self.declaration: Json = declaration
        self.problems = _shape_problems("tool", declaration)
        name = declaration.get("name") if isinstance(declaration, dict) else None
        self.name = name if isinstance(name, str) else ""
        self.input = self._compile("inputSchema")
        self.output = self._compile("outputSchema")

    def _compile(self, key: str) -> Schema | None:
        if any(problem.path[:1] in ((), (key,)) for problem in self.problems):
            return None
        try:
            return Schema(self.declaration[key]) if key in self.declaration else None
        except InvalidSchema as error:
            self.problems.append(Problem((key, *error.path), error.message))
            return None


def check_response(response: Any, tools: Mapping[str, Tool]) -> list[Problem]:
    """Every problem but being a duplicate, which takes comparing slots."""
    problems = _shape_problems("response", response)
    if not isinstance(response, dict):
        return problems
    if "args" in response and "argsInclude" in response:
        problems.append(Problem(("argsInclude",), "use args or argsInclude, not both."))
    if "result" in response:
        if "content" in response:
            problems.append(Problem(("content",), "use result or content, not both."))
    elif "content" not in response and "structuredContent" not in response:
        problems.append(Problem(("result",), "give a result, content or structuredContent."))
    if isinstance(name := response.get("tool"), str):
        tool = tools.get(name)
        if tool is None:
            message = f"no tool is named {preview(name)}.{_nearest(name, tools)}"
            problems.append(Problem(("tool",), message))
        elif tool.output and not response.get("isError"):
            problems += _output_problems(response, tool.output)
    return problems


def slot(response: Json) -> str:
    """The calls that a response claims. Two responses of one tool may not have equal slots."""
    if "args" in response:
        return canonical(response["args"] or {})
    return INCLUDES + canonical(response["argsInclude"]) if "argsInclude" in response else CATCH_ALL


def registered_arguments(response: Json) -> Json:
    return response.get("args") or response.get("argsInclude") or {}


def duplicate_problem(response: Json, other: str) -> Problem:
    """`other` names the response that has the same tool and slot."""
    key = next((key for key in ("args", "argsInclude") if key in response), None)
    clash = "answers these arguments" if key else "is this tool's catch-all"
    return Problem((key or "args",), f"{other} already {clash}. Change or remove one of them.")


@cache
def card_schemas() -> Json:
    definitions: Json = load_json(SCHEMA_FILE, "schema")["$defs"]
    return definitions


@cache
def _shape(card: str) -> Schema:
    return Schema({**card_schemas()[card], "$defs": card_schemas()})


def _shape_problems(card: str, value: object) -> list[Problem]:
    violations = _shape(card).violations(value)
    return list(_as_problems((), violations)) if violations else []


def _output_problems(response: Json, schema: Schema) -> Iterable[Problem]:
    key = "structuredContent" if "structuredContent" in response else "result"
    if key in response:
        return _as_problems((key,), schema.violations(response[key]), "breaks outputSchema: ")
    if "content" in response:
        return [Problem(("structuredContent",), "needed, as the tool has an outputSchema.")]
    return []


def _as_problems(at: JsonPath, violations: list[Violation], lead: str = "") -> Iterator[Problem]:
    return (Problem((*at, *found.path), f"{lead}{found.message}.") for found in violations)


def _nearest(name: str, tools: Mapping[str, Tool]) -> str:
    return suggest(name, tools) or " Declare it under tools."
