"""What a suite file may hold. `schemas/suite.schema.json` says the same to editors."""

import re
from collections.abc import Iterator
from typing import Any

from mcpeak.model.assertion_schemas import schema_problems
from mcpeak.model.references import ENVIRONMENT, NAME, UNIQUE, reference, references_in
from mcpeak.problems import Problem, preview, suggest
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
from mcpeak_recorder.base.jsonpath import JsonPath, members, parse_pattern

MAX_TIMEOUT_MS = 2**31 - 1
API_FAULTS = ("401", "429", "500", "502-html", "200-html", "cut", "reset", "silence")


def _is_path(text: Any) -> bool:
    try:
        parse_pattern(text)
    except TypeError, ValueError:
        return False
    return True


def _check_pattern(pattern: str, path: JsonPath) -> Iterator[Problem]:
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        yield Problem(path, f"not a regular expression: {error}.")


def _check_schema(schema: Any, path: JsonPath) -> Iterator[Problem]:
    # What a reference stands for is known only when its step runs.
    has_references = ("steps" in path or "cleanup" in path) and any(references_in(schema))
    for inner, message in schema_problems(schema, keywords_only=has_references):
        yield Problem((*path, *inner), message)


def _check_save(sources: dict[str, Any], path: JsonPath) -> Iterator[Problem]:
    for name, source in sources.items():
        if name == UNIQUE or not re.fullmatch(NAME, name):
            message = f'expected a name of letters, digits, _ and -, other than "{UNIQUE}".'
            yield Problem((*path, name), message)
        shape = _PATTERN if isinstance(source, dict) else _PATH
        yield from shape.problems(source, (*path, name))


def _check_override(override: dict[str, Any], path: JsonPath) -> Iterator[Problem]:
    if not override.keys() & {"call", "route"}:
        yield Problem((*path, "call"), "missing; expected the number of an HTTP request, from 1.")
    if "fault" in override and override.keys() & {"status", "headers", "body"}:
        yield Problem((*path, "fault"), "give a fault, or a status, headers and body, not both.")
    elif not override.keys() - {"call", "route", "times"}:
        yield Problem(path, "give a status, a fault or delayMs.")


_TIMEOUT = whole_number(
    1, MAX_TIMEOUT_MS, f"a whole number of milliseconds from 1 to {MAX_TIMEOUT_MS}"
)
_PATH = Shape('a path such as "items[*].at"', _is_path)
_PATTERN = record({"pattern": TEXT.then(_check_pattern)})
_SCHEMA = Shape("a JSON Schema", lambda value: isinstance(value, dict | bool), _check_schema)

_OPERATIONS = {
    "listTools": record(),
    "callTool": record({"tool": TEXT, "input": OBJECT}),
    "listResources": record(),
    "listResourceTemplates": record(),
    "readResource": record({"uri": TEXT}),
    "listPrompts": record(),
    "getPrompt": record({"name": TEXT}, {"input": OBJECT}),
    "complete": record({"ref": OBJECT, "argument": OBJECT}, {"context": OBJECT}),
}
_ASSERTIONS = {
    "toolExists": record({"tool": TEXT}),
    "isError": record({"expected": BOOLEAN}),
    "bodyEquals": record({"expected": ANYTHING}, {"ignore": list_of(_PATH, "a list of paths")}),
    "bodyIncludes": record({"expected": ANYTHING}),
    "bodyMatchesSchema": record({"schema": _SCHEMA}),
    "structuredContentMatchesSchema": record({"schema": _SCHEMA}),
    "textContains": record({"expected": TEXT}),
    "resultIncludes": record({"expected": OBJECT}),
    "failsSafely": record(),
    "httpSent": record(
        optional={
            "method": TEXT,
            "path": TEXT,
            "query": OBJECT,
            "headers": OBJECT,
            "body": ANYTHING,
            "times": whole_number(0, MAX_TIMEOUT_MS, "a whole number, 0 or more"),
        }
    ),
}
_GOES_WITH = {"toolExists": "listTools", "structuredContentMatchesSchema": "callTool"}

_ELICITED = record({"action": one_of(["accept", "decline", "cancel"])}, {"content": OBJECT})
_CLIENT = record(
    optional={
        "elicitation": list_of(_ELICITED),
        "sampling": list_of(OBJECT),
        "roots": list_of(record({"uri": TEXT}, other_keys=True)),
    }
)
_OVERRIDE = record(
    optional={
        "call": whole_number(1, MAX_TIMEOUT_MS, "the number of an HTTP request, from 1"),
        "route": TEXT,
        "times": whole_number(1, MAX_TIMEOUT_MS),
        "status": whole_number(200, 599),
        "headers": mapping_of(STRING),
        "body": ANYTHING,
        "delayMs": whole_number(0, MAX_TIMEOUT_MS),
        "fault": one_of(API_FAULTS),
    }
).then(_check_override)

_OPERATION = variant(_OPERATIONS)
_ASSERTION = variant(_ASSERTIONS)
_SAVE = Shape("an object", lambda value: isinstance(value, dict), _check_save)
_ON_CASE_OR_STEP = {"timeoutMs": _TIMEOUT, "client": _CLIENT, "api": list_of(_OVERRIDE)}
_STEP = record(
    {"operation": _OPERATION},
    {"assertions": list_of(_ASSERTION), "save": _SAVE, **_ON_CASE_OR_STEP},
)
_NAMED = {"id": TEXT, "name": TEXT}
_ON_ANY_CASE = {**_ON_CASE_OR_STEP, "cleanup": list_of(_STEP), "skip": TEXT, "replaysAs": TEXT}
_FLOW = record({**_NAMED, "steps": list_of(_STEP, may_be_empty=False)}, _ON_ANY_CASE)
_SINGLE = record(
    {**_NAMED, "operation": _OPERATION, "assertions": list_of(_ASSERTION, may_be_empty=False)},
    {"save": _SAVE, "steps": ANYTHING, **_ON_ANY_CASE},
)


def _check_case(case: dict[str, Any], path: JsonPath) -> Iterator[Problem]:
    yield from (_FLOW if "steps" in case else _SINGLE).problems(case, path)
    steps = [
        ((*path, key, index), step)
        for key in ("steps", "cleanup")
        for index, step in members(case.get(key))
        if isinstance(step, dict)
    ]
    for at, step in [(path, case), *steps]:
        yield from _check_pairing(step, at)
    known = {UNIQUE, *_saved_by(case)}
    if "steps" in case:
        shared = {key: case[key] for key in ("client", "api") if key in case}
        yield from _check_references(shared, path, known.union(*(_saved_by(s) for _, s in steps)))
    for at, step in steps:
        # A step's own assertions may use what it saves.
        sent = {key: step[key] for key in ("operation", "client", "api") if key in step}
        yield from _check_references(sent, at, known)
        known.update(_saved_by(step))
        yield from _check_references(step.get("assertions"), (*at, "assertions"), known)


def _saved_by(step: dict[str, Any]) -> list[str]:
    return list(step["save"]) if isinstance(step.get("save"), dict) else []


def _check_references(value: Any, path: JsonPath, known: set[str]) -> Iterator[Problem]:
    for at, name in references_in(value, path):
        if name not in known and not name.startswith(ENVIRONMENT):
            hint = suggest(name, known) or f" For the text itself, write {{{{{reference(name)}."
            yield Problem(at, f"no earlier step saves {reference(name)}.{hint}")


def _check_pairing(step: dict[str, Any], path: JsonPath) -> Iterator[Problem]:
    operation = _type_of(step.get("operation"))
    for index, assertion in members(step.get("assertions")):
        needed = _GOES_WITH.get(kind := _type_of(assertion), operation)
        if operation in _OPERATIONS and operation != needed:
            at = (*path, "assertions", index, "type")
            yield Problem(at, f"{kind} goes with a {needed} operation.")


def _type_of(value: Any) -> str:
    return str(value.get("type")) if isinstance(value, dict) else ""


def _check_cases(cases: list[Any], path: JsonPath) -> Iterator[Problem]:
    first_with_id: dict[str, int] = {}
    for index, case in enumerate(cases):
        yield from CASE.problems(case, (*path, index))
        case_id = case.get("id") if isinstance(case, dict) else None
        if isinstance(case_id, str) and first_with_id.setdefault(case_id, index) != index:
            message = f"cases[{first_with_id[case_id]}] has the id {preview(case_id)} too."
            yield Problem((*path, index, "id"), message)


CASE = Shape("an object", lambda value: isinstance(value, dict), _check_case)
_CASES = Shape(
    "a list that is not empty", lambda value: isinstance(value, list) and value, _check_cases
)
SUITE = record(
    {"schemaVersion": whole_number(1, 1, "1"), **_NAMED, "cases": _CASES},
    {"$schema": TEXT, "defaultTimeoutMs": _TIMEOUT, "approval": ANYTHING},
)


def check_suite(value: Any) -> list[Problem]:
    return list(SUITE.problems(value))


def check_case(value: Any) -> list[Problem]:
    return list(CASE.problems(value))
