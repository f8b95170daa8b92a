"""The cards of a mock definition."""

from collections.abc import Container, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

from mcpeak.mock import cards
from mcpeak.mock.definition import likely_typos
from mcpeak.mock.responses import METHODS, slot
from mcpeak.problems import Problem, preview
from mcpeak_dashboard.editing.card import Card, Holds, Members, Parts
from mcpeak_dashboard.editing.draft import HEAD, Format
from mcpeak_dashboard.forms.text import SHORT_JSON, Text, is_text
from mcpeak_dashboard.mock import schema_rows
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import JsonPath


class MockCard(Card):
    kind = HEAD
    noun = "mock"
    layout: ClassVar = {"instructions": Holds.TEXT}


class DeclaringCard(Card):
    """Something that the mock lists."""

    declaration: ClassVar[type[cards.Declaration]]
    answered_as: ClassVar[str]
    """The key under which a response names it."""

    @property
    def name(self) -> Text:
        return self[self.declaration.key]

    @cached_property
    def compiled(self) -> cards.Declaration:
        return self.declaration(self.value)


class ToolCard(DeclaringCard):
    kind = "tools"
    noun = answered_as = "tool"
    declaration = cards.Tool
    layout: ClassVar = {
        "name": Holds.LINE,
        "description": Holds.TEXT,
        "inputSchema": Holds.JSON,
        "outputSchema": Holds.JSON,
    }

    @cached_property
    def rows(self) -> list[schema_rows.Row] | None:
        """None when rows cannot show this schema."""
        schema = self["inputSchema"].parsed[0]
        return schema_rows.read_rows(schema, self.fields) if schema_rows.fits_rows(schema) else None

    @cached_property
    def unreadable(self) -> list[Problem]:
        return [*super().unreadable, *schema_rows.row_problems(self.rows or [])]

    @property
    def example(self) -> str:
        """A hint at the arguments that the tool takes."""
        names = (preview(row.name) for row in self.rows or () if not row.removed)
        return "{" + ", ".join(f"{name}: …" for name in islice(names, 4)) + "}"

    @property
    def row_edits(self) -> list[str]:
        return [name for name in self.fields if schema_rows.FIELD.fullmatch(name)]

    def accepts(self, field: str) -> bool:
        return bool(schema_rows.FIELD.fullmatch(field)) or super().accepts(field)

    def _member(self, key: str) -> Members:
        for name, value in super()._member(key):
            has_edits = key == "inputSchema" and self.rows and self.row_edits
            yield name, schema_rows.write_rows(value, self.rows or []) if has_edits else value


class ResultCard(Card):
    """One answer of a sequence. The field `format` says whether its result is text or JSON.

    `mirror` says that `structuredContent` repeats the result, "whole" or "wrapped" in an object, as
    SDKs send it. It then follows the result through edits.
    """

    noun = "answer"
    layout: ClassVar[dict[str, Holds | Parts]] = {"result": Holds.JSON, "isError": Holds.FLAG}

    def _json_fields(self) -> list[str]:
        is_text = self["format"] == "text"
        return [name for name in super()._json_fields() if not (is_text and name == "result")]

    def _member(self, key: str) -> Members:
        if key != "result":
            yield from super()._member(key)
            return
        plain = [(key, self[key].plain)]
        for _, result in plain if self["format"] == "text" else super()._member(key):
            yield key, result
            if mirror := self["mirror"]:
                yield "structuredContent", {key: result} if mirror == "wrapped" else result

    @classmethod
    def _take_fields(cls, rest: dict[str, Any]) -> dict[str, str | None]:
        if "result" not in rest:
            return super()._take_fields(rest)
        result = rest.pop("result")
        fields = result_fields(result)
        if "structuredContent" in rest:
            copies = {canonical(result): "whole", canonical({"result": result}): "wrapped"}
            if mirror := copies.get(canonical(rest["structuredContent"])):
                fields["mirror"] = mirror
                del rest["structuredContent"]
        return super()._take_fields(rest) | fields


class ResponseCard(ResultCard):
    """`match` is the key that holds the arguments, or "any" for a catch-all.

    Its `format` may also be "sequence". What the choices leave unused waits in its fields.
    """

    kind = "responses"
    noun = "response"
    layout: ClassVar = {
        **dict.fromkeys(METHODS, Holds.LINE),
        "args": Holds.SHORT_JSON,
        "state": Holds.NAME_OR_OBJECT,
        "result": Holds.JSON,
        "sequence": Parts(ResultCard),
        "isError": Holds.FLAG,
        "template": Holds.FLAG,
        "nextState": Holds.NAME_OR_OBJECT,
        "delayMs": Holds.JSON,
        "fault": Holds.NAME_OR_OBJECT,
        "progress": Holds.SHORT_JSON,
        "elicit": Holds.JSON,
    }
    _checked: tuple[object, list[Problem]] = None, []

    @property
    def title(self) -> str:
        return ""

    @cached_property
    def subject(self) -> tuple[str, str]:
        """The key that names what it answers for, and that name."""
        return next(((key, self[key].plain) for key in METHODS if key in self.fields), ("tool", ""))

    @cached_property
    def claim(self) -> tuple[object, str] | int:
        """Equal for two cards that answer the same calls."""
        if "times" in self.value or (self["match"] != "any" and self["args"].error):
            return self.id
        return self.subject, slot(self.value)

    @cached_property
    def is_stateful(self) -> bool:
        keys = ("state", "nextState", "sequence", "times", "ifDeclined")
        return any(self[key] or key in self.other_keys for key in keys)

    @cached_property
    def typos(self) -> list[str]:
        return [f"{path[-1]}: {message}" for path, message in likely_typos([self.value])]

    def fits(self, declared: Container[str]) -> bool:
        """Whether a mock with these names declared can hold it."""
        return self.subject[0] not in ("tool", "prompt") or self.subject[1] in declared

    def check(
        self, tools: Mapping[str, cards.Tool], prompts: Mapping[str, cards.Prompt]
    ) -> list[Problem]:
        kind, name = self.subject
        declared = tools.get(name) if kind == "tool" else prompts.get(name)
        if declared is None or declared is not self._checked[0]:
            self._checked = declared, cards.check_response(self.value, tools, prompts)
        return self._checked[1]

    def locate(self, path: JsonPath) -> tuple[str, JsonPath]:
        key = path[0] if path and path[0] not in self.other_keys else ""
        if key == "argsInclude":
            return "args", path[1:]
        if key == "structuredContent" and self["mirror"]:
            return "result", path[2:] if self["mirror"] == "wrapped" else path[1:]
        return super().locate(path)

    def _keys_in_use(self) -> list[str]:
        unused = {"result" if self["format"] == "sequence" else "sequence"}
        if self["match"] == "any":
            unused.add("args")
        return [key for key in self.layout if key not in unused]

    def _member(self, key: str) -> Members:
        if key != "args":
            yield from super()._member(key)
        elif not self["args"].error:
            yield str(self["match"]), {} if self["args"].blank else self["args"].parsed[0]

    @classmethod
    def _take_fields(cls, rest: dict[str, Any]) -> dict[str, str | None]:
        match = next((key for key in ("args", "argsInclude") if key in rest), "any")
        arguments = None if match == "any" else Text.of(rest.pop(match), SHORT_JSON)
        # A card shows one of the two, so with both the sequence stays among the other keys.
        beside = {key: rest.pop(key) for key in ["sequence"] if key in rest and "result" in rest}
        fields = super()._take_fields(rest) | {"match": match, "args": arguments}
        rest |= beside
        return fields | {"format": "sequence"} if "sequence" in fields else fields


class ResourceCard(DeclaringCard):
    kind = "resources"
    noun = answered_as = "resource"
    declaration = cards.Resource
    layout: ClassVar = {
        "uri": Holds.LINE,
        "name": Holds.LINE,
        "description": Holds.OPTIONAL_LINE,
        "mimeType": Holds.OPTIONAL_LINE,
        "text": Holds.TEXT,
    }


class TemplateCard(DeclaringCard):
    kind = "resourceTemplates"
    noun = "resource template"
    answered_as = "resource"
    declaration = cards.ResourceTemplate
    layout: ClassVar = {
        "uriTemplate": Holds.LINE,
        "name": Holds.LINE,
        "description": Holds.OPTIONAL_LINE,
        "mimeType": Holds.OPTIONAL_LINE,
        "text": Holds.TEXT,
    }


class ArgumentCard(Card):
    noun = "argument"
    layout: ClassVar = {
        "name": Holds.LINE,
        "description": Holds.OPTIONAL_LINE,
        "required": Holds.FLAG,
    }
    first_value: ClassVar = {"name": ""}


class ContentCard(Card):
    noun = "content"
    layout: ClassVar = {"type": Holds.LINE, "text": Holds.TEXT}


class MessageCard(Card):
    noun = "message"
    layout: ClassVar = {"role": Holds.LINE, "content": Parts(ContentCard, single=True)}
    first_value: ClassVar = {"role": "user", "content": {"type": "text", "text": ""}}


class PromptCard(DeclaringCard):
    kind = "prompts"
    noun = answered_as = "prompt"
    declaration = cards.Prompt
    layout: ClassVar = {
        "name": Holds.LINE,
        "description": Holds.OPTIONAL_LINE,
        "arguments": Parts(ArgumentCard),
        "messages": Parts(MessageCard),
    }


MOCK = Format("mock", MockCard, (ToolCard, ResponseCard, ResourceCard, TemplateCard, PromptCard))
DECLARING = [card.kind for card in MOCK.lists if issubclass(card, DeclaringCard)]


def result_fields(result: Any) -> dict[str, str | None]:
    if is_text(result):
        return {"format": "text", "result": result}
    return {"format": "json", "result": Text.of(result)}
