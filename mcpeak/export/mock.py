"""A mock definition from a server's real tools and answers."""

from collections.abc import Collection

from mcpeak.export.calls import (
    Answered,
    Exported,
    answered_calls,
    is_one_text,
    left_out,
    no_tools,
)
from mcpeak.generate.cases import named_tools
from mcpeak.mock.answers import OFFER_KEY
from mcpeak.mock.cards import Tool, check_response
from mcpeak.protocol.revisions import Json
from mcpeak.runner.body import body_of
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.redaction import holds_placeholder
from mcpeak_recorder.store.reader import Recording

_OPEN_SCHEMA = {"type": "object"}


def mock_from_recording(recording: Recording, call_ids: Collection[int] | None = None) -> Exported:
    """Always a valid definition. The notes say what that took."""
    draft = _Draft(named_tools(recording.origin.tools))
    for call in answered_calls(recording, draft.notes, call_ids):
        draft.add(call)
    return Exported(draft.definition(), draft.notes)


def declaration_of(listed: Json) -> Json:
    """A tool as a definition declares it: without nulls, or what a mock adds when it lists it."""
    if isinstance(meta := listed.get("_meta"), dict):
        listed = listed | {"_meta": {key: meta[key] for key in meta if key != OFFER_KEY} or None}
    return {key: value for key, value in listed.items() if value is not None}


class _Draft:
    def __init__(self, listed: dict[str, Json]) -> None:
        self.notes: list[str] = []
        self._tools = {name: self._mended(tool) for name, tool in listed.items()}
        self._responses: list[Json] = []
        self._first_of_equals: dict[tuple[str, str], Answered] = {}
        self._first_of_alikes: dict[tuple[str, str], Answered] = {}

    def add(self, call: Answered) -> None:
        if call.tool not in self._tools:
            self.notes.append(f"{call.tool} was called but never listed, so it has an open schema.")
            self._tools[call.tool] = Tool({"name": call.tool, "inputSchema": dict(_OPEN_SCHEMA)})
        schema = self._tools[call.tool].input
        if (first := self._first_of_equals.setdefault(call.key, call)) is not call:
            self._note_repeat(call, first)
        elif call.has_redacted_arguments and schema and schema.is_valid(call.arguments):
            self._add_for_any_secret(call)
        else:
            self._respond(call, {"args": call.arguments})

    def definition(self) -> Json:
        if not self._tools:
            raise no_tools()
        for response in self._responses:
            if self._implies_structured_content(response):
                del response["structuredContent"]
        # Of partial matches the first that fits answers, so the fuller ones go first.
        self._responses.sort(
            key=lambda one: -len(canonical(one["argsInclude"])) if "argsInclude" in one else 0
        )
        tools = [tool.declaration for tool in self._tools.values()]
        return {"tools": tools, "responses": self._responses}

    def _add_for_any_secret(self, call: Answered) -> None:
        """No client will send a placeholder, so any value may stand in its place."""
        shown = _unredacted(call.arguments)
        first = self._first_of_alikes.setdefault((call.tool, canonical(shown)), call)
        if first is call:
            self._respond(call, {"argsInclude": shown} if shown else {})
        elif first.answer == call.answer:
            self._note_repeat(call, first)
        else:
            # Another secret got another answer. The exported suite does send the placeholder.
            self._respond(call, {"args": call.arguments})

    def _note_repeat(self, call: Answered, first: Answered) -> None:
        answer = "the same answer" if first.answer == call.answer else "another answer"
        self.notes.append(left_out(call, f"it repeats call {first.id}, with {answer}"))

    def _respond(self, call: Answered, claim: Json) -> None:
        response, tool = (
            {"tool": call.tool, **claim, **_reply_in(call.answer)},
            self._tools[call.tool],
        )
        self._responses.append(response)
        if not tool.output or call.answer["isError"]:
            return
        if "structuredContent" not in response or check_response(response, self._tools):
            self.notes.append(
                f"{tool.name} goes without its outputSchema, which call {call.id} breaks."
            )
            del tool.declaration["outputSchema"]
            self._tools[call.tool] = Tool(tool.declaration)

    def _mended(self, listed: Json) -> Tool:
        declaration = declaration_of(listed)
        tool = Tool(declaration)
        for problem in tool.problems:
            part = str(problem.path[0])
            self.notes.append(f"{tool.name} goes without its {part}, which is invalid: {problem}")
            declaration.pop(part, None)
        declaration.setdefault("inputSchema", dict(_OPEN_SCHEMA))
        return Tool(declaration) if tool.problems else tool

    def _implies_structured_content(self, response: Json) -> bool:
        """For a tool with an output schema, the mock sends a result as structured content too."""
        return (
            self._tools[response["tool"]].output is not None
            and "result" in response
            and "isError" not in response
            and canonical(response["structuredContent"]) == canonical(response["result"])
        )


def _reply_in(answer: Json) -> Json:
    content = answer["content"]
    reply = {"result": body_of(answer)} if is_one_text(content) else {"content": content}
    if "structuredContent" in answer:
        reply["structuredContent"] = answer["structuredContent"]
    return reply | {"isError": True} if answer["isError"] else reply


def _unredacted(fields: Json) -> Json:
    """As `argsInclude` compares them: objects by their fields, and all else as a whole."""
    kept = {k: _unredacted(v) if isinstance(v, dict) else v for k, v in fields.items()}
    return {key: value for key, value in kept.items() if not holds_placeholder([key, value])}
