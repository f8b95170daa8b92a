"""The open drafts of a folder. They are kept in the user's state folder, never in the project."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from mcpeak.files import load_json
from mcpeak.mock.definition import WHAT, check_definition
from mcpeak.problems import InvalidFile
from mcpeak_dashboard.folder import Folder, stamp
from mcpeak_dashboard.mock.cards import CARDS
from mcpeak_dashboard.mock.draft import Draft, edit
from mcpeak_dashboard.mock.editor import Editor
from mcpeak_dashboard.mock.journal import Journal
from mcpeak_recorder.base.errors import UserError


class Editors:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        project = hashlib.sha256(os.fsencode(folder.root)).hexdigest()[:16]
        self._journals = user_state_path("mcpeak", appauthor=False) / "drafts" / project
        self._open = {draft.id: Editor(draft) for draft in _drafts_in(self._journals)}

    def all(self) -> list[Editor]:
        """Unsaved ones first, then the latest."""
        editors = self._open.values()
        return sorted(editors, key=lambda e: (e.draft.unsaved, e.draft.changed_at), reverse=True)

    def get(self, id: str) -> Editor:
        if editor := self._open.get(id):
            return editor
        raise UserError(
            "This draft was discarded, or its file was opened anew.",
            "Copy what you still need from this page, then open the mock again.",
        )

    def new(self, stem: str) -> Editor:
        name = self._folder.unused_name(stem, ".mock.json")
        return self._start(name, "", {"tools": [], "responses": []})

    def open(self, name: str) -> Editor:
        path = self._folder.path(name)
        name = self._folder.name(path)
        for editor in self.all():
            if editor.draft.digest and editor.draft.file == name:
                if editor.draft.unsaved or editor.live or not self.is_stale(editor.draft):
                    return editor
                self.discard(editor)
        # The digest comes first: a write in between then shows as a conflict.
        digest, document = digest_of(path), load_json(path, WHAT)
        if not _has_cards(document):
            raise InvalidFile(f"The {WHAT} {name}", check_definition(document))
        return self._start(name, digest, document)

    def is_stale(self, draft: Draft) -> bool:
        """Whether the file differs from what the draft was made from."""
        path = self._folder.root / draft.file
        return bool(draft.digest) and _digest_at(path, stamp(path)) != draft.digest

    def discard(self, editor: Editor) -> None:
        editor.stop_serving()
        editor.draft.journal.delete()
        self._open.pop(editor.draft.id, None)

    def close(self) -> None:
        for editor in self.all():
            editor.stop_serving()
            if not editor.draft.unsaved:
                self.discard(editor)

    def _start(self, file: str, digest: str, document: dict[str, Any]) -> Editor:
        draft = Draft.start(Journal(self._journals), file, digest, document)
        draft.change(*(edit(card, {"open": "on"}) for card in draft.responses[:1]))
        self._open[draft.id] = editor = Editor(draft)
        return editor


def _drafts_in(folder: Path) -> Iterator[Draft]:
    for path in folder.glob("*.jsonl"):
        # A journal that cannot be read stays where it is.
        with suppress(OSError, ValueError, LookupError, TypeError):
            yield Draft.resume(Journal(folder, path.name))


def digest_of(path: Path) -> str:
    """Empty when there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(64)
def _digest_at(path: Path, _stamp: object) -> str:
    return digest_of(path)


def _has_cards(document: Any) -> bool:
    lists = [document.get(kind, []) for kind in CARDS] if isinstance(document, dict) else [None]
    return all(isinstance(c, list) and all(isinstance(v, dict) for v in c) for c in lists)
