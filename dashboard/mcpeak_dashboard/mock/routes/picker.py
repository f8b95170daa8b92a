"""Filling one card's result from a body in a recording."""

from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Response

from mcpeak_dashboard.editing.card import Card
from mcpeak_dashboard.editing.draft import edit
from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.mock.cards import result_fields
from mcpeak_dashboard.mock.editor import MockVisit
from mcpeak_dashboard.mock.routes.importing import recording_names
from mcpeak_dashboard.mock.shaping import ticked_in
from mcpeak_dashboard.pages import RowId
from mcpeak_dashboard.recordings import bodies
from mcpeak_dashboard.recordings.bodies import Source
from mcpeak_dashboard.recordings.timeline import cause_of, paged
from mcpeak_dashboard.wording import clipped
from mcpeak_recorder import HttpCall, Recording, Routes
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import format_path, value_at
from mcpeak_recorder.base.plural import plural

PAGE_CALLS = 15
router = APIRouter(prefix="/drafts/{draft}/cards/{id}")


class Group(NamedTuple):
    scope: str
    calls: list[HttpCall]
    next: int | None


async def _source(recording: str, body: bodies.Part, call: RowId, identity: str = "") -> Source:
    return Source(recording, body, call, identity)


Chosen = Annotated[Source, Depends(_source)]


@router.post("/picker")
def open_picker(visit: MockVisit, id: int) -> Response:
    names = recording_names(visit)
    listing = _listing(visit, visit.card(id), names[0]) if names else {}
    return visit.draw(dialog="mock/picker.html", recordings=names, card=visit.card(id), **listing)


@router.get("/calls")
def list_calls(visit: MockVisit, id: int, recording: str, q: str = "") -> Response:
    card = visit.card(id)
    return visit.render("mock/picker_panes.html", card=card, **_listing(visit, card, recording, q))


@router.get("/more-calls")
def more_calls(
    visit: MockVisit,
    id: int,
    recording: str,
    scope: str,
    after: RowId,
    q: str = "",
    identity: str = "",
) -> Response:
    card = visit.card(id)
    with visit.folder.recording(recording, identity) as opened:
        group = _group(opened, card, scope, q, after)
    listing = {"recording": recording, "identity": identity, "q": q, "group": group}
    return visit.render("mock/picker_more.html", card=card, **listing)


@router.get("/preview")
def preview(visit: MockVisit, id: int, recording: str, call: RowId, identity: str = "") -> Response:
    with visit.folder.recording(recording, identity) as opened:
        shown = _preview(opened, recording, opened.http_call(call))
    return visit.render("mock/picker_preview.html", card=visit.card(id), **shown)


@router.post("/shape")
def preview_ticked(visit: MockVisit, source: Chosen) -> Response:
    shaped = jsontext.pretty(_chosen(visit, source)[0]) if "tick" in visit.form else ""
    return visit.render("mock/picker_shaped.html", part=source.part, shaped=shaped)


@router.post("/use")
def use(visit: MockVisit, id: int, source: Chosen) -> Response:
    visit.require_current()
    value, part = _chosen(visit, source)
    origin = {"recording": source.recording, "part": part}
    if source.part == "response":
        with visit.folder.recording(source.recording, source.identity) as recording:
            call = recording.http_call(source.id)
            origin["request"] = f"{call.method} {clipped(Routes(recording).url(call), 300)}"
    fields = result_fields(value) | {"source": Text.of(origin)}
    visit.draft.change("import", edit(visit.card(id), fields))
    visit.fields["recording"] = source.recording
    return visit.show(visit.card(id), "import", dialog="")


def _chosen(visit: MockVisit, source: Source) -> tuple[Any, str]:
    """The body, or what was picked or ticked in it, and the words for that."""
    value = bodies.load_value(visit.folder, source)
    try:
        if "part" in visit.form:
            path = jsontext.parse(str(visit.form["part"]))
            return value_at(value, path), f"the part {format_path(path)}"
        if ticks := [tuple(jsontext.parse(str(tick))) for tick in visit.form.getlist("tick")]:
            return ticked_in(value, ticks), plural(len(ticks), "ticked field")
    except ValueError, LookupError, TypeError:
        raise UserError("The body has no such part.", "Choose the call again.") from None
    return value, ""


def _listing(visit: MockVisit, card: Card, name: str, search: str = "") -> dict[str, Any]:
    """The first call that can be used is previewed."""
    try:
        with visit.folder.recording(name) as recording:
            groups = _groups(recording, card, search)
            usable = [call for group in groups for call in group.calls if call.state == "answered"]
            shown = _preview(recording, name, usable[0]) if usable else {}
    except UserError as error:
        return {"recording": name, "failure": str(error)}
    return {
        "recording": name,
        "identity": recording.identity,
        "q": search,
        "groups": groups,
    } | shown


def _groups(recording: Recording, card: Card, search: str) -> list[Group]:
    """The calls nearest to the card, if there are any, and then the others."""
    every = _group(recording, card, "all", search)
    scopes = ["arguments", "tool"] if "args" in card.value else ["tool"]
    for scope in scopes if card["tool"] else []:
        if (near := _group(recording, card, scope, search)).calls:
            return [near, every._replace(calls=[c for c in every.calls if c not in near.calls])]
    return [every]


def _group(recording: Recording, card: Card, scope: str, search: str, after: int = 0) -> Group:
    calls, following = paged(
        recording.http_calls,
        PAGE_CALLS,
        tool=None if scope == "all" else str(card["tool"]),
        arguments=(card.value.get("args") or {}) if scope == "arguments" else None,
        search=search,
        after=after,
    )
    return Group(scope, calls, following)


def _preview(recording: Recording, name: str, call: HttpCall) -> dict[str, Any]:
    sources = [Source(name, "response", call.id, recording.identity)]
    if cause := cause_of(recording, call.interaction):
        sources.append(Source(name, "answer", cause.id, recording.identity))
    return {
        "call": call,
        "address": Routes(recording).url(call),
        "is_error": cause and cause.is_error,
        "views": [bodies.preview_of(recording, source, pick=True) for source in sources],
    }
