"""The side panel: trying a call, serving the draft, and its contract."""

from fastapi import APIRouter, Response

from mcpeak.mock.server import Call
from mcpeak_dashboard.mock.cards import ResponseCard
from mcpeak_dashboard.mock.contract import suite_file, write_suite
from mcpeak_dashboard.mock.fields import SHORT_ARGUMENTS, Text
from mcpeak_dashboard.mock.review import SoundMock
from mcpeak_dashboard.mock.routes.editing import add_card
from mcpeak_dashboard.mock.routes.visit import Visiting
from mcpeak_dashboard.mock.serving import LiveMock
from mcpeak_dashboard.mock.trial import Outcome
from mcpeak_recorder.base.errors import UserError

router = APIRouter()


@router.post("/try")
def try_call(visit: Visiting) -> Response:
    editor = visit.editor
    if (form := editor.form) is None:
        raise UserError("There is no tool to call.", "Add one and give it a name.")
    editor.outcome = None
    if refusal := visit.refuse_problems("Not called", form.tool):
        return refusal
    name, arguments = str(form.tool["name"]), form.arguments()
    mock = SoundMock(editor.review, name)
    editor.outcome = Outcome.of(Call(name, arguments, mock.answer(name, arguments)), mock)
    return visit.draw(reveal="#outcome")


@router.post("/cards/{id}/try")
def try_card(visit: Visiting, id: int) -> Response:
    if refusal := visit.refuse_problems("Not called", visit.card(id)):
        return refusal
    visit.editor.prepare_call(visit.card(id))
    visit.editor.fields["panel"] = ""
    return try_call(visit)


@router.post("/misses")
def answer_miss(visit: Visiting, logged: int | None = None) -> Response:
    """`logged` is the number of a call in the live log; without it, the last try is meant."""
    editor = visit.editor
    outcome = dict(editor.live.log.copy()).get(logged) if logged and editor.live else editor.outcome
    if outcome is None:
        raise UserError("That call is no longer listed.", "Make it again.")
    if not logged:
        editor.outcome = None
    tool, arguments = outcome.call.tool, Text.of(outcome.call.arguments, SHORT_ARGUMENTS)
    fields = {"open": "on", "tool": tool, "match": "args", "args": arguments}
    return add_card(visit, ResponseCard(visit.draft.new_id(), fields), "result")


@router.post("/start")
def start(visit: Visiting) -> Response:
    port = visit.editor.fields.get("port", "").strip() or "0"
    if not port.isdecimal() or len(port) > 5:
        raise UserError("A port is a number up to 65535.", "Leave it empty to take a free one.")
    visit.editor.live = visit.editor.live or LiveMock(visit.draft, int(port))
    return visit.draw("#stop")


@router.post("/stop")
def stop(visit: Visiting) -> Response:
    visit.editor.stop_serving()
    return visit.draw("#start")


@router.get("/log")
def log(visit: Visiting, seen: int) -> Response:
    if not visit.editor.live:
        return visit.draw()
    if visit.editor.live.calls == seen:
        return Response(status_code=204)
    return visit.render("log.html")


@router.post("/suite")
def generate(visit: Visiting) -> Response:
    if refusal := visit.refuse_problems("No suite written"):
        return refusal
    name, generated = suite_file(visit.editor), write_suite(visit.folder, visit.editor)
    visit.editor.generated = name, generated
    return visit.draw(toast=f"Wrote {name}.", reveal="#generated")
