"""Judging one step by what came of its operation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mcpeak.model.assertion_schemas import compiled
from mcpeak.model.suite import Assertion, Json, Step
from mcpeak.output_redaction import OutputRedactor
from mcpeak.protocol.client.transport import ClientError, RequestTimeout
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import INVALID_PARAMS, RpcError
from mcpeak.runner.assertions import (
    expects_error,
    is_deliberate,
    judge,
    judge_output,
    tool_not_found,
)
from mcpeak.runner.body import body_of, text_of
from mcpeak.runner.events import Diagnostic, StepResult, Update
from mcpeak.runner.replay_causes import miss_fault, with_cause
from mcpeak.runner.server_under_test import Outcome, ServerUnderTest
from mcpeak.runner.values import Unsaved, Values
from mcpeak.schema import InvalidSchema
from mcpeak.terminal import LINE_WIDTH, PASSAGE_WIDTH, shorten
from mcpeak_recorder import CALL_TOOL, Operation
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import format_path
lazy from mcpeak.runner.conduct import credentials_in, harmful_retries, leaks
lazy from mcpeak.runner.http_sent import judge_http_sent
lazy from mcpeak.runner.update import Acceptance

_SUCCEEDS = Assertion(type="isError", expected=False)
_NOT_TO_ACCEPT = "The call went wrong, so --update does not take this answer. Fix that first."


class StepJudge:
    """Gives a step its result. Without `fills`, braces in its assertions are plain text."""

    def __init__(
        self,
        pending: StepResult,
        outcome: Outcome,
        server: ServerUnderTest,
        values: Values,
        *,
        fills: bool,
        update: bool,
    ) -> None:
        self._pending, self._outcome, self._server, self._values = pending, outcome, server, values
        self._fills, self._update = fills, update
        self._step: Step = pending.step
        self._operation = outcome.interaction.operation
        self._output = server.output

    def result(self) -> StepResult:
        outcome, answer = self._outcome, self._answer()
        interaction = outcome.interaction
        if answer is not interaction.result:
            interaction = replace(interaction, result=answer)
        result = replace(
            self._pending,
            status="passed",
            interaction=interaction,
            faults=[miss_fault(miss) for miss in outcome.http.misses] if outcome.http else (),
            http=outcome.http,
            stderr=outcome.stderr,
            server_died=outcome.server_died,
        )
        if answer is None:
            result = replace(result, operation_fault=self._unanswered())
        else:
            result = self._judged(result, answer)
        if result.diagnostics:
            return self._failed(result)
        return self._described(result) if result.rejection_basis == "unverified" else result

    def _answer(self) -> Json | None:
        """Where an error is expected, a JSON-RPC error may stand for a result with `isError`."""
        error = self._outcome.error
        if not isinstance(error, RpcError) or not expects_error(self._step.assertions):
            return self._outcome.interaction.result
        # A tool has `isError` for every failure but that of its arguments. The rest do not.
        if self._operation.method == CALL_TOOL and error.code != INVALID_PARAMS:
            return None
        prefix = f"MCP error {error.code}: "
        return text_result(prefix + error.message.removeprefix(prefix), is_error=True)

    def _unanswered(self) -> Diagnostic:
        error = self._outcome.error
        if isinstance(error, RequestTimeout):
            hint = "Find what the server waits for, or raise timeoutMs for this case."
            if self._outcome.http and any(each.override for each in self._outcome.http.sent):
                hint = "The case made the API fail. Give the server's request a timeout."
            message = f"No answer came within {self._pending.timeout_ms:,} ms."
            return Diagnostic("CASE_TIMEOUT", message, hint)
        if isinstance(error, ClientError):
            return Diagnostic("OPERATION_FAILED", self._output.passage(error.message), error.hint)
        assert error
        data = "" if error.data is None else f" {jsontext.compact(error.data)}"
        said = f"The server answered with JSON-RPC error {error.code}: {error.message}{data}"
        hint = "Fix the server or the case's input."
        if self._operation.method == CALL_TOOL:
            hint += " A tool reports its own failures with isError."
        return Diagnostic("OPERATION_FAILED", self._output.passage(said), hint)

    def _judged(self, result: StepResult, answer: Json) -> StepResult:
        assertions = self._step.assertions
        is_unexpected_error = answer.get("isError") and not expects_error(assertions)
        faults = [*result.faults, *self._output_faults(answer)]
        unsaved = list(self._save(answer))
        if not assertions and (fault := judge(_SUCCEEDS, answer, self._output)):
            faults.append(fault)
        verdicts, updates = [], []
        for index, written in enumerate(assertions):
            try:
                filled = self._filled(written)
            except Unsaved:
                # The value that it needs is missing, which fails the step already.
                return replace(result, faults=faults + unsaved)
            verdict = self._verdict(written, filled, answer)
            if verdict and written.type == "bodyEquals" and verdict.code == "BODY_MISMATCH":
                # An answer that follows from a miss or a failure is not one to keep.
                if faults or is_unexpected_error:
                    verdict = verdict._replace(hint=_NOT_TO_ACCEPT)
                else:
                    verdict, update = self._accept(index, filled, verdict, answer)
                    updates += [update] if update else []
            verdicts.append(verdict)
        # It is no news that a failed call left nothing to save.
        if not (is_unexpected_error and (faults or any(verdicts))):
            faults += unsaved
        result = replace(result, faults=faults, verdicts=verdicts, updates=updates)
        if not answer.get("isError") or is_unexpected_error:
            return result
        is_known = self._operation.method != CALL_TOOL or self._operation.name in self._server.tools
        is_meant = is_known and is_deliberate(answer, () if any(verdicts) else assertions)
        return replace(result, rejection_basis="verified" if is_meant else "unverified")

    def _filled(self, written: Assertion) -> Assertion:
        if not self._fills:
            return written
        return replace(written, expected=self._values.fill(written.expected))

    def _verdict(self, written: Assertion, filled: Assertion, answer: Json) -> Diagnostic | None:
        if written.type == "failsSafely":
            return self._harm(answer)
        if written.type != "httpSent":
            return judge(filled, answer, self._output)
        if self._server.is_mock and self._outcome.sent is not None:
            self._server.note("A mock sends no HTTP, so httpSent was not checked.")
            return None
        return judge_http_sent(filled.expected, written.expected, self._outcome.sent, self._output)

    def _harm(self, answer: Json) -> Diagnostic | None:
        sent = self._outcome.http.sent if self._outcome.http else []
        credentials = credentials_in(each.request for each in sent)
        harms = [
            *leaks(credentials, jsontext.compact(answer), "in its answer"),
            *leaks(credentials, self._outcome.stderr, "on stderr"),
            *harmful_retries(sent),
        ]
        if not harms:
            return None
        message = f"The server did not fail safely. {' '.join(harm.reason for harm in harms)}"
        return Diagnostic("UNSAFE_FAILURE", message, "`mcpeak faults` gives the usual fix.")

    def _accept(
        self, index: int, filled: Assertion, verdict: Diagnostic, answer: Json
    ) -> tuple[Diagnostic | None, Update | None]:
        """What `--update` would write, and the verdict that is left if it is on."""
        written = self._step.assertions[index]
        spell = self._values.with_references if self._fills else _as_it_is
        accepted = Acceptance(written, filled, body_of(answer), spell, self._output)
        update = None
        if jsontext.compact(accepted.expected) != jsontext.compact(written.expected):
            path = (*self._pending.path, "assertions", index, "expected")
            update = Update(path, written.expected, accepted.expected, accepted.taken)
        if accepted.withheld:
            places = ", ".join(format_path(path) or "the body" for path in accepted.withheld)
            hint = (
                f"--update writes no credential or placeholder, as at {self._output.line(places)}. "
                'List such paths under "ignore", or use bodyIncludes or textContains.'
            )
            return verdict._replace(hint=hint), update
        return None if self._update and update else verdict, update

    def _save(self, answer: Json) -> Iterator[Diagnostic]:
        for name, source in self._step.save.items():
            if not self._values.save(name, source, answer):
                what = f"at {source}" if isinstance(source, str) else f"like {source['pattern']}"
                yield Diagnostic(
                    "SAVE_FAILED",
                    self._output.line(f"The answer has nothing {what} to save as {name}."),
                    'Fix the server, or correct the path or pattern under "save".',
                )

    def _output_faults(self, answer: Json) -> list[Diagnostic]:
        name = self._operation.name
        schema = self._server.tools.get(name, {}).get("outputSchema")
        if self._operation.method != CALL_TOOL or not schema or answer.get("isError"):
            return []
        try:
            fault = judge_output(compiled(schema), answer, self._output)
        except InvalidSchema as error:
            message = f"The outputSchema of {name} cannot be checked: {error}"
            self._server.note(self._output.line(message))
            return []
        return [fault] if fault else []

    def _failed(self, result: StepResult) -> StepResult:
        faults, name = list(result.faults), self._operation.name
        if self._operation.method == CALL_TOOL and self._server.lacks_tool(name):
            faults.insert(0, tool_not_found(name, list(self._server.tools), self._output))
        is_late = isinstance(self._outcome.error, RequestTimeout)
        result = replace(result, status="timedOut" if is_late else "failed", faults=faults)
        if self._server.is_replaying:
            result = with_cause(result)
        return self._described(result)

    def _described(self, result: StepResult) -> StepResult:
        if http := result.http:
            readable = self._output.redactor.readable
            calls = [call._replace(url=readable(call.url)) for call in http.http_calls]
            result = replace(result, http=replace(http, http_calls=calls))
        called = operation_in_words(self._operation, self._output)
        if result.answer is None or self._operation.method == "tools/list":
            return replace(result, called=called)
        return replace(result, called=called, answered=answer_in_words(result.answer, self._output))


def _as_it_is(value: Any, _path: object) -> Any:
    return value


def answer_in_words(answer: Json, output: OutputRedactor) -> str:
    redacted = output.value(answer)
    return shorten(text_of(redacted) or jsontext.compact(redacted), PASSAGE_WIDTH)


def operation_in_words(operation: Operation, output: OutputRedactor) -> str:
    if operation.method.endswith("/list"):
        return ""
    if operation.method == "resources/read":
        return output.line(operation.name)
    arguments = shorten(jsontext.compact(output.value(operation.params)), LINE_WIDTH)
    return f"{output.line(operation.name or operation.method)} {arguments}"
