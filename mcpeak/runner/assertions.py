"""Judging an answer. Verdicts use the real values, and diagnostics show redacted ones."""

import re
from collections.abc import Callable
from typing import Any

from mcpeak.model.assertion_schemas import violations_of
from mcpeak.problems import suggest
from mcpeak.protocol.revisions import Json
from mcpeak.runner.body import NoBody, body_of
from mcpeak.runner.events import Diagnostic
from mcpeak.runner.rows import MAX_ROWS, difference_rows, left_out, violation_rows
from mcpeak.schema import Schema
from mcpeak.shown import Shown
from mcpeak_recorder.base.jsondiff import differences

_SCALAR = r"-?\d[\d.eE+-]*|true|false|null"
_SCHEMA_HINT = "Fix the server, or change the assertion's schema if this answer is right."
_REDACTED_HINT = (
    "The recording hid this value. Do not assert on it, or, if it is no secret, name its field "
    "under keep in mcpeak.toml and record again."
)
_OUTPUT_HINT = "Clients refuse this answer. Return what the outputSchema declares, or change it."


def judge(assertion: Json, answer: Json, shown: Shown) -> Diagnostic | None:
    try:
        fault = _JUDGES[assertion["type"]](assertion, answer, shown)
    except NoBody as error:
        return Diagnostic(
            "BODY_EXTRACTION_FAILED",
            f"The body is a result's single text block, but this one has {shown.line(str(error))}.",
            "Return one text block, or assert with structuredContentMatchesSchema.",
        )
    if fault and fault.code.startswith("BODY") and _is_scalar_in_text(fault):
        return fault._replace(details=["A body is text unless it is a JSON object or array."])
    if fault and _differs_by_redaction(fault, answer):
        return fault._replace(hint=_REDACTED_HINT)
    return fault


def _differs_by_redaction(fault: Diagnostic, answer: Json) -> bool:
    """A replay or an exported mock gives a placeholder where the real server gave a value."""
    from mcpeak_recorder.redaction import holds_placeholder

    actual = [row.actual for row in fault.rows]
    return bool(actual) and all(map(holds_placeholder, actual)) and holds_placeholder(answer)


def _is_scalar_in_text(fault: Diagnostic) -> bool:
    """SDKs send a returned 3 as the text "3", which surprises a case that expects the number."""
    is_scalar = isinstance(fault.actual, str) and re.fullmatch(_SCALAR, fault.actual)
    return bool(is_scalar) and not isinstance(fault.expected, str)


def judge_output(schema: Schema, answer: Json, shown: Shown) -> Diagnostic | None:
    """Hold a success to its tool's `outputSchema`."""
    if "structuredContent" not in answer:
        message = "The tool has an outputSchema, but its answer has no structuredContent."
        return Diagnostic("OUTPUT_SCHEMA_MISMATCH", message, _OUTPUT_HINT)
    if not (found := schema.violations(answer["structuredContent"])):
        return None
    return Diagnostic(
        "OUTPUT_SCHEMA_MISMATCH",
        "The structuredContent breaks the tool's outputSchema.",
        _OUTPUT_HINT,
        rows=violation_rows(found, answer["structuredContent"], shown),
        details=left_out(found),
    )


def tool_not_found(name: str, names: list[str], shown: Shown) -> Diagnostic:
    return Diagnostic(
        "TOOL_NOT_FOUND",
        shown.text(f"The server lists no tool named {name}.{suggest(name, names)}"),
        "Add the tool to the server, or correct its name in the suite.",
        shown.text(name),
        shown.value(names),
        details=[shown.line(f"It lists: {', '.join(names) or 'no tools'}")],
    )


def _tool_exists(assertion: Json, answer: Json, shown: Shown) -> Diagnostic | None:
    names = [tool["name"] for tool in answer["tools"]]
    return None if assertion["tool"] in names else tool_not_found(assertion["tool"], names, shown)


def _is_error(assertion: Json, answer: Json, shown: Shown) -> Diagnostic | None:
    expected, actual = assertion["expected"], answer.get("isError", False)
    if expected == actual:
        return None
    if actual:
        message = "Expected a success, but the tool answered with an error."
        hint = "Its answer says why. Fix the server or the case's input."
    else:
        message = "Expected an error, but the tool succeeded."
        hint = "Make the server refuse this input with isError: true, or change the case."
    return Diagnostic("IS_ERROR_MISMATCH", message, hint, expected, actual)


def _body_equals(assertion: Json, answer: Json, shown: Shown) -> Diagnostic | None:
    expected, body = assertion["expected"], body_of(answer)
    if not (found := differences(expected, body, assertion.get("ignore", ()), MAX_ROWS + 1)):
        return None
    hint = 'Fix the server, or update "expected".'
    if found[0].path:
        hint += ' List paths that change from run to run under "ignore".'
    return Diagnostic(
        "BODY_MISMATCH",
        "The body is not the expected one.",
        hint,
        shown.value(expected),
        shown.value(body),
        difference_rows(found, shown),
        left_out(found),
    )


def _body_matches(assertion: Json, answer: Json, shown: Shown) -> Diagnostic | None:
    return _fit("BODY_SCHEMA_MISMATCH", "body", assertion["schema"], body_of(answer), shown)


def _structured_matches(assertion: Json, answer: Json, shown: Shown) -> Diagnostic | None:
    if "structuredContent" not in answer:
        return Diagnostic(
            "STRUCTURED_CONTENT_EXTRACTION_FAILED",
            "The answer has no structuredContent.",
            "Return it from the tool, or assert on the text with bodyMatchesSchema.",
        )
    code, value = "STRUCTURED_CONTENT_SCHEMA_MISMATCH", answer["structuredContent"]
    return _fit(code, "structuredContent", assertion["schema"], value, shown)


def _fit(code: str, what: str, schema: Any, value: Any, shown: Shown) -> Diagnostic | None:
    if not (found := violations_of(schema, value)):
        return None
    return Diagnostic(
        code,
        f"The {what} does not fit the schema.",
        _SCHEMA_HINT,
        shown.value(schema),
        shown.value(value),
        violation_rows(found, value, shown),
        left_out(found),
    )


_JUDGES: dict[str, Callable[[Json, Json, Shown], Diagnostic | None]] = {
    "toolExists": _tool_exists,
    "isError": _is_error,
    "bodyEquals": _body_equals,
    "bodyMatchesSchema": _body_matches,
    "structuredContentMatchesSchema": _structured_matches,
}
