"""A definition while it is edited. Each change is a list of steps, journaled and reversible."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple, Self, cast

from mcpeak_dashboard.mock.cards import CARDS, LOOKS, Card, Edits, Kind, ResponseCard, ToolCard
from mcpeak_dashboard.mock.fields import Text
from mcpeak_dashboard.mock.journal import Journal

MAX_UNDO = 50
Step = Sequence[Any]
"""What `edit`, `insert`, `move` or `cut` give: the name of a method of Draft, and its arguments."""


class Undo(NamedTuple):
    label: str
    steps: list[Step]
    before: int
    after: int

    @property
    def card(self) -> int:
        """The id of the first card that comes back or is restored, or else 0."""
        match self.steps[0]:
            case ("edit" | "move", int(id), _) | ("insert", _, _, [(int(id), *_), *_]):
                return id
        return 0


class Draft:
    """`digest` is that of the file as it was last read or saved; a new draft has none."""

    def __init__(self, journal: Journal, file: str, digest: str, outline: Text) -> None:
        self.id = journal.path.stem
        self.journal = journal
        self.file = file
        self.digest = digest
        self.outline = outline
        self.cards: dict[Kind, dict[int, Card]] = {kind: {} for kind in CARDS}
        self.history: deque[Undo] = deque(maxlen=MAX_UNDO)
        self.changed_at = time.time()
        self.revision = self._saved_revision = 0
        self._numbers = count(1)

    @classmethod
    def start(cls, journal: Journal, file: str, digest: str, document: dict[str, Any]) -> Self:
        outline: Any = {key: [] if key in CARDS else value for key, value in document.items()}
        draft = cls(journal, file, digest, Text.of(outline))
        for kind in CARDS:
            cards = draft.new_cards(kind, document.get(kind, []))
            draft.cards[kind] = {card.id: card for card in cards}
        return draft

    @classmethod
    def resume(cls, journal: Journal) -> Self:
        head, *changes = journal.entries()
        draft = cls(journal, head["file"], head["digest"], Text(head["outline"]))
        for change in (head, *changes):
            draft._run(change["steps"])
            draft.file, draft.digest = change["file"], change["digest"]
            draft.changed_at = change["at"]
            draft._saved_revision = -1 if change["unsaved"] else 0
        draft._numbers = count(max(draft.cards["tools"] | draft.cards["responses"], default=0) + 1)
        return draft

    @property
    def unsaved(self) -> bool:
        return self.revision != self._saved_revision

    @property
    def tools(self) -> list[ToolCard]:
        return cast("list[ToolCard]", list(self.cards["tools"].values()))

    @property
    def responses(self) -> list[ResponseCard]:
        return cast("list[ResponseCard]", list(self.cards["responses"].values()))

    @property
    def all_cards(self) -> list[Card]:
        return [*self.tools, *self.responses]

    def find(self, id: int) -> Card | None:
        return self.cards["tools"].get(id) or self.cards["responses"].get(id)

    def position(self, card: Card) -> int:
        return list(self.cards[card.kind]).index(card.id)

    def document(self) -> dict[str, Any]:
        outline = self.outline.parsed[0]
        lists = {kind: [card.value for card in self.cards[kind].values()] for kind in CARDS}
        return {**outline, **{k: v for k, v in lists.items() if v or k in outline or k == "tools"}}

    def new_id(self) -> int:
        return next(self._numbers)

    def new_cards(self, kind: Kind, values: Iterable[dict[str, Any]]) -> list[Card]:
        return [CARDS[kind].read(self.new_id(), value) for value in values]

    def change(self, *steps: Step, undo: str = "") -> None:
        """`undo` names the change on the Undo button; without it, the change cannot be undone."""
        before = self.revision
        if any(step[0] != "edit" or not LOOKS.issuperset(step[2]) for step in steps):
            self.revision, self.changed_at = self.new_id(), time.time()
        reverse = self._run(steps)
        if undo:
            self.history.append(Undo(undo, reverse, before, self.revision))
        self._record(steps)

    def undo(self) -> Undo:
        last = self.history.pop()
        self._run(last.steps)
        untouched_since = self.revision == last.after
        self.revision = last.before if untouched_since else self.new_id()
        self._record(last.steps)
        return last

    def forget_changes_to(self, card: Card) -> None:
        kept = [undo for undo in self.history if undo.card != card.id or undo.steps[0][0] != "edit"]
        self.history = deque(kept, MAX_UNDO)

    def mark_saved(self, file: str, digest: str) -> None:
        self.file, self.digest, self._saved_revision = file, digest, self.revision
        self._record(())

    def _record(self, steps: Sequence[Step]) -> None:
        state = {
            "file": self.file,
            "digest": self.digest,
            "unsaved": self.unsaved,
            "at": self.changed_at,
        }

        def whole() -> dict[str, Any]:
            inserts = [insert(kind, 0, cards.values()) for kind, cards in self.cards.items()]
            return state | {"steps": inserts, "outline": self.outline}

        self.journal.record(state | {"steps": steps}, whole)

    def _run(self, steps: Iterable[Step]) -> list[Step]:
        """Return the steps that reverse these."""
        return [getattr(self, f"_{name}")(*details) for name, *details in steps][::-1]

    def _edit(self, id: int, edits: Edits) -> Step:
        card = self._card(id)
        self.cards[card.kind][id] = card.edited(edits)
        return edit(card, {name: card.fields.get(name) for name in edits})

    def _insert(self, kind: Kind, position: int, states: list[Any]) -> Step:
        added = [CARDS[kind](*state) for state in states]
        self._place(kind, position, added)
        return cut(kind, added)

    def _move(self, id: int, position: int) -> Step:
        card = self._card(id)
        before = self.position(card)
        self._place(card.kind, position, [self.cards[card.kind].pop(id)])
        return move(card, before)

    def _place(self, kind: Kind, position: int, added: list[Card]) -> None:
        cards = list(self.cards[kind].values())
        cards[position:position] = added
        self.cards[kind] = {card.id: card for card in cards}

    def _card(self, id: int) -> Card:
        return self.cards["tools"].get(id) or self.cards["responses"][id]

    def _cut(self, kind: Kind, ids: list[int]) -> Step:
        position = list(self.cards[kind]).index(ids[0]) if ids else 0
        return insert(kind, position, [self.cards[kind].pop(id) for id in ids])


def edit(card: Card, edits: Edits) -> Step:
    """A text of None removes its field."""
    return "edit", card.id, edits


def insert(kind: Kind, position: int, cards: Iterable[Card]) -> Step:
    return "insert", kind, position, [(card.id, card.fields, card.keys) for card in cards]


def move(card: Card, position: int) -> Step:
    return "move", card.id, position


def cut(kind: Kind, cards: Iterable[Card]) -> Step:
    return "cut", kind, [card.id for card in cards]
