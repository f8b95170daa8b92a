"""A definition as a whole: its one validation, which also files each response under its subject."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mcpeak.mock import shapes
from mcpeak.mock.cards import (
    Declaration,
    Prompt,
    Resource,
    ResourceTemplate,
    Tool,
    check_response,
    duplicate_problem,
    within,
)
from mcpeak.mock.matching import Matcher
from mcpeak.mock.responses import PLAIN_KEYS, TOOL, Subject, steps_of, subject_of
from mcpeak.mock.state import START, describe, is_state, pairs_in
from mcpeak.problems import InvalidFile, Problem, preview, suggest
from mcpeak.protocol.revisions import Json, member
lazy from mcpeak.mock.aliases import Aliases

WHAT = "mock definition"
SCHEMA_FILE = os.path.join(os.path.dirname(__file__), os.pardir, "schemas", "mock.schema.json")
# Finding the nearest name takes a look at every name, so only the first problems get one.
_MAX_HINTS = 20
_WAITING_KEYS = frozenset({"delayMs", "progress", "elicit", "ask"})
_SIMPLE_KEYS = PLAIN_KEYS | {"state", "nextState"}


class Definition:
    """A parsed definition, which can answer only when it has no `problems`."""

    def __init__(self, document: Any) -> None:
        self.problems = list(shapes.DEFINITION.problems(document))
        self.instructions: str | None = member(document, "instructions")
        self.tools = self._declare(document, "tools", Tool)
        self.resources = self._declare(document, "resources", Resource)
        self.templates = self._declare(document, "resourceTemplates", ResourceTemplate)
        self.prompts = self._declare(document, "prompts", Prompt)
        self.responses: list[Json] = _cards(document, "responses").copy()
        self.matchers: dict[Subject, Matcher] = defaultdict(Matcher)
        self.elaborate: list[int] = []
        """The responses that do more than give one result at once."""
        self.waiting: set[Subject] = set()
        """Those with a response that sleeps, or waits for the client."""
        self._file_responses()
        self.kinds = {kind for kind, _ in self.matchers}
        unique, salts = _cards(document, "unique"), _cards(document, "salts")
        has_aliases = (unique or salts) and not self.problems
        self.aliases = Aliases(unique, salts, self.responses) if has_aliases else None
        self.unreachable = list(unreachable_states(self.responses, self.elaborate))
        """Kept apart from `problems`, since the response that leads there may be added later."""

    def require_valid(self, subject: str) -> None:
        if problems := self.problems or self.unreachable:
            raise InvalidFile(subject, problems)

    def add(self, response: Json) -> int:
        """File a response that has no problem, unless the one at the index given has its slot."""
        index = len(self.responses)
        self.responses.append(response)
        first = self._file(index, response)
        if first != index:
            self.responses.pop()
        return first

    def _declare[D: Declaration](self, document: Any, key: str, kind: type[D]) -> dict[str, D]:
        declared: dict[str, D] = {}
        for index, card in enumerate(map(kind, _cards(document, key))):
            self.problems += within((key, index), card.problems)
            if card.name and declared.setdefault(card.name, card) is not card:
                message = f"another {key.removesuffix('s')} has this {card.key}. Rename one."
                self.problems.append(Problem((key, index, card.key), message))
        return declared

    def _file_responses(self) -> None:
        # Most responses differ from a sound one only in values that no check looks into.
        sound_forms = set()
        for index, response in enumerate(self.responses):
            form = self._form_of(response)
            if form in sound_forms:
                first = self.matchers[TOOL, response[TOOL]].add(index, response)
                if "state" in response or "nextState" in response:
                    self.elaborate.append(index)
            elif problems := self._check(response):
                self.problems += within(("responses", index), problems)
                continue
            else:
                first = self._file(index, response)
                if form and response.keys() <= _SIMPLE_KEYS and not self.tools[form[0]].output:
                    sound_forms.add(form)
            if first != index:
                problem = duplicate_problem(response, f"responses[{first}]")
                self.problems += within(("responses", index), [problem])

    @staticmethod
    def _form_of(response: Any) -> tuple[Any, ...] | None:
        if not isinstance(response, dict) or not isinstance(tool := response.get(TOOL), str):
            return None
        if "state" in response and not is_state(response["state"]):
            return None
        if "nextState" in response and not is_state(response["nextState"]):
            return None
        return (tool, *response, *map(type, response.values()))

    def _check(self, response: Any) -> list[Problem]:
        hints = len(self.problems) < _MAX_HINTS
        return check_response(response, self.tools, self.prompts, hints=hints)

    def _file(self, index: int, response: Json) -> int:
        first = self.matchers[subject_of(response)].add(index, response)
        if first == index and not response.keys() <= PLAIN_KEYS:
            self.elaborate.append(index)
            if any(
                _WAITING_KEYS & step.keys() for step in (response, *response.get("sequence", ()))
            ):
                self.waiting.add(subject_of(response))
        return first


def check_definition(document: Any) -> list[Problem]:
    definition = Definition(document)
    return definition.problems or definition.unreachable


def unreachable_states(responses: Sequence[Json], indices: Sequence[int]) -> Iterator[Problem]:
    """Among the responses at these indices, which must have no problem of their own."""
    if not (found := _unmet_states(responses, indices)):
        return
    names = {name for index in indices for _, name in targets_of(responses[index])}
    for count, (index, (flow, name)) in enumerate(found):
        hint = suggest(name, sorted(names - {name})) if count < _MAX_HINTS else ""
        hint = hint or " Give it as the nextState of a response that can answer."
        message = f"the state {preview(describe({flow: name}))} cannot be reached from start.{hint}"
        yield Problem(("responses", index, "state"), message)


def _unmet_states(
    responses: Sequence[Json], indices: Sequence[int]
) -> list[tuple[int, tuple[str, str]]]:
    """The responses that can never answer, each with a flow and the state that it waits for."""
    reached: set[tuple[str, str]] = set()
    waiting: dict[tuple[str, str], list[int]] = defaultdict(list)
    ready = list(reversed(indices))
    while ready:
        index = ready.pop()
        response = responses[index]
        for pair in pairs_in(response.get("state")):
            if pair not in reached and pair[1] != START:
                waiting[pair].append(index)
                break
        else:
            for pair in targets_of(response):
                reached.add(pair)
                if pair in waiting:
                    ready += waiting.pop(pair)
    return sorted((index, pair) for pair, stuck in waiting.items() for index in stuck)


def likely_typos(responses: list[Json]) -> Iterator[Problem]:
    """Unknown keys are allowed, but a misspelt `args` quietly makes a catch-all."""
    known = shapes.RESPONSE_KEYS
    for key in sorted(set().union(*responses) - known.keys())[:_MAX_HINTS]:
        hint = suggest("args" if key in ("arguments", "input") else key, known)
        if hint and "comment" not in key and key != "source":
            index = next(index for index, response in enumerate(responses) if key in response)
            yield Problem(("responses", index, key), f"this key has no effect.{hint}")


def targets_of(response: Json) -> Iterable[tuple[str, str]]:
    """Each flow that it may move, with the new state."""
    if "sequence" not in response and "ifDeclined" not in response:
        return pairs_in(response.get("nextState"))
    steps = steps_of(response)
    outcomes = [*steps, *(step["ifDeclined"] for step in steps if "ifDeclined" in step)]
    return [pair for outcome in outcomes for pair in pairs_in(outcome.get("nextState"))]


def _cards(document: Any, key: str) -> list[Any]:
    return cards if isinstance(cards := member(document, key), list) else []
