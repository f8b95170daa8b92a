"""The shape of each part of a definition. What fits is also what MCP clients accept."""

import re
from collections.abc import Iterable, Iterator
from types import UnionType
from typing import Any

from mcpeak.mock.responses import ELICIT, METHODS
from mcpeak.problems import Problem
from mcpeak.validation import (
    ANYTHING,
    BOOLEAN,
    OBJECT,
    STRING,
    TEXT,
    Shape,
    list_of,
    mapping_of,
    one_of,
    record,
    variant,
    whole_number,
)
from mcpeak_recorder.base.jsonpath import JsonPath

MAX_DELAY_MS = 3_600_000
MAX_PROGRESS_STEPS = 10_000
FAULTS = ("hang", "exit", "malformed")


def _open(required: dict[str, Shape], optional: dict[str, Shape] | None = None) -> Shape:
    return record(required, optional, other_keys=True)


def _either(expected: str, shapes: dict[type | UnionType, Shape]) -> Shape:
    def check(value: Any, path: JsonPath) -> Iterable[Problem]:
        shape = next(shape for kind, shape in shapes.items() if isinstance(value, kind))
        return shape.problems(value, path)

    return Shape(expected, lambda value: isinstance(value, tuple(shapes)), check)


def _or_null(shape: Shape) -> Shape:
    def check(value: Any, path: JsonPath) -> Iterable[Problem]:
        return () if value is None else shape.problems(value, path)

    return Shape(shape.expected, lambda value: True, check)


def _is_list(value: Any) -> bool:
    return isinstance(value, list)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_base64(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    digits = "".join(value.split())
    is_padded_rightly = len(digits) % 4 == 0 if "=" in digits else len(digits) % 4 != 1
    return is_padded_rightly and bool(re.fullmatch("[A-Za-z0-9+/]*={0,2}", digits))


def _is_salt(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("(?:[0-9a-f]{2}){1,64}", value))


def _text_or_blob(value: dict[str, Any], path: JsonPath) -> Iterator[Problem]:
    if "text" not in value and "blob" not in value:
        yield Problem((*path, "text"), "give a text or a blob.")
    elif "text" in value and "blob" in value:
        yield Problem((*path, "blob"), "use text or blob, not both.")


def _rising(reports: list[dict[str, Any]], path: JsonPath) -> Iterator[Problem]:
    for index in range(1, len(reports)):
        if reports[index]["progress"] <= reports[index - 1]["progress"]:
            yield Problem((*path, index, "progress"), "must be more than the one before.")


_NUMBER = Shape("a number", _is_number)
_BASE64 = Shape("base64", _is_base64)
_TIME = Shape(
    'a time such as "2026-01-31T09:00:00Z"',
    lambda value: re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{5,}(Z|[+-]\d\d:\d\d)", str(value)),
)
_STRINGS = list_of(STRING)
_ROLE = one_of(["user", "assistant"])
_ICON = _open(
    {"src": STRING}, {"mimeType": STRING, "sizes": _STRINGS, "theme": one_of(["light", "dark"])}
)
_LABELS = {"title": STRING, "description": STRING, "icons": list_of(_ICON), "_meta": OBJECT}
_PRIORITY = Shape("a number from 0 to 1", lambda value: _is_number(value) and 0 <= value <= 1)
_ANNOTATED = {
    "annotations": _open(
        {}, {"audience": list_of(_ROLE), "priority": _PRIORITY, "lastModified": _TIME}
    ),
    "_meta": OBJECT,
}
_RESOURCE_LABELS = _LABELS | _ANNOTATED | {"mimeType": STRING, "size": whole_number(0, 2**63)}
_CONTENTS = _open(
    {"uri": STRING}, {"mimeType": STRING, "text": STRING, "blob": _BASE64, "_meta": OBJECT}
).then(_text_or_blob)
_MEDIA = _open({"data": _BASE64, "mimeType": STRING}, _ANNOTATED)
_BLOCK = variant(
    {
        "text": _open({"text": STRING}, _ANNOTATED),
        "image": _MEDIA,
        "audio": _MEDIA,
        "resource": _open({"resource": _CONTENTS}, _ANNOTATED),
        "resource_link": _open({"uri": STRING, "name": STRING}, _RESOURCE_LABELS),
    }
)
_MESSAGES = list_of(_open({"role": _ROLE, "content": _BLOCK}))
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")

TOOL = _open(
    {
        "name": TEXT,
        "inputSchema": _open({}, {"type": Shape('"object"', lambda value: value == "object")}),
    },
    {
        **_LABELS,
        "outputSchema": OBJECT,
        "annotations": _open({}, {"title": STRING} | dict.fromkeys(_HINTS, BOOLEAN)),
        "execution": _open({}, {"taskSupport": one_of(["forbidden", "optional", "required"])}),
    },
)
_COMPLETIONS = {"completions": mapping_of(_STRINGS)}
RESOURCE = _open(
    {"uri": TEXT, "name": STRING}, _RESOURCE_LABELS | {"text": _or_null(STRING), "blob": _BASE64}
).then(_text_or_blob)
RESOURCE_TEMPLATE = _open(
    {"uriTemplate": TEXT, "name": STRING},
    _RESOURCE_LABELS | _COMPLETIONS | {"text": STRING, "blob": _BASE64, "template": BOOLEAN},
)
_ARGUMENT = _open({"name": TEXT}, {"title": STRING, "description": STRING, "required": BOOLEAN})
PROMPT = _open(
    {"name": TEXT, "messages": _or_null(_MESSAGES)},
    _LABELS | _COMPLETIONS | {"arguments": list_of(_ARGUMENT), "template": BOOLEAN},
)

_FIELD_LABELS = {"title": STRING, "description": STRING}
_CHOICES = list_of(_open({"const": STRING, "title": STRING}))
_NUMBER_FIELD = _open({}, _FIELD_LABELS | dict.fromkeys(("minimum", "maximum", "default"), _NUMBER))
_FORM_FIELD = variant(
    {
        "string": _open(
            {},
            {
                **_FIELD_LABELS,
                "format": one_of(["email", "uri", "date", "date-time"]),
                "enum": _STRINGS,
                "oneOf": _CHOICES,
                "default": STRING,
            },
        ),
        "number": _NUMBER_FIELD,
        "integer": _NUMBER_FIELD,
        "boolean": _open({}, _FIELD_LABELS | {"default": BOOLEAN}),
        "array": _open(
            {
                "items": Shape(
                    'an object with "enum" or "anyOf"',
                    lambda value: isinstance(value, dict) and value.keys() & {"enum", "anyOf"},
                )
            },
            _FIELD_LABELS | {"default": _STRINGS},
        ),
    }
)
_FORM = _open(
    {"type": one_of(["object"]), "properties": mapping_of(_FORM_FIELD)}, {"required": _STRINGS}
)
_BY_FORM = _open({"message": STRING, "requestedSchema": _FORM}, {"mode": one_of(["form", "url"])})
_BY_URL = _open({"message": STRING, "url": TEXT}, {"elicitationId": STRING})
_ELICITATION = OBJECT.then(
    lambda value, path: (_BY_URL if value.get("mode") == "url" else _BY_FORM).problems(value, path)
)
_SAMPLING = _open(
    {
        "messages": list_of(_open({"role": _ROLE, "content": ANYTHING})),
        "maxTokens": whole_number(0, 2**53),
    }
)
_QUESTION = variant(
    {
        ELICIT: record({"params": _ELICITATION}),
        "sampling/createMessage": record({"params": _SAMPLING}),
        "roots/list": record({}, {"params": OBJECT}),
    },
    key="method",
)
_STATE = _either("a name, or an object with one for each flow", {str: TEXT, dict: mapping_of(TEXT)})
_REPORT = record({"progress": _NUMBER}, {"total": _NUMBER, "message": STRING})
_RPC_ERROR = record(
    {"code": whole_number(-(2**53), 2**53, "a whole number"), "message": STRING}, {"data": ANYTHING}
)
COMPLETION = _open(
    {"values": _STRINGS}, {"total": whole_number(0, 2**53, "a count"), "hasMore": BOOLEAN}
)

_OUTCOME_KEYS = {
    "result": ANYTHING,
    "content": list_of(_BLOCK),
    "structuredContent": ANYTHING,
    "contents": list_of(_CONTENTS),
    "messages": _MESSAGES,
    "description": ANYTHING,
    "isError": BOOLEAN,
    "template": BOOLEAN,
    "nextState": _STATE,
    "fault": _either(
        f'{", ".join(FAULTS)}, or an error with "code" and "message"',
        {str: one_of(FAULTS), dict: _RPC_ERROR},
    ),
}
_STEP_KEYS = _OUTCOME_KEYS | {
    "delayMs": Shape(
        f"a number of at least 0 and at most {MAX_DELAY_MS:,}",
        lambda value: _is_number(value) and 0 <= value <= MAX_DELAY_MS,
    ),
    "progress": _either(
        "a number of steps, or a list of reports",
        {int | float: whole_number(1, MAX_PROGRESS_STEPS), list: list_of(_REPORT).then(_rising)},
    ),
    "elicit": _ELICITATION,
    "ask": mapping_of(_QUESTION),
    "ifDeclined": _open({}, _OUTCOME_KEYS),
}
RESPONSE_KEYS = {
    **dict.fromkeys(METHODS, STRING),
    "args": _or_null(OBJECT),
    "argsInclude": OBJECT,
    "state": _STATE,
    "times": whole_number(1, 2**31, "a whole number of at least 1"),
    "sequence": list_of(_open({}, _STEP_KEYS), may_be_empty=False),
    **_STEP_KEYS,
}
RESPONSE = _open({}, RESPONSE_KEYS)

DEFINITION = record(
    {"tools": Shape("a list of tools", _is_list)},
    {
        "responses": Shape("a list of responses", _is_list),
        "resources": Shape("a list of resources", _is_list),
        "resourceTemplates": Shape("a list of resource templates", _is_list),
        "prompts": Shape("a list of prompts", _is_list),
        "instructions": STRING,
        "unique": list_of(TEXT),
        "salts": list_of(Shape("up to 64 bytes in hex", _is_salt)),
    },
    expected='an object with "tools" and "responses"',
    other_keys=True,
)
