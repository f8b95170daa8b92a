"""Real answers from a recording."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.datastructures import FormData

from mcpeak.export.calls import Exported
from mcpeak.export.mock import mock_from_recording
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.mock.editor import Editor
from mcpeak_dashboard.mock.fields import Text
from mcpeak_dashboard.mock.merging import add_answers
from mcpeak_dashboard.mock.routes.visit import AllEditors, Posted, Visiting
from mcpeak_dashboard.pages import InFolder, RowId, redirect, render
from mcpeak_dashboard.recordings.timeline import paged, without_answer
from mcpeak_recorder.base.errors import UserError

PAGE_CALLS = 25
router = APIRouter()


@router.get("/from-recording")
def choose_calls(request: Request, folder: InFolder, recording: str) -> Response:
    names = [file.name for file in folder.find("recording")]
    return render(request, "mock/choose.html", recordings=names, **_calls(folder, recording))


@router.get("/calls")
def list_calls(
    request: Request,
    folder: InFolder,
    recording: str,
    q: str = "",
    after: RowId = 0,
    call: Annotated[list[RowId] | None, Query()] = None,
) -> Response:
    return render(request, "mock/call_rows.html", **_calls(folder, recording, q, after, call or ()))


@router.post("/from-recording")
def create(request: Request, folder: InFolder, editors: AllEditors, form: Posted) -> Response:
    recording, exported = _export(folder, form)
    editor = editors.new(stem_of(recording))
    _add(editor, recording, exported)
    return redirect(request, editor.address)


@router.post("/drafts/{draft}/calls")
def offer_calls(visit: Visiting) -> Response:
    names = visit.recordings()
    listing = _calls(visit.folder, names[0]) if names else {}
    return visit.draw(dialog="calls.html", recordings=names, **listing)


@router.post("/drafts/{draft}/answers")
def add_calls(visit: Visiting) -> Response:
    before = len(visit.draft.responses)
    toast = _add(visit.editor, *_export(visit.folder, visit.form), undo="import")
    if added := visit.draft.responses[before:]:
        return visit.show(added[0], toast=toast, dialog="")
    return visit.draw("#search", toast, dialog="")


@router.post("/drafts/{draft}/notes/dismiss")
def dismiss_notes(visit: Visiting) -> Response:
    visit.editor.notes = []
    return visit.draw("#search")


def _calls(
    folder: Folder, name: str, search: str = "", after: int = 0, ticked: Sequence[int] = ()
) -> dict[str, Any]:
    """Ticked calls stay in the list whatever the search."""
    try:
        with folder.recording(name) as recording:
            calls, following = paged(recording.tool_calls, PAGE_CALLS, search=search, after=after)
            kept = [] if after else [without_answer(recording, id) for id in ticked]
    except UserError as error:
        return {"recording": name, "failure": str(error)}
    calls = kept + [call for call in calls if call.id not in ticked]
    return {"recording": name, "calls": calls, "ticked": ticked, "after": after, "next": following}


def _export(folder: Folder, form: FormData) -> tuple[str, Exported]:
    name = str(form.get("recording", ""))
    ids = {int(id) for id in map(str, form.getlist("call")) if id.isdecimal() and len(id) < 19}
    if form.get("calls") == "ticked" and not ids:
        raise UserError("No call is ticked.", "Tick some, or use them all.")
    chosen = ids if ids and form.get("calls") != "all" else None
    with folder.recording(name) as recording:
        return name, mock_from_recording(recording, chosen)


def _add(editor: Editor, recording: str, exported: Exported, undo: str = "") -> str:
    editor.notes, editor.fields["recording"] = exported.notes, recording
    source = Text.of({"recording": recording})
    return add_answers(editor.draft, exported.document, source, undo)
