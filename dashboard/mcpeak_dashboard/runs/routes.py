"""Setting up, following and cancelling runs. Only a POST starts a program."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Form, Query, Request, Response

from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.pages import InFolder, RowId, redirect, render
from mcpeak_dashboard.runs.run import Run
from mcpeak_dashboard.runs.setup import Setup, with_defaults
from mcpeak_dashboard.servers import describe, listed_servers
from mcpeak_recorder.base.errors import UserError

KEPT_RUNS = 10
RESULTS_AT_ONCE = 100


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    runs: list[Run] = []
    app.state.runs = runs
    yield
    for run in runs:
        run.cancel()
    for run in runs:
        run.wait()


router = APIRouter(prefix="/runs", lifespan=_lifespan)


@router.get("")
def new(request: Request, folder: InFolder, setup: Annotated[Setup, Query()]) -> Response:
    return _page(request, folder, setup)


@router.get("/preview")
def preview(request: Request, folder: InFolder, setup: Annotated[Setup, Query()]) -> Response:
    return render(request, "runs/preview.html", preview=_preview(folder, setup))


@router.post("")
def start(request: Request, folder: InFolder, setup: Annotated[Setup, Form()]) -> Response:
    runs: list[Run] = request.app.state.runs
    runs.insert(0, run := Run(folder, setup))
    runs[KEPT_RUNS:] = [old for old in runs[KEPT_RUNS:] if old.running]
    return redirect(request, f"runs/{run.id}")


@router.get("/{run_id}")
def show(request: Request, folder: InFolder, run_id: str) -> Response:
    run = _find(request, run_id)
    return _page(request, folder, run.setup, **_progress(run, 0))


@router.get("/{run_id}/progress")
def progress(request: Request, run_id: str, after: RowId) -> Response:
    return render(request, "runs/progress.html", **_progress(_find(request, run_id), after))


@router.post("/{run_id}/cancel")
def cancel(request: Request, run_id: str) -> Response:
    _find(request, run_id).cancel()
    return Response(status_code=204)


def _page(request: Request, folder: Folder, given: Setup, **context: Any) -> Response:
    names: dict[str, list[str]] = {"suite": [], "mock": [], "recording": []}
    for file in folder.find("suite", "mock", "recording"):
        if not file.name.endswith(".partial"):
            names[file.kind].append(file.name)
    servers, problem = listed_servers(folder)
    setup = with_defaults(given, folder, names["suite"], names["recording"], servers)
    context |= {"setup": setup, "names": names, "servers": servers, "problem": problem}
    context |= {"preview": _preview(folder, setup), "runs": request.app.state.runs}
    return render(request, "runs/index.html", **context)


def _preview(folder: Folder, setup: Setup) -> dict[str, str]:
    try:
        server = describe(folder, setup.choice.target(folder))
        is_named = setup.server.startswith("configured:")
        return {"command": setup.command_line(folder), "server": server if is_named else ""}
    except UserError as error:
        return {"problem": str(error)}


def _progress(run: Run, after: int) -> dict[str, Any]:
    # Read before the results, so that a run which ends meanwhile loses none of them.
    running = run.running
    results = run.results[after : after + RESULTS_AT_ONCE]
    shown = after + len(results)
    more = running or shown < len(run.results)
    return {"run": run, "results": results, "shown": shown, "more": more}


def _find(request: Request, run_id: str) -> Run:
    runs: list[Run] = request.app.state.runs
    for run in runs:
        if run.id == run_id:
            return run
    raise UserError(
        "This run is no longer kept.",
        f"The dashboard keeps the last {KEPT_RUNS} runs, until it is stopped.",
    )
