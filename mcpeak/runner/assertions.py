"""Judging an answer. Verdicts use the real values, and diagnostics show redacted ones."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from mcpeak.mock.arguments import cut, outline_of
from mcpeak.model.assertion_schemas import violations_of
from mcpeak.model.references import as_text
from mcpeak.model.suite import Assertion, Json
from mcpeak.output_redaction import OutputRedactor
from mcpeak.problems import preview, suggest
from mcpeak.protocol.revisions import RULE_KEY, member
from mcpeak.runner.body import NoBody, body_of, text_of, texts_of
from mcpeak.runner.events import Diagnostic
from mcpeak.runner.rows import MAX_ROWS, difference_rows, left_out, violation_rows
from mcpeak.schema import InvalidSchema, Schema
from mcpeak_recorder.base.jsondiff import differences

_SCALAR = r"-?\d[\d.eE+-]*|true|false|null"
_SCHEMA_HINT = "Fix the server, or change the assertion's schema if this answer is right."
_OUTPUT_HINT = "Clients refuse this answer. Return what the outputSchema declares, or change it."
_EXPECTED_HINT = 'Fix the server, or change "expected" if this answer is right.'
_VALIDATION_MESSAGE = r"""(?x)
    # The TypeScript SDK, which gives this code to a tool's own invalid result as well.
    MCP\ error\ -32602: (?! \ Output\ validation\ error | \ Invalid\ tools/call\ result )
  | MCP\ error\ -32002:
  | Input\ validation\ error:
    # Pydantic, under FastMCP: "1 validation error for addArguments", or "for call[add]".
  | (?: Error\ (?:executing|calling)\ tool\ \S+:\  )?
    \d+\ validation\ errors?\ for\  (?: \S+Arguments\b | call\[ )
"""


def judge(assertion: Assertion, answer: Json, output: OutputRedactor) -> Diagnostic | None:
    """For every assertion about the answer. `httpSent` has a module of its own."""
    try:
        fault = _JUDGES[assertion.type](assertion, answer, output)
    except NoBody as error:
        return Diagnostic(
            "BODY_EXTRACTION_FAILED",
            f"The body is a result's single text, but this one has {output.line(str(error))}.",
            "Assert with textContains or resultIncludes, or return one text block.",
        )
    if fault and fault.code.startswith("BODY") and _is_scalar_in_text(fault):
        return fault._replace(details=["A body is text unless it is a JSON object or array."])
    return fault


def _is_scalar_in_text(fault: Diagnostic) -> bool:
    """SDKs send a returned 3 as the text "3", which surprises a case that expects the number."""
    is_scalar = isinstance(fault.actual, str) and re.fullmatch(_SCALAR, fault.actual)
    return bool(is_scalar) and not isinstance(fault.expected, str)


def judge_output(schema: Schema, answer: Json, output: OutputRedactor) -> Diagnostic | None:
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
        rows=violation_rows(found, answer["structuredContent"], output),
        details=left_out(found),
    )


def tool_not_found(name: str, names: list[str], output: OutputRedactor) -> Diagnostic:
    return Diagnostic(
        "TOOL_NOT_FOUND",
        output.text(f"The server lists no tool named {name}.{suggest(name, names)}"),
        "Add the tool to the server, or correct its name in the suite.",
        output.text(name),
        output.value(names),
        details=[output.line(f"It lists: {', '.join(names) or 'no tools'}")],
    )


def expects_error(assertions: Sequence[Assertion]) -> bool:
    return any(each.type == "isError" and each.expected for each in assertions)


def is_deliberate(error: Json, held: Sequence[Assertion]) -> bool:
    """Whether an expected error was a refusal, and not a crash or a mock's miss."""
    if rule := member(error, "_meta", RULE_KEY):
        return rule in ("schema", "declared")
    return bool(re.match(_VALIDATION_MESSAGE, text_of(error))) or any(map(_pins_text, held))


def _pins_text(assertion: Assertion) -> bool:
    if assertion.type.endswith("MatchesSchema"):
        return isinstance(assertion.expected, dict) and bool(assertion.expected.keys() - {"type"})
    return assertion.type in ("bodyEquals", "bodyIncludes", "textContains", "resultIncludes")


def _tool_exists(assertion: Assertion, answer: Json, output: OutputRedactor) -> Diagnostic | None:
    name, names = as_text(assertion.expected), [tool["name"] for tool in answer["tools"]]
    return None if name in names else tool_not_found(name, names, output)


def _is_error(assertion: Assertion, answer: Json, _: OutputRedactor) -> Diagnostic | None:
    actual = answer.get("isError", False)
    if assertion.expected == actual:
        return None
    if actual:
        message = "Expected a success, but the tool answered with an error."
        hint = "Its answer says why. Fix the server or the case's input."
    else:
        message = "Expected an error, but the tool succeeded."
        hint = "Make the server refuse this input with isError: true, or change the case."
    return Diagnostic("IS_ERROR_MISMATCH", message, hint, assertion.expected, actual)


def _body_equals(assertion: Assertion, answer: Json, output: OutputRedactor) -> Diagnostic | None:
    message = "The body is not the expected one."
    fault = _compare("BODY_MISMATCH", message, assertion, body_of(answer), output)
    if not fault:
        return None
    hint = "Fix the server, or accept this answer with --update."
    if fault.rows[0].path:
        hint += ' List paths that change from run to run under "ignore".'
    return fault._replace(hint=hint)


def _body_includes(assertion: Assertion, answer: Json, output: OutputRedactor) -> Diagnostic | None:
    part = cut(body_of(answer), outline_of(assertion.expected))
    return _compare("BODY_MISMATCH", "The body lacks what is expected.", assertion, part, output)


def _result_includes(
    assertion: Assertion, answer: Json, output: OutputRedactor
) -> Diagnostic | None:
    # MCP lets a server leave out an `isError` that is false.
    part = cut({"isError": False} | answer, outline_of(assertion.expected))
    message = "The result lacks what is expected."
    return _compare("RESULT_MISMATCH", message, assertion, part, output)


def _compare(
    code: str, message: str, assertion: Assertion, actual: Any, output: OutputRedactor
) -> Diagnostic | None:
    expected = assertion.expected
    if not (found := differences(expected, actual, assertion.ignore or (), MAX_ROWS + 1)):
        return None
    return Diagnostic(
        code,
        message,
        _EXPECTED_HINT,
        output.value(expected),
        output.value(actual),
        difference_rows(found, output),
        left_out(found),
    )


def _text_contains(assertion: Assertion, answer: Json, output: OutputRedactor) -> Diagnostic | None:
    expected, texts = as_text(assertion.expected), texts_of(answer)
    if any(expected in text for text in texts):
        return None
    wanted = output.text(expected)
    message = f"No text of the answer has {preview(wanted, 160)}."
    return Diagnostic("TEXT_MISMATCH", message, _EXPECTED_HINT, wanted, output.value(texts))


def _body_matches(assertion: Assertion, answer: Json, output: OutputRedactor) -> Diagnostic | None:
    return _fit("BODY_SCHEMA_MISMATCH", "body", assertion.expected, body_of(answer), output)


def _structured_matches(
    assertion: Assertion, answer: Json, output: OutputRedactor
) -> Diagnostic | None:
    if "structuredContent" not in answer:
        return Diagnostic(
            "STRUCTURED_CONTENT_EXTRACTION_FAILED",
            "The answer has no structuredContent.",
            "Return it from the tool, or assert on the text with bodyMatchesSchema.",
        )
    code, value = "STRUCTURED_CONTENT_SCHEMA_MISMATCH", answer["structuredContent"]
    return _fit(code, "structuredContent", assertion.expected, value, output)


def _fit(
    code: str, what: str, schema: Any, value: Any, output: OutputRedactor
) -> Diagnostic | None:
    try:
        found = violations_of(schema, value)
    except InvalidSchema as error:
        message = output.line(f"With its references filled in, the schema is invalid: {error}")
        return Diagnostic(code, message, "Correct the assertion's schema.")
    if not found:
        return None
    return Diagnostic(
        code,
        f"The {what} does not fit the schema.",
        _SCHEMA_HINT,
        output.value(schema),
        output.value(value),
        violation_rows(found, value, output),
        left_out(found),
    )


_JUDGES: dict[str, Callable[[Assertion, Json, OutputRedactor], Diagnostic | None]] = {
    "toolExists": _tool_exists,
    "isError": _is_error,
    "bodyEquals": _body_equals,
    "bodyIncludes": _body_includes,
    "bodyMatchesSchema": _body_matches,
    "structuredContentMatchesSchema": _structured_matches,
    "textContains": _text_contains,
    "resultIncludes": _result_includes,
}
