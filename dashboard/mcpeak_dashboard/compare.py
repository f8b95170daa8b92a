"""The Compare screen: `mcpeak diff`. Only a POST starts a program."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from mcpeak.diff.changes import HEADINGS
from mcpeak.diff.compare import Version, compare, live_version, open_version
from mcpeak.diff.reports import details, grouped, markdown_lines, summary
from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import shell_join
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.pages import InFolder, redirect, render, url
from mcpeak_dashboard.servers import ServerChoice, file_argument, listed_servers
from mcpeak_recorder.base.errors import UserError

router = APIRouter(prefix="/compare")


class Sides(BaseModel):
    """Without `new`, the newer side is the server."""

    old: str = ""
    new: str = ""
    server: str = ""
    command: str = ""
    env: str = ""

    @property
    def choice(self) -> ServerChoice:
        return ServerChoice(self.server, self.command, self.env)


@router.get("")
def show(request: Request, folder: InFolder, sides: Annotated[Sides, Query()]) -> Response:
    files = [file.name for file in folder.find("recording", "mock")]
    servers, problems = listed_servers(folder)
    result = _compared(folder, sides) if sides.old and sides.new else {}
    if not sides.old and files:
        # Newest first, so this offers what has changed since the file before.
        sides.new, sides.old = files[:2] if files[1:] else ("", files[0])
    sides.server = sides.server or next((f"configured:{name}" for name in servers), "typed")
    context: dict[str, Any] = {
        "sides": sides,
        "files": files,
        "servers": servers,
        "problems": problems,
    }
    return render(request, "compare/index.html", **context, **result)


@router.post("")
def start(request: Request, folder: InFolder, sides: Annotated[Sides, Form()]) -> Response:
    if sides.new:
        return redirect(request, url("compare", old=sides.old, new=sides.new))
    return render(request, "compare/result.html", **_compared(folder, sides))


def _compared(folder: Folder, sides: Sides) -> dict[str, Any]:
    settings = folder.settings()
    try:
        with ExitStack() as opened:

            def version(name: str) -> Version:
                path = str(folder.path(name))
                return replace(opened.enter_context(open_version(path, settings)), name=name)

            old = version(sides.old)
            new = (
                version(sides.new)
                if sides.new
                else live_version(sides.choice.target(folder), settings)
            )
            diff = compare(old, new)
    except UserError as error:
        return {"error": str(error)}
    return {
        "diff": diff,
        "summary": summary(diff),
        "sections": [
            (key, HEADINGS[key], grouped(found)) for key, found in diff.by_severity().items()
        ],
        "details": details,
        "markdown": "\n".join(markdown_lines(diff)),
        "command": _command_line(folder, sides),
    }


def _command_line(folder: Folder, sides: Sides) -> str:
    words = ["mcpeak", "diff", file_argument(folder, sides.old)]
    if sides.new:
        return shell_join([*words, file_argument(folder, sides.new)])
    redactor = redactor_for(sides.choice.target(folder), folder.settings())
    return shell_join(redactor.command([*words, *sides.choice.arguments(folder)]))
