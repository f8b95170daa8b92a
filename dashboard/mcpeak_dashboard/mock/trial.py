"""Try it: a form built from a tool's schema, and what the draft answered to a call."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcpeak.mock.server import Call
from mcpeak.problems import preview
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.mock.cards import ToolCard
from mcpeak_dashboard.mock.fields import Text, is_line
from mcpeak_dashboard.mock.review import SoundMock
from mcpeak_dashboard.mock.schema_rows import fits_rows
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

SHOWN_CHARACTERS = 20_000


class Question(NamedTuple):
    """One argument. Its answer is JSON, unless the argument takes text."""

    field: str
    name: str
    type: str
    required: bool
    description: str
    choices: list[Any]

    @property
    def takes_text(self) -> bool:
        return self.type == "string" and not self.choices

    def read(self, text: str) -> Any:
        value, error = Text(text).parsed
        return text if self.takes_text or error else value

    def write(self, value: Any) -> str:
        return value if self.takes_text and is_line(value) else jsontext.compact(value)


class Outcome(NamedTuple):
    """`card` is the id of the response card that answered."""

    call: Call
    arguments: str
    card: int | None
    left_out: int
    clock: str

    @classmethod
    def of(cls, call: Call, mock: SoundMock) -> Outcome:
        index = call.answer.response_index
        card = mock.cards[index].id if index is not None and index < len(mock.cards) else None
        return cls(
            call, preview(call.arguments, 200), card, mock.left_out, time.strftime("%H:%M:%S")
        )

    @property
    def blocks(self) -> list[Text]:
        return [_shown(block) for block in self.call.answer.result["content"][:20]]


class Form:
    """Its values are kept for each tool among the screen's fields."""

    def __init__(self, tool: ToolCard, fields: Mapping[str, str]) -> None:
        self.tool = tool
        self.fields = fields
        self.json_field = f"arguments.{tool.id}"
        schema = tool.value.get("inputSchema")
        self.questions = _questions(tool.id, schema) if fits_rows(schema) else None
        self.is_json = self.questions is None or fields.get("asking") == "json"
        self.json = Text(fields.get(self.json_field, ""))
        self.json_problems = [self.json.error] if self.json.error else []

    def arguments(self) -> Json:
        if not self.is_json:
            return self._answers()
        arguments = {} if self.json.blank else self.json.parsed[0]
        if not isinstance(arguments, dict):
            raise UserError("The arguments are not a JSON object.", 'Write {"name": value}.')
        return arguments

    def filled(self, arguments: Json) -> dict[str, str]:
        """The fields that give these arguments; as JSON, when the questions cannot."""
        fields = {
            question.field: question.write(arguments[question.name])
            if question.name in arguments
            else ""
            for question in self.questions or ()
        }
        exact = Form(self.tool, fields)._answers() == arguments
        asking = "form" if exact else "json"
        return fields | {self.json_field: jsontext.pretty(arguments), "asking": asking}

    def _answers(self) -> Json:
        texts = ((question, self.fields.get(question.field)) for question in self.questions or ())
        return {question.name: question.read(text) for question, text in texts if text}


def _questions(tool: int, schema: Any) -> list[Question]:
    questions = []
    for name, declared in schema.get("properties", {}).items():
        rules = _without_null(declared)
        kind, choices = rules.get("type"), rules.get("enum")
        questions.append(
            Question(
                f"argument.{tool}.{name}",
                name,
                kind if isinstance(kind, str) else "",
                name in schema.get("required", ()),
                str(declared.get("description", "")),
                choices if isinstance(choices, list) else [True, False] * (kind == "boolean"),
            )
        )
    return questions


def _without_null(rules: Json) -> Json:
    """Pydantic and Zod write an optional argument as a choice between its type and null."""
    match rules:
        case {"anyOf": [dict() as meant, {"type": "null"}]}:
            return meant
        case {"type": [meant, "null"]}:
            return rules | {"type": meant}
    return rules


def _shown(block: Json) -> Text:
    if not isinstance(text := block.get("text"), str):
        return Text(f"({block.get('type')} block)")
    if len(text) > SHOWN_CHARACTERS:
        return Text(
            f"{text[:SHOWN_CHARACTERS]}\n… {len(text) - SHOWN_CHARACTERS:,} more characters"
        )
    value = Text(text).parsed[0]
    return Text.of(value) if isinstance(value, dict | list) else Text(text)
