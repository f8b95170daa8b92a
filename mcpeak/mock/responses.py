"""Reading a valid response: what it is for, which calls it claims, and what it replies."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mcpeak.mock.state import EMPTY, Flows, flows_in
from mcpeak.protocol.revisions import Json, member
from mcpeak_recorder.base.canonical import canonical

TOOL, RESOURCE, PROMPT, COMPLETE = "tool", "resource", "prompt", "complete"
METHODS = {
    TOOL: "tools/call",
    RESOURCE: "resources/read",
    PROMPT: "prompts/get",
    COMPLETE: "completion/complete",
}
KINDS = {method: kind for kind, method in METHODS.items()}
CATCH_ALL = "*"
INCLUDES = "~"
ELICIT = "elicitation/create"
SAMPLE = "sampling/createMessage"
BODY_KEYS = ("result", "content", "structuredContent", "contents", "messages")
PLAIN_KEYS = frozenset({TOOL, "args", "argsInclude", "result", "isError"})
"""A response with no others gives one result, at once and in any state."""
_INHERITED = ("isError", "template", "delayMs", "elicit", "ask", "progress", "ifDeclined")

Subject = tuple[str, str]
"""A key of `METHODS`, and a name or URI."""


class Reply(NamedTuple):
    """A response, or one step of its sequence."""

    body: Json
    """Holds some of `BODY_KEYS`."""
    is_error: bool = False
    is_template: bool = False
    delay_ms: float = 0
    progress: tuple[Json, ...] = ()
    questions: Mapping[str, Json] = EMPTY
    """The `method` and `params` of each request to the client, by the name of its answer."""
    fault: str | Json | None = None
    next_state: Flows = EMPTY
    if_declined: Json | None = None


def subject_of(response: Json) -> Subject:
    """With an empty name if it names none."""
    for kind in METHODS:
        if isinstance(name := response.get(kind), str):
            return kind, name
    return TOOL, ""


def claim_of(response: Json) -> str:
    """Equal for responses that answer the same arguments."""
    if "args" in response:
        return canonical(response["args"] or {})
    return INCLUDES + canonical(response["argsInclude"]) if "argsInclude" in response else CATCH_ALL


def slot(response: Json) -> str:
    """Two responses of one subject may not have equal slots, unless one has `times`."""
    if not response.get("state"):
        return claim_of(response)
    return claim_of(response) + canonical(flows_in(response["state"]))


def registered_arguments(response: Json) -> Json:
    return response.get("args") or response.get("argsInclude") or {}


def step_of(response: Json, position: int) -> Json:
    """A step takes the response's other keys as defaults, and the last its `nextState` too."""
    if "sequence" not in response:
        return response
    is_last = position == len(response["sequence"]) - 1
    inherited = (*_INHERITED, "nextState") if is_last else _INHERITED
    defaults = {key: response[key] for key in inherited if key in response}
    step: Json = response["sequence"][position]
    return defaults | step


def steps_of(response: Json) -> list[Json]:
    return [step_of(response, position) for position in range(len(response.get("sequence", [0])))]


def declined_step(step: Json) -> Json:
    declined: Json = step["ifDeclined"]
    return {"template": step.get("template", False)} | declined


def reply_of(step: Json) -> Reply:
    return Reply(
        step,
        step.get("isError", False),
        step.get("template", False),
        step.get("delayMs", 0),
        _reports(step["progress"]) if "progress" in step else (),
        questions_in(step),
        step.get("fault"),
        flows_in(step.get("nextState")),
        declined_step(step) if "ifDeclined" in step else None,
    )


def questions_in(step: Json) -> Json:
    questions: Json = step.get("ask", {})
    if "elicit" in step:
        return {"elicit": {"method": ELICIT, "params": step["elicit"]}} | questions
    return questions


def completion_request(params: Json) -> tuple[str, Json]:
    """The prompt or URI template that a completion is for, and the `args` that stand for it."""
    name = member(params, "ref", "name") or member(params, "ref", "uri")
    arguments: Json = {key: str(member(params, "argument", key) or "") for key in ("name", "value")}
    if context := member(params, "context", "arguments"):
        arguments["context"] = context
    return str(name), arguments


def _reports(progress: Any) -> tuple[Json, ...]:
    if isinstance(progress, list):
        return tuple(progress)
    total = int(progress)
    return tuple({"progress": done, "total": total} for done in range(1, total + 1))
