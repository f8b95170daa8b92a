"""Choosing the answer to a request. Nothing here waits, or keeps anything between calls."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from mcpeak.files import FilePath, load_json
from mcpeak.mock import rejections, shapes
from mcpeak.mock.arguments import with_defaults
from mcpeak.mock.cards import TEMPLATED_KEYS, Declaration, Tool, check_response
from mcpeak.mock.definition import WHAT, Definition
from mcpeak.mock.matching import Matcher
from mcpeak.mock.responses import (
    CATCH_ALL,
    COMPLETE,
    ELICIT,
    KINDS,
    METHODS,
    PLAIN_KEYS,
    PROMPT,
    RESOURCE,
    TOOL,
    Reply,
    Subject,
    completion_request,
    registered_arguments,
    reply_of,
    step_of,
    subject_of,
)
from mcpeak.mock.results import error_result, result_of
from mcpeak.mock.state import EMPTY, State
from mcpeak.mock.templates import ARGS, filled
from mcpeak.problems import InvalidFile
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import (
    INVALID_PARAMS,
    OFFER_KEY,
    RESOURCE_NOT_FOUND,
    RULE_KEY,
    Json,
    member,
)
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak.mock.aliases import as_recorded, whole_words

MAX_OFFERED = 10
_MAX_TRIED = 50
_BEGINNING = State()
_DECLINED = {"result": "The user declined.", "isError": True}


class Answer(NamedTuple):
    """What a mock does about a request."""

    result: Json
    """Empty with a `fault` or a `question`."""
    rule: str
    """`exact`, `include`, `catch-all`; or `schema`, `miss`, `unknown-tool`, `unknown-prompt`."""
    response_index: int | None = None
    state: State = _BEGINNING
    """The state afterwards."""
    position: int | None = None
    """Which step of a sequence this is, from 0."""
    delay_ms: float = 0
    progress: tuple[Json, ...] = ()
    fault: str | Json | None = None
    """`hang`, `exit`, `malformed`, or a JSON-RPC error."""
    question: tuple[str, Json] | None = None
    """A name, and a request for the client. Perform again with its answer under that name."""
    further_questions: Mapping[str, Json] = EMPTY
    """Those that can be asked along with it, as they need neither its answer nor the user."""

    @property
    def is_unanswered(self) -> bool:
        """Whether nothing in the definition stood for the call."""
        return self.rule not in ("exact", "include", "catch-all")

    @property
    def reason(self) -> str:
        """What the client was told about an unanswered call."""
        return str(member(self.fault, "message") or self.result["content"][0]["text"])


class _Call(NamedTuple):
    kind: str
    name: str
    arguments: Json
    declared: Declaration | None


class Mock:
    """A valid definition, ready to answer. An invalid document raises `InvalidFile`."""

    def __init__(self, document: Any, subject: str = f"The {WHAT}") -> None:
        if isinstance(document, Definition):
            self.definition = document
        else:
            self.definition = Definition(document)
            self.definition.require_valid(subject)
        self._listing: list[Json] | None = None
        self._by_defaults: dict[Subject, Matcher] = {}

    def add(self, response: Json, replace: bool = False) -> int:
        """Add a response while serving, and give its index. `replace` lets it oust an equal one."""
        definition = self.definition
        if problems := check_response(response, definition.tools, definition.prompts):
            raise InvalidFile("The response", problems)
        index = definition.add(response)
        if definition.responses[index] is not response:
            if not replace:
                message = f"{subject_of(response)[1]} already has a response for these arguments."
                raise UserError(message, "Pass replace=True to change it, or times= to the first.")
            definition.responses[index] = response
            definition.elaborate.append(index)
        self._listing = None
        self._by_defaults = {}
        return index

    def result_for(self, index: int, value: Any) -> Json:
        """What a tool's response would send, if this were its `result`."""
        response = self.definition.responses[index] | {"result": value}
        response.pop("sequence", None)
        if problems := check_response(response, self.definition.tools):
            raise InvalidFile("The function's result", problems)
        _, name = subject_of(response)
        return result_of(reply_of(response), TOOL, name, self.definition.tools[name])

    def require_known(self, name: str) -> None:
        """A misspelt name would pass any check that it was not called."""
        definition = self.definition
        if ":" not in name and name not in definition.tools and name not in definition.prompts:
            raise UserError(rejections.unknown(TOOL, name, definition.tools), "Correct the name.")

    def answer(self, name: str, arguments: Json | None, state: State = _BEGINNING) -> Answer:
        return self.perform(METHODS[TOOL], name, arguments or {}, state)

    def perform(
        self,
        method: str,
        name: str,
        params: Json,
        state: State = _BEGINNING,
        answers: Mapping[str, Json] | None = None,
    ) -> Answer:
        """Takes the fields of an `Operation` with one of `METHODS`, and the client's answers."""
        kind, aliases = KINDS[method], self.definition.aliases
        if not aliases:
            return self._perform(kind, name, params, state, answers or {})
        for pairs in aliases.readings([name, params], state.aliases):
            uri, arguments = as_recorded([name, params], pairs)
            recorded = uri if kind == RESOURCE else name
            paired = state._replace(aliases=pairs)
            answer = self._perform(kind, recorded, arguments, paired, answers or {})
            if answer.response_index is not None:
                return answer._replace(result=whole_words(answer.result, pairs))
        return self._perform(kind, name, params, state, answers or {})

    def _perform(
        self, kind: str, name: str, params: Json, state: State, answers: Mapping[str, Json]
    ) -> Answer:
        if kind == RESOURCE:
            return self._read(name, state, answers)
        if kind == COMPLETE:
            return self._complete(params, state)
        known = self.definition.tools if kind == TOOL else self.definition.prompts
        call = _Call(kind, name, params, known.get(name))
        if not call.declared:
            return _rejection(call, f"unknown-{kind}", rejections.unknown(kind, name, known), state)
        if match := self._match(name, call, state):
            return self._respond(call, *match, state, answers)
        if call.declared.input and (violations := call.declared.input.violations(params)):
            return _rejection(call, "schema", rejections.invalid(kind, name, violations), state)
        return self._as_declared(call, state) or self._miss(call, state)

    def list_tools(self) -> list[Json]:
        if self._listing is None:
            self._listing = [self._listed(tool) for tool in self.definition.tools.values()]
        return self._listing

    def _read(self, uri: str, state: State, answers: Mapping[str, Json]) -> Answer:
        direct = _Call(RESOURCE, uri, {}, self.definition.resources.get(uri))
        candidates = [(uri, direct)]
        for template in self.definition.templates.values():
            if (variables := template.uris.match(uri)) is not None:
                candidates.append((template.name, _Call(RESOURCE, uri, variables, template)))
        if not direct.declared and len(candidates) > 1:
            candidates[0] = uri, direct._replace(declared=candidates[1][1].declared)
        for name, call in candidates:
            if match := self._match(name, call, state):
                return self._respond(call, *match, state, answers)
            is_declared = name in self.definition.resources or name in self.definition.templates
            if is_declared and (answer := self._as_declared(call, state)):
                return answer
        text = rejections.no_resource(uri, self.definition.resources)
        return _rejection(direct, "miss", text, state)

    def _complete(self, params: Json, state: State) -> Answer:
        name, arguments = completion_request(params)
        declared = self.definition.prompts.get(name) or self.definition.templates.get(name)
        call = _Call(COMPLETE, name, arguments, None)
        if match := self._match(name, call, state):
            return self._respond(call, *match, state, {})
        if not declared and name not in self.definition.resources:
            text = rejections.unknown(PROMPT, name, self.definition.prompts)
            return _rejection(call, "unknown-prompt", text, state)
        offered = member(declared and declared.declaration, "completions", arguments["name"]) or ()
        typed = arguments["value"].casefold()
        values = [value for value in offered if value.casefold().startswith(typed)]
        reply = Reply({"result": {"values": values, "total": len(values), "hasMore": False}})
        return Answer(result_of(reply, COMPLETE, name, None), "catch-all", None, state)

    def _match(self, name: str, call: _Call, state: State) -> tuple[str, int] | None:
        matcher = self.definition.matchers.get((call.kind, name))
        if matcher is None:
            return None
        schema = call.declared.input if call.declared else None
        is_valid: Callable[[Json], bool] = schema.is_valid if schema else lambda _: True
        match = matcher.match(call.arguments, state, is_valid)
        if match or not isinstance(call.declared, Tool) or not is_valid(call.arguments):
            return match
        completed = with_defaults(call.arguments, call.declared.arguments_schema)
        return self._matcher_with_defaults(call.declared).match(completed, state, lambda _: True)

    def _matcher_with_defaults(self, tool: Tool) -> Matcher:
        subject = TOOL, tool.name
        if subject not in self._by_defaults:
            matcher = Matcher()
            for index in self.definition.matchers[subject].indices():
                response = self.definition.responses[index]
                if "args" in response:
                    completed = with_defaults(response["args"] or {}, tool.arguments_schema)
                    response = response | {"args": completed}
                matcher.add(index, response)
            self._by_defaults[subject] = matcher
        return self._by_defaults[subject]

    def _respond(
        self, call: _Call, rule: str, index: int, state: State, answers: Mapping[str, Json]
    ) -> Answer:
        response = self.definition.responses[index]
        if response.keys() <= PLAIN_KEYS:
            plain = Reply(response, response.get("isError", False))
            return Answer(result_of(plain, TOOL, call.name, call.declared), rule, index, state)
        uses = state.uses.get(index, 0)
        position = min(uses, len(response["sequence"]) - 1) if "sequence" in response else None
        asking = reply = _reply(step_of(response, position or 0), call, answers)
        for name, question in asking.questions.items():
            if name not in answers:
                pending = Answer({}, rule, index, state, position, question=(name, question))
                further = {
                    key: request
                    for key, request in asking.questions.items()
                    if key not in answers and request["method"] != ELICIT
                }
                return (
                    pending if asking.is_template else pending._replace(further_questions=further)
                )
            if question["method"] == ELICIT and answers[name].get("action") != "accept":
                reply = _reply(asking.if_declined or _declined(call), call, answers)
                break
        before = state
        if "times" in response or uses + 1 < len(response.get("sequence", ())):
            state = State(state.flows, {**state.uses, index: uses + 1}, state.aliases)
        if reply.next_state:
            state = State({**state.flows, **reply.next_state}, state.uses, state.aliases)
        result = {} if reply.fault else result_of(reply, call.kind, call.name, call.declared)
        if reply.is_template and (problem := _broken_output(call, result)):
            return _rejection(call, "miss", problem, before)
        return Answer(
            result, rule, index, state, position, asking.delay_ms, asking.progress, reply.fault
        )

    def _as_declared(self, call: _Call, state: State) -> Answer | None:
        """A resource, template or prompt may hold its own content."""
        card = call.declared.declaration if call.declared and call.kind != TOOL else {}
        keys = {"text": "result", "blob": "blob", "messages": "messages"}
        body = {keys[key]: card[key] for key in keys if card.get(key) is not None}
        if not body:
            return None
        if card.get("template", True) and "uri" not in card:
            body = filled(body, {ARGS: call.arguments})
        result = result_of(Reply(body), call.kind, call.name, call.declared)
        if "messages" in body and (problem := _broken_output(call, result)):
            return _rejection(call, "miss", problem, state)
        return Answer(result, "catch-all", None, state)

    def _miss(self, call: _Call, state: State) -> Answer:
        matcher = self.definition.matchers.get((call.kind, call.name), Matcher())
        text = rejections.miss(call.name, call.arguments, state, matcher, self.definition.responses)
        return _rejection(call, "miss", text, state)

    def _listed(self, tool: Tool) -> Json:
        matcher = self.definition.matchers.get((TOOL, tool.name), Matcher())
        claims = matcher.unconditional.copy()
        catch_all = claims.pop(CATCH_ALL, None)
        offer = {
            "accepted": self._offered(tool, claims, rejected=False),
            "rejected": self._offered(tool, claims, rejected=True),
            "catchAll": catch_all is not None and self._always(catch_all, rejects=False),
        }
        listed = tool.listed()
        return listed | {"_meta": listed.get("_meta", {}) | {OFFER_KEY: offer}}

    def _offered(self, tool: Tool, claims: dict[str, int], rejected: bool) -> list[Json]:
        """A few registered arguments that, sent as they are, get that outcome."""
        candidates = (
            registered_arguments(self.definition.responses[index])
            for index in claims.values()
            if self._always(index, rejected)
        )
        proven = (
            arguments
            for arguments in islice(candidates, _MAX_TRIED)
            if self.answer(tool.name, arguments).result.get("isError", False) == rejected
        )
        return list(islice(proven, MAX_OFFERED))

    def _always(self, index: int, rejects: bool) -> bool:
        response = self.definition.responses[index]
        is_steady = response.keys().isdisjoint(("sequence", "fault", "elicit", "ask"))
        return is_steady and response.get("isError", False) == rejects


def load_mock(path: FilePath) -> Mock:
    return Mock(load_json(path, WHAT), f"The {WHAT} {path}")


def _reply(step: Json, call: _Call, answers: Mapping[str, Json]) -> Reply:
    if not step.get("template"):
        return reply_of(step)
    schema = call.declared.arguments_schema if call.declared else {}
    values = {**answers, ARGS: with_defaults(call.arguments, schema)}
    typed = ("result", "structuredContent") if call.kind != COMPLETE else ()
    parts = {
        key: filled(step[key], values, keep_types=key in typed)
        for key in TEMPLATED_KEYS
        if key in step
    }
    return reply_of(step | parts)


def _declined(call: _Call) -> Json:
    if call.kind == TOOL:
        return _DECLINED
    return {"fault": {"code": INVALID_PARAMS, "message": _DECLINED["result"]}}


def _broken_output(call: _Call, result: Json) -> str | None:
    """What was filled into a template may not fit there."""
    if problems := list(shapes.RESPONSE.problems(result)):
        return rejections.malformed(call.name, problems)
    schema = call.declared.output if call.declared else None
    if not schema or result.get("isError") or "structuredContent" not in result:
        return None
    violations = schema.violations(result["structuredContent"])
    return rejections.broken_output(call.name, violations) if violations else None


def _rejection(call: _Call, rule: str, text: str, state: State) -> Answer:
    """An agent can read a tool's error result. Other methods have only JSON-RPC errors."""
    if call.kind == TOOL:
        return Answer(error_result(rule, text_result(text)), rule, None, state)
    fault = {"code": INVALID_PARAMS, "message": text, "data": {RULE_KEY: rule}}
    if call.kind == RESOURCE:
        fault |= {"code": RESOURCE_NOT_FOUND, "data": {RULE_KEY: rule, "uri": call.name}}
    return Answer({}, rule, None, state, fault=fault)
