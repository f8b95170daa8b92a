"""A handler's way back to the client whose request it serves."""

from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from mcpeak.protocol.revisions import (
    CAPABILITIES_KEY,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    LATEST_LEGACY_VERSION,
    LOG_LEVEL_KEY,
    MISSING_CAPABILITY,
    MODERN_VERSION,
    Json,
    RpcError,
    member,
)
from mcpeak_recorder.base import jsontext

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_CHECK_SECONDS = 0.1
_question_numbers = count(1)


class Session:
    """What a legacy client has said of itself. A modern one says it in each request."""

    def __init__(self, version: str = LATEST_LEGACY_VERSION) -> None:
        self.version = version
        self.capabilities: Json | None = None
        """None when this server did not see the client's `initialize`."""
        self.log_level = "debug"
        self.subscribed_uris: set[str] = set()
        self.questions: dict[object, SimpleQueue[Json]] = {}
        """The server's requests that await a response, by id."""


class Channel:
    """How a transport reaches the sender of a request. This one reaches nobody."""

    def __init__(self, session: Session | None = None) -> None:
        self.session = session or Session()

    def send(self, message: Json) -> None:
        """Send a request or a notification ahead of the response."""

    def is_open(self) -> bool:
        """Whether the client still waits, and could still answer."""
        return False


class Fault(Exception):
    """A handler raises it to misbehave on purpose. The transport carries it out."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.kind = kind
        """`hang`, `exit` or `malformed`."""


class InputRequired(Exception):
    """Ends a modern round. The client calls again with its answer."""

    def __init__(self, result: Json) -> None:
        self.result = result


class Peer:
    """The same in both eras, except that a modern handler runs anew after each `ask`."""

    def __init__(self, channel: Channel, params: Json, *, is_modern: bool) -> None:
        self.session = channel.session
        self._channel = channel
        self._params = params
        self._is_modern = is_modern
        self._answers: Json = {}

    @property
    def version(self) -> str:
        return MODERN_VERSION if self._is_modern else self.session.version

    @property
    def capabilities(self) -> Json | None:
        """The client's, if they are known."""
        return self._meta(CAPABILITIES_KEY) if self._is_modern else self.session.capabilities

    def can_ask(self, method: str) -> bool:
        return self.capabilities is None or _capability_for(method) in self.capabilities

    def ask(self, method: str, params: Json, key: str = "") -> Json:
        """The client's result. Raises RpcError if it cannot answer. Change nothing before this.

        `key` names the question to a modern client.
        """
        if not self.can_ask(method):
            needed = _capability_for(method)
            message = f"The client has not declared the capability {needed}."
            raise RpcError(MISSING_CAPABILITY, message, {"requiredCapabilities": {needed: {}}})
        if not self._is_modern:
            return self._ask_and_wait({"method": method, "params": params})
        key = key or f"question-{len(self._answers) + 1}"
        answer = self._earlier_answers().get(key, member(self._params, "inputResponses", key))
        if not isinstance(answer, dict):
            requests = {key: {"method": method, "params": params}}
            state = jsontext.compact(self._answers)
            raise InputRequired({"inputRequests": requests, "requestState": state})
        self._answers[key] = answer
        return answer

    def progress(self, progress: float, total: float | None = None, message: str = "") -> None:
        """Only a client that asked for it hears."""
        if (token := self._meta("progressToken")) is None:
            return
        params = {"progressToken": token, "progress": progress}
        if total is not None:
            params["total"] = total
        if message:
            params["message"] = message
        self._notify("notifications/progress", params)

    def log(self, level: str, data: object) -> None:
        lowest = self._meta(LOG_LEVEL_KEY) if self._is_modern else self.session.log_level
        if lowest in LOG_LEVELS[: LOG_LEVELS.index(level) + 1]:
            self._notify("notifications/message", {"level": level, "data": data})

    def _meta(self, key: str) -> Any:
        return member(self._params, "_meta", key)

    def _notify(self, method: str, params: Json) -> None:
        self._channel.send({"jsonrpc": "2.0", "method": method, "params": params})

    def _earlier_answers(self) -> Json:
        """The client carries them from round to round, so the server keeps nothing."""
        try:
            answers = jsontext.parse(str(self._params.get("requestState", "{}")))
        except ValueError:
            answers = None
        if not isinstance(answers, dict):
            raise RpcError(INVALID_PARAMS, "The requestState is not one that this server gave.")
        return answers

    def _ask_and_wait(self, request: Json) -> Json:
        question = f"question-{next(_question_numbers)}"
        inbox = self.session.questions[question] = SimpleQueue()
        try:
            self._channel.send({"jsonrpc": "2.0", "id": question, **request})
            response = self._response_in(inbox)
        finally:
            del self.session.questions[question]
        if isinstance(result := response.get("result"), dict):
            return result
        reason = member(response, "error", "message")
        raise RpcError(INTERNAL_ERROR, f"The client refused {request['method']}: {reason}")

    def _response_in(self, inbox: SimpleQueue[Json]) -> Json:
        while True:
            try:
                return inbox.get(timeout=_CHECK_SECONDS)
            except Empty:
                if not self._channel.is_open() and inbox.empty():
                    raise RpcError(INTERNAL_ERROR, "The client left without answering.") from None


def _capability_for(method: str) -> str:
    return method.partition("/")[0]
