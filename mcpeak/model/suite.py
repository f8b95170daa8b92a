"""The suite file, and its one validation.

The shape is checked here, not against the published schema, so that a suite without schema
assertions starts its server without waiting for the validator to load.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mcpeak.files import FilePath, load_json
from mcpeak.problems import InvalidFile, Problem, preview, suggest
from mcpeak.protocol.revisions import Json, member
from mcpeak_recorder.base.jsonpath import JsonPath, parse_pattern

DEFAULT_TIMEOUT_MS = 10_000
MAX_TIMEOUT_MS = 2**31 - 1


class Field(NamedTuple):
    expected: str
    accepts: Callable[[Any], object]
    required: bool = True

    def optional(self) -> "Field":
        return self._replace(required=False)


def _is_whole(value: Any, low: int, high: int) -> bool:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and low <= value <= high and value % 1 == 0


_ANYTHING = Field("a value", lambda value: True)
_TEXT = Field("a string that is not empty", lambda value: isinstance(value, str) and value)
_OBJECT = Field("an object", lambda value: isinstance(value, dict))
_LIST = Field("a list that is not empty", lambda value: isinstance(value, list) and value)
_SCHEMA = Field("a JSON Schema", lambda value: isinstance(value, dict | bool))
_TIMEOUT = Field(
    f"a whole number of milliseconds from 1 to {MAX_TIMEOUT_MS}",
    lambda value: _is_whole(value, 1, MAX_TIMEOUT_MS),
    required=False,
)

SUITE = {
    "$schema": _TEXT.optional(),
    "schemaVersion": Field("1", lambda value: _is_whole(value, 1, 1)),
    "id": _TEXT,
    "name": _TEXT,
    "defaultTimeoutMs": _TIMEOUT,
    "approval": _ANYTHING.optional(),
    "cases": _LIST,
}
CASE = {
    "id": _TEXT,
    "name": _TEXT,
    "timeoutMs": _TIMEOUT,
    "operation": _OBJECT,
    "assertions": _LIST,
}
OPERATIONS = {"listTools": {}, "callTool": {"tool": _TEXT, "input": _OBJECT}}
ASSERTIONS = {
    "toolExists": {"tool": _TEXT},
    "isError": {"expected": Field("true or false", lambda value: isinstance(value, bool))},
    "bodyEquals": {
        "expected": _ANYTHING,
        "ignore": Field("a list of paths", lambda value: isinstance(value, list), required=False),
    },
    "bodyMatchesSchema": {"schema": _SCHEMA},
    "structuredContentMatchesSchema": {"schema": _SCHEMA},
}


def load_suite(path: FilePath) -> Json:
    suite: Json = load_json(path, "suite")
    if problems := check_suite(suite):
        raise InvalidFile(f"The suite {path}", problems)
    return suite


def check_suite(value: Any) -> list[Problem]:
    problems = list(_check_fields(value, SUITE, ()))
    first_with_id: dict[str, int] = {}
    for index, case in _items(value, "cases"):
        problems += _check_case(case, ("cases", index))
        case_id = member(case, "id")
        if isinstance(case_id, str) and first_with_id.setdefault(case_id, index) != index:
            message = f"cases[{first_with_id[case_id]}] has the id {preview(case_id)} too."
            problems.append(Problem(("cases", index, "id"), message))
    return problems


def timeout_ms(suite: Json, case: Json) -> int:
    return int(case.get("timeoutMs") or suite.get("defaultTimeoutMs") or DEFAULT_TIMEOUT_MS)


def _check_case(case: Any, path: JsonPath) -> Iterator[Problem]:
    yield from _check_fields(case, CASE, path)
    operation = member(case, "operation")
    if isinstance(operation, dict):
        yield from _check_variant(operation, OPERATIONS, (*path, "operation"))
    for index, assertion in _items(case, "assertions"):
        at = (*path, "assertions", index)
        problems = list(_check_variant(assertion, ASSERTIONS, at))
        yield from problems or _check_meaning(assertion, _kind(operation, OPERATIONS), at)


def _check_meaning(assertion: Json, operation: str | None, path: JsonPath) -> Iterator[Problem]:
    needed = "listTools" if assertion["type"] == "toolExists" else "callTool"
    if operation and operation != needed:
        yield Problem((*path, "type"), f"{assertion['type']} goes with a {needed} operation.")
    if "schema" in assertion:
        from mcpeak.runner.schemas import schema_problems

        for inner, message in schema_problems(assertion["schema"]):
            yield Problem((*path, "schema", *inner), message)
    for index, pattern in enumerate(assertion.get("ignore", ())):
        try:
            parse_pattern(pattern)
        except (TypeError, ValueError):
            yield _mismatch((*path, "ignore", index), 'a path such as "items[*].at"', pattern)


def _check_variant(
    value: Any, variants: dict[str, dict[str, Field]], path: JsonPath
) -> Iterator[Problem]:
    if kind := _kind(value, variants):
        yield from _check_fields(value, {"type": _ANYTHING, **variants[kind]}, path)
    elif isinstance(value, dict):
        given = value.get("type")
        message = f"expected one of {', '.join(variants)}, got {preview(given)}."
        yield Problem((*path, "type"), message + suggest(str(given), variants))
    else:
        yield _mismatch(path, "an object", value)


def _check_fields(value: Any, fields: dict[str, Field], path: JsonPath) -> Iterator[Problem]:
    if not isinstance(value, dict):
        yield _mismatch(path, "an object", value)
        return
    for key, given in value.items():
        if key not in fields:
            hint = suggest(key, fields) or f" The keys here are {', '.join(fields)}."
            yield Problem((*path, key), f"unknown key.{hint}")
        elif not fields[key].accepts(given):
            yield _mismatch((*path, key), fields[key].expected, given)
    for key, field in fields.items():
        if field.required and key not in value:
            yield Problem((*path, key), f"missing; expected {field.expected}.")


def _kind(value: Any, variants: dict[str, dict[str, Field]]) -> str | None:
    kind = member(value, "type")
    return kind if isinstance(kind, str) and kind in variants else None


def _items(parent: Any, key: str) -> Iterator[tuple[int, Any]]:
    items = member(parent, key)
    return enumerate(items if isinstance(items, list) else ())


def _mismatch(path: JsonPath, expected: str, value: Any) -> Problem:
    return Problem(path, f"expected {expected}, got {preview(value)}.")
