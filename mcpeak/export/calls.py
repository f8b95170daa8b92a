"""The interactions that have an answer, as both exports take them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcpeak.export import names
from mcpeak.export.source import Source
from mcpeak.generate.cases import hints_of, named_tools
from mcpeak.mock import shapes
from mcpeak.mock.arguments import with_defaults
from mcpeak.mock.responses import (
    COMPLETE,
    ELICIT,
    KINDS,
    METHODS,
    PROMPT,
    RESOURCE,
    TOOL,
    completion_request,
)
from mcpeak.problems import preview
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import INVALID_PARAMS, Json, member
from mcpeak.runner.body import body_of, texts_of
from mcpeak.schema import InvalidSchema, Schema
from mcpeak_recorder import Interaction, holds_placeholder
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import JsonPath, format_path, leaves

# A suite adds up to 40 levels to a value, in its own structure and in a loosened schema.
_MAX_DEPTH = jsontext.MAX_DEPTH - 40
_PARTS = {
    TOOL: ("content", "structuredContent", "isError"),
    RESOURCE: ("contents",),
    PROMPT: ("description", "messages"),
    COMPLETE: ("completion",),
}


@dataclass(frozen=True, kw_only=True)
class Answered:
    """An interaction that ended with a sound result, or with a JSON-RPC error."""

    interaction: Interaction
    kind: str
    name: str
    arguments: Json
    key: tuple[str, str, str]
    """Equal for the calls that a mock takes as equal."""
    result: Json
    """Only the parts that a mock gives. Empty with an `error`."""
    error: Json | None
    may_write: bool
    input_schema: Any

    @property
    def case(self) -> tuple[str, str | None]:
        return self.interaction.suite, self.interaction.case

    @property
    def is_rejection(self) -> bool:
        """Some SDKs refuse a tool's arguments with a JSON-RPC error, not with an error result."""
        return self.kind == TOOL and member(self.error, "code") == INVALID_PARAMS

    def as_rejection(self) -> Json:
        return text_result(self.interaction.error, is_error=True)

    def accepts(self, arguments: Json) -> bool:
        try:
            return Schema(self.input_schema or {}).is_valid(arguments)
        except InvalidSchema:
            return False

    @property
    def failed(self) -> bool:
        return bool(self.error or self.result.get("isError"))

    @property
    def was_declined(self) -> bool:
        asked = [each for each in self.interaction.exchanges if each.method == ELICIT]
        return any(each.result and member(each.result, "action") != "accept" for each in asked)

    @cached_property
    def is_write(self) -> bool:
        return self.may_write and not self.failed and not self.was_declined

    @cached_property
    def is_creation(self) -> bool:
        return self.is_write and names.verb_of(self.name) in names.CREATING

    @cached_property
    def body(self) -> Any:
        return body_in(self.result)

    def __str__(self) -> str:
        return _describe(self.interaction)


def answered_calls(source: Source, notes: list[str]) -> list[Answered]:
    """Names in `notes` the calls that it leaves out, and those whose arguments were redacted."""
    tools = named_tools(source.server.tools)
    calls = []
    for interaction in source.interactions:
        if interaction.operation.method not in KINDS:
            continue
        call = _answered(interaction, tools, source.wrote.get(interaction.id))
        if isinstance(call, str):
            notes.append(left_out(interaction, call))
            continue
        if hidden := placeholder_paths(call.arguments):
            fields = ", ".join(map(format_path, hidden))
            notes.append(
                f"The arguments of {call} were redacted, so placeholders stand in: {fields}."
            )
        calls.append(call)
    return calls


def left_out(interaction: Interaction, reason: str) -> str:
    return f"Left out {_describe(interaction)}: {reason[:200].rstrip('.')}."


def placeholder_paths(value: Any) -> list[JsonPath]:
    if not holds_placeholder(value):
        return []
    return [path for path, leaf in leaves(value) if holds_placeholder([*path, leaf])]


def has_one_text(result: Json) -> bool:
    blocks = [*result.get("content", ()), *(each["content"] for each in result.get("messages", ()))]
    parts = [*blocks, *result.get("contents", ())]
    return len(parts) == 1 and "text" in parts[0]


def body_in(result: Json) -> Any:
    """The body as a suite sees it; else the structured content, or None."""
    return body_of(result) if has_one_text(result) else result.get("structuredContent")


def _answered(
    interaction: Interaction, tools: dict[str, Json], wrote: bool | None
) -> Answered | str:
    """The call, or why it is left out."""
    operation = interaction.operation
    kind, name, arguments = KINDS[operation.method], operation.name, operation.params or {}
    error = _error_of(interaction)
    result = {} if error else _sound_parts(interaction.result or {}, kind)
    if result is None or not isinstance(arguments, dict):
        return interaction.error or "it is unfinished or malformed"
    if kind == COMPLETE:
        name, arguments = completion_request(arguments)
    elif kind == RESOURCE:
        arguments = {}
    tool = tools.get(name, {}) if kind == TOOL else {}
    if kind == TOOL and tools and not tool and (error or result.get("isError")):
        return "the server lists no such tool"
    if _is_too_deep([arguments, result], texts_of(result)):
        return "it is nested too deeply"
    schema = tool.get("inputSchema")
    completed = with_defaults(arguments, schema) if isinstance(schema, dict) else arguments
    return Answered(
        interaction=interaction,
        kind=kind,
        name=name,
        arguments=arguments,
        key=(kind, name, canonical(completed)),
        result=result,
        error=error,
        input_schema=schema,
        may_write=kind == TOOL and _may_write(name, tool, wrote),
    )


def _may_write(name: str, tool: Json, wrote: bool | None) -> bool:
    """`wrote` is None without HTTP calls. Some APIs read by POST, so a name can overrule it."""
    is_read_only = hints_of(tool).get("readOnlyHint")
    if is_read_only or (wrote is False and is_read_only is None):
        return False
    return names.verb_of(name) not in names.READING


def _error_of(interaction: Interaction) -> Json | None:
    text, code = interaction.error or "", interaction.error_code
    # Format version 1 has no codes.
    if code is None and text.startswith(f"MCP error {INVALID_PARAMS}:"):
        code = INVALID_PARAMS
    if code is None:
        return None
    return {"code": code, "message": text.removeprefix(f"MCP error {code}: ")}


def _sound_parts(result: Json, kind: str) -> Json | None:
    parts = {key: result[key] for key in _PARTS[kind] if result.get(key) is not None}
    if parts.get("isError") is False:
        del parts["isError"]
    if not parts.keys() - {"isError", "description"}:
        return None
    if kind == COMPLETE:
        return None if list(shapes.COMPLETION.problems(parts["completion"])) else parts
    if kind == TOOL:
        parts = {"content": []} | parts
    return None if list(shapes.RESPONSE.problems(parts)) else parts


def _is_too_deep(value: Any, texts: Iterable[str]) -> bool:
    """A text that is JSON is exported as its value."""
    if jsontext.is_deeper_than(canonical(value), _MAX_DEPTH):
        return True
    deep = [text for text in texts if jsontext.is_deeper_than(text, _MAX_DEPTH)]
    return any(not isinstance(body_in({"contents": [{"text": text}]}), str) for text in deep)


def _describe(interaction: Interaction) -> str:
    operation = interaction.operation
    name = operation.name or operation.method
    if operation.method == METHODS[RESOURCE]:
        return f"call {interaction.id}, {name}"
    return f"call {interaction.id}, {name} {preview(operation.params or {}, 60)}"
