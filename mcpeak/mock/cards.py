"""Checking one card of a definition: a declaration or a response. Paths start inside the card."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from mcpeak.mock import shapes
from mcpeak.mock.arguments import undeclared
from mcpeak.mock.responses import (
    BODY_KEYS,
    COMPLETE,
    METHODS,
    PROMPT,
    RESOURCE,
    TOOL,
    declined_step,
    questions_in,
    registered_arguments,
    steps_of,
    subject_of,
)
from mcpeak.mock.templates import ARGS, UriTemplate, holds_reference, references
from mcpeak.problems import Problem, preview, suggest
from mcpeak.protocol.revisions import Json, member
from mcpeak.schema import InvalidSchema, Schema
from mcpeak.validation import Shape
from mcpeak_recorder.base.jsonpath import JsonPath, find, format_path

_BODIES = {
    TOOL: ("result", "content", "structuredContent"),
    RESOURCE: ("result", "contents"),
    PROMPT: ("result", "messages"),
    COMPLETE: ("result",),
}
TEMPLATED_KEYS = (*BODY_KEYS, "elicit", "ask", "progress", "fault")


class Declaration:
    """Something that the mock lists, with its problems."""

    key: ClassVar = "name"
    shape: ClassVar[Shape]
    unlisted: ClassVar[tuple[str, ...]] = ()
    """The keys that are for the mock alone."""

    def __init__(self, declaration: Any) -> None:
        self.declaration: Json = declaration
        self.problems = list(self.shape.problems(declaration))
        name = member(declaration, self.key)
        self.name = name if isinstance(name, str) else ""
        self.arguments_schema: Json = {}
        self.input: Schema | None = None
        self.output: Schema | None = None

    def listed(self) -> Json:
        return {key: value for key, value in self.declaration.items() if key not in self.unlisted}

    def _take_arguments(self, names: list[str]) -> None:
        self.arguments_schema = {"properties": {name: {} for name in names}}
        if self.declaration.get("template", True):
            body = {key: self.declaration.get(key) for key in ("text", "messages")}
            self.problems += _reference_problems(body, self.arguments_schema, [ARGS], {})
        for name in self.declaration.get("completions", ()):
            if name not in names:
                message = f"there is no such argument.{suggest(name, names)}"
                self.problems.append(Problem(("completions", name), message))


class Tool(Declaration):
    shape = shapes.TOOL

    def __init__(self, declaration: Any) -> None:
        super().__init__(declaration)
        self.input = self._compile("inputSchema")
        self.output = self._compile("outputSchema")
        if self.input:
            self.arguments_schema = declaration["inputSchema"]

    def structured(self, result: Any) -> Any:
        """The Python SDK wraps a value that is no object in `result`, and says so in its schema."""
        schema = self.declaration["outputSchema"]
        wraps = list(schema.get("properties", ())) == ["result"] == schema.get("required")
        is_wrapped = isinstance(result, dict) and "result" in result
        return {"result": result} if wraps and not is_wrapped else result

    def listed(self) -> Json:
        """Clients refuse the whole list for an untyped input, or a field whose schema is `true`."""
        listed = super().listed()
        if "type" not in listed["inputSchema"]:
            listed["inputSchema"] = {"type": "object", **listed["inputSchema"]}
        for key in ("inputSchema", "outputSchema"):
            if fields := member(listed, key, "properties"):
                spelled = {name: _as_object(schema) for name, schema in fields.items()}
                listed[key] = listed[key] | {"properties": spelled}
        return listed

    def _compile(self, key: str) -> Schema | None:
        if any(problem.path[:1] in ((), (key,)) for problem in self.problems):
            return None
        try:
            return Schema(self.declaration[key]) if key in self.declaration else None
        except InvalidSchema as error:
            self.problems.append(Problem((key, *error.path), f"{error.message}."))
            return None


class Resource(Declaration):
    key = "uri"
    shape = shapes.RESOURCE
    unlisted = ("text", "blob")


class ResourceTemplate(Declaration):
    key = "uriTemplate"
    shape = shapes.RESOURCE_TEMPLATE
    unlisted = ("text", "blob", "template", "completions")

    def __init__(self, declaration: Any) -> None:
        super().__init__(declaration)
        self.uris = UriTemplate(self.name)
        if not self.problems:
            self._take_arguments(self.uris.variables)


class Prompt(Declaration):
    shape = shapes.PROMPT
    unlisted = ("messages", "template", "completions")

    def __init__(self, declaration: Any) -> None:
        super().__init__(declaration)
        if not self.problems:
            arguments = declaration.get("arguments", [])
            self._take_arguments([each["name"] for each in arguments])
            required = {each["name"] for each in arguments if each.get("required")}
            self.input = Schema({"required": sorted(required)})


def check_response(
    response: Any,
    tools: Mapping[str, Tool],
    prompts: Mapping[str, Prompt] | None = None,
    *,
    hints: bool = True,
) -> list[Problem]:
    """Every problem but those that take other responses to see: duplicates, and dead states."""
    if problems := list(shapes.RESPONSE.problems(response)):
        return problems
    problems += _at_most_one(response, METHODS)
    problems += _at_most_one(response, ("args", "argsInclude"))
    kind, name = subject_of(response)
    declared: Declaration | None = None
    if kind not in response:
        problems.append(Problem((TOOL,), "missing; name a tool, a resource or a prompt."))
    elif kind in (TOOL, PROMPT):
        known = tools if kind == TOOL else prompts or {}
        if not (declared := known.get(name)):
            hint = (hints and suggest(name, known)) or f" Declare it under {kind}s."
            problems.append(Problem((kind,), f"no {kind} is named {preview(name)}.{hint}"))
    elif kind == RESOURCE:
        declared = ResourceTemplate({"uriTemplate": name, "name": ""})
    if "sequence" in response:
        for key in (*BODY_KEYS, "fault"):
            problems += _at_most_one(response, ("sequence", key))
    for position, step in enumerate(steps_of(response)):
        at: JsonPath = ("sequence", position) if "sequence" in response else ()
        problems += within(at, _step_problems(step, response, declared, questions_in(step)))
        if "ifDeclined" in step:
            found = _step_problems(declined_step(step), response, declared, questions_in(step))
            problems += within((*at, "ifDeclined"), found)
    return problems


def within(at: JsonPath, problems: Iterable[Problem]) -> list[Problem]:
    return [Problem((*at, *path), message) for path, message in problems]


def duplicate_problem(response: Json, other: str) -> Problem:
    """`other` names the response that has the same subject and slot."""
    key = next((key for key in ("args", "argsInclude") if key in response), None)
    clash = "answers these arguments" if key else f"is this {subject_of(response)[0]}'s catch-all"
    if "state" in response:
        clash += " in this state"
    return Problem((key or "args",), f"{other} already {clash}. Change or remove one of them.")


def _step_problems(
    step: Json, response: Json, declared: Declaration | None, questions: Json
) -> Iterator[Problem]:
    kind, _ = subject_of(response)
    bodies = _BODIES[kind]
    for key in (*BODY_KEYS, "isError"):
        if step.get(key) and key not in bodies and (kind, key) != (TOOL, "isError"):
            yield Problem((key,), f"has no meaning for {METHODS[kind]}; use {bodies[-1]} or fault.")
    yield from _at_most_one(step, bodies[:2])
    if "fault" not in step and not any(key in step for key in bodies):
        yield Problem(("result",), f"give a {' or '.join(bodies)}.")
    if kind == COMPLETE and "result" in step:
        yield from shapes.COMPLETION.problems(step["result"], ("result",))
    if "ifDeclined" in step and not questions:
        yield Problem(("ifDeclined",), "has no effect without elicit.")
    roots = [ARGS, *questions] if step.get("template") else []
    if roots and declared:
        templated = {key: step[key] for key in TEMPLATED_KEYS if key in step}
        registered = registered_arguments(response)
        yield from _reference_problems(templated, declared.arguments_schema, roots, registered)
    if isinstance(declared, Tool) and not step.get("isError") and "fault" not in step:
        yield from _output_problems(step, declared, roots)


def _at_most_one(card: Json, keys: Iterable[str]) -> list[Problem]:
    given = [key for key in keys if key in card]
    return [Problem((key,), f"use {given[0]} or {key}, not both.") for key in given[1:]]


def _reference_problems(
    value: Json, schema: Json, roots: list[str], registered: Json
) -> Iterator[Problem]:
    """Braces that name nothing like an argument are text, as in `${{ github.sha }}`."""
    for place, path in references(value):
        spelled = "{{" + format_path(path) + "}}"
        if path[0] == ARGS:
            if not any(find(registered, path[1:])) and (lack := undeclared(path[1:], schema)):
                hint = suggest(*lack) or f" There are: {', '.join(lack[1]) or 'none'}."
                yield Problem(place, f"{spelled} names no argument.{hint}")
        elif path[0] not in roots:
            is_misspelt = path[0] in ("arg", "arguments", "input", "params")
            if is_misspelt or path[0] in schema.get("properties", ()):
                meant = format_path((ARGS, *(path[1:] if is_misspelt else path)))
                yield Problem(place, f"{spelled} names nothing. Write {{{{{meant}}}}}.")


def _output_problems(step: Json, tool: Tool, roots: list[str]) -> Iterator[Problem]:
    key = "structuredContent" if "structuredContent" in step else "result"
    if not tool.output:
        return
    if key not in step:
        if "content" in step:
            yield Problem(("structuredContent",), "needed, as the tool has an outputSchema.")
        return
    value = tool.structured(step[key]) if key == "result" else step[key]
    for violation in tool.output.violations(value):
        # What a reference becomes is checked when it is filled in.
        parts = [part for _, part in find(value, violation.path)]
        if violation.keyword == "additionalProperties" or not holds_reference(parts, roots):
            path = violation.path if value is step[key] else violation.path[1:]
            yield Problem((key, *path), f"breaks outputSchema: {violation.message}.")


def _as_object(schema: Any) -> Any:
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    return schema
