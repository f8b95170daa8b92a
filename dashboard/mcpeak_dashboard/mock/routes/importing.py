"""Real answers from a recording, and real tools from a server."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from mcpeak import jsontext
from mcpeak.export.calls import Exported
from mcpeak.export.mock import declaration_of, mock_from_recording
from mcpeak.generate.cases import named_tools
from mcpeak.protocol.client import connect
from mcpeak.protocol.target import require_variables
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.mock.editor import Editor
from mcpeak_dashboard.mock.merging import add_answers, adopt_tools
from mcpeak_dashboard.mock.routes.visit import MAX_FORM_FIELDS, AllEditors, Visit, Visiting
from mcpeak_dashboard.pages import InFolder, redirect, render
from mcpeak_dashboard.servers import ServerChoice, describe, listed_servers
from mcpeak_recorder.errors import UserError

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
    after: int = 0,
    call: Annotated[list[int] | None, Query()] = None,
) -> Response:
    return render(request, "mock/call_rows.html", **_calls(folder, recording, q, after, call))


@router.post("/from-recording")
async def create(request: Request, folder: InFolder, editors: AllEditors) -> Response:
    form = await request.form(max_fields=MAX_FORM_FIELDS)
    recording, exported = await run_in_threadpool(_export, folder, form)
    editor = editors.new(stem_of(recording))
    await run_in_threadpool(_add, editor, recording, exported)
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


@router.post("/drafts/{draft}/servers")
def offer_servers(visit: Visiting) -> Response:
    servers, problem = listed_servers(visit.folder)
    first = ServerChoice(f"configured:{next(iter(servers))}") if servers else ServerChoice()
    return visit.draw(dialog="servers.html", servers=servers, choice=first, failure=problem)


@router.get("/server-command")
def show_command(request: Request, folder: InFolder, server: str) -> Response:
    shown = "" if server == "typed" else describe(folder, ServerChoice(server).target(folder))
    return render(request, "mock/server_command.html", command=shown)


@router.post("/drafts/{draft}/server-tools")
def import_tools(visit: Visiting) -> Response:
    try:
        tools = _tools_of(visit)
    except UserError as error:
        return visit.draw(failure=str(error))
    return visit.draw("#search", adopt_tools(visit.draft, tools), dialog="")


def _tools_of(visit: Visit) -> list[dict[str, Any]]:
    target = ServerChoice(*map(visit.text, ServerChoice._fields)).target(visit.folder)
    require_variables(target)
    with connect(target) as client:
        return [declaration_of(tool) for tool in named_tools(client.list_tools()).values()]


def _calls(
    folder: Folder, name: str, search: str = "", after: int = 0, ticked: list[int] | None = None
) -> dict[str, Any]:
    """Ticked calls stay in the list whatever the search."""
    try:
        with folder.recording(name) as recording:
            found = recording.tool_calls(search=search or None, after=after, limit=PAGE_CALLS + 1)
            kept = [] if after else [recording.tool_call(id) for id in ticked or ()]
    except UserError as error:
        return {"recording": name, "failure": str(error)}
    page = found[:PAGE_CALLS]
    return {
        "recording": name,
        "calls": kept + [call for call in page if call.id not in (ticked or ())],
        "ticked": ticked or [],
        "after": after,
        "next": page[-1].id if len(found) > PAGE_CALLS else None,
    }


def _export(folder: Folder, form: FormData) -> tuple[str, Exported]:
    name = str(form.get("recording", ""))
    ids = {int(id) for id in map(str, form.getlist("call")) if id.isdecimal() and len(id) < 19}
    if form.get("calls") == "ticked" and not ids:
        raise UserError("No call is ticked.", "Tick some, or use them all.")
    with folder.recording(name) as recording:
        return name, mock_from_recording(
            recording, None if form.get("calls") == "all" else ids or None
        )


def _add(editor: Editor, recording: str, exported: Exported, undo: str = "") -> str:
    editor.notes, editor.fields["recording"] = exported.notes, recording
    source = jsontext.compact({"recording": recording})
    return add_answers(editor.draft, exported.document, source, undo)
