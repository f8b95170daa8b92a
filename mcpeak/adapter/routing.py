"""Routing: from a tool's name and arguments to its result, by way of every check."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from mcpeak.adapter import grants, tasks, traces
from mcpeak.adapter.call import Call
from mcpeak.adapter.credentials import Credentials
from mcpeak.adapter.declaration import Tool
from mcpeak.adapter.execution import execute, internal_error
from mcpeak.adapter.failure import Failure, Refusal
from mcpeak.adapter.results import Results
from mcpeak.adapter.state import State
from mcpeak.problems import preview, suggest
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import RULE_KEY
from mcpeak_recorder.base import jsontext

MAX_MESSAGE_LENGTH = 4000

_RULES = {"INVALID_ARGUMENTS": "schema", "UNKNOWN_TOOL": "unknown-tool"}


class _Outcome(NamedTuple):
    text: bytes
    code: str = traces.OK
    message: str = ""
    repeated: bool = False


class Router:
    def __init__(self, state: State, credentials: Credentials) -> None:
        self.tools: dict[str, Tool] = {}
        self.writers: set[str] = set()
        # What besides its arguments makes a task the same task.
        self.task_context: Callable[[], Any] = lambda: None
        self._state = state
        self._credentials = credentials
        self._results = Results(state, credentials)

    def route(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        call = Call(name, arguments, self._credentials.names, self._authorize)
        try:
            tool = self._admit(call)
            outcome = self._run(tool, call) if call.task_id is None else self._run_once(tool, call)
        except Failure as failure:
            outcome = self._failed(call, failure)
        try:
            self._trace(call, outcome)
        except Refusal as refusal:
            print(f"Call {call.id} left no trace. {refusal.message}", file=sys.stderr)
        result = text_result(outcome.text.decode(), is_error=outcome.code != traces.OK)
        if outcome.code in _RULES:
            result["_meta"] = {RULE_KEY: _RULES[outcome.code]}
        return result

    def _admit(self, call: Call) -> Tool:
        if not (tool := self.tools.get(call.tool)):
            hint = suggest(call.tool, self.tools)
            raise Refusal("UNKNOWN_TOOL", f"There is no tool {preview(call.tool)}.{hint}")
        self._credentials.refuse_placeholders(jsontext.encode(call.arguments))
        for name in tool.credential_parameters:
            if isinstance(secret := call.arguments.get(name), str):
                self._credentials.add(secret)
        if violations := tool.schema.violations(call.arguments):
            # A preview cuts values short, and a part of a credential would not be recognised.
            hidden = self._credentials.hide_in(call.arguments)
            faults = "; ".join(map(str, tool.schema.violations(hidden) or violations))
            raise Refusal("INVALID_ARGUMENTS", f"Input validation error: {faults}.")
        call.arguments = dict(call.arguments)
        if tool.policy.tasks and "task_id" in call.arguments:
            # Half of a surrogate pair, which SQLite refuses, becomes its escape.
            call.task_id = jsontext.to_bytes(call.arguments.pop("task_id")).decode()
        call.timeout = tool.policy.timeout
        return tool

    def _run_once(self, tool: Tool, call: Call) -> _Outcome:
        identity = [tool.defaults | call.arguments, self.task_context()]
        earlier = tasks.claim(self._state, call, identity, may_write=bool(tool.policy.writes))
        if earlier is not None:
            return _repeated(earlier)
        outcome = self._run(tool, call)
        try:
            tasks.settle(self._state, call, outcome.text if call.keep_result else None)
        except Refusal as refusal:
            print(f"The result of call {call.id} was not kept. {refusal.message}", file=sys.stderr)
        return outcome

    def _run(self, tool: Tool, call: Call) -> _Outcome:
        try:
            return _Outcome(self._results.success(execute(tool, call)))
        except Failure as failure:
            return self._failed(call, failure)
        except Exception as error:
            return self._failed(call, internal_error(call, error))

    def _failed(self, call: Call, failure: Failure) -> _Outcome:
        if failure.retryable or isinstance(failure, Refusal):
            call.keep_result = False
        document = self._credentials.hide_in(failure.document(call.attempts))
        document["message"] = document["message"][:MAX_MESSAGE_LENGTH]
        return _Outcome(jsontext.encode(document), failure.code, document["message"])

    def _authorize(self, call: Call) -> None:
        if call.tool not in self.writers and not grants.is_granted(self._state, call):
            raise Refusal(
                "WRITES_DISABLED",
                "This call would change something, and the operator has not allowed that.",
                "Ask the operator, who can start the server with --allow-writes.",
            )
        # No change is made without its line in the audit log.
        self._trace(call, _Outcome(b"", traces.UNFINISHED))

    def _trace(self, call: Call, outcome: _Outcome) -> None:
        ending = {"code": outcome.code, "message": outcome.message, "repeated": outcome.repeated}
        traces.write(self._state, self._credentials, call, ending)


def _repeated(text: bytes) -> _Outcome:
    document = jsontext.parse(text)
    if document["ok"]:
        return _Outcome(text, repeated=True)
    return _Outcome(text, document["code"], document["message"], repeated=True)
