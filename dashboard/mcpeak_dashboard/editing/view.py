"""What one tab shows of a draft: its search, its pages and its side panel."""

from math import ceil
from typing import NamedTuple

from mcpeak_dashboard.editing.card import Card
from mcpeak_dashboard.editing.draft import edit
from mcpeak_dashboard.editing.editor import Editor
from mcpeak_dashboard.pages import url


class Page(NamedTuple):
    cards: list[Card]
    number: int
    last: int
    total: int


class View:
    """`fields` are held by the page, which sends them with each request."""

    def __init__(self, editor: Editor, fields: dict[str, str]) -> None:
        self.editor = editor
        self.fields = fields

    @property
    def address(self) -> str:
        draft, names = self.editor.draft, ("q", *self.editor.page_sizes, "panel")
        which = {"file": draft.file} if draft.digest else {"draft": draft.id}
        shown = {name: self.fields.get(name) for name in names}
        return url(f"{self.editor.screen}/edit", **which, **shown)

    @property
    def found(self) -> set[int] | None:
        """The cards to show, where that is not all of them."""
        narrowed = self.editor.narrowed(self.fields)
        if query := self.fields.get("q", "").strip():
            found = self.editor.search(query)
            return found if narrowed is None else found & narrowed
        return (
            self.editor.flagged if self.fields.get("flagged") and self.editor.flagged else narrowed
        )

    def search(self, query: str) -> None:
        self.fields |= dict.fromkeys(("flagged", *self.editor.page_sizes), "") | {"q": query}
        if query.strip():
            self.editor.search(query.strip(), anew=True)

    def page(self, kind: str) -> Page:
        cards = list(self.editor.draft.cards[kind].values())
        if (found := self.found) is not None:
            cards = [card for card in cards if card.id in found]
        size = self.editor.page_sizes[kind]
        last = ceil(len(cards) / size) or 1
        asked = self.fields.get(kind, "")[:9]
        number = min(max(int(asked), 1), last) if asked.isdecimal() else 1
        return Page(cards[(number - 1) * size : number * size], number, last, len(cards))

    def reveal(self, card: Card) -> None:
        if not self._shows(card):
            self.search("")
            self.fields.pop("failures", None)
            position = self.editor.draft.position(card)
            self.fields[card.kind] = str(position // self.editor.page_sizes[card.kind] + 1)

    def flag_problems(self, refusal: str, cards: list[Card]) -> Card | None:
        """Unfold those of the cards that have a problem, and return the first."""
        editor = self.editor
        broken = [card for card in cards if not editor.is_sound(card)]
        if not broken:
            editor.flagged -= {card.id for card in cards}
            return None
        editor.refusal, editor.flagged = refusal, {card.id for card in broken}
        editor.draft.show(*(edit(card, {"open": "on"}) for card in broken))
        if not all(map(self._shows, broken)):
            self.search("")
            self.fields["flagged"] = "on"
        return broken[0]

    def _shows(self, card: Card) -> bool:
        if card.kind not in self.editor.page_sizes:
            return True
        return any(card.id == shown.id for shown in self.page(card.kind).cards)
