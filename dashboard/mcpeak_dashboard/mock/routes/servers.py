"""Real tools from a server."""

import asyncio
from subprocess import Popen
from threading import Thread
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from mcpeak.export.mock import declaration_of
from mcpeak.generate.cases import named_tools
from mcpeak.model.target import require_variables
from mcpeak.protocol.client.client import connect
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.live import Posted
from mcpeak_dashboard.mock.editor import MockVisit
from mcpeak_dashboard.mock.merging import adopt_tools
from mcpeak_dashboard.pages import InFolder, render
from mcpeak_dashboard.servers import ServerChoice, describe, listed_servers
from mcpeak_recorder.base.errors import UserError

router = APIRouter()


@router.post("/drafts/{draft}/servers")
def offer_servers(visit: MockVisit) -> Response:
    servers, problems = listed_servers(visit.folder)
    first = ServerChoice(f"configured:{next(iter(servers))}") if servers else ServerChoice()
    return visit.draw(
        dialog="mock/servers.html", servers=servers, choice=first, failure="\n".join(problems)
    )


@router.get("/mock/server-command")
def show_command(request: Request, folder: InFolder, server: str) -> Response:
    shown = "" if server == "typed" else describe(folder, ServerChoice(server).target(folder))
    return render(request, "mock/server_command.html", command=shown)


async def _ask_server(request: Request, folder: InFolder, form: Posted) -> list[Json] | str:
    """The tools, or why there are none. When the browser stops waiting, the server is ended."""
    choice = ServerChoice(*(str(form.get(name, "")) for name in ServerChoice._fields))
    outcome: list[Json] | str = "The import was cancelled."
    children: list[Popen[bytes]] = []

    def spawn(command: list[str], **options: Any) -> Popen[bytes]:
        children.append(Popen(command, **options))
        return children[-1]

    def ask() -> None:
        nonlocal outcome
        try:
            require_variables(target := choice.target(folder))
            with connect(target, spawn=spawn) as client:
                listed = client.list_tools()
            outcome = [declaration_of(tool) for tool in named_tools(listed).values()]
        except UserError as error:
            outcome = str(error)

    # A thread of the pool would hold up Ctrl-C for as long as a URL hangs.
    asking = Thread(target=ask, daemon=True)
    asking.start()
    try:
        while asking.is_alive() and not await request.is_disconnected():
            await asyncio.sleep(0.01)
        return outcome
    finally:
        for child in children:
            child.kill()


# The server is asked before the visit locks the draft, so a slow one holds up no editing.
@router.post("/drafts/{draft}/server-tools")
def import_tools(
    tools: Annotated[list[Json] | str, Depends(_ask_server)], visit: MockVisit
) -> Response:
    if isinstance(tools, str):
        return visit.draw(failure=tools)
    return visit.draw("#search", toast=adopt_tools(visit.editor, tools), dialog="")
