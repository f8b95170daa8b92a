"""Choosing the answer to a call."""

from itertools import islice
from typing import Any, NamedTuple

from mcpeak.files import FilePath, load_json
from mcpeak.mock import rejections
from mcpeak.mock.cards import CATCH_ALL, INCLUDES, Tool, check_response, registered_arguments, slot
from mcpeak.mock.definition import WHAT, Table
from mcpeak.problems import InvalidFile
from mcpeak.protocol.results import text_result
from mcpeak.protocol.revisions import RULE_KEY, Json
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.errors import UserError

OFFER_KEY = "mcpeak/mock"
MAX_OFFERED = 10
_MAX_TRIED = 50

_Outline = frozenset[tuple[str, "_Outline"]] | None
"""The keys of an object, at every depth. Any other value has none."""


class Answer(NamedTuple):
    """`rule` is "exact", "include" or "catch-all", or else "schema", "miss" or "unknown-tool"."""

    result: Json
    rule: str
    response_index: int | None = None
    delay_ms: float = 0


class Mock:
    """A valid definition, ready to answer. An invalid one raises `InvalidFile`."""

    def __init__(self, definition: Any, subject: str = f"The {WHAT}") -> None:
        self.table = Table(definition)
        self.table.require_valid(subject)
        self.delayed_tools: set[str] = set()
        self._outlines: dict[str, set[_Outline]] = {name: set() for name in self.table.tools}
        self._listing: list[Json] | None = None
        for response in self.table.responses:
            if "delayMs" in response or "argsInclude" in response:
                self._index(response)

    def add(self, response: Json, replace: bool = False) -> None:
        """Add a response while serving. With `replace`, it may take over from an equal one."""
        if problems := check_response(response, self.table.tools):
            raise InvalidFile("The response", problems)
        name, claim, responses = response["tool"], slot(response), self.table.responses
        if (index := self.table.slots[name].get(claim)) is None:
            responses.append(response)
            self.table.slots[name][claim] = len(responses) - 1
        elif replace:
            responses[index] = response
        else:
            message = f"{name} already has a response for these arguments."
            raise UserError(message, "Pass replace=True to change it.")
        self._index(response)
        self._listing = None

    def answer(self, name: str, arguments: Json | None) -> Answer:
        arguments = arguments or {}
        tool = self.table.tools.get(name)
        if tool is None:
            return _rejection("unknown-tool", rejections.unknown_tool(name, self.table.tools))
        slots = self.table.slots[name]
        if (index := slots.get(canonical(arguments))) is not None:
            return self._declared(tool, "exact", index)
        if tool.input and (violations := tool.input.violations(arguments)):
            return _rejection("schema", rejections.broken_schema(name, violations))
        parts = (canonical(_cut(arguments, outline)) for outline in self._outlines[name].copy())
        if included := [slots[INCLUDES + part] for part in parts if INCLUDES + part in slots]:
            return self._declared(tool, "include", min(included))
        if CATCH_ALL in slots:
            return self._declared(tool, "catch-all", slots[CATCH_ALL])
        return _rejection("miss", rejections.miss(name, arguments, slots, self.table.responses))

    def list_tools(self) -> list[Json]:
        if self._listing is None:
            self._listing = [self._listed(tool) for tool in self.table.tools.values()]
        return self._listing

    def _index(self, response: Json) -> None:
        """With their outlines known, thousands of `argsInclude` take a few look-ups."""
        if "argsInclude" in response:
            self._outlines[response["tool"]].add(_outline(response["argsInclude"]))
        if response.get("delayMs"):
            self.delayed_tools.add(response["tool"])

    def _declared(self, tool: Tool, rule: str, index: int) -> Answer:
        response = self.table.responses[index]
        result = _result_of(response, structured=tool.output is not None)
        return Answer(result, rule, index, response.get("delayMs", 0))

    def _listed(self, tool: Tool) -> Json:
        index = self.table.slots[tool.name].get(CATCH_ALL)
        offer = {
            "accepted": self._offered(tool, rejected=False),
            "rejected": self._offered(tool, rejected=True),
            "catchAll": index is not None and not self.table.responses[index].get("isError"),
        }
        listed = tool.declaration.copy()
        listed["_meta"] = listed.get("_meta", {}) | {OFFER_KEY: offer}
        # Clients refuse the whole list when one input schema does not say that it is an object.
        if "type" not in listed["inputSchema"]:
            listed["inputSchema"] = {"type": "object", **listed["inputSchema"]}
        return listed

    def _offered(self, tool: Tool, rejected: bool) -> list[Json]:
        """A few registered arguments that, sent as they are, get that outcome."""
        candidates = (
            registered_arguments(self.table.responses[index])
            for claim, index in self.table.slots[tool.name].copy().items()
            if claim != CATCH_ALL and self.table.responses[index].get("isError", False) == rejected
        )
        proven = (
            arguments
            for arguments in islice(candidates, _MAX_TRIED)
            if self.answer(tool.name, arguments).result.get("isError", False) == rejected
        )
        return list(islice(proven, MAX_OFFERED))


def load_mock(path: FilePath) -> Mock:
    return Mock(load_json(path, WHAT), f"The {WHAT} {path}")


def _result_of(response: Json, structured: bool) -> Json:
    if "content" in response:
        result = {"content": response["content"]}
    else:
        result = text_result(response.get("result", response.get("structuredContent")))
    if "structuredContent" in response:
        result["structuredContent"] = response["structuredContent"]
    elif structured and not response.get("isError"):
        result["structuredContent"] = response["result"]
    return _marked(result, "declared") if response.get("isError") else result


def _rejection(rule: str, text: str) -> Answer:
    return Answer(_marked(text_result(text), rule), rule)


def _marked(result: Json, rule: str) -> Json:
    return {**result, "isError": True, "_meta": {RULE_KEY: rule}}


def includes(value: object, part: object) -> bool:
    """Objects may have more fields, at any depth. Everything else, arrays too, must be equal."""
    return canonical(_cut(value, _outline(part))) == canonical(part)


def _outline(value: object) -> _Outline:
    if not isinstance(value, dict):
        return None
    return frozenset((key, _outline(item)) for key, item in value.items())


def _cut(value: object, outline: _Outline) -> object:
    """The value without the fields that the outline lacks."""
    if outline is None or not isinstance(value, dict):
        return value
    return {key: _cut(value[key], inner) for key, inner in outline if key in value}
