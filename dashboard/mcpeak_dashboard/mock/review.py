"""The mock's own validation, asked one card at a time, and the mock of the cards that pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from mcpeak.mock.answers import Mock
from mcpeak.mock.cards import Tool, duplicate_problem
from mcpeak.problems import Problem
from mcpeak_dashboard.mock.cards import Card, ResponseCard, ToolCard
from mcpeak_dashboard.mock.draft import Draft
from mcpeak_recorder.base.jsonpath import format_path

_WHEN_EMPTY = {
    "name": "Give the tool a name.",
    "tool": "Choose a tool, or add one under Tools first.",
    "inputSchema": 'Give a schema. {"type": "object"} takes any arguments.',
}


class Review:
    """Holds for one revision of the draft."""

    def __init__(self, draft: Draft) -> None:
        self.revision = draft.revision
        self.tools, self.responses = draft.tools, draft.responses
        self.declared = {str(card["name"]): card for card in self.tools[::-1] if card["name"]}
        self._compiled = _Compiled(self.declared)

    @cached_property
    def numbers(self) -> dict[int, int]:
        """Each card's place in its list, from 1."""
        return {c.id: n for cards in (self.tools, self.responses) for n, c in enumerate(cards, 1)}

    def problems(self, card: Card) -> dict[str, list[str]]:
        """Messages by form field."""
        found: dict[str, list[str]] = defaultdict(list)
        for path, message in card.unreadable:
            found[str(path[0])].append(message)
        unreadable = set(found)
        for path, message in self._check(card):
            if (field := card.field_for(path[0]) if path else "more") not in unreadable:
                place = format_path(path if field == "more" else path[1:])
                message = message if card[field] else _WHEN_EMPTY.get(field, message)
                found[field].append(f"{place}: {message}" if place else _sentence(message))
        return dict(found)

    def is_sound(self, card: Card) -> bool:
        # Wording this problem takes a search for the nearest name.
        if card.kind == "responses" and str(card.value.get("tool")) not in self.declared:
            return False
        return not self.problems(card)

    def _check(self, card: Card) -> Iterator[Problem]:
        if isinstance(card, ToolCard):
            yield from card.compiled.problems
            if self.declared.get(card["name"], card).id != card.id:
                yield Problem(("name",), "another tool has this name. Rename one.")
        elif isinstance(card, ResponseCard):
            yield from card.check(self._compiled)
            if twin := next((id for id in self._twins.get(card.claim, ()) if id != card.id), None):
                yield duplicate_problem(card.value, f"Response {self.numbers[twin]}")

    @cached_property
    def _twins(self) -> dict[object, list[int]]:
        claims = [card.claim for card in self.responses]
        twins: dict[object, list[int]] = {}
        if len(set(claims)) < len(claims):
            for card in self.responses:
                twins.setdefault(card.claim, []).append(card.id)
        return twins

    @cached_property
    def answered(self) -> Counter[str]:
        return Counter(card["tool"] for card in self.responses)


class SoundMock(Mock):
    """Leaves out the cards with problems, so that half-done work does not stop the rest."""

    def __init__(self, review: Review, only_tool: str | None = None) -> None:
        tools = [card for card in review.tools if only_tool in (None, card["name"])]
        responses = [card for card in review.responses if only_tool in (None, card["tool"])]
        sound_tools = [card for card in tools if review.is_sound(card)]
        names = {card["name"] for card in sound_tools}
        self.cards = [c for c in responses if c["tool"] in names and review.is_sound(c)]
        self.left_out = len(tools) + len(responses) - len(sound_tools) - len(self.cards)
        self.revision = review.revision
        super().__init__(
            {"tools": [c.value for c in sound_tools], "responses": [c.value for c in self.cards]}
        )


class _Compiled(Mapping[str, Tool]):
    """Compiles only the schemas that are asked for."""

    def __init__(self, cards: Mapping[str, ToolCard]) -> None:
        self._cards = cards

    def __getitem__(self, name: str) -> Tool:
        return self._cards[name].compiled

    def __iter__(self) -> Iterator[str]:
        return iter(self._cards)

    def __len__(self) -> int:
        return len(self._cards)


def _sentence(message: str) -> str:
    return re.sub("^[a-z]", lambda first: first[0].upper(), message)
