"""A definition as a whole: its one validation, which also files each response under its tool."""

from collections.abc import Iterator
from typing import Any

from mcpeak.mock.cards import (
    Tool,
    all_sound,
    card_schemas,
    check_response,
    duplicate_problem,
    slot,
)
from mcpeak.problems import InvalidFile, Problem, preview, suggest
from mcpeak.protocol.revisions import Json, member
from mcpeak_recorder.base.jsonpath import JsonPath

WHAT = "mock definition"
# Finding the nearest name takes a look at every tool, so only the first problems get one.
_MAX_HINTS = 20


class Table:
    """`slots[tool][slot]` is a position in `responses`. Only sound when there are no `problems`."""

    def __init__(self, definition: Any) -> None:
        self.problems: list[Problem] = []
        self.tools: dict[str, Tool] = {}
        self.slots: dict[str, dict[str, int]] = {}
        self.responses: list[Json] = []
        if not isinstance(definition, dict):
            self._expect((), 'an object with "tools" and "responses"', preview(definition))
            return
        if "tools" not in definition:
            self._expect(("tools",), "a list of tools", "none")
        for index, declaration in enumerate(self._list(definition, "tools")):
            self._report(("tools", index), self._add_tool(Tool(declaration)))
        self.responses = self._list(definition, "responses").copy()
        if not self._file_responses():
            self._explain_responses()

    def require_valid(self, subject: str) -> None:
        if self.problems:
            raise InvalidFile(subject, self.problems)

    def _add_tool(self, tool: Tool) -> list[Problem]:
        if tool.name in self.tools:
            return [*tool.problems, Problem(("name",), "another tool has this name. Rename one.")]
        if tool.name:
            self.tools[tool.name], self.slots[tool.name] = tool, {}
        return tool.problems

    def _file_responses(self) -> bool:
        """False if any of them has a problem."""
        if not all_sound(self.responses, self.tools):
            return False
        for index, response in enumerate(self.responses):
            self.slots[response["tool"]][slot(response)] = index
        return sum(map(len, self.slots.values())) == len(self.responses)

    def _explain_responses(self) -> None:
        first_claims: dict[tuple[str, str], int] = {}
        for index, response in enumerate(self.responses):
            problems = check_response(response, self.tools, len(self.problems) < _MAX_HINTS)
            name = member(response, "tool")
            if isinstance(name, str) and name in self.tools:
                first = first_claims.setdefault((name, slot(response)), index)
                if first != index:
                    problems.append(duplicate_problem(response, f"responses[{first}]"))
            self._report(("responses", index), problems)

    def _list(self, definition: Json, key: str) -> list[Any]:
        if isinstance(cards := definition.get(key, []), list):
            return cards
        self._expect((key,), f"a list of {key}", preview(cards))
        return []

    def _expect(self, path: JsonPath, expected: str, actual: str) -> None:
        self.problems.append(Problem(path, f"expected {expected}, got {actual}."))

    def _report(self, at: JsonPath, problems: list[Problem]) -> None:
        self.problems += [Problem((*at, *path), message) for path, message in problems]


def check_definition(value: Any) -> list[Problem]:
    return Table(value).problems


def likely_typos(responses: list[Json]) -> Iterator[Problem]:
    """Unknown keys are allowed, but a misspelt `args` quietly makes a catch-all."""
    known = card_schemas()["response"]["properties"]
    for key in sorted(set().union(*responses) - known.keys())[:20]:
        hint = suggest("args" if key in ("arguments", "input") else key, known)
        if hint and "comment" not in key:
            index = next(index for index, response in enumerate(responses) if key in response)
            yield Problem(("responses", index, key), f"this key has no effect.{hint}")
