"""The requests that every editing screen shares: cards, history and saving."""

from pathlib import PurePath

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from mcpeak_dashboard.editing import saving
from mcpeak_dashboard.editing.card import Card, Parts
from mcpeak_dashboard.editing.draft import Change, cut, edit, move
from mcpeak_dashboard.editing.editor import Editor
from mcpeak_dashboard.editing.visit import AllEditors, Visit, Visiting
from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.pages import Refused, attachment, redirect
from mcpeak_recorder.base.errors import UserError

router = APIRouter(prefix="/drafts/{draft}")


@router.post("/entries")
def redraw(visit: Visiting) -> Response:
    """Every visit takes what was typed; this one does nothing else."""
    return visit.draw()


@router.get("/signature")
def signature(editors: AllEditors, draft: str) -> Response:
    editor = editors.find(draft)
    return PlainTextResponse(editor.signature if editor else "gone")


@router.post("/add/{kind}")
def add(visit: Visiting, kind: str) -> Response:
    fields, first = visit.editor.first_fields(_listed(visit, kind))
    card = visit.draft.types[kind](visit.draft.new_id(), {"open": "on", **fields})
    return visit.add(card, first)


@router.post("/cards/{id}/duplicate")
def duplicate(visit: Visiting, id: int) -> Response:
    card = _listed_card(visit, id)
    edits, first = visit.editor.copy_fields(card)
    copy = type(card)(visit.draft.new_id(), {**card.fields, "open": "on", **edits}, card.keys)
    return visit.add(copy, first, visit.draft.position(card) + 1)


@router.post("/cards/{id}/move")
def move_card(visit: Visiting, id: int, by: int) -> Response:
    visit.require_current()
    card = _listed_card(visit, id)
    visit.draft.change("move", move(card, max(visit.draft.position(card) + by, 0)))
    return visit.show(card, "down" if by > 0 else "up")


@router.post("/cards/{id}/delete")
def delete(visit: Visiting, id: int) -> Response:
    visit.require_current()
    card = _listed_card(visit, id)
    name = f"{card.noun} {card.title or visit.draft.position(card) + 1}"
    visit.draft.change("delete", cut(card.kind, [card]))
    return visit.draw("#undo", toast=f"Deleted {name}.")


@router.post("/cards/{id}/show")
def show(visit: Visiting, id: int) -> Response:
    visit.draft.show(edit(visit.card(id), {"open": "on"}))
    return visit.show(visit.card(id))


@router.post("/cards/{id}/format")
def format_json(visit: Visiting, id: int, field: str) -> Response:
    card = visit.card(id)
    value, error = card[field].parsed
    if not error and (text := Text.of(value)) != card[field]:
        visit.draft.change("format", edit(card, {field: text}))
    return visit.show(card, field)


@router.post("/cards/{id}/clear")
def clear(visit: Visiting, id: int, field: str) -> Response:
    visit.require_current()
    visit.draft.change("clear", edit(visit.card(id), {field: None}))
    return visit.show(visit.card(id), field)


@router.post("/cards/{id}/parts")
def add_part(visit: Visiting, id: int, key: str, within: str = "") -> Response:
    card = visit.card(id)
    owner = card.part_at(within)
    parts = owner.layout.get(key) if owner else None
    if not owner or not isinstance(parts, Parts):
        raise UserError("This card has no such list.", "Reload the page.")
    prefix, edits = owner.adding_part(key, parts.card.read(0, parts.card.first_value))
    visit.draft.change("add", edit(card, edits))
    return visit.draw(f':is(input, select, textarea)[name^="{id}/{prefix}"]')


@router.post("/cards/{id}/parts/delete")
def delete_part(visit: Visiting, id: int, part: str) -> Response:
    visit.require_current()
    card = visit.card(id)
    if part and (found := card.part_at(part)):
        visit.draft.change("delete", edit(card, card.removing_part(found)))
    return visit.draw("#undo")


@router.post("/fold")
def fold(visit: Visiting, kind: str, open: str = "") -> Response:
    cards = visit.view.page(_listed(visit, kind)).cards
    visit.draft.show(*(edit(card, {"open": open}) for card in cards))
    return visit.draw()


@router.post("/undo")
def undo(visit: Visiting) -> Response:
    visit.require_current()
    return _travelled(visit, "Undid", visit.draft.undo()) if visit.draft.undoable else visit.draw()


@router.post("/redo")
def redo(visit: Visiting) -> Response:
    visit.require_current()
    return _travelled(visit, "Redid", visit.draft.redo()) if visit.draft.redoable else visit.draw()


@router.post("/notes/dismiss")
def dismiss_notes(visit: Visiting) -> Response:
    visit.editor.notes = []
    return visit.draw("#search")


@router.post("/save")
def save(visit: Visiting, replacing: str = "", as_copy: bool = False) -> Response:
    save_or_refuse(visit, "Not saved", replacing=replacing, as_copy=as_copy)
    return visit.draw(toast=f"Saved {visit.draft.file}.")


@router.post("/download")
def prepare_download(visit: Visiting) -> Response:
    visit.require_sound("Not downloaded")
    return visit.draw(download=True)


@router.get("/download")
def download(visit: Visiting) -> Response:
    headers = attachment(PurePath(saving.file_name(visit.editor)).name)
    return Response(saving.file_bytes(visit.editor), headers=headers, media_type="application/json")


@router.post("/discard")
def discard(visit: Visiting, leave: bool = False) -> Response:
    """Go back to the file. A draft that has none is thrown away."""
    if leave and visit.form.get("seen") != str(visit.draft.version):
        raise UserError(
            "Nothing was discarded: it was edited since this list was drawn.", "Reload."
        )
    visit.require_current()
    has_file = visit.editor.file_state in ("unchanged", "changed")
    if has_file:
        visit.editor.load_file()
    else:
        visit.editors.discard(visit.editor)
    if has_file and not leave:
        return visit.draw("#search", toast=f"Loaded {visit.draft.file}.")
    return redirect(visit.request, visit.editor.screen)


def save_or_refuse(
    visit: Visit[Editor], refusal: str, *, replacing: str = "", as_copy: bool = False
) -> None:
    visit.require_sound(refusal)
    try:
        saving.save(visit.editor, replacing=replacing, as_copy=as_copy)
    except saving.Conflict as conflict:
        raise Refused(visit.draw(dialog="editing/conflict.html", conflict=conflict)) from None


def _travelled(visit: Visit[Editor], verb: str, change: Change) -> Response:
    toast = f"{verb} the {change.label}."
    if change.card is not None and (card := visit.draft.find(change.card)):
        visit.view.reveal(card)
        return visit.draw(toast=toast, reveal=f"#card-{card.id}")
    return visit.draw(toast=toast)


def _listed(visit: Visit[Editor], kind: str) -> str:
    if kind not in visit.editor.page_sizes:
        raise UserError(f"A {visit.editor.format.name} has no such list.")
    return kind


def _listed_card(visit: Visit[Editor], id: int) -> Card:
    card = visit.card(id)
    _listed(visit, card.kind)
    return card
