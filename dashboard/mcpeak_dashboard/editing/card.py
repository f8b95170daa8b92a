"""A card is one object of a JSON file, held as the text of its form fields."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from mcpeak.problems import Problem, preview
from mcpeak_dashboard.forms.text import MAX_EDITABLE, SHORT_JSON, Text, is_line, is_text
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath

Members = Iterator[tuple[str, Any]]
Edits = Mapping[str, str | None]
"""A text of None removes its field."""

MAX_PARTS = 100
_LOOKS = frozenset({"open", "extra", "view", "source", "known_as"})
_EMPTY = Text()


class Holds(Enum):
    """What the field of a key takes."""

    LINE = auto()
    OPTIONAL_LINE = auto()
    """Emptying it removes the key."""
    TEXT = auto()
    FLAG = auto()
    JSON = auto()
    SHORT_JSON = auto()
    NAME_OR_OBJECT = auto()
    """A word without quotes, or else a JSON object."""


class Parts(NamedTuple):
    """A key that holds a list of objects, or a single one, each a card within this one.

    Its own field lists their numbers, and their fields are named `KEY.NUMBER.FIELD`.
    """

    card: type[Card]
    single: bool = False


class Card:
    """Never changes: an edit gives a new card. The field `more` holds the keys without a field."""

    kind: ClassVar[str] = ""
    """The key of the file's list that holds it."""
    noun: ClassVar[str]
    layout: ClassVar[dict[str, Holds | Parts]]
    """The keys that have a field, in their usual order."""
    first_value: ClassVar[dict[str, Any]] = {}
    """What it holds when it is added as a part."""

    def __init__(
        self, id: int, fields: Edits, keys: list[str] | None = None, prefix: str = ""
    ) -> None:
        self.id = id
        self.keys = keys or []
        """The order of the keys as they were read; empty on a card that was added by hand."""
        self.prefix = prefix
        """What the names of a part's fields start with in the outermost card."""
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

    def control(self, field: str) -> str:
        """The name of a field's control on the page."""
        return f"{self.id}/{self.prefix}{field}"

    def edited(self, edits: Edits) -> Self:
        return type(self)(self.id, {**self.fields, **edits}, self.keys)

    @property
    def title(self) -> str:
        return self["name"].summary

    @cached_property
    def value(self) -> dict[str, Any]:
        """What is saved. A field that cannot be read is left out, and named in `unreadable`."""
        return in_order(dict(self._members()) | self.other_keys, self.keys)

    @cached_property
    def unreadable(self) -> list[Problem]:
        """Each path is the name of a field, with this card's prefix."""
        messages = [(name, self[name].error) for name in (*self._json_fields(), "more")]
        if not self["more"].blank and not self["more"].error and not self._has_object("more"):
            messages.append(("more", "Write the other keys as one JSON object."))
        for key in (
            sorted(self.other_keys.keys() & dict(self._members())) if self.other_keys else ()
        ):
            messages.append(("more", f"{preview(key)} is also set in its own field."))
        own = [Problem((self.prefix + name,), message) for name, message in messages if message]
        return own + [
            p for key in self._lists() for part in self.parts(key) for p in part.unreadable
        ]

    @cached_property
    def haystack(self) -> str:
        texts = (text[:MAX_EDITABLE] for name, text in self.fields.items() if not is_look(name))
        return "\n".join(texts).casefold()

    @property
    def other_keys(self) -> dict[str, Any]:
        return self["more"].parsed[0] if self._has_object("more") else {}

    def parts(self, key: str) -> list[Card]:
        return self._parts.get(key, [])

    def part_at(self, prefix: str) -> Card | None:
        """This card, or the one within it, whose fields have this prefix."""
        if prefix == self.prefix:
            return self
        inner = (part for parts in self._parts.values() for part in parts)
        return next(
            (part.part_at(prefix) for part in inner if prefix.startswith(part.prefix)), None
        )

    def accepts(self, field: str) -> bool:
        """Whether a control could have set this field: its part is there, and it is no list."""
        prefix, dot, name = field.rpartition(".")
        part = self.part_at(prefix + dot)
        return bool(part and name != "keys" and not isinstance(part.layout.get(name), Parts))

    def adding_part(self, key: str, part: Card) -> tuple[str, Edits]:
        """The prefix of a new last part, and the edits to the outermost card that add it."""
        numbers = self[key].split()
        number = 1 + max((int(number) for number in numbers), default=-1)
        edits = _as_part(f"{key}.{number}.", part) | {key: " ".join([*numbers, str(number)])}
        return f"{self.prefix}{key}.{number}.", {self.prefix + n: text for n, text in edits.items()}

    def removing_part(self, part: Card) -> Edits:
        listing, _, number = part.prefix.removesuffix(".").rpartition(".")
        kept = " ".join(other for other in self[listing].split() if other != number)
        return dict.fromkeys(part.prefix + name for name in part.fields) | {listing: kept}

    def locate(self, path: JsonPath) -> tuple[str, JsonPath]:
        """The field that shows a path into the value, and the rest of the path within it."""
        key = str(path[0]) if path else ""
        if key not in self.layout or key in self.other_keys:
            return f"{self.prefix}more", path
        holds, parts = self.layout[key], self.parts(key)
        if isinstance(holds, Parts) and holds.single and parts:
            return parts[0].locate(path[1:])
        if path[1:] and isinstance(path[1], int) and path[1] < len(parts):
            return parts[path[1]].locate(path[2:])
        return self.prefix + key, path[1:]

    @cached_property
    def _parts(self) -> dict[str, list[Card]]:
        found: dict[str, list[Card]] = {}
        for key, holds in self.layout.items():
            if isinstance(holds, Parts):
                found[key] = [self._part(holds.card, f"{key}.{n}.") for n in self[key].split()]
        return found

    def _part(self, card: type[Card], prefix: str) -> Card:
        fields = {n.removeprefix(prefix): t for n, t in self.fields.items() if n.startswith(prefix)}
        keys = fields["keys"].parsed[0] if "keys" in fields else []
        return card(self.id, fields, keys, self.prefix + prefix)

    def _keys_in_use(self) -> list[str]:
        return list(self.layout)

    def _lists(self) -> list[str]:
        return [key for key in self._keys_in_use() if isinstance(self.layout[key], Parts)]

    def _json_fields(self) -> list[str]:
        return [key for key in self._keys_in_use() if self._is_json(key)]

    def _is_json(self, key: str) -> bool:
        if self.layout[key] is Holds.NAME_OR_OBJECT:
            return self[key].startswith("{")
        return self.layout[key] in (Holds.JSON, Holds.SHORT_JSON)

    def _has_object(self, name: str) -> bool:
        return bool(self[name]) and isinstance(self[name].parsed[0], dict)

    def _members(self) -> Members:
        for key in self._keys_in_use():
            yield from self._member(key)

    def _member(self, key: str) -> Members:
        text, holds = self[key], self.layout[key]
        # An empty field is saved only when the file had its key.
        is_set = bool(text) or (key in self.fields and key in self.keys)
        if isinstance(holds, Parts):
            values = [part.value for part in self.parts(key)]
            if values or (is_set and not holds.single):
                yield key, values[0] if holds.single else values
        elif self._is_json(key):
            if not text.blank and not text.error:
                yield key, text.parsed[0]
        elif text or (is_set and holds in (Holds.LINE, Holds.TEXT, Holds.FLAG)):
            yield key, bool(text) if holds is Holds.FLAG else text.plain

    @classmethod
    def _take_fields(cls, rest: dict[str, Any]) -> dict[str, str | None]:
        """Take out of `rest` each key that its field can hold unchanged."""
        fields: dict[str, str | None] = {}
        for key in [key for key in rest if key in cls.layout]:
            if taken := _fields_for(key, cls.layout[key], rest[key]):
                fields |= taken
                del rest[key]
        return fields


def is_look(field: str) -> bool:
    """Whether a field says how a card is shown, and is no part of the file."""
    return field.rpartition(".")[2] in _LOOKS


def in_order(members: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """Known keys keep their places, and a new one follows the member that precedes it."""
    order = [key for key in keys if key in members]
    position = 0
    for key in members if len(order) < len(members) else ():
        if key not in order:
            order.insert(position, key)
        position = order.index(key) + 1
    return {key: members[key] for key in order}


def _fields_for(key: str, holds: Holds | Parts, value: Any) -> dict[str, str]:
    match holds:
        case Holds.LINE if is_line(value):
            return {key: value}
        case Holds.OPTIONAL_LINE if is_line(value) and value:
            return {key: value}
        case Holds.NAME_OR_OBJECT if is_line(value) and value[:1] not in ("", "{"):
            return {key: value}
        case Holds.NAME_OR_OBJECT if isinstance(value, dict):
            return {key: jsontext.laid_out(value, None, " ")}
        case Holds.TEXT if is_text(value):
            return {key: value}
        case Holds.FLAG if isinstance(value, bool):
            return {key: "on" if value else ""}
        case Holds.JSON | Holds.SHORT_JSON:
            return {key: Text.of(value, SHORT_JSON if holds is Holds.SHORT_JSON else 0)}
        case Parts(card, single):
            return _fields_for_parts(key, card, [value] if single else value)
    return {}


def _fields_for_parts(key: str, card: type[Card], values: Any) -> dict[str, str]:
    is_list = isinstance(values, list) and len(values) <= MAX_PARTS
    if not is_list or not all(isinstance(value, dict) for value in values):
        return {}
    fields = {key: " ".join(map(str, range(len(values))))}
    for number, value in enumerate(values):
        fields |= _as_part(f"{key}.{number}.", card.read(0, value))
    return fields


def _as_part(prefix: str, part: Card) -> dict[str, str]:
    fields: dict[str, str] = {**part.fields, "keys": Text.of(part.keys)}
    return {prefix + name: text for name, text in fields.items()}
