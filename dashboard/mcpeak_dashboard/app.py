"""The dashboard's screens, put together behind the guard."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from mcpeak_dashboard import compare, home
from mcpeak_dashboard.assets import STATIC
from mcpeak_dashboard.editing import routes as editing
from mcpeak_dashboard.editing.editors import Editors
from mcpeak_dashboard.explorer import routes as explorer
from mcpeak_dashboard.faults import routes as faults
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.guard import Access, Guard
from mcpeak_dashboard.mock import routes as mock
from mcpeak_dashboard.mock.editor import MockEditor
from mcpeak_dashboard.pages import Refused, is_htmx, render
from mcpeak_dashboard.recordings import body_routes, review_routes
from mcpeak_dashboard.recordings import routes as recordings
from mcpeak_dashboard.suites import routes as suites
from mcpeak_dashboard.suites.editor import SuiteEditor
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError


def create_app(folder: str | Path, access: Access) -> FastAPI:
    app = FastAPI(openapi_url=None, lifespan=_lifespan)
    app.state.folder = Folder(folder)
    screens = (home, explorer, recordings, editing, mock, suites, faults, compare)
    for screen in (*screens, body_routes, review_routes):
        app.include_router(screen.router)
    # The Windows registry may call these plain text, which browsers then refuse.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Guard, access=access)
    for error in (Refused, UserError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(error, _explain)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.editors = editors = Editors(app.state.folder, [MockEditor, SuiteEditor])
    yield
    editors.close()


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Refused):
        return error.response
    status, title, text = 400, "That did not work", str(error)
    if isinstance(error, HTTPException):
        status, title, text = error.status_code, error.detail, "The dashboard has no such page."
    elif isinstance(error, RequestValidationError):
        text = "\n".join(f"{problem['loc'][-1]}: {problem['msg']}." for problem in error.errors())
    if request.headers.get("accept") == "text/plain":
        return PlainTextResponse(jsontext.to_bytes(text), status)
    if not is_htmx(request):
        return render(request, "error.html", status, title=title, text=text)
    # The page stays as it is, with the user's input, and gains a toast.
    toast = render(request, "error_toast.html", text=text)
    toast.headers.update({"HX-Reswap": "none", "HX-Push-Url": "false"})
    return toast
