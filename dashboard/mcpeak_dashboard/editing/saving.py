"""Writing a draft to its file, which changes only where it was edited."""

import hashlib
import logging

from mcpeak.files import MAX_FILE_BYTES, edited_bytes, json_bytes, parse_json, write_atomic
from mcpeak.problems import InvalidFile
from mcpeak_dashboard.editing.editor import Editor, digest_of
from mcpeak_dashboard.folder import stem_of
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError


class Conflict(Exception):
    """The file holds something that its draft never saw."""

    def __init__(self, name: str, digest: str) -> None:
        self.name = name
        self.digest = digest


def save(editor: Editor, *, replacing: str = "", as_copy: bool = False) -> None:
    """`replacing` is the digest of the file that the user agreed to overwrite."""
    draft, folder, data = editor.draft, editor.folder, file_bytes(editor)
    name = folder.unused_name(stem_of(draft.file), editor.ending) if as_copy else file_name(editor)
    path = folder.path(name)
    digest = hashlib.sha256(data).hexdigest()
    if (on_disk := digest_of(path)) not in ("", draft.digest, digest, replacing):
        raise Conflict(folder.name(path), on_disk)
    write_atomic(path, data)
    draft.mark_saved(folder.name(path), digest)


def file_name(editor: Editor) -> str:
    name, what = editor.draft.file.strip(), editor.format.name
    if not name:
        hint = f"Type one at the top, as in shop{editor.ending}."
        raise UserError(f"The {what} has no file name.", hint)
    return name if editor.draft.digest else editor.named(name)


def file_bytes(editor: Editor) -> bytes:
    """Only what our commands can load is written."""
    document, subject = editor.draft.document(), f"The {editor.format.name}"
    if problems := editor.check_document(document):
        raise InvalidFile(subject, problems)
    layout = _layout_to_keep(editor)
    data = edited_bytes(layout, document) if layout else json_bytes(document)
    if len(data) > MAX_FILE_BYTES:
        message = f"{subject} would be over the limit of {MAX_FILE_BYTES >> 20} MB."
        raise UserError(message, "Shorten its largest values.")
    # A value may be within the nesting limit by itself, and past it inside the file.
    if jsontext.is_deeper_than(text := jsontext.decode(data), jsontext.MAX_DEPTH):
        parse_json(text, subject)
    return data


def _layout_to_keep(editor: Editor) -> bytes:
    state = editor.file_state
    if state in ("new", "deleted"):
        return b""
    data = editor.folder.path(editor.draft.file).read_bytes()
    try:
        if state == "changed":
            jsontext.parse(data, unique_keys=True)
    except ValueError as error:
        logging.getLogger(__name__).debug("The file on disk gives no layout: %s", error)
        return b""
    return data
