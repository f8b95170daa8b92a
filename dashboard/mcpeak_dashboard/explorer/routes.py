"""The Server screen's requests. There is one connection, which all tabs share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from mcpeak.export.mock import mock_from
from mcpeak.export.suite import cases_from
from mcpeak_dashboard import live
from mcpeak_dashboard.editing.additions import add_to_file
from mcpeak_dashboard.editing.visit import AllEditors
from mcpeak_dashboard.explorer.calls import ManualCall, source_of
from mcpeak_dashboard.explorer.connection import Connection
from mcpeak_dashboard.explorer.view import ExplorerView, signature_of
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.forms.replies import Action
from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.mock.editor import MockEditor
from mcpeak_dashboard.mock.merging import add_answers
from mcpeak_dashboard.pages import InFolder, Refused, render, url
from mcpeak_dashboard.servers import ServerChoice
from mcpeak_dashboard.suites.editor import SuiteEditor
from mcpeak_recorder import RecordedCase
from mcpeak_recorder.base.errors import UserError


@dataclass(kw_only=True)
class _Shared:
    connection: Connection | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.explorer = shared = _Shared()
    yield
    if shared.connection:
        shared.connection.close()


class _Visit:
    """One request: it brings the page's fields, and gets the screen back."""

    def __init__(self, request: Request, fields: dict[str, str]) -> None:
        self.request = request
        self.fields = fields
        self.folder: Folder = request.app.state.folder
        self.shared: _Shared = request.app.state.explorer

    @property
    def view(self) -> ExplorerView:
        return ExplorerView(self.shared.connection, self.fields)

    def connection(self, id: str) -> Connection:
        """The one that the page showed."""
        if self.shared.connection and self.shared.connection.id == id:
            return self.shared.connection
        raise self.refusal("Nothing was done: that connection has ended.")

    def idle_connection(self, id: str) -> Connection:
        if (connection := self.connection(id)).is_busy:
            raise self.refusal("The server is still busy. Wait for it, or stop it.")
        return connection

    def call(self, connection: Connection, id: str) -> ManualCall:
        for call in connection.calls():
            if call.id == id:
                return call
        raise self.refusal("That call is no longer listed.")

    def refusal(self, toast: str) -> Refused:
        return Refused(self.draw(toast=toast, tone="warning"))

    def draw(self, focus: str = "", **context: Any) -> Response:
        return live.redraw(self.request, "server", view=self.view, focus=focus, **context)


async def _visit(request: Request, form: live.Posted) -> AsyncIterator[_Visit]:
    visit = _Visit(request, live.held_fields(form) | live.entered_fields(form))
    async with visit.shared.lock:
        yield visit


Visiting = Annotated[_Visit, Depends(_visit, scope="function")]
router = APIRouter(prefix="/server", lifespan=_lifespan)


@router.get("")
def show(request: Request, folder: InFolder) -> Response:
    """Opening the page starts nothing."""
    visit = _Visit(request, dict(request.query_params))
    asked, connection = visit.fields.get("server"), visit.shared.connection
    if connection and asked in (None, connection.options.choice.server):
        visit.fields |= connection.options.choice._asdict()
    elif asked:
        visit.fields["choosing"] = "on"
    else:
        visit.fields |= ServerChoice.likely(folder, visit.fields.get("recording", ""))._asdict()
    return render(request, "server/page.html", view=visit.view, at="server")


@router.get("/signature")
def signature(request: Request) -> Response:
    return PlainTextResponse(signature_of(request.app.state.explorer.connection))


@router.post("/entries")
def redraw(visit: Visiting) -> Response:
    return visit.draw()


@router.post("/connect")
def connect(visit: Visiting, replacing: str = "") -> Response:
    options, earlier = visit.view.options, visit.shared.connection
    options.target(visit.folder)
    if earlier and earlier.id != replacing:
        raise visit.refusal("Nothing was done: another tab has connected. Here is how it stands.")
    if earlier:
        earlier.close()
    visit.shared.connection = Connection(visit.folder, options)
    for name in ("choosing", "offer", "q", "suite", "mock"):
        visit.fields.pop(name, None)
    return visit.draw()


@router.post("/{id}/restart")
def restart(visit: Visiting, id: str) -> Response:
    visit.idle_connection(id).restart()
    return visit.draw()


@router.post("/{id}/stop")
def stop(visit: Visiting, id: str) -> Response:
    visit.connection(id).stop()
    return visit.draw("#restart")


@router.post("/{id}/call")
def call(visit: Visiting, id: str) -> Response:
    connection, view = visit.idle_connection(id), visit.view
    if not view.offer:
        raise visit.refusal("The server no longer offers this.")
    if view.form and any(view.form.root.problems()):
        return visit.draw("#calling [aria-invalid=true]")
    made = connection.call(view.offer.operation(view.form.value() if view.form else {}))
    return _showing(visit, made)


@router.post("/{id}/calls/{call}/repeat")
def repeat(visit: Visiting, id: str, call: str, restart: bool = False) -> Response:
    connection = visit.idle_connection(id)
    return _showing(visit, connection.call(visit.call(connection, call).sent, restart=restart))


@router.post("/{id}/calls/{call}/edit")
def fill_form(visit: Visiting, id: str, call: str) -> Response:
    sent = visit.call(visit.connection(id), call).sent
    for offer in visit.view.offers:
        if (arguments := offer.arguments_of(sent)) is not None:
            visit.fields["offer"] = offer.key
            if form := visit.view.form:
                form.fill(arguments)
            return visit.draw("#calling :is(.question ~ input, textarea, button.primary)")
    raise visit.refusal("The server no longer offers this.")


@router.post("/{id}/questions/{question}")
def reply(visit: Visiting, id: str, question: str, action: Action) -> Response:
    answers = visit.connection(id).answers
    if not answers or not (asked := answers.question) or asked.id != question:
        raise visit.refusal("That question has been answered.")
    answers.answer(asked.reply(visit.fields).result(action))
    return visit.draw("#calls article .fold")


@router.post("/{id}/ticks")
def tick_all(visit: Visiting, id: str, on: str = "") -> Response:
    calls = visit.connection(id).calls()
    visit.fields |= {f"tick-{call.id}": on for call in calls if call.is_answered}
    return visit.draw()


@router.post("/{id}/save")
async def save(
    visit: Visiting, editors: AllEditors, id: str, kind: Literal["cases", "flow", "mock"]
) -> Response:
    connection, ticked = visit.connection(id), visit.view.ticked
    if not ticked or not connection.description:
        raise UserError("No call is ticked.", "Tick those that you want to keep.")
    options, source = connection.options, source_of(ticked, connection.description, connection.salt)
    noun = "mock" if kind == "mock" else "suite"
    name = visit.fields.get(noun, "").strip() or f"{options.stem}.{noun}.json"
    if kind == "mock":
        exported, origin = mock_from(source), Text.of({"recording": options.recording})
        adding = partial(add_answers, exported=exported, source=origin)
        added = await add_to_file(editors, MockEditor, name, adding)
        address = url("mock/edit", file=added.file)
    else:

        def add_cases(editor: SuiteEditor) -> str:
            taken = [card["id"] for card in editor.cases]
            exported = cases_from(source, as_one_flow=kind == "flow", taken_ids=taken)
            summary = editor.add_cases(exported.cases, exported.notes)
            for case, numbers in exported.interactions.items():
                recorded = RecordedCase(id=case, suite=editor.draft.head["id"].plain)
                connection.saved_as(recorded, [ticked[number - 1] for number in numbers])
            return summary

        added = await add_to_file(editors, SuiteEditor, name, add_cases)
        run = options.choice._asdict() | {"recording": options.recording}
        address = url("suites/edit", file=added.file, **run)
    return visit.draw(dialog="server/saved.html", added=added, address=address, noun=noun)


def _showing(visit: _Visit, call: ManualCall) -> Response:
    """The focus leaves the form, so that one key can repeat the call."""
    return visit.draw(f"#call-{call.id} .fold", reveal=f"#call-{call.id}")
