"""The list of suites, the way into the editor, and runs. Only a POST starts a program."""

import copy
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from mcpeak_dashboard.editing.draft import edit, rewrite
from mcpeak_dashboard.editing.routes import save_or_refuse
from mcpeak_dashboard.editing.view import View
from mcpeak_dashboard.editing.visit import AllEditors, Visit, whole_page
from mcpeak_dashboard.folder import stem_of
from mcpeak_dashboard.pages import InFolder, redirect, render, url
from mcpeak_dashboard.servers import listed_servers
from mcpeak_dashboard.suites.cards import CaseCard
from mcpeak_dashboard.suites.editor import SuiteEditor, SuiteVisit
from mcpeak_dashboard.suites.results import ResultStore
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import find, parse_pattern

router = APIRouter()


@router.get("/suites")
def index(request: Request, folder: InFolder, editors: AllEditors) -> Response:
    """The query, such as a recording to replay, is handed on to the suite that is chosen."""
    files, wanted = folder.find("suite"), dict(request.query_params)
    wanted.pop("file", None)
    subject = wanted.get("recording") or wanted.get("server", "").partition(":")[2]
    namesakes = [file for file in files if stem_of(file.name) == stem_of(subject)]
    if wanted and (namesakes or len(files) == 1):
        return redirect(request, url("suites/edit", file=(namesakes or files)[0].name, **wanted))
    return render(
        request,
        "suites/index.html",
        suites=[(file, ResultStore(folder, file.name).last_run()) for file in files],
        unsaved=[editor for editor in editors.of(SuiteEditor) if editor.draft.unsaved],
        servers=listed_servers(folder)[0],
        wanted=wanted,
    )


@router.post("/suites/new")
def new(request: Request, folder: InFolder, editors: AllEditors) -> Response:
    editor = editors.new(SuiteEditor, folder.unused_name("untitled", SuiteEditor.ending))
    return redirect(request, View(editor, {}).address)


@router.get("/suites/edit")
async def show(request: Request, file: str = "", draft: str = "") -> Response:
    return await whole_page(request, SuiteEditor, file, draft, _page)


@router.post("/drafts/{draft}/runs")
def start(visit: SuiteVisit, case: int = 0, record: bool = False, replacing: str = "") -> Response:
    """`replacing` names the recording that the user agreed to record over."""
    editor = visit.editor
    if editor.is_running:
        return visit.draw(toast="This suite is already running.", tone="warning", dialog="")
    visit.require_current()
    if editor.file_state == "changed" and not visit.draft.unsaved:
        editor.follow_file()
        return visit.draw(toast="Not run: the file had changed. Here it is.", tone="warning")
    setup = editor.setup(visit.fields | {"mode": "record"} if record else visit.fields)
    cases = [_case(visit, case)] if case else []
    setup.arguments(visit.folder)  # Refuses a bad form before anything is saved.
    if setup.mode == "record" and visit.folder.path(setup.recording).exists():
        if replacing != setup.recording:
            again = url(
                f"drafts/{visit.draft.id}/runs", case=case, record=1, replacing=setup.recording
            )
            return visit.draw(dialog="suites/replace.html", setup=setup, cases=cases, again=again)
        setup = replace(setup, replaces=True)
    if visit.draft.unsaved or editor.file_state != "unchanged":
        save_or_refuse(visit, "Not run")
    else:
        visit.require_sound("Not run")
    editor.start(setup, cases, visit.fields)
    return visit.draw("" if case else "#cancel", dialog="")


@router.post("/drafts/{draft}/runs/{run}/cancel")
def cancel(visit: SuiteVisit, run: str) -> Response:
    if visit.editor.run and visit.editor.run.id == run:
        visit.editor.run.job.cancel()
    return visit.draw()


@router.post("/drafts/{draft}/cards/{id}/accept")
def accept(visit: SuiteVisit, id: int, seen_at: float) -> Response:
    """Take the answer that the page showed, without calling the server again."""
    visit.require_current()
    card = _case(visit, id)
    result = visit.editor.result_of(card)
    if not result or result.at != seen_at or result.digest != card.digest or card.unreadable:
        toast = "Nothing was accepted: the case was edited or run again since."
        return visit.draw(toast=toast, tone="warning")
    value = copy.deepcopy(card.value)
    for update in result.event.get("updates", ()):
        for _, assertion in find(value, parse_pattern(update["path"])[:-1]):
            assertion["expected"] = update["after"]
    visit.draft.change("accepted answer", rewrite(card, value))
    return visit.show(card, toast="The case now expects this answer. Save to keep that.")


@router.post("/drafts/{draft}/cards/{id}/skip")
def skip(visit: SuiteVisit, id: int, on: bool) -> Response:
    card = _case(visit, id)
    reason = (card["skip"] or "Skipped for now") if on else None
    visit.draft.change("skip", edit(card, {"skip": reason}))
    return visit.show(card, "skip" if on and card["open"] else "open")


def _page(visit: Visit[SuiteEditor]) -> Response:
    visit.editor.prepare(visit.fields)
    return visit.render("editing/page.html")


def _case(visit: Visit[SuiteEditor], id: int) -> CaseCard:
    if isinstance(card := visit.card(id), CaseCard):
        return card
    raise UserError("This card is no case.")
