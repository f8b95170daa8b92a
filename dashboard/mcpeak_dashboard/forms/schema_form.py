"""A form for a value of any JSON Schema. Whatever its controls cannot hold is asked for as JSON.

All of its state is the text of its fields. The value named NAME is typed in the field NAME, in the
variant `NAME:as`. Members lie under `NAME/KEY`, other keys in `NAME:more`, and a list's length in
`NAME:count`.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from mcpeak.generate.budget import TooComplex
from mcpeak.generate.document import Document
from mcpeak.protocol.revisions import Json
from mcpeak.schema import InvalidSchema
from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.forms.variants import (
    JSON,
    LEFT_OUT,
    Variant,
    is_number,
    variants_of,
)
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

ABSENT: Any = object()
# Required objects open by themselves, but one may require itself.
MAX_OPEN_DEPTH = 4
MAX_OPEN_QUESTIONS = 200


@dataclass(kw_only=True)
class Question:
    name: str
    label: str
    required: bool
    variants: list[Variant]
    variant: Variant
    text: Text = field(default_factory=Text)
    members: list[Question] = field(default_factory=list)
    count: int = 0
    """How many items a list has had, the removed ones included."""
    value: Any = ABSENT
    problem: str = ""

    @property
    def description(self) -> str:
        return str(self.variants[0].keyword("description") or "")

    @property
    def placeholder(self) -> str:
        default = self.variants[0].keyword("default")
        if default is None:
            return str(self.variants[0].keyword("format") or "")
        return default if isinstance(default, str) else jsontext.compact(default)

    def problems(self) -> Iterator[str]:
        if self.problem:
            yield f"{self.label}: {self.problem}"
        for member in self.members:
            yield from member.problems()


class SchemaForm:
    """Asks for an object. It keeps `fields` up to date as it converts between variants."""

    def __init__(self, schema: Any, name: str, fields: dict[str, str]) -> None:
        self._name = name
        self._fields = fields
        self._asked = self._written = 0
        self._schemas = [schema, {"type": "object"}]
        self._document: Document | None = None
        try:
            self._document = Document(schema)
        except (InvalidSchema, TooComplex) as error:
            logging.getLogger(__name__).debug("Only JSON can be asked for: %s", error)
        self.root = self._ask_all()

    def value(self) -> Json:
        if problem := next(self.root.problems(), None):
            raise UserError(problem, "Fix that field and try again.")
        return {} if self.root.value is ABSENT else dict(self.root.value)

    def fill(self, value: Json) -> None:
        self._replace(self._name, self._variants(self._schemas), value)
        self.root = self._ask_all()

    def _ask_all(self) -> Question:
        self._asked = 0
        root = self._ask(self._name, "Arguments", self._schemas, required=True, depth=0)
        root.variants = [variant for variant in root.variants if variant.kind in ("object", "json")]
        if root.value is not ABSENT and not isinstance(root.value, dict):
            root.problem = 'Write one JSON object, such as {"name": 1}.'
        return root

    def _variants(self, schemas: list[Any]) -> list[Variant]:
        try:
            variants = variants_of(self._document, schemas) if self._document else [JSON]
        except TooComplex:
            return [JSON]
        is_typed_in = variants[0].kind not in ("object", "array")
        return variants if is_typed_in else [*variants, LEFT_OUT]

    def _ask(
        self, name: str, label: str, schemas: list[Any], *, required: bool, depth: int
    ) -> Question:
        self._asked += 1
        variants = self._variants(schemas)
        opens = required and depth <= MAX_OPEN_DEPTH and self._asked <= MAX_OPEN_QUESTIONS
        usual = LEFT_OUT if variants[0].has_members and not opens else variants[0]
        by_id = {variant.id: variant for variant in variants}

        def read(variant: Variant) -> Question:
            question = Question(
                name=name, label=label, required=required, variants=variants, variant=variant
            )
            self._read(question, depth)
            return question

        # The fields stay in the variant that they were typed in, until they are converted.
        typed = read(by_id.get(self._fields.get(f"{name}:was", ""), usual))
        wanted = by_id.get(self._fields.get(f"{name}:as", ""), typed.variant)
        if wanted is typed.variant:
            return typed
        if "json" in (wanted.kind, typed.variant.kind) and wanted is not LEFT_OUT:
            wanted = self._convert(typed, wanted)
        self._fields |= {f"{name}:as": wanted.id, f"{name}:was": wanted.id}
        return read(wanted)

    def _convert(self, typed: Question, wanted: Variant) -> Variant:
        """Gives the variant that now holds the value. What cannot be read stays as it is."""
        if any(typed.problems()):
            return typed.variant
        if typed.value is ABSENT:
            self._clear(typed.name)
            return wanted
        # From JSON, the value itself says which object of a union it is.
        fitting = [variant for variant in typed.variants if variant.kind == wanted.kind]
        return self._replace(typed.name, [*fitting, *typed.variants], typed.value)

    def _read(self, question: Question, depth: int) -> None:
        variant = question.variant
        only_choice = (
            variant.choices[0][0] if len(variant.choices) == 1 and question.required else ""
        )
        text = question.text = Text(self._fields.get(question.name, only_choice))
        match variant.kind:
            case "object":
                self._read_object(question, depth)
            case "array":
                self._read_array(question, depth)
            case "empty" | "null":
                question.value = "" if variant.kind == "empty" else None
            case "text" | "lines" if text:
                question.value = text.plain
            case "choice" if text in dict(variant.choices):
                question.value = text.parsed[0]
            case "number" if not text.blank and not is_number(text.parsed[0]):
                question.problem = "This is not a number. To send something else, choose JSON."
            case "number" | "json" if not text.blank:
                question.value, question.problem = text.parsed

    def _read_object(self, question: Question, depth: int) -> None:
        value, required = {}, question.variant.required
        for key, schemas in question.variant.properties.items():
            name = _member_name(question.name, key)
            member = self._ask(name, key, schemas, required=key in required, depth=depth + 1)
            question.members.append(member)
            if member.value is not ABSENT:
                value[key] = member.value
        others = question.text = Text(self._fields.get(f"{question.name}:more", ""))
        more = {} if others.blank else others.parsed[0]
        if not isinstance(more, dict):
            question.problem = others.error or "Write the other keys as one JSON object."
        elif twice := sorted(more.keys() & value.keys()):
            question.problem = f"{jsontext.compact(twice[0])} is also set in its own field."
        else:
            question.value = value | more

    def _read_array(self, question: Question, depth: int) -> None:
        count = self._fields.get(f"{question.name}:count", "")[:4]
        question.count, question.value = int(count) if count.isdecimal() else 0, []
        for number in range(question.count):
            name, position = f"{question.name}/{number}", len(question.members)
            if self._fields.get(f"{name}:removed"):
                continue
            schemas = question.variant.item_schemas(position)
            label = f"{question.label} {position + 1}"
            member = self._ask(name, label, schemas, required=True, depth=0)
            question.members.append(member)
            if member.value is not ABSENT:
                question.value.append(member.value)

    def _replace(self, name: str, variants: list[Variant], value: Any) -> Variant:
        self._clear(name)
        self._written = 0
        return self._write(name, variants, value)

    def _write(self, name: str, variants: list[Variant], value: Any) -> Variant:
        self._written += 1
        if self._written > MAX_OPEN_QUESTIONS and isinstance(value, dict | list):
            variants = [variant for variant in variants if variant.kind == "json"]
        variant = self._holder(variants, value)
        self._fields |= {f"{name}:as": variant.id, f"{name}:was": variant.id}
        if value is ABSENT:
            self._fields[name] = ""
        elif variant.kind == "object":
            self._write_object(name, variant, value)
        elif variant.kind == "array":
            self._fields[f"{name}:count"] = str(len(value))
            for position, item in enumerate(value):
                self._write(
                    f"{name}/{position}", self._variants(variant.item_schemas(position)), item
                )
        elif variant.kind in ("text", "lines"):
            self._fields[name] = value
        elif variant.kind in ("number", "choice", "json"):
            spell = jsontext.pretty if variant.kind == "json" else jsontext.compact
            self._fields[name] = spell(value)
        return variant

    def _write_object(self, name: str, variant: Variant, value: Json) -> None:
        rest = dict(value)
        for key, schemas in variant.properties.items():
            self._write(_member_name(name, key), self._variants(schemas), rest.pop(key, ABSENT))
        if rest:
            self._fields[f"{name}:more"] = jsontext.pretty(rest)

    def _holder(self, variants: list[Variant], value: Any) -> Variant:
        if value is ABSENT:
            return LEFT_OUT if variants[0].has_members else variants[0]
        able = [variant for variant in variants if variant.can_hold(value)]
        alike = [variant for variant in able if variant.kind == able[0].kind]
        if self._document and len(alike) > 1:
            try:
                return next(
                    (v for v in alike if self._document.fits(list(v.parts), value)), able[0]
                )
            except TooComplex as error:
                logging.getLogger(__name__).debug("The union is left undecided: %s", error)
        return able[0]

    def _clear(self, name: str) -> None:
        for key in [key for key in self._fields if key.startswith((f"{name}/", f"{name}:"))]:
            del self._fields[key]
        self._fields.pop(name, None)


def _member_name(name: str, key: str) -> str:
    return f"{name}/{quote(key, safe='', errors='backslashreplace')}"
