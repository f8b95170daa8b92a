"""Real answers from a recording."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.datastructures import FormData

from mcpeak.export.mock import mock_from_recording
from mcpeak.export.source import Exported
from mcpeak_dashboard.editing.view import View
from mcpeak_dashboard.editing.visit import AllEditors
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.live import Posted
from mcpeak_dashboard.mock.editor import MockEditor, MockVisit
from mcpeak_dashboard.mock.merging import add_answers
from mcpeak_dashboard.pages import InFolder, RowId, redirect, render
from mcpeak_dashboard.recordings.timeline import paged
from mcpeak_recorder import is_recording
from mcpeak_recorder.base.errors import UserError

PAGE_CALLS = 25
router = APIRouter()


@router.get("/mock/from-recording")
def choose_calls(request: Request, folder: InFolder, recording: str) -> Response:
    names = [file.name for file in folder.find("recording")]
    return render(request, "mock/choose.html", recordings=names, **_calls(folder, recording))


@router.get("/mock/calls")
def list_calls(
    request: Request,
    folder: InFolder,
    recording: str,
    q: str = "",
    after: RowId = 0,
    call: Annotated[list[RowId] | None, Query()] = None,
    identity: str = "",
) -> Response:
    listing = _calls(folder, recording, q, after, call or (), identity)
    return render(request, "mock/call_rows.html", **listing)


@router.post("/mock/from-recording")
def create(request: Request, folder: InFolder, editors: AllEditors, form: Posted) -> Response:
    recording, exported = _export(folder, form)
    name = folder.unused_name(stem_of(recording), MockEditor.ending)
    editor = editors.new(MockEditor, name)
    _add(editor, recording, exported)
    return redirect(request, View(editor, {}).address)


@router.post("/drafts/{draft}/calls")
def offer_calls(visit: MockVisit) -> Response:
    names = recording_names(visit)
    listing = _calls(visit.folder, names[0]) if names else {}
    return visit.draw(dialog="mock/calls.html", recordings=names, **listing)


@router.post("/drafts/{draft}/answers")
def add_calls(visit: MockVisit) -> Response:
    before = len(visit.editor.review.responses)
    toast = _add(visit.editor, *_export(visit.folder, visit.form))
    if added := visit.editor.review.responses[before:]:
        return visit.show(added[0], toast=toast, dialog="")
    return visit.draw("#search", toast=toast, dialog="")


def recording_names(visit: MockVisit) -> list[str]:
    """The last one used comes first, then one named like the mock; broken ones come last."""
    last, stem = visit.fields.get("recording"), stem_of(visit.draft.file)
    broken = {file.name: not is_recording(file.path) for file in visit.folder.find("recording")}
    return sorted(broken, key=lambda name: (broken[name], name != last, stem_of(name) != stem))


def _calls(
    folder: Folder,
    name: str,
    search: str = "",
    after: int = 0,
    ticked: Sequence[int] = (),
    identity: str = "",
) -> dict[str, Any]:
    """Ticked calls stay in the list whatever the search."""
    try:
        with folder.recording(name, identity) as recording:
            calls, following = paged(recording.interactions, PAGE_CALLS, search=search, after=after)
            kept = [] if after else [recording.interaction(id, results=False) for id in ticked]
    except UserError as error:
        return {"recording": name, "failure": str(error)}
    calls = kept + [call for call in calls if call.id not in ticked]
    listing = {"calls": calls, "ticked": ticked, "after": after, "next": following}
    return listing | {"recording": name, "identity": recording.identity}


def _export(folder: Folder, form: FormData) -> tuple[str, Exported]:
    name = str(form.get("recording", ""))
    ids = {int(id) for id in map(str, form.getlist("call")) if id.isdecimal() and len(id) < 19}
    if form.get("calls") == "ticked" and not ids:
        raise UserError("No call is ticked.", "Tick some, or use them all.")
    chosen = ids if ids and form.get("calls") != "all" else None
    with folder.recording(name, str(form.get("identity", "")) if chosen else "") as recording:
        return name, mock_from_recording(recording, chosen)


def _add(editor: MockEditor, recording: str, exported: Exported) -> str:
    return add_answers(editor, exported, Text.of({"recording": recording}))
