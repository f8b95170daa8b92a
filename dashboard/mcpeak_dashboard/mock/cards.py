"""A card is one tool or response, held as the text of its form fields."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, Literal, Self

from mcpeak.mock.cards import Tool, check_response
from mcpeak.mock.definition import likely_typos
from mcpeak.mock.responses import slot
from mcpeak.problems import Problem, preview
from mcpeak_dashboard.mock import schema_rows
from mcpeak_dashboard.mock.fields import MAX_EDITABLE, SHORT_ARGUMENTS, Text, is_line, is_text

Kind = Literal["tools", "responses"]
Members = Iterator[tuple[str, Any]]
Edits = Mapping[str, str | None]

# These fields say how a card is shown, and are no part of the definition.
LOOKS = frozenset({"open", "extra", "view", "source", "known_as"})
_EMPTY = Text()


class Card(ABC):
    """Never changes: an edit gives a new card. `more` holds the keys without a field."""

    kind: ClassVar[Kind]
    noun: ClassVar[str]
    field_of: ClassVar[dict[str, str]]
    """The field that shows each key of the definition."""

    def __init__(self, id: int, fields: Edits, keys: list[str] | None = None) -> None:
        self.id = id
        self.keys = keys or []
        """The order of the keys as they were read; empty on a card that was added by hand."""
        self.fields = {
            name: text if isinstance(text, Text) else Text(text)
            for name, text in fields.items()
            if text is not None
        }

    @classmethod
    def read(cls, id: int, value: dict[str, Any], **looks: str) -> Self:
        rest = dict(value)
        fields = cls._take_fields(rest) | looks
        return cls(id, fields | {"more": Text.of(rest) if rest else None}, list(value))

    def __getitem__(self, name: str) -> Text:
        return self.fields.get(name, _EMPTY)

    def edited(self, edits: Edits) -> Self:
        return type(self)(self.id, {**self.fields, **edits}, self.keys)

    @cached_property
    def value(self) -> dict[str, Any]:
        """What is saved. A field that cannot be read is left out, and named in `unreadable`."""
        members = dict(self._members()) | self._more
        # Keys keep their places from the file, and a new one follows its usual neighbour.
        places: dict[str, float] = {key: place for place, key in enumerate(self.keys)}
        last = -1.0
        for key in members:
            last = places.setdefault(key, last // 1 + 0.5)
        return {key: members[key] for key in sorted(members, key=places.__getitem__)}

    @cached_property
    def unreadable(self) -> list[Problem]:
        errors = {name: self[name].error for name in (*self.json_fields, "more")}
        found = [Problem((name,), error) for name, error in errors.items() if error]
        if not all(isinstance(more, dict) for _, more in self._json("more")):
            found.append(Problem(("more",), "Write the other keys as one JSON object."))
        for key in sorted(self._more.keys() & dict(self._members())) if self._more else ():
            found.append(Problem(("more",), f"{preview(key)} is also set in its own field."))
        return found

    @cached_property
    def haystack(self) -> str:
        texts = (text[:MAX_EDITABLE] for name, text in self.fields.items() if name not in LOOKS)
        return "\n".join(texts).casefold()

    @property
    @abstractmethod
    def json_fields(self) -> list[str]: ...

    @property
    def extra_keys(self) -> list[str]:
        """The keys whose fields are folded away."""
        return [key for key in ("outputSchema", "delayMs") if self[key]] + list(self._more)[:8]

    def field_for(self, key: str | int) -> str:
        return "more" if key in self._more else self.field_of.get(str(key), "more")

    @property
    def _more(self) -> dict[str, Any]:
        more = self["more"].parsed[0] if self["more"] else None
        return more if isinstance(more, dict) else {}

    def _plain(self, key: str, convert: type[str | bool]) -> Members:
        """An empty field is saved only when the file had its key."""
        if self[key] or (key in self.fields and key in self.keys):
            yield key, convert(self[key])

    def _json(self, name: str, key: str = "") -> Members:
        if not self[name].blank and not self[name].error:
            yield key or name, self[name].parsed[0]

    @abstractmethod
    def _members(self) -> Members:
        """The keys that have a field, in their usual order."""

    @staticmethod
    @abstractmethod
    def _take_fields(rest: dict[str, Any]) -> dict[str, str | None]:
        """Take out of `rest` each key that its field can hold unchanged."""


class ToolCard(Card):
    kind = "tools"
    noun = "tool"
    field_of: ClassVar = {
        key: key for key in ("name", "description", "inputSchema", "outputSchema")
    }

    @property
    def json_fields(self) -> list[str]:
        return ["inputSchema", "outputSchema"]

    @cached_property
    def rows(self) -> list[schema_rows.Row] | None:
        """None when rows cannot show this schema."""
        schema = self["inputSchema"].parsed[0]
        return schema_rows.read_rows(schema, self.fields) if schema_rows.fits_rows(schema) else None

    @cached_property
    def unreadable(self) -> list[Problem]:
        return [*super().unreadable, *schema_rows.row_problems(self.rows or [])]

    @cached_property
    def compiled(self) -> Tool:
        return Tool(self.value)

    @property
    def example(self) -> str:
        """A hint at the arguments that the tool takes."""
        names = (preview(row.name) for row in self.rows or () if not row.removed)
        return "{" + ", ".join(f"{name}: …" for name in islice(names, 4)) + "}"

    @property
    def row_edits(self) -> list[str]:
        return [name for name in self.fields if name.startswith(schema_rows.PREFIX)]

    def _members(self) -> Members:
        yield from self._plain("name", str)
        yield from self._plain("description", str)
        for key, schema in self._json("inputSchema"):
            edited = self.rows and self.row_edits
            yield key, schema_rows.write_rows(schema, self.rows or []) if edited else schema
        yield from self._json("outputSchema")

    @staticmethod
    def _take_fields(rest: dict[str, Any]) -> dict[str, str | None]:
        return {
            "name": rest.pop("name") if is_line(rest.get("name")) else None,
            "description": rest.pop("description") if is_text(rest.get("description")) else None,
            "inputSchema": _take_json(rest, "inputSchema"),
            "outputSchema": _take_json(rest, "outputSchema"),
        }


class ResponseCard(Card):
    """`match` is the key that holds the arguments, or "any" for a catch-all."""

    kind = "responses"
    noun = "response"
    field_of: ClassVar = {key: key for key in ("tool", "args", "result", "delayMs")} | {
        "argsInclude": "args"
    }
    _checked: tuple[Tool | None, list[Problem]] = None, []

    @property
    def json_fields(self) -> list[str]:
        used = {"args": self["match"] != "any", "result": self["format"] != "text", "delayMs": True}
        return [name for name, is_json in used.items() if is_json]

    @cached_property
    def claim(self) -> tuple[str, str] | int:
        """Equal for two cards that answer the same calls."""
        arguments = dict(self._arguments())
        if not arguments and self["match"] != "any":
            return self.id
        return self["tool"], slot(arguments | self._more)

    @cached_property
    def typos(self) -> list[str]:
        return [f"{path[-1]}: {message}" for path, message in likely_typos([self.value])]

    def check(self, tools: Mapping[str, Tool]) -> list[Problem]:
        tool = tools.get(self["tool"])
        if tool is None or tool is not self._checked[0]:
            self._checked = tool, check_response(self.value, tools)
        return self._checked[1]

    def _arguments(self) -> Members:
        if (key := str(self["match"])) != "any":
            yield from [(key, {})] if self["args"].blank else self._json("args", key)

    def _members(self) -> Members:
        yield from self._plain("tool", str)
        yield from self._arguments()
        if self["format"] == "text":
            yield "result", self["result"].plain
        else:
            yield from self._json("result")
        yield from self._plain("isError", bool)
        yield from self._json("delayMs")

    @staticmethod
    def _take_fields(rest: dict[str, Any]) -> dict[str, str | None]:
        match = next((key for key in ("args", "argsInclude") if key in rest), "any")
        flagged = isinstance(rest.get("isError"), bool)
        return {
            "tool": rest.pop("tool") if is_line(rest.get("tool")) else None,
            "match": match,
            "args": None if match == "any" else Text.of(rest.pop(match), SHORT_ARGUMENTS),
            **(result_fields(rest.pop("result")) if "result" in rest else {}),
            "isError": "on" * rest.pop("isError") if flagged else None,
            "delayMs": _take_json(rest, "delayMs"),
        }


CARDS: dict[Kind, type[Card]] = {"tools": ToolCard, "responses": ResponseCard}


def result_fields(result: Any) -> dict[str, str | None]:
    if is_text(result):
        return {"format": "text", "result": result}
    return {"format": "json", "result": Text.of(result)}


def _take_json(rest: dict[str, Any], key: str) -> Text | None:
    return Text.of(rest.pop(key)) if key in rest else None
