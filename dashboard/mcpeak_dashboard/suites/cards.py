"""The cards of a suite."""

import hashlib
from functools import cached_property
from typing import Any, ClassVar

from mcpeak.model.suite_format import check_case
from mcpeak.problems import Problem
from mcpeak_dashboard.editing.card import Card, Holds, Members, Parts
from mcpeak_dashboard.editing.draft import HEAD, Format
from mcpeak_recorder.base import jsontext


class SuiteCard(Card):
    kind = HEAD
    noun = "suite"
    layout: ClassVar = {"id": Holds.LINE, "name": Holds.LINE, "defaultTimeoutMs": Holds.JSON}


class TypedCard(Card):
    """Its `type` decides which keys it has. What was typed for another type waits in its fields."""

    keys_by_type: ClassVar[dict[str, tuple[str, ...]]]

    @property
    def typed_keys(self) -> tuple[str, ...]:
        return self.keys_by_type.get(self["type"], ())

    def is_line(self, key: str) -> bool:
        return self.layout[key] in (Holds.LINE, Holds.OPTIONAL_LINE)

    def _keys_in_use(self) -> list[str]:
        return ["type", *self.typed_keys]

    @classmethod
    def _take_fields(cls, rest: dict[str, Any]) -> dict[str, str | None]:
        own = ("type", *cls.keys_by_type.get(str(rest.get("type")), ()))
        foreign = {key: rest.pop(key) for key in list(rest) if key not in own}
        fields = super()._take_fields(rest)
        rest |= foreign
        return fields


class OperationCard(TypedCard):
    noun = "operation"
    layout: ClassVar = {
        "type": Holds.LINE,
        "tool": Holds.LINE,
        "name": Holds.LINE,
        "uri": Holds.LINE,
        "input": Holds.SHORT_JSON,
        "ref": Holds.SHORT_JSON,
        "argument": Holds.SHORT_JSON,
    }
    keys_by_type: ClassVar = {
        "callTool": ("tool", "input"),
        "readResource": ("uri",),
        "getPrompt": ("name", "input"),
        "complete": ("ref", "argument"),
        "listTools": (),
        "listResources": (),
        "listResourceTemplates": (),
        "listPrompts": (),
    }
    first_value: ClassVar = {"type": "callTool", "tool": "", "input": {}}

    @property
    def title(self) -> str:
        names = (self[key].summary for key in self.typed_keys if self.is_line(key))
        return next(names, "") or self["type"].summary

    def _member(self, key: str) -> Members:
        if key == "input" and self[key].blank and self["type"] == "callTool":
            yield key, {}
        else:
            yield from super()._member(key)


class AssertionCard(TypedCard):
    noun = "assertion"
    layout: ClassVar = {
        "type": Holds.LINE,
        "tool": Holds.LINE,
        "expected": Holds.SHORT_JSON,
        "ignore": Holds.SHORT_JSON,
        "schema": Holds.JSON,
        "method": Holds.OPTIONAL_LINE,
        "path": Holds.OPTIONAL_LINE,
        "query": Holds.SHORT_JSON,
        "headers": Holds.SHORT_JSON,
        "body": Holds.SHORT_JSON,
        "times": Holds.JSON,
    }
    keys_by_type: ClassVar = {
        "isError": ("expected",),
        "bodyEquals": ("expected", "ignore"),
        "bodyIncludes": ("expected",),
        "textContains": ("expected",),
        "resultIncludes": ("expected",),
        "bodyMatchesSchema": ("schema",),
        "structuredContentMatchesSchema": ("schema",),
        "httpSent": ("method", "path", "query", "headers", "body", "times"),
        "toolExists": ("tool",),
        "failsSafely": (),
    }
    first_value: ClassVar = {"type": "bodyIncludes"}


class StepCard(Card):
    noun = "step"
    layout: ClassVar[dict[str, Holds | Parts]] = {
        "operation": Parts(OperationCard, single=True),
        "assertions": Parts(AssertionCard),
        "save": Holds.SHORT_JSON,
    }
    first_value: ClassVar = {"operation": OperationCard.first_value}


class CaseCard(Card):
    kind = "cases"
    noun = "case"
    layout: ClassVar = {
        "id": Holds.LINE,
        "name": Holds.LINE,
        "skip": Holds.OPTIONAL_LINE,
        **StepCard.layout,
        "steps": Parts(StepCard),
        "cleanup": Parts(StepCard),
    }

    @property
    def is_flow(self) -> bool:
        return "steps" in self.fields or "steps" in self.other_keys

    @cached_property
    def problems(self) -> list[Problem]:
        return check_case(self.value)

    @cached_property
    def digest(self) -> str:
        """Of all that decides its result, which its name does not."""
        deciding = {key: value for key, value in self.value.items() if key != "name"}
        return hashlib.sha256(jsontext.encode(deciding)).hexdigest()[:16]


SUITE = Format("suite", SuiteCard, (CaseCard,))
