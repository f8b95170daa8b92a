"""Filling one card's result from a body in a recording."""

from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Response

from mcpeak import jsontext
from mcpeak.problems import format_path
from mcpeak.terminal import plural
from mcpeak_dashboard import bodies
from mcpeak_dashboard.bodies import Source
from mcpeak_dashboard.mock.cards import Card, result_fields
from mcpeak_dashboard.mock.draft import edit
from mcpeak_dashboard.mock.fields import Text
from mcpeak_dashboard.mock.routes.visit import Visit, Visiting
from mcpeak_dashboard.mock.shaping import part_of, ticked_in
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.store.models import HttpCall
from mcpeak_recorder.store.reader import Recording

PAGE_CALLS = 15
router = APIRouter(prefix="/cards/{id}")


class Group(NamedTuple):
    scope: str
    calls: list[HttpCall]
    next: int | None


async def _source(recording: str, body: bodies.Part, call: int) -> Source:
    return Source(recording, body, call)


Chosen = Annotated[Source, Depends(_source)]


@router.post("/picker")
def open_picker(visit: Visiting, id: int) -> Response:
    names = visit.recordings()
    listing = _listing(visit, id, names[0]) if names else {}
    return visit.draw(dialog="picker.html", recordings=names, id=id, **listing)


@router.get("/calls")
def list_calls(visit: Visiting, id: int, recording: str, q: str = "") -> Response:
    return visit.render("picker_panes.html", id=id, **_listing(visit, id, recording, q))


@router.get("/more-calls")
def more_calls(
    visit: Visiting, id: int, recording: str, scope: str, after: int, q: str = ""
) -> Response:
    with visit.folder.recording(recording) as opened:
        group = _group(opened, visit.card(id), scope, q, after)
    return visit.render("picker_more.html", id=id, recording=recording, q=q, group=group)


@router.get("/preview")
def preview(visit: Visiting, id: int, recording: str, call: int) -> Response:
    return visit.render("picker_preview.html", id=id, **_preview(visit, id, recording, call))


@router.post("/shape")
def preview_ticked(visit: Visiting, source: Chosen) -> Response:
    shaped = jsontext.pretty(_chosen(visit, source)[0]) if "tick" in visit.form else ""
    return visit.render("picker_shaped.html", part=source.part, shaped=shaped)


@router.post("/use")
def use(visit: Visiting, id: int, source: Chosen) -> Response:
    value, part = _chosen(visit, source)
    origin = {"recording": source.recording, "part": part}
    if source.part == "response":
        with visit.folder.recording(source.recording) as recording:
            call = recording.http_call(source.id)
        origin["request"] = f"{call.method} {call.url[:300]}"
    fields = result_fields(value) | {"source": Text.of(origin)}
    visit.draft.change(edit(visit.card(id), fields), undo="import")
    return visit.show(visit.card(id), "import", dialog="")


def _chosen(visit: Visit, source: Source) -> tuple[Any, str]:
    """The body, or what was picked or ticked in it, and the words for that."""
    value = bodies.load_value(visit.folder, source)
    try:
        if "part" in visit.form:
            path = jsontext.parse(visit.text("part"))
            return part_of(value, path), f"the part {format_path(path)}"
        if ticks := [tuple(jsontext.parse(str(tick))) for tick in visit.form.getlist("tick")]:
            return ticked_in(value, ticks), plural(len(ticks), "ticked field")
    except (ValueError, LookupError, TypeError):
        raise UserError("The body has no such part.", "Choose the call again.") from None
    return value, ""


def _listing(visit: Visit, id: int, name: str, search: str = "") -> dict[str, Any]:
    """The calls nearest to the card come first, and the first that can be used is previewed."""
    visit.editor.fields["recording"] = name
    card, groups = visit.card(id), []
    try:
        with visit.folder.recording(name) as recording:
            near = (_group(recording, card, scope, search) for scope in _scopes(card))
            groups += [group] if (group := next((one for one in near if one.calls), None)) else []
            every = _group(recording, card, "all", search)
    except UserError as error:
        return {"recording": name, "failure": str(error)}
    listed = {call.id for group in groups for call in group.calls}
    groups.append(every._replace(calls=[call for call in every.calls if call.id not in listed]))
    usable = (call for group in groups for call in group.calls if call.state == "answered")
    shown = _preview(visit, id, name, first.id) if (first := next(usable, None)) else {}
    return {"recording": name, "q": search, "groups": groups} | shown


def _scopes(card: Card) -> list[str]:
    return ["arguments"] * ("args" in card.value) + ["tool"] if card["tool"] else []


def _group(recording: Recording, card: Card, scope: str, search: str, after: int = 0) -> Group:
    calls = recording.http_calls(
        tool=None if scope == "all" else str(card["tool"]),
        arguments=card.value.get("args") or {} if scope == "arguments" else None,
        search=search or None,
        after=after,
        limit=PAGE_CALLS + 1,
    )
    page = calls[:PAGE_CALLS]
    return Group(scope, page, page[-1].id if len(calls) > PAGE_CALLS else None)


def _preview(visit: Visit, id: int, name: str, call_id: int) -> dict[str, Any]:
    with visit.folder.recording(name) as recording:
        call = recording.http_call(call_id)
        cause = recording.tool_calls(after=call.tool_call - 1, limit=1) if call.tool else []
    sources = [Source(name, "response", call.id)]
    sources += [Source(name, "answer", call.tool_call)] if call.tool else []
    return {
        "call": call,
        "is_error": any(tool_call.is_error for tool_call in cause),
        "views": [bodies.view(visit.folder, source, pick=True) for source in sources],
        "holds_value": not visit.card(id)["result"].blank,
    }
