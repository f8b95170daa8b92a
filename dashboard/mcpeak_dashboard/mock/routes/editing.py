"""Adding, moving, folding and deleting cards, and undoing it."""

from itertools import count

from fastapi import APIRouter, Response

from mcpeak_dashboard.mock import schema_rows
from mcpeak_dashboard.mock.cards import Card, Kind, ResponseCard, ToolCard
from mcpeak_dashboard.mock.draft import cut, edit, insert, move
from mcpeak_dashboard.mock.fields import Text
from mcpeak_dashboard.mock.routes.visit import Visit, Visiting
from mcpeak_recorder.base.errors import UserError

router = APIRouter()


@router.post("/entries")
def redraw(visit: Visiting) -> Response:
    """Every visit takes what was typed; this one does nothing else."""
    return visit.draw()


@router.post("/tools")
def add_tool(visit: Visiting) -> Response:
    schema = Text.of({"type": "object", "properties": {}})
    card = ToolCard(visit.draft.new_id(), {"open": "on", "inputSchema": schema})
    return add_card(visit, card, "name")


@router.post("/responses")
def add_response(visit: Visiting, tool: int | None = None) -> Response:
    """For the card `tool`, or else for the last response's tool, or the first tool."""
    names = [card["tool"] for card in visit.draft.responses[-1:]]
    names += [card["name"] for card in visit.draft.tools[:1]]
    name = visit.card(tool)["name"] if tool else next(filter(None, names), "")
    card = ResponseCard(visit.draft.new_id(), {"open": "on", "tool": name, "match": "args"})
    return add_card(visit, card, "args")


@router.post("/cards/{id}/duplicate")
def duplicate(visit: Visiting, id: int) -> Response:
    card = visit.card(id)
    edits: dict[str, str | None] = {"open": "on", "known_as": None}
    field = "tool" if card["match"] == "any" else "args"
    if card.kind == "tools":
        names = (f"{card['name']}_{number}" for number in count(2))
        edits["name"] = next(name for name in names if name not in visit.editor.review.declared)
        field = "name"
    copy = type(card)(visit.draft.new_id(), card.edited(edits).fields, card.keys)
    return add_card(visit, copy, field, visit.draft.position(card) + 1)


@router.post("/cards/{id}/move")
def move_card(visit: Visiting, id: int, by: int) -> Response:
    card = visit.card(id)
    position = max(visit.draft.position(card) + by, 0)
    visit.draft.change(move(card, position), undo="move")
    return visit.show(card, "down" if by > 0 else "up")


@router.post("/cards/{id}/delete")
def delete(visit: Visiting, id: int) -> Response:
    card = visit.card(id)
    name = f"{card.noun} {card['name'].summary or visit.draft.position(card) + 1}"
    visit.draft.change(cut(card.kind, [card]), undo="delete")
    visit.editor.unfixed.discard(id)
    return visit.draw("#undo", f"Deleted {name}.")


@router.post("/cards/{id}/show")
def show(visit: Visiting, id: int) -> Response:
    visit.draft.change(edit(visit.card(id), {"open": "on"}))
    return visit.show(visit.card(id))


@router.post("/cards/{id}/format")
def format_json(visit: Visiting, id: int, field: str) -> Response:
    card = visit.card(id)
    value, error = card[field].parsed
    if not error and (text := Text.of(value)) != card[field]:
        visit.draft.change(edit(card, {field: text}))
    return visit.show(card, field)


@router.post("/cards/{id}/clear")
def clear(visit: Visiting, id: int, field: str) -> Response:
    visit.draft.change(edit(visit.card(id), {field: None}), undo="clear")
    return visit.show(visit.card(id), field)


@router.post("/cards/{id}/rows")
def add_row(visit: Visiting, id: int) -> Response:
    card = _tool(visit, id)
    field = f"row.{max((row.number for row in card.rows or ()), default=-1) + 1}.name"
    visit.draft.change(edit(card, {field: ""}))
    return visit.show(card, field)


@router.post("/cards/{id}/rows/{number}/delete")
def delete_row(visit: Visiting, id: int, number: int) -> Response:
    card = _tool(visit, id)
    visit.draft.change(edit(card, {f"row.{number}.removed": "on"}), undo="delete")
    return visit.show(card, "add-row")


@router.post("/cards/{id}/schema-json")
def show_schema_as_json(visit: Visiting, id: int) -> Response:
    card = _tool(visit, id)
    if problem := next(schema_rows.row_problems(card.rows or []), None):
        raise UserError(problem.message, "Fix that first: JSON could not hold it.")
    edits: dict[str, str | None] = {"view": "json"}
    if card.row_edits:
        edits |= dict.fromkeys(card.row_edits) | {"inputSchema": Text.of(card.value["inputSchema"])}
        visit.draft.forget_changes_to(card)
    visit.draft.change(edit(card, edits))
    return visit.draw()


@router.post("/fold")
def fold(visit: Visiting, kind: Kind, open: str = "") -> Response:
    visit.draft.change(*(edit(card, {"open": open}) for card in visit.editor.page(kind).cards))
    return visit.draw()


@router.post("/undo")
def undo(visit: Visiting) -> Response:
    if not visit.draft.history:
        return visit.draw()
    undone = visit.draft.undo()
    toast = f"Undid the {undone.label}."
    if card := visit.draft.find(undone.card):
        return visit.show(card, toast=toast)
    return visit.draw("#search", toast)


def add_card(visit: Visit, card: Card, field: str, position: int | None = None) -> Response:
    position = len(visit.draft.cards[card.kind]) if position is None else position
    visit.draft.change(insert(card.kind, position, [card]))
    return visit.show(card, field)


def _tool(visit: Visit, id: int) -> ToolCard:
    if isinstance(card := visit.card(id), ToolCard):
        return card
    raise UserError("Only a tool has a schema.")
