"""The list of mocks, and the ways into the editor."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from mcpeak_dashboard.mock.editor import VIEW
from mcpeak_dashboard.mock.routes.visit import AllEditors, Visit
from mcpeak_dashboard.pages import InFolder, redirect, render
from mcpeak_dashboard.recordings.listing import listed

router = APIRouter()


@router.get("/mock")
def index(request: Request, folder: InFolder, editors: AllEditors) -> Response:
    files = folder.find("mock", "recording")
    return render(
        request,
        "mock/index.html",
        mocks=[file for file in files if file.kind == "mock"],
        recordings=[
            file for file in files if file.kind == "recording" and listed(file).can_be_mocked
        ],
        unsaved=[editor for editor in editors.all() if editor.draft.unsaved],
        serving={editor.draft.file for editor in editors.all() if editor.live},
    )


@router.post("/mock/new")
def new(request: Request, editors: AllEditors) -> Response:
    return redirect(request, editors.new("untitled").address)


@router.get("/mock/edit")
async def edit(request: Request, editors: AllEditors, file: str = "", draft: str = "") -> Response:
    editor = editors.get(draft) if draft else await run_in_threadpool(editors.open, file)
    async with editor.lock:
        editor.search(request.query_params.get("q", ""))
        editor.fields |= {name: request.query_params.get(name, "") for name in VIEW}
        if "trying" not in editor.fields and (responses := editor.draft.responses):
            editor.prepare_call(responses[0])
        return await run_in_threadpool(Visit(request, editor).render, "edit.html")
