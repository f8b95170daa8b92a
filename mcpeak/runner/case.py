"""Running one case and reaching its verdict."""

from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING

from mcpeak.model.assertion_schemas import output_schema
from mcpeak.protocol.client.client import Client, Meanwhile
from mcpeak.protocol.client.transport import ClientError, RequestTimeout
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import INVALID_PARAMS, Json, RpcError
from mcpeak.runner.assertions import judge, judge_output, tool_not_found
from mcpeak.runner.body import text_of
from mcpeak.runner.events import CaseFinished, Diagnostic, Evidence
from mcpeak.runner.rejections import expects_rejection, is_deliberate
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.schema import InvalidSchema
from mcpeak.shown import LINE_WIDTH, PASSAGE_WIDTH, Shown, shorten
from mcpeak_recorder.base import jsontext

if TYPE_CHECKING:
    from mcpeak_recorder.matching import Miss


def run_case(
    case: Json,
    timeout_ms: int,
    subject: ServerUnderTest,
    rerun: Callable[[], str],
    suite_id: str | None = None,
) -> CaseFinished:
    client = subject.ready()
    result = CaseFinished(case, "passed", timeout_ms)
    started = monotonic()
    result = _perform_recorded(result, suite_id, client, subject)
    result = result._replace(seconds=monotonic() - started)
    if result.answer is not None:
        result = _judge(result, result.answer, client, subject)
    failed = bool(result.diagnostics)
    stderr = subject.end_case(failed)
    if not failed:
        is_doubtful = result.rejection_basis == "unverified"
        return result._replace(evidence=_evidence(result, subject.shown)) if is_doubtful else result
    return result._replace(
        status="failed" if result.status == "passed" else result.status,
        faults=[*_unlisted_tool(case, client, subject.shown), *result.faults],
        evidence=_evidence(result, subject.shown)._replace(stderr=stderr, rerun=rerun()),
    )


def _perform_recorded(
    result: CaseFinished, suite_id: str | None, client: Client, subject: ServerUnderTest
) -> CaseFinished:
    operation, session = result.case["operation"], subject.session
    if not session or "tool" not in operation:
        return _perform(result, client, subject)
    call = session.begin_call(result.case["id"], operation["tool"], operation["input"], suite_id)
    result = _perform(result, client, subject, call.take_in)
    fault = result.operation_fault
    report = session.end_call(call, result.answer, fault.message if fault else None)
    return result._replace(
        tool_call_id=call.row,
        http_calls=report.http_calls,
        faults=[_miss_fault(miss) for miss in report.misses],
    )


def _perform(
    result: CaseFinished, client: Client, subject: ServerUnderTest, meanwhile: Meanwhile = None
) -> CaseFinished:
    arguments = result.case["operation"].get("input", {})
    try:
        answer = _ask(result.case, client, result.timeout_ms / 1000, meanwhile)
    except ClientError as error:
        subject.note_failure(error)
        subject.note_call(arguments, None)
        return _unanswered(result, error, subject.shown)
    subject.note_call(arguments, answer)
    return result._replace(answer=answer)


def _unanswered(result: CaseFinished, error: ClientError, shown: Shown) -> CaseFinished:
    if not isinstance(error, RequestTimeout):
        fault = Diagnostic("OPERATION_FAILED", shown.passage(error.message), error.hint)
        return result._replace(operation_fault=fault)
    fault = Diagnostic(
        "CASE_TIMEOUT",
        f"No answer came within {result.timeout_ms:,} ms.",
        "Find what the server waits for, or raise timeoutMs for this case.",
    )
    return result._replace(status="timedOut", operation_fault=fault)


def _ask(case: Json, client: Client, timeout: float, meanwhile: Meanwhile) -> Json:
    operation = case["operation"]
    if operation["type"] == "listTools":
        return {"tools": client.list_tools(timeout)}
    try:
        return client.call_tool(operation["tool"], operation["input"], timeout, meanwhile)
    except RpcError as error:
        if error.code == INVALID_PARAMS and expects_rejection(case):
            prefix = f"MCP error {INVALID_PARAMS}: "
            return text_result(prefix + error.message.removeprefix(prefix), is_error=True)
        data = "" if error.data is None else f" {jsontext.compact(error.data)}"
        raise ClientError(
            f"The server answered with JSON-RPC error {error.code}: {error.message}{data}",
            "Fix the server or the case's input. A tool reports its own failures with isError.",
        ) from None


def _judge(
    result: CaseFinished, answer: Json, client: Client, subject: ServerUnderTest
) -> CaseFinished:
    case, tool = result.case, client.tools.get(result.case["operation"].get("tool"), {})
    verdicts = [judge(assertion, answer, subject.shown) for assertion in case["assertions"]]
    result = result._replace(verdicts=verdicts)
    if not answer.get("isError"):
        fault = _output_fault(tool, answer, subject) if tool.get("outputSchema") else None
        return result._replace(faults=[*result.faults, fault]) if fault else result
    if not expects_rejection(case):
        return result
    deliberate = tool and is_deliberate(answer, [] if any(verdicts) else case["assertions"])
    return result._replace(rejection_basis="verified" if deliberate else "unverified")


def _output_fault(tool: Json, answer: Json, subject: ServerUnderTest) -> Diagnostic | None:
    try:
        schema = output_schema(tool)
    except InvalidSchema as error:
        message = f"The outputSchema of {tool['name']} cannot be checked: {error}"
        subject.note(subject.shown.line(message))
        return None
    return judge_output(schema, answer, subject.shown)


def _miss_fault(miss: Miss) -> Diagnostic:
    message, *details = miss.lines()
    hint = details.pop() if details else "Record again, or run this case without --session."
    return Diagnostic("REPLAY_MISS", message, hint, details=details)


def _unlisted_tool(case: Json, client: Client, shown: Shown) -> list[Diagnostic]:
    name = case["operation"].get("tool")
    if not name or not client.tools or name in client.tools or name in client.dropped:
        return []
    return [tool_not_found(name, list(client.tools), shown)]


def _evidence(result: CaseFinished, shown: Shown) -> Evidence:
    operation = result.case["operation"]
    if "tool" not in operation:
        return Evidence()
    arguments = shorten(jsontext.compact(shown.value(operation["input"])), LINE_WIDTH)
    call = f"{shown.line(operation['tool'])} {arguments}"
    if result.answer is None:
        return Evidence(call)
    answer = shown.value(result.answer)
    said = text_of(answer) or jsontext.compact(answer)
    return Evidence(call, shorten(said, PASSAGE_WIDTH))
