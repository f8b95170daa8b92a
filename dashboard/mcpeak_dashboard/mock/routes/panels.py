"""The side panel: trying a call, serving the draft, and its contract."""

from fastapi import APIRouter, Response

from mcpeak.mock.responses import METHODS
from mcpeak.mock.state import State
from mcpeak_dashboard.editing.draft import edit
from mcpeak_dashboard.editing.routes import save_or_refuse
from mcpeak_dashboard.folder import stem_of
from mcpeak_dashboard.forms.replies import Action
from mcpeak_dashboard.mock.cards import ResponseCard
from mcpeak_dashboard.mock.contract import write_suite
from mcpeak_dashboard.mock.editor import MockVisit
from mcpeak_dashboard.mock.trial import Outcome
from mcpeak_dashboard.pages import redirect, url
from mcpeak_recorder.base.errors import UserError

router = APIRouter(prefix="/drafts/{draft}")


@router.post("/try")
def try_call(visit: MockVisit) -> Response:
    trial = visit.editor.trial(visit.fields)
    if trial.card is None:
        raise UserError("There is no tool to call.", "Add one and give it a name.")
    visit.fields["outcome"] = ""
    visit.require_sound("Not called", trial.card)
    form = trial.form
    if form and any(form.root.problems()):
        return visit.draw("#trial [aria-invalid=true]")
    operation = trial.offer.operation(form.value() if form else {})
    visit.fields["outcome"] = visit.editor.perform(operation, {}).id
    return visit.draw(reveal="#outcome")


@router.post("/cards/{id}/try")
def try_card(visit: MockVisit, id: int) -> Response:
    visit.require_sound("Not called", visit.card(id))
    if not visit.editor.trial(visit.fields).prepare(visit.card(id)):
        raise UserError(
            "This card answers for nothing that is listed.", "Serve the mock to call it."
        )
    visit.fields["panel"] = ""
    return try_call(visit)


@router.post("/outcomes/{number}/reply")
def reply(visit: MockVisit, number: str, action: Action) -> Response:
    outcome = _outcome(visit, number)
    if outcome.answer.question and visit.fields.get("outcome") == number:
        name = outcome.answer.question[0]
        replies = {**outcome.replies, name: outcome.reply(visit.fields).result(action)}
        visit.fields["outcome"] = visit.editor.perform(outcome.operation, replies).id
    return visit.draw("#outcome", reveal="#outcome")


@router.post("/reset")
def reset(visit: MockVisit) -> Response:
    visit.editor.state, visit.fields["outcome"] = State(), ""
    return visit.draw(toast="The mock is back in start.")


@router.post("/outcomes/{number}/card")
def answer_miss(visit: MockVisit, number: str) -> Response:
    operation = _outcome(visit, number).operation
    if visit.fields.get("outcome") == number:
        visit.fields["outcome"] = ""
    kind = next(kind for kind, method in METHODS.items() if method == operation.method)
    asked = {kind: operation.name} | ({} if kind == "resource" else {"args": operation.params})
    card = ResponseCard(visit.draft.new_id(), ResponseCard.read(0, asked, open="on").fields)
    for known in visit.editor.review.responses:
        if known.claim == card.claim:
            visit.draft.show(edit(known, {"open": "on"}))
            return visit.show(known, "result")
    return visit.add(card, "result")


@router.post("/start")
def start(visit: MockVisit) -> Response:
    port = visit.fields.get("port", "").strip() or "0"
    if not port.isdecimal() or len(port) > 5:
        raise UserError("A port is a number up to 65535.", "Leave it empty to take a free one.")
    visit.editor.serve(int(port))
    return visit.draw("#stop")


@router.post("/stop")
def stop(visit: MockVisit) -> Response:
    if live := visit.editor.live:
        visit.fields["port"] = str(live.http.port)
    visit.editor.close()
    return visit.draw("#start")


@router.post("/suite")
def generate(visit: MockVisit) -> Response:
    visit.require_sound("No suite written")
    name = (
        visit.fields.get("suite", "").strip() or f"{stem_of(visit.draft.file)}-contract.suite.json"
    )
    written = visit.editor.contract = write_suite(visit.folder, name, visit.draft.document())
    toast = f"Wrote {name}." if written.is_changed else f"{name} is up to date."
    return visit.draw(toast=toast, reveal="#generated")


@router.post("/run")
def run_contract(visit: MockVisit, suite: str) -> Response:
    """A run starts the mock from its file, so that must hold what the screen shows."""
    if visit.draft.unsaved or visit.editor.file_state != "unchanged":
        save_or_refuse(visit, "Not saved")
    return redirect(
        visit.request, url("suites/edit", file=suite, server=f"mock:{visit.draft.file}")
    )


def _outcome(visit: MockVisit, number: str) -> Outcome:
    if outcome := visit.editor.outcome(number):
        return outcome
    raise UserError("That call is no longer listed.", "Make it again.")
