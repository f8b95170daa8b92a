"""What the client says when a server asks it something."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from mcpeak.protocol.revisions import METHOD_NOT_FOUND, Json, RpcError, member

CAPABILITIES: Json = {
    "elicitation": {"form": {}, "url": {}},
    "sampling": {},
    "roots": {"listChanged": True},
}
USER_REJECTED = -1


class Answers:
    """A suite's `client` object, used up in order. `then` goes on where it has nothing to say.

    Without an answer the client declines: a test must never agree on a person's behalf.
    """

    def __init__(self, script: Mapping[str, Any] | None = None, then: Answers | None = None):
        script = script or {}
        self._queues = {kind: deque(script.get(kind, ())) for kind in ("elicitation", "sampling")}
        self._then = then
        self.roots: list[Json] = script.get("roots", then.roots if then else [])

    def result_for(self, request: Json) -> Json:
        """Raises RpcError for a request that the client refuses."""
        match request.get("method"):
            case "ping":
                return {}
            case "roots/list":
                return {"roots": self.roots}
            case "elicitation/create":
                answer = self._next("elicitation") or {"action": "decline"}
                return _with_defaults(answer, member(request, "params", "requestedSchema"))
            case "sampling/createMessage":
                if (message := self._next("sampling")) is None:
                    raise RpcError(USER_REJECTED, "User rejected sampling request")
                return {"role": "assistant", "model": "mcpeak"} | message
        raise RpcError(METHOD_NOT_FOUND, "Method not found")

    def _next(self, kind: str) -> Json | None:
        if queue := self._queues[kind]:
            answer: Json = queue.popleft()
            return answer
        return self._then._next(kind) if self._then else None


def _with_defaults(answer: Json, form: object) -> Json:
    """To accept with no content is to send the form as it was shown. Any other goes as given."""
    fields = member(form, "properties")
    if answer["action"] != "accept" or answer.get("content") or not isinstance(fields, dict):
        return answer
    defaults = {name: member(field, "default") for name, field in fields.items()}
    content = {name: value for name, value in defaults.items() if value is not None}
    return answer | {"content": content}
