"""What a screen adds to a draft: the rules of its kind of file, and what runs beside the cards."""

import asyncio
import hashlib
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from mcpeak.files import load_json
from mcpeak.problems import InvalidFile, Problem
from mcpeak_dashboard.editing.card import Card, Edits
from mcpeak_dashboard.editing.draft import Draft, Format, Step, edit
from mcpeak_dashboard.folder import Folder, stamp
from mcpeak_recorder.base.jsonpath import format_path

FileState = Literal["new", "unchanged", "changed", "deleted"]
_KEPT_SEARCHES = 8


class Editor(ABC):
    """One for each draft, shared by the tabs that show it."""

    format: ClassVar[Format]
    screen: ClassVar[str]
    """The start of its address, and the folder of its templates."""
    ending: ClassVar[str]
    page_sizes: ClassVar[dict[str, int]]
    when_empty: ClassVar[dict[str, str]] = {}
    """What to say of a problem at a field of this name that is empty."""

    def __init__(self, folder: Folder, draft: Draft) -> None:
        self.folder = folder
        self.draft = draft
        self.lock = asyncio.Lock()
        self.refusal = ""
        self.flagged: set[int] = set()
        """The cards whose problems caused the refusal."""
        self.notes: list[str] = []
        # A search keeps what it found, so that a card does not vanish while it is edited.
        self._searches: dict[str, set[int]] = {}

    @classmethod
    @abstractmethod
    def empty_document(cls, name: str) -> dict[str, Any]: ...

    @classmethod
    def named(cls, typed: str) -> str:
        """The name of a new file, with the usual ending where it has none."""
        if typed.endswith(".json"):
            return typed
        return typed.removesuffix(cls.ending.removesuffix(".json")) + cls.ending

    @abstractmethod
    def check(self, card: Card) -> Iterable[Problem]:
        """What the command that reads the file would say of this card."""

    @abstractmethod
    def check_document(self, document: Any) -> list[Problem]: ...

    @abstractmethod
    def first_fields(self, kind: str) -> tuple[Edits, str]:
        """The fields of a card that is added by hand, and the one to type in first."""

    def copy_fields(self, card: Card) -> tuple[Edits, str]:
        """What a duplicate changes, and the field to type in first."""
        return {}, "name"

    def steps_for_typing(self, card: Card, edits: Edits) -> list[Step]:
        return [edit(card, edits)]

    def narrowed(self, fields: Mapping[str, str]) -> set[int] | None:
        """The cards that a page shows while its field `failures` is set."""
        return None

    def close(self) -> None:  # noqa: B027
        """End whatever runs beside the cards."""

    @property
    def activity(self) -> object:
        """Differs once what runs beside the cards has something new to show."""
        return None

    @property
    def signature(self) -> str:
        """A page that was drawn with another one is out of date."""
        draft = self.draft
        shown = draft.version, draft.unsaved, draft.file, self.file_state, self.activity
        return hashlib.sha256(ascii(shown).encode()).hexdigest()[:16]

    @property
    def file_state(self) -> FileState:
        if not self.draft.digest:
            return "new"
        path = self.folder.root / self.draft.file
        if not (on_disk := _digest_at(path, stamp(path))):
            return "deleted"
        return "unchanged" if on_disk == self.draft.digest else "changed"

    def load_file(self) -> None:
        path, what = self.folder.path(self.draft.file), self.format.name
        # The digest comes first: a write in between then shows as a conflict.
        digest, document = digest_of(path), load_json(path, what)
        if not self.format.has_cards(document):
            raise InvalidFile(f"The {what} {self.draft.file}", self.check_document(document))
        self.draft.load(digest, document)
        self.flagged, self._searches = set(), {}

    def follow_file(self) -> None:
        """Take up a file that has changed, where that loses no work."""
        if self.file_state == "changed" and not self.draft.unsaved:
            self.load_file()

    def search(self, query: str, *, anew: bool = False) -> set[int]:
        if anew or query not in self._searches:
            cards = self.draft.all_cards
            for word in query.casefold().split():
                cards = [card for card in cards if word in card.haystack]
            recent = list(self._searches.items())[-_KEPT_SEARCHES:]
            self._searches = dict(recent) | {query: {card.id for card in cards}}
        return self._searches[query]

    def problems(self, card: Card) -> dict[str, list[str]]:
        """Messages by form field."""
        found: dict[str, list[str]] = defaultdict(list)
        for path, message in card.unreadable:
            found[str(path[0])].append(message)
        unreadable = set(found)
        for path, message in self.check(card):
            field, inner = card.locate(path)
            if field not in unreadable:
                message = message if card[field] else self._advice(card, field, message)
                found[field].append(
                    f"{format_path(inner)}: {message}" if inner else _sentence(message)
                )
        return dict(found)

    def _advice(self, card: Card, field: str, message: str) -> str:
        return (
            f"Give the {card.noun} a name."
            if field == "name"
            else self.when_empty.get(field, message)
        )

    def is_sound(self, card: Card) -> bool:
        return not self.problems(card)

    def shown_problems(self, card: Card) -> dict[str, list[str]]:
        """The fields of a new card may stay empty until it is saved."""
        found = self.problems(card)
        if card.keys or card.id in self.flagged:
            return found
        return {field: messages for field, messages in found.items() if card[field]}

    def unfixed(self) -> list[Card]:
        """The flagged cards that still have a problem."""
        cards = filter(None, map(self.draft.find, self.flagged))
        return [card for card in cards if not self.is_sound(card)]


def digest_of(path: Path) -> str:
    """Empty when there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(64)
def _digest_at(path: Path, _stamp: object) -> str:
    return digest_of(path)


def _sentence(message: str) -> str:
    return re.sub("^[a-z]", lambda first: first[0].upper(), message)
