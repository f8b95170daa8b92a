"""Adding to a file from another screen, without losing what its open draft holds."""

from collections.abc import Callable
from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool

from mcpeak_dashboard.editing import saving
from mcpeak_dashboard.editing.editor import Editor
from mcpeak_dashboard.editing.editors import Editors


@dataclass(frozen=True, kw_only=True, slots=True)
class Addition:
    file: str
    summary: str
    notes: list[str]
    is_saved: bool
    """False where the draft had unsaved edits, which only their author should save."""


async def add_to_file[E: Editor](
    editors: Editors, kind: type[E], name: str, add: Callable[[E], str]
) -> Addition:
    """`add` changes the draft, and says how. A file that does not exist is made."""
    editor = await run_in_threadpool(editors.open_or_new, kind, kind.named(name))

    def change() -> Addition:
        editor.follow_file()
        may_save = not editor.draft.unsaved
        summary = add(editor)
        if may_save:
            saving.save(editor)
        return Addition(
            file=editor.draft.file, summary=summary, notes=editor.notes, is_saved=may_save
        )

    async with editor.lock:
        return await run_in_threadpool(change)
