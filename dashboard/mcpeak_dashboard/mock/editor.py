"""A draft with its screen: the search, the pages, the side panel and what runs in it."""

import asyncio
from math import ceil
from typing import NamedTuple

from mcpeak.generate.suite import Generated
from mcpeak.mock.responses import registered_arguments
from mcpeak_dashboard.mock.cards import CARDS, Card, Kind
from mcpeak_dashboard.mock.draft import Draft, edit
from mcpeak_dashboard.mock.review import Review
from mcpeak_dashboard.mock.serving import LiveMock
from mcpeak_dashboard.mock.trial import Form, Outcome
from mcpeak_dashboard.pages import url

# Few tools, so that the responses below them stay in sight.
PAGE_CARDS = {"tools": 6, "responses": 12}
# These fields of the screen are also in its address.
VIEW = ("q", "tools", "responses", "panel")


class Page(NamedTuple):
    cards: list[Card]
    number: int
    last: int
    total: int


class Editor:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.lock = asyncio.Lock()
        self.fields: dict[str, str] = {}
        self.unfixed: set[int] = set()
        self.refusal = ""
        self.notes: list[str] = []
        self.outcome: Outcome | None = None
        self.live: LiveMock | None = None
        self.generated: tuple[str, Generated] | None = None
        self._review: Review | None = None
        # Fixed when the search changes, so that a card does not vanish while it is edited.
        self.found: set[int] | None = None

    @property
    def address(self) -> str:
        which = {"file": self.draft.file} if self.draft.digest else {"draft": self.draft.id}
        return url("mock/edit", **which, **{name: self.fields.get(name) for name in VIEW})

    @property
    def review(self) -> Review:
        if self._review is None or self._review.revision != self.draft.revision:
            self._review = Review(self.draft)
        return self._review

    @property
    def form(self) -> Form | None:
        tools = [card for card in self.draft.tools if card["name"]]
        chosen = [card for card in tools if str(card.id) == self.fields.get("trying")] or tools
        return Form(chosen[0], self.fields) if chosen else None

    def prepare_call(self, card: Card) -> None:
        """Fill the form of Try it with a call that this response is for."""
        if tool := self.review.declared.get(card["tool"]):
            self.fields["trying"] = str(tool.id)
            sent = registered_arguments(card.value)
            if card["match"] != "any" and card["args"].editable and isinstance(sent, dict):
                self.fields |= Form(tool, {}).filled(sent)

    def search(self, query: str) -> None:
        self.fields |= {"q": query, "tools": "", "responses": ""}
        self.found = None
        if words := query.casefold().split():
            cards = self.draft.all_cards
            for word in words:
                cards = [card for card in cards if word in card.haystack]
            self.found = {card.id for card in cards}

    def page(self, kind: Kind) -> Page:
        cards = list(self.draft.cards[kind].values())
        if self.found is not None:
            cards = [card for card in cards if card.id in self.found]
        size = PAGE_CARDS[kind]
        last = ceil(len(cards) / size) or 1
        asked = self.fields.get(kind, "")[:9]
        number = min(max(int(asked), 1), last) if asked.isdecimal() else 1
        return Page(cards[(number - 1) * size : number * size], number, last, len(cards))

    def reveal(self, card: Card) -> None:
        if all(card.id != shown.id for shown in self.page(card.kind).cards):
            self.search("")
            self.fields[card.kind] = str(self.draft.position(card) // PAGE_CARDS[card.kind] + 1)

    def problems(self, card: Card) -> dict[str, list[str]]:
        """The fields of a new card may stay empty until it is saved."""
        found = self.review.problems(card)
        if not found:
            self.unfixed.discard(card.id)
        if card.keys or card.id in self.unfixed:
            return found
        return {field: messages for field, messages in found.items() if card[field]}

    def show_problems(self, refusal: str, cards: list[Card]) -> Card | None:
        """Unfold those of the cards that have a problem, and return the first."""
        review = self.review
        broken = [card for card in cards if not review.is_sound(card)]
        if not broken:
            self.unfixed -= {card.id for card in cards}
            return None
        self.refusal, self.unfixed = refusal, {card.id for card in broken}
        self.draft.change(*(edit(card, {"open": "on"}) for card in broken))
        shown = {card.id for kind in CARDS for card in self.page(kind).cards}
        if not self.unfixed <= shown:
            self.search("")
            self.found = set(self.unfixed)
        return broken[0]

    def stop_serving(self) -> None:
        if self.live:
            self.fields["port"] = str(self.live.http.port)
            self.live.http.close()
            self.live = None
