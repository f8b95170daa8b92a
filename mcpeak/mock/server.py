"""A mock behind the server core, with the state that its calls have led to."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mcpeak import __version__
from mcpeak.mock.answers import Answer, Mock
from mcpeak.mock.definition import Definition
from mcpeak.mock.responses import COMPLETE, KINDS, METHODS, PROMPT, RESOURCE, TOOL
from mcpeak.mock.revisions import ask, for_revision
from mcpeak.mock.state import State
from mcpeak.protocol.revisions import NAME_KEYS, Json, RpcError, member
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.methods import SUBSCRIBING, Methods
from mcpeak.protocol.server.peer import Fault, InputRequired, Peer

RESET_PATH = "/reset"


class Call(NamedTuple):
    tool: str
    """Or the prompt, or the resource's URI."""
    arguments: Json
    answer: Answer
    method: str = METHODS[TOOL]


class MockServer(Server):
    """`on_call` hears of each call before its delay, in the thread that serves it."""

    def __init__(
        self, mock: Mock, *, on_call: Callable[[Call], object] | None = None, changing: bool = False
    ) -> None:
        super().__init__("mcpeak-mock", __version__, {}, changing=changing)
        self.on_call = on_call
        self._moving = threading.Lock()
        self._serve(mock)

    def replace(self, mock: Mock) -> None:
        """Serve another definition, from its start, and tell the clients."""
        old, new = self.mock.definition, mock.definition
        self._serve(mock)
        self.announce_change(*dict.fromkeys([*_features(old), *_features(new)]))
        for uri, resource in old.resources.items():
            if uri in new.resources and new.resources[uri].declaration != resource.declaration:
                self.announce_update(uri)

    def reset(self) -> None:
        with self._moving:
            self.state = State()

    def may_wait(self, method: str, name: str) -> bool:
        waiting, kind = self.mock.definition.waiting, KINDS[method]
        if kind == RESOURCE:
            return any(subject[0] == RESOURCE for subject in waiting)
        return (kind, name) in waiting

    def input_schema(self, tool: object) -> object:
        declared = self.mock.definition.tools.get(str(tool))
        return declared.arguments_schema if declared else None

    def _serve(self, mock: Mock) -> None:
        with self._moving:
            self.mock, self.state = mock, State()
            self.methods = self._methods_for(mock.definition)
            self.instructions = mock.definition.instructions

    def _methods_for(self, definition: Definition) -> Methods:
        """A client reads the capabilities once, so a mock that may change offers them all."""
        features = _features(definition)
        kinds = [TOOL]
        methods: Methods = {"tools/list": lambda params, peer: {"tools": self.mock.list_tools()}}
        if self.changing or "resources" in features:
            kinds.append(RESOURCE)
            resources = [each.listed() for each in definition.resources.values()]
            templates = [each.listed() for each in definition.templates.values()]
            methods["resources/list"] = lambda *_: {"resources": resources}
            methods["resources/templates/list"] = lambda *_: {"resourceTemplates": templates}
            methods |= SUBSCRIBING
        if self.changing or "prompts" in features:
            kinds.append(PROMPT)
            prompts = [each.listed() for each in definition.prompts.values()]
            methods["prompts/list"] = lambda *_: {"prompts": prompts}
        if len(kinds) > 1 or COMPLETE in definition.kinds:
            kinds.append(COMPLETE)
        return methods | {METHODS[kind]: partial(self._respond, METHODS[kind]) for kind in kinds}

    def _respond(self, method: str, params: Json, peer: Peer) -> Json:
        if method in NAME_KEYS:
            name, arguments = params[NAME_KEYS[method]], params.get("arguments") or {}
        else:
            name = str(member(params, "ref", "name") or member(params, "ref", "uri"))
            arguments = {key: value for key, value in params.items() if key != "_meta"}
        answer = self._settle(method, name, arguments, peer)
        call = self._completed(Call(name, arguments, answer, method))
        if self.on_call:
            self.on_call(call)
        if answer.progress or answer.delay_ms:
            _take_time(answer, peer)
        if isinstance(answer.fault, str):
            raise Fault(answer.fault)
        if answer.fault:
            raise RpcError(**answer.fault)
        return for_revision(call.answer.result, peer.version)

    def _settle(self, method: str, name: str, arguments: Json, peer: Peer) -> Answer:
        """The state moves only once the client has answered every question."""
        replies: dict[str, Json] = {}
        while True:
            with self._moving:
                answer = self.mock.perform(method, name, arguments, self.state, replies)
                if not answer.question:
                    self.state = answer.state
                    return answer
            key, request = answer.question
            try:
                replies[key] = ask(peer, key, request)
            except InputRequired as pause:
                for key, request in answer.further_questions.items():
                    if peer.can_ask(request["method"]):
                        pause.result["inputRequests"].setdefault(key, request)
                raise

    def _completed(self, call: Call) -> Call:
        """For answers that take more than a look into the definition."""
        return call


def _features(definition: Definition) -> list[str]:
    has_resources = definition.resources or definition.templates or RESOURCE in definition.kinds
    present = {"tools": True, "resources": has_resources, "prompts": definition.prompts}
    return [feature for feature in present if present[feature]]


def _take_time(answer: Answer, peer: Peer) -> None:
    """The reports are spread over the delay, and the answer comes a pause after the last."""
    pause = answer.delay_ms / 1000 / (len(answer.progress) + 1)
    for report in answer.progress:
        time.sleep(pause)
        peer.progress(**report)
    # The TypeScript SDK drops a report that it reads together with the answer.
    time.sleep(max(pause, 0.02) if answer.progress else pause)
