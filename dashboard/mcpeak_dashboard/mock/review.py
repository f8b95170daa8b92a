"""The mock's own validation, asked one card at a time, and the mock of the cards that pass."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, cast

from mcpeak.mock.answers import Mock
from mcpeak.mock.cards import duplicate_problem
from mcpeak.mock.definition import Definition, unreachable_states
from mcpeak.mock.state import State
from mcpeak.problems import Problem
from mcpeak_dashboard.editing.card import Card
from mcpeak_dashboard.editing.draft import Draft
from mcpeak_dashboard.mock.cards import DECLARING, DeclaringCard, ResponseCard, ToolCard


class Review:
    """Holds for one version of the draft."""

    def __init__(self, draft: Draft) -> None:
        self.version = draft.version
        self.head = draft.head
        self.tools = cast("list[ToolCard]", list(draft.cards["tools"].values()))
        self.responses = cast("list[ResponseCard]", list(draft.cards["responses"].values()))
        self.declarations = [
            cast("DeclaringCard", card) for kind in DECLARING for card in draft.cards[kind].values()
        ]
        self.named: dict[str, dict[str, DeclaringCard]] = {kind: {} for kind in DECLARING}
        """The first card of each name, by its kind."""
        for card in self.declarations:
            if card.name:
                self.named[card.kind].setdefault(card.name, card)
        self.declared = self.named["tools"]
        self._compiled = _Compiled(self.declared), _Compiled(self.named["prompts"])

    @cached_property
    def numbers(self) -> dict[int, int]:
        """Each response's place in its list, from 1."""
        return {card.id: number for number, card in enumerate(self.responses, 1)}

    @cached_property
    def answered(self) -> Counter[str]:
        return Counter(card["tool"] for card in self.responses)

    @cached_property
    def stateful(self) -> list[ResponseCard]:
        return [card for card in self.responses if card.is_stateful]

    def check(self, card: Card) -> Iterator[Problem]:
        if isinstance(card, DeclaringCard):
            yield from card.compiled.problems
            if self.named[card.kind].get(card.name, card).id != card.id:
                key = card.declaration.key
                yield Problem((key,), f"another {card.noun} has this {key}. Rename one.")
        elif isinstance(card, ResponseCard):
            yield from card.check(*self._compiled)
            if twin := next((id for id in self._twins.get(card.claim, ()) if id != card.id), None):
                yield duplicate_problem(card.value, f"Response {self.numbers[twin]}")
            if card.id in self._unreachable:
                yield self._unreachable[card.id]
        else:
            yield from Definition({"tools": []} | card.value).problems

    @cached_property
    def _twins(self) -> dict[object, list[int]]:
        claims = [card.claim for card in self.responses]
        twins: dict[object, list[int]] = {}
        if len(set(claims)) < len(claims):
            for card in self.responses:
                twins.setdefault(card.claim, []).append(card.id)
        return twins

    @cached_property
    def _unreachable(self) -> dict[int, Problem]:
        """Judged once the cards that may lead somewhere can all be read."""
        cards = self.stateful
        if any(card.unreadable or card.check(*self._compiled) for card in cards):
            return {}
        found = unreachable_states([card.value for card in cards], range(len(cards)))
        return {cards[int(path[1])].id: Problem(path[2:], message) for path, message in found}


class SoundMock(Mock):
    """Leaves out the cards with problems, so that half-done work does not stop the rest."""

    def __init__(
        self, review: Review, is_sound: Callable[[Card], bool], only_tool: str | None
    ) -> None:
        declaring, responses = review.declarations, review.responses
        if only_tool is not None:
            declaring = [card for card in review.tools if card.name == only_tool]
            responses = [card for card in responses if card["tool"] == only_tool]
        declared = [card for card in declaring if is_sound(card)]
        names = {card.name for card in declared}
        self.cards = [card for card in responses if is_sound(card) and card.fits(names)]
        self.left_out = len(declaring) + len(responses) - len(declared) - len(self.cards)
        self.version = review.version
        document = review.head.value if is_sound(review.head) else {}
        for kind in (*DECLARING, "responses"):
            document = document | {
                kind: [c.value for c in (*declared, *self.cards) if c.kind == kind]
            }
        super().__init__(Definition(document))

    def by_card(self, state: State) -> State:
        """A state whose counts go by card, and so outlast an edit that moves the responses."""
        return state._replace(uses={self.cards[index].id: n for index, n in state.uses.items()})

    def by_index(self, state: State) -> State:
        uses = state.uses
        return state._replace(
            uses={i: uses[c.id] for i, c in enumerate(self.cards) if c.id in uses}
        )


class _Compiled(Mapping[str, Any]):
    """Compiles only the schemas that are asked for."""

    def __init__(self, cards: Mapping[str, DeclaringCard]) -> None:
        self._cards = cards

    def __getitem__(self, name: str) -> Any:
        return self._cards[name].compiled

    def __iter__(self) -> Iterator[str]:
        return iter(self._cards)

    def __len__(self) -> int:
        return len(self._cards)
