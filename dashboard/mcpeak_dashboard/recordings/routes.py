"""Browsing and exporting recordings."""

import posixpath
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from fastapi.responses import StreamingResponse

from mcpeak.export.mock import mock_from_recording
from mcpeak.export.suite import suite_from_recording
from mcpeak.files import write_json
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.pages import InFolder, RowId, attachment, redirect, render, url
from mcpeak_dashboard.recordings.details import detail_of
from mcpeak_dashboard.recordings.listing import listed
from mcpeak_dashboard.recordings.timeline import (
    Filters,
    cause_of,
    group_of,
    page_of,
    page_showing,
)
from mcpeak_recorder import Recording, Routes, har_chunks
from mcpeak_recorder.base.errors import UserError

HAR_ENTRIES_A_CHUNK = 16

router = APIRouter(prefix="/recordings")


async def _filters(search: str = "", host: str = "", method: str = "", status: str = "") -> Filters:
    return Filters(search.strip(), host, method, status)


Filtered = Annotated[Filters, Depends(_filters)]
Seconds = Annotated[float, Query(ge=0, allow_inf_nan=False)]


@router.get("")
def index(request: Request, folder: InFolder) -> Response:
    recordings = [listed(file) for file in folder.find("recording")]
    return render(request, "recordings/index.html", recordings=recordings)


@router.get("/view")
def view(
    request: Request,
    folder: InFolder,
    file: str,
    filters: Filtered,
    call: RowId | None = None,
    http: RowId | None = None,
    identity: str = "",
    newly_hidden: RowId | None = None,
) -> Response:
    """The whole page, or the one pane that htmx asks for."""
    pane = request.headers.get("hx-target", "").partition("#")[2]
    revision = folder.revision(file)
    with folder.recording(file) as recording:
        if was_replaced := identity not in ("", recording.identity):
            if pane:
                return redirect(request, _address(file, filters, identity))
            call = http = None
        context = _context(folder, recording, filters)
        if pane == "timeline":
            page = page_of(recording, filters)
            return render(request, "recordings/timeline.html", page=page, **context)
        detail = detail_of(folder, recording, context["file"], call, http)
        if pane == "dialogs" and http:
            return render(request, "recordings/call_dialog.html", detail=detail, **context)
        if pane == "detail":
            return render(request, "recordings/detail.html", detail=detail, **context)
        context |= {
            "revision": revision,
            "was_replaced": was_replaced,
            "newly_hidden": newly_hidden,
        }
        page = page_showing(recording, filters, call, http)
        return render(request, "recordings/view.html", page=page, detail=detail, **context)


@router.get("/follow")
def follow(
    request: Request,
    folder: InFolder,
    file: str,
    filters: Filtered,
    identity: str,
    revision: str,
    was_growing: bool = False,
) -> Response:
    """What has become of a recording since an open page last asked."""
    if (latest := folder.revision(file)) == revision:
        return Response(status_code=204)
    asked: dict[str, Any] = {"revision": latest, "identity": identity}
    try:
        recording = folder.recording(file)
    except UserError as error:
        return render(request, "recordings/gone.html", file=file, problem=error.message, **asked)
    with recording:
        if recording.identity != identity:
            return redirect(request, _address(file, filters, identity))
        if was_growing and not recording.in_progress:
            return Response(headers={"HX-Refresh": "true"})
        context = _context(folder, recording, filters) | asked
    return render(request, "recordings/grown.html", **context)


@router.get("/timeline")
def timeline(
    request: Request,
    folder: InFolder,
    file: str,
    filters: Filtered,
    identity: str = "",
    after: RowId = 0,
    scale: Seconds = 0,
    only_groups: bool = False,
) -> Response:
    """A later page, or one that is drawn again while the recording grows."""
    template = "recordings/groups.html" if only_groups else "recordings/timeline.html"
    with folder.recording(file, identity) as recording:
        context = _context(folder, recording, filters)
        page = page_of(recording, filters, after)
        return render(request, template, page=page, scale=scale, **context)


@router.get("/group")
def group(
    request: Request,
    folder: InFolder,
    file: str,
    filters: Filtered,
    call: RowId,
    after: RowId,
    scale: Seconds,
    identity: str = "",
) -> Response:
    """More of the HTTP calls that one interaction caused."""
    with folder.recording(file, identity) as recording:
        more = group_of(recording, cause_of(recording, call), filters.search, after)
        context = _context(folder, recording, filters)
        return render(request, "recordings/group.html", group=more, scale=scale, **context)


@router.get("/har")
def har(folder: InFolder, file: str) -> Response:
    def chunks(recording: Recording) -> Iterator[bytes]:
        with recording:
            entries = har_chunks(recording)
            # Each chunk costs a hop between threads.
            while batch := b"".join(islice(entries, HAR_ENTRIES_A_CHUNK)):
                yield batch

    headers = attachment(f"{posixpath.basename(stem_of(file))}.har")
    return StreamingResponse(chunks(folder.recording(file)), 200, headers, "application/json")


@router.post("/export")
def export(
    request: Request,
    folder: InFolder,
    file: Annotated[str, Form()],
    kind: Annotated[Literal["suite", "mock"], Form()],
) -> Response:
    with folder.recording(file) as recording:
        exported = (suite_from_recording if kind == "suite" else mock_from_recording)(recording)
    name = folder.unused_name(stem_of(file), f".{kind}.json")
    write_json(folder.path(name), exported.document)
    return render(
        request, "recordings/exported.html", file=file, kind=kind, name=name, exported=exported
    )


def _address(file: str, filters: Filters, identity: str) -> str:
    return url("recordings/view", file=file, identity=identity, **filters.given())


def _context(folder: Folder, recording: Recording, filters: Filters) -> dict[str, Any]:
    return {
        "file": folder.name(Path(recording.path)),
        "identity": recording.identity,
        "routes": Routes(recording),
        "origin": recording.origin,
        "server": recording.server,
        "in_progress": recording.in_progress,
        "counts": recording.counts(),
        "filters": filters,
    }
