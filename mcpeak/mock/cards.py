"""Checking one tool or one response. Paths start inside the card."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

from mcpeak.files import load_json
from mcpeak.problems import Problem, preview, suggest
from mcpeak.protocol.revisions import Json, member
from mcpeak.schema import InvalidSchema, Schema, Violation
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import JsonPath

SCHEMA_FILE = os.path.join(os.path.dirname(__file__), os.pardir, "schemas", "mock.schema.json")
CATCH_ALL = "*"
INCLUDES = "~"


class Tool:
    """A declared tool, with its problems and those of its schemas that compile."""

    def __init__(self, declaration: Any) -> None:
        self.declaration: Json = declaration
        self.problems = _shape_problems("tool", declaration)
        name = member(declaration, "name")
        self.name = name if isinstance(name, str) else ""
        self.input = self._compile("inputSchema")
        self.output = self._compile("outputSchema")

    def _compile(self, key: str) -> Schema | None:
        if any(problem.path[:1] in ((), (key,)) for problem in self.problems):
            return None
        try:
            return Schema(self.declaration[key]) if key in self.declaration else None
        except InvalidSchema as error:
            self.problems.append(Problem((key, *error.path), f"{error.message}."))
            return None


def check_response(response: Any, tools: Mapping[str, Tool], hints: bool = True) -> list[Problem]:
    """Every problem but being a duplicate, which takes comparing slots."""
    problems = _shape_problems("response", response)
    if isinstance(response, dict):
        problems += _meaning_problems(response, tools, hints)
    return problems


def all_sound(responses: list[Any], tools: Mapping[str, Tool]) -> bool:
    """Whether `check_response` would find nothing in any of them, which is quicker to tell."""
    if not _shape("responses").is_valid(responses):
        return False
    # Apart from an outputSchema, a response's meaning depends only on its tool and its keys.
    samples = list({(response["tool"], *response): response for response in responses}.values())
    if typed := {name for name, tool in tools.items() if tool.output}:
        samples += [response for response in responses if response["tool"] in typed]
    return not any(_meaning_problems(response, tools, hints=False) for response in samples)


def _meaning_problems(response: Json, tools: Mapping[str, Tool], hints: bool) -> list[Problem]:
    problems = []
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
            hint = (hints and suggest(name, tools)) or " Declare it under tools."
            problems.append(Problem(("tool",), f"no tool is named {preview(name)}.{hint}"))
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
    """The parts of the published schema, by name."""
    published = load_json(SCHEMA_FILE, "schema")
    parts: Json = published["$defs"] | published["properties"]
    return parts


@cache
def _shape(part: str) -> Schema:
    return Schema({**card_schemas()[part], "$defs": card_schemas()})


def _shape_problems(part: str, value: object) -> list[Problem]:
    return _as_problems((), _shape(part).violations(value))


def _output_problems(response: Json, schema: Schema) -> list[Problem]:
    key = "structuredContent" if "structuredContent" in response else "result"
    if key in response:
        return _as_problems((key,), schema.violations(response[key]), "breaks outputSchema: ")
    if "content" in response:
        return [Problem(("structuredContent",), "needed, as the tool has an outputSchema.")]
    return []


def _as_problems(at: JsonPath, violations: list[Violation], lead: str = "") -> list[Problem]:
    return [Problem((*at, *found.path), f"{lead}{found.message}.") for found in violations]
