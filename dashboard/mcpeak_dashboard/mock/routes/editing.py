"""The list of mocks, the way into the editor, and the edits that only a mock has."""

from fastapi import APIRouter, Request, Response

from mcpeak_dashboard.editing.draft import edit
from mcpeak_dashboard.editing.view import View
from mcpeak_dashboard.editing.visit import AllEditors, Visit, whole_page
from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.mock import schema_rows
from mcpeak_dashboard.mock.cards import DeclaringCard, ResponseCard, ToolCard
from mcpeak_dashboard.mock.editor import MockEditor, MockVisit
from mcpeak_dashboard.pages import InFolder, redirect, render
from mcpeak_dashboard.recordings.listing import listed
from mcpeak_recorder.base.errors import UserError

router = APIRouter()


@router.get("/mock")
def index(request: Request, folder: InFolder, editors: AllEditors) -> Response:
    files, open_ones = folder.find("mock", "recording"), editors.of(MockEditor)
    recordings = [file for file in files if file.kind == "recording"]
    return render(
        request,
        "mock/index.html",
        mocks=[file for file in files if file.kind == "mock"],
        recordings=[file for file in recordings if listed(file).can_be_mocked],
        unsaved=[editor for editor in open_ones if editor.draft.unsaved],
        serving={editor.draft.file for editor in open_ones if editor.live},
    )


@router.post("/mock/new")
def new(request: Request, folder: InFolder, editors: AllEditors) -> Response:
    name = folder.unused_name("untitled", MockEditor.ending)
    editor = editors.new(MockEditor, name)
    return redirect(request, View(editor, {}).address)


@router.get("/mock/edit")
async def show(request: Request, file: str = "", draft: str = "") -> Response:
    return await whole_page(request, MockEditor, file, draft, _page)


@router.post("/drafts/{draft}/cards/{id}/response")
def add_its_response(visit: MockVisit, id: int) -> Response:
    if not isinstance(card := visit.card(id), DeclaringCard):
        raise UserError("Only a tool, a resource or a prompt has responses.")
    fields = {"open": "on", card.answered_as: card.name, "match": "args"}
    return visit.add(ResponseCard(visit.draft.new_id(), fields), "args")


@router.post("/drafts/{draft}/cards/{id}/rows")
def add_row(visit: MockVisit, id: int) -> Response:
    card = _tool(visit, id)
    field = f"row.{max((row.number for row in card.rows or ()), default=-1) + 1}.name"
    visit.draft.change("add", edit(card, {field: ""}))
    return visit.show(card, field)


@router.post("/drafts/{draft}/cards/{id}/rows/{number}/delete")
def delete_row(visit: MockVisit, id: int, number: int) -> Response:
    visit.require_current()
    card = _tool(visit, id)
    visit.draft.change("delete", edit(card, {f"row.{number}.removed": "on"}))
    return visit.show(card, "add-row")


@router.post("/drafts/{draft}/cards/{id}/schema-json")
def show_schema_as_json(visit: MockVisit, id: int) -> Response:
    card = _tool(visit, id)
    if problem := next(schema_rows.row_problems(card.rows or []), None):
        raise UserError(problem.message, "Fix that first: JSON could not hold it.")
    edits: dict[str, str | None] = {"view": "json"}
    if card.row_edits:
        edits |= dict.fromkeys(card.row_edits) | {"inputSchema": Text.of(card.value["inputSchema"])}
    visit.draft.change("switch to JSON", edit(card, edits))
    return visit.draw()


def _page(visit: Visit[MockEditor]) -> Response:
    for response in visit.editor.review.responses[:1]:
        visit.editor.trial(visit.fields).prepare(response)
    return visit.render("editing/page.html")


def _tool(visit: Visit[MockEditor], id: int) -> ToolCard:
    if isinstance(card := visit.card(id), ToolCard):
        return card
    raise UserError("This card is no tool.")
