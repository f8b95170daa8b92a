"""A JSON file while it is edited. Each change is a list of steps, journaled and reversible."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from mcpeak_dashboard.editing.card import Card, Edits, in_order, is_look
from mcpeak_dashboard.editing.journal import Journal
from mcpeak_recorder.base import jsontext

MAX_UNDO = 200
HEAD = "head"
Step = Sequence[Any]
"""What `edit`, `insert`, `move` or `cut` give: the name of a method of Draft, and its arguments."""


class Format(NamedTuple):
    """A kind of file: an object with lists of cards. `head` is the card for its other keys."""

    name: str
    head: type[Card]
    lists: tuple[type[Card], ...]

    def has_cards(self, document: Any) -> bool:
        return isinstance(document, dict) and all(
            _is_list_of_objects(document.get(card.kind, [])) for card in self.lists
        )


class Change(NamedTuple):
    """The steps that lead to the content numbered `leads_to`."""

    label: str
    steps: list[Step]
    leads_to: int
    typed_in: object = None

    @property
    def card(self) -> int | None:
        """The id of the first card that these steps bring back or alter."""
        match self.steps[0]:
            case ("edit" | "move", int(id), _) | ("insert", _, _, [(int(id), *_), *_]):
                return id
        return None


class Draft:
    """`digest` is that of the file as it was last read or saved; a new draft has none.

    `version` grows with each change, an undo included, and goes on counting after a restart.
    """

    def __init__(self, format: Format, journal: Journal, file: str) -> None:
        self.id = journal.path.stem
        self.format = format
        self.journal = journal
        self.file = file
        self.digest = ""
        self.version = 0
        self.changed_at = time.time()
        self.types = {HEAD: format.head} | {card.kind: card for card in format.lists}
        self.cards: dict[str, dict[int, Card]] = {kind: {} for kind in self.types}
        self.undoable: deque[Change] = deque(maxlen=MAX_UNDO)
        self.redoable: deque[Change] = deque()
        # An undo brings back an earlier content, which may be the saved one.
        self._content = self._saved_content = 0
        self._last_id = 0
        self._edited_in: dict[tuple[int, str], int] = {}
        self._read_in = 0

    @classmethod
    def resume(cls, format: Format, journal: Journal, entries: list[Any]) -> Self:
        first, last = entries[0], entries[-1]
        draft = cls(format, journal, last["file"])
        for entry in entries:
            draft._run(entry["steps"])
        ids = [card.id for card in draft.all_cards]
        draft._last_id = max([last.get("last_id", 0), *ids])
        # The first release kept the rest of the file as text, lists without cards included.
        if "outline" in first:
            draft._add_cards_of(jsontext.parse(first["outline"]))
        draft.digest, draft.changed_at = last["digest"], last["at"]
        draft.version = draft._read_in = draft._content = last.get("version", 0)
        draft._saved_content = -1 if last["unsaved"] else draft._content
        return draft

    @property
    def unsaved(self) -> bool:
        return self._content != self._saved_content

    @property
    def head(self) -> Card:
        return next(iter(self.cards[HEAD].values()))

    @property
    def all_cards(self) -> list[Card]:
        return [card for cards in self.cards.values() for card in cards.values()]

    def find(self, id: int) -> Card | None:
        return next((cards[id] for cards in self.cards.values() if id in cards), None)

    def position(self, card: Card) -> int:
        return list(self.cards[card.kind]).index(card.id)

    def was_edited_since(self, version: int, id: int, field: str) -> bool:
        return version < max(self._read_in, self._edited_in.get((id, field), 0))

    def document(self) -> dict[str, Any]:
        lists = {
            kind: [card.value for card in cards.values()]
            for kind, cards in self.cards.items()
            if kind != HEAD and (cards or kind in self.head.keys)
        }
        return in_order(self.head.value | lists, self.head.keys)

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def new_cards(self, kind: str, values: Iterable[dict[str, Any]]) -> list[Card]:
        return [self.types[kind].read(self.new_id(), value) for value in values]

    def load(self, digest: str, document: dict[str, Any]) -> None:
        """Start over from a file's content, with the same places unfolded."""
        unfolded = {(c.kind, self.position(c)) for c in self.all_cards if c["open"]}
        self.cards = {kind: {} for kind in self.types}
        self._add_cards_of(document)
        for kind, cards in self.cards.items():
            for position, card in enumerate(list(cards.values())):
                if (kind, position) in unfolded:
                    cards[card.id] = card.edited({"open": "on"})
        self.undoable.clear()
        self.redoable.clear()
        self._advance()
        self.digest, self._saved_content, self._read_in = digest, self._content, self.version
        self.journal.restart(self._whole())

    def change(self, label: str, *steps: Step, typed_in: object = None) -> None:
        """`label` names it on the Undo button. Typing on in one place is a single change."""
        if all(step[0] == "edit" and all(map(is_look, step[2])) for step in steps):
            self.show(*steps)
            return
        goes_on = typed_in and self.unsaved and self.undoable and not self.redoable
        before = self._content
        self._advance()
        back = Change(label, self._run(steps), before, typed_in)
        if goes_on and self.undoable[-1].typed_in == typed_in:
            back = _joined(back, self.undoable.pop())
        self.undoable.append(back)
        self.redoable.clear()
        self._record(steps)

    def show(self, *steps: Step) -> None:
        """Change only how cards look, which is neither unsaved work nor undone."""
        self._run(steps)
        self._record(steps)

    def undo(self) -> Change:
        return self._travel(self.undoable, self.redoable)

    def redo(self) -> Change:
        return self._travel(self.redoable, self.undoable)

    def rename(self, file: str) -> None:
        self.file = file
        self._record(())

    def mark_saved(self, file: str, digest: str) -> None:
        self.file, self.digest, self._saved_content = file, digest, self._content
        self._record(())

    def _travel(self, source: deque[Change], destination: deque[Change]) -> Change:
        change, left = source.pop(), self._content
        self._advance()
        destination.append(Change(change.label, self._run(change.steps), left))
        self._content = change.leads_to
        self._record(change.steps)
        return change

    def _advance(self) -> None:
        self.version += 1
        self._content, self.changed_at = self.version, time.time()

    def _add_cards_of(self, document: dict[str, Any]) -> None:
        rest = dict(document)
        for card in self.format.lists:
            if _is_list_of_objects(rest.get(card.kind)):
                self._place(card.kind, 0, self.new_cards(card.kind, rest.pop(card.kind)))
        head = self.format.head.read(self.new_id(), rest)
        self._place(HEAD, 0, [self.format.head(head.id, head.fields, list(document))])

    def _state(self) -> dict[str, Any]:
        return {
            "format": self.format.name,
            "file": self.file,
            "digest": self.digest,
            "unsaved": self.unsaved,
            "at": self.changed_at,
            "version": self.version,
            "last_id": self._last_id,
        }

    def _whole(self) -> dict[str, Any]:
        inserts = [insert(kind, 0, cards.values()) for kind, cards in self.cards.items()]
        return self._state() | {"steps": inserts}

    def _record(self, steps: Sequence[Step]) -> None:
        self.journal.record(self._state() | {"steps": steps}, self._whole)

    def _run(self, steps: Iterable[Step]) -> list[Step]:
        """Return the steps that reverse these."""
        return [getattr(self, f"_{name}")(*details) for name, *details in steps][::-1]

    def _edit(self, id: int, edits: Edits) -> Step:
        card = self._card(id)
        self.cards[card.kind][id] = card.edited(edits)
        self._edited_in |= {(id, name): self.version for name in edits}
        return edit(card, {name: card.fields.get(name) for name in edits})

    def _insert(self, kind: str, position: int, states: list[Any]) -> Step:
        added = [self.types[kind](*state) for state in states]
        self._place(kind, position, added)
        return cut(kind, added)

    def _move(self, id: int, position: int) -> Step:
        card = self._card(id)
        before = self.position(card)
        self._place(card.kind, position, [self.cards[card.kind].pop(id)])
        return move(card, before)

    def _cut(self, kind: str, ids: list[int]) -> Step:
        position = list(self.cards[kind]).index(ids[0]) if ids else 0
        return insert(kind, position, [self.cards[kind].pop(id) for id in ids])

    def _place(self, kind: str, position: int, added: list[Card]) -> None:
        cards = list(self.cards[kind].values())
        cards[position:position] = added
        self.cards[kind] = {card.id: card for card in cards}

    def _card(self, id: int) -> Card:
        if card := self.find(id):
            return card
        raise LookupError(f"there is no card {id}")


def edit(card: Card, edits: Edits) -> Step:
    return "edit", card.id, edits


def rewrite(card: Card, value: dict[str, Any]) -> Step:
    """Give a card another value, and leave it looking as it does."""
    gone = dict.fromkeys(name for name in card.fields if not is_look(name))
    return edit(card, gone | type(card).read(card.id, value).fields)


def insert(kind: str, position: int, cards: Iterable[Card]) -> Step:
    return "insert", kind, position, [(card.id, card.fields, card.keys) for card in cards]


def move(card: Card, position: int) -> Step:
    return "move", card.id, position


def cut(kind: str, cards: Iterable[Card]) -> Step:
    return "cut", kind, [card.id for card in cards]


def _joined(later: Change, earlier: Change) -> Change:
    """Takes back both. The earlier one ends by restoring its own fields, whatever came between."""
    restored = [(step[1], step[2].keys()) for step in earlier.steps]
    needed = [step for step in later.steps if (step[1], step[2].keys()) not in restored]
    return earlier._replace(steps=needed + earlier.steps)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
