"""Starting, following and cancelling a search for faults. Only a POST starts a program."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, FastAPI, Form, Query, Request, Response

from mcpeak.faults.cases import as_case
from mcpeak.faults.model import FIXES
from mcpeak.faults.report import MARKS
from mcpeak_dashboard.editing.additions import add_to_file
from mcpeak_dashboard.editing.visit import AllEditors
from mcpeak_dashboard.faults.search import Search, SearchForm
from mcpeak_dashboard.folder import stem_of
from mcpeak_dashboard.pages import InFolder, redirect, render, url
from mcpeak_dashboard.servers import ServerChoice, listed_servers
from mcpeak_dashboard.suites.editor import SuiteEditor
from mcpeak_recorder.base.errors import UserError

KEPT_SEARCHES = 10


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    searches: list[Search] = []
    app.state.searches = searches
    yield
    for search in searches:
        search.cancel()
    for search in searches:
        search.wait()


router = APIRouter(prefix="/faults", lifespan=_lifespan)


@router.get("")
def new(request: Request, folder: InFolder, form: Annotated[SearchForm, Query()]) -> Response:
    files = [file for file in folder.find("suite", "recording") if ".partial" not in file.name]
    suites = [file.name for file in files if file.kind == "suite"]
    recordings = [file.name for file in files if file.kind == "recording"]
    servers, problems = listed_servers(folder)
    form.suite = form.suite or _namesake(suites, form.recording)
    form.recording = form.recording or _namesake(recordings, form.suite)
    return render(
        request,
        "faults/index.html",
        form=form,
        choice=form.choice if form.server else ServerChoice.likely(folder, form.recording),
        suites=suites,
        recordings=recordings,
        servers=servers,
        problems=problems,
        searches=request.app.state.searches,
    )


@router.post("")
def start(request: Request, folder: InFolder, form: Annotated[SearchForm, Form()]) -> Response:
    searches: list[Search] = request.app.state.searches
    searches.insert(0, search := Search(folder, form))
    searches[KEPT_SEARCHES:] = [old for old in searches[KEPT_SEARCHES:] if old.state == "running"]
    return redirect(request, f"faults/{search.id}")


@router.get("/{search_id}")
def show(request: Request, folder: InFolder, search_id: str, cell: str = "") -> Response:
    search = _find(request, search_id)
    trial = search.cells.get(cell)
    only = ("--tool", trial.dependency.tool, "--fault", trial.fault) if trial else ()
    return render(
        request,
        "faults/search.html",
        search=search,
        # Read before the cells, so that a search which ends meanwhile loses none of them.
        state=search.state,
        cell=cell,
        trial=trial,
        rerun=trial and search.form.command_line(folder, *only),
        fixes=FIXES,
        marks=MARKS,
    )


@router.post("/{search_id}/cancel")
def cancel(request: Request, search_id: str) -> Response:
    _find(request, search_id).cancel()
    return Response(status_code=204)


@router.post("/{search_id}/save")
async def save(request: Request, editors: AllEditors, search_id: str, cell: str) -> Response:
    search = _find(request, search_id)
    if not (trial := search.cells.get(cell)):
        raise UserError("This trial has not ended.", "Choose a cell that shows a result.")
    case = as_case(trial, search.form.patience)

    def add_case(editor: SuiteEditor) -> str:
        if any(card["id"] == case.id for card in editor.cases):
            raise UserError(f"{search.saved_suite} has this case already.")
        return editor.add_cases([case])

    added = await add_to_file(editors, SuiteEditor, search.saved_suite, add_case)
    run = search.form.choice._asdict() | {"recording": search.form.recording}
    address = url("suites/edit", file=added.file, **run)
    return render(request, "faults/saved.html", added=added, address=address)


def _namesake(names: list[str], other: str) -> str:
    """Or else the newest."""
    return min(names, key=lambda name: stem_of(name) != stem_of(other), default="")


def _find(request: Request, search_id: str) -> Search:
    searches: list[Search] = request.app.state.searches
    for search in searches:
        if search.id == search_id:
            return search
    raise UserError(
        "These results are no longer kept.",
        f"The dashboard keeps the last {KEPT_SEARCHES}, until it is stopped.",
    )
