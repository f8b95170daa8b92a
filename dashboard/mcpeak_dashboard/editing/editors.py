"""The open drafts of a folder. They are kept in the user's state folder, never in the project."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence

from mcpeak_dashboard.editing.draft import Draft
from mcpeak_dashboard.editing.editor import Editor
from mcpeak_dashboard.editing.journal import Journal
from mcpeak_dashboard.folder import Folder
from mcpeak_recorder.base.errors import UserError

# A draft without unsaved work is kept so that a page left open can go on after a restart.
SAVED_DRAFT_SECONDS = 7 * 86400


class Editors:
    def __init__(self, folder: Folder, kinds: Sequence[type[Editor]]) -> None:
        self._folder = folder
        self._kinds = {kind.format.name: kind for kind in kinds}
        self._journals = folder.state_folder("drafts")
        self._lock = threading.RLock()
        self._resumed: dict[str, Editor] | None = None

    def of[E: Editor](self, kind: type[E]) -> list[E]:
        """Unsaved ones first, then the latest."""
        editors = [editor for editor in list(self._open.values()) if isinstance(editor, kind)]
        return sorted(editors, key=lambda e: (e.draft.unsaved, e.draft.changed_at), reverse=True)

    def find(self, id: str) -> Editor | None:
        return self._open.get(id)

    def get(self, id: str) -> Editor:
        if editor := self.find(id):
            return editor
        raise UserError(
            "This draft was discarded, so nothing on this page is kept.",
            "Copy what you still need from it, then open the file again.",
        )

    def new[E: Editor](self, kind: type[E], name: str) -> E:
        editor = kind(self._folder, Draft(kind.format, Journal(self._journals), name))
        editor.draft.load("", kind.empty_document(name))
        self._open[editor.draft.id] = editor
        return editor

    def open[E: Editor](self, kind: type[E], name: str) -> E:
        """The one editor of this file."""
        name = self._folder.name(self._folder.path(name))
        with self._lock:
            for editor in self.of(kind):
                if editor.draft.digest and editor.draft.file == name:
                    return editor
            editor = kind(self._folder, Draft(kind.format, Journal(self._journals), name))
            editor.load_file()
            self._open[editor.draft.id] = editor
            return editor

    def open_or_new[E: Editor](self, kind: type[E], name: str) -> E:
        return self.open(kind, name) if self._folder.path(name).exists() else self.new(kind, name)

    def discard(self, editor: Editor) -> None:
        editor.close()
        editor.draft.journal.delete()
        self._open.pop(editor.draft.id, None)

    def close(self) -> None:
        for editor in list((self._resumed or {}).values()):
            editor.close()

    @property
    def _open(self) -> dict[str, Editor]:
        with self._lock:
            if self._resumed is None:
                self._resumed = {editor.draft.id: editor for editor in self._resume_all()}
            return self._resumed

    def _resume_all(self) -> Iterator[Editor]:
        for path in self._journals.glob("*.jsonl"):
            journal = Journal(self._journals, path.name)
            try:
                entries = journal.entries()
                last = entries[-1]
                if not last["unsaved"] and time.time() - last["at"] > SAVED_DRAFT_SECONDS:
                    journal.delete()
                    continue
                kind = self._kinds[last.get("format", "mock")]
                yield kind(self._folder, Draft.resume(kind.format, journal, entries))
            except (OSError, ValueError, LookupError, TypeError) as error:
                logging.getLogger(__name__).warning("The draft %s cannot be read: %r", path, error)
