"""The parts of a body that load on demand: branches of its tree, pictures, and its raw form."""

import mimetypes
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from mcpeak_dashboard.answers import PICTURE_TYPES
from mcpeak_dashboard.pages import InFolder, RowId, attachment, render
from mcpeak_dashboard.recordings import bodies
from mcpeak_dashboard.recordings.bodies import Part, Source
from mcpeak_dashboard.recordings.tree import tree_of
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

router = APIRouter(prefix="/bodies/{part}/{id}")


async def _source(recording: str, part: Part, id: RowId, identity: str = "") -> Source:
    return Source(recording, part, id, identity)


Asked = Annotated[Source, Depends(_source)]


@router.get("/tree")
def branch(
    request: Request,
    folder: InFolder,
    source: Asked,
    at: str = "",
    offset: RowId = 0,
    pick: bool = False,
) -> Response:
    """The rows under the path `at`; without one, the whole tree."""
    document = bodies.load_value(folder, source)
    if isinstance(document, str):
        raise UserError("This body cannot be shown as a tree.", "Download it to read it whole.")
    try:
        node = tree_of(document, tuple(jsontext.parse(at or "[]")), offset)
    except LookupError, TypeError, ValueError:
        raise UserError("This body has no such part.", "Reload the page.") from None
    with folder.recording(source.recording, source.identity) as recording:
        view = {"source": source, "rules": bodies.rules_of(recording, source), "pick": pick}
    return render(request, "body_branch.html", view=view, node=node, whole=not at)


@router.get("/raw")
def raw(request: Request, folder: InFolder, source: Asked) -> Response:
    with folder.recording(source.recording, source.identity) as recording:
        body = bodies.read_body(recording, source, bodies.PREVIEW_BYTES)
    if (text := body.text()) is None:
        text, shown = body.hex_dump(), min(body.size, bodies.DUMPED_BYTES)
    else:
        shown = len(body.data)
    return render(request, "body_raw.html", text=text, shown=shown, size=body.size)


@router.get("/picture")
def picture(folder: InFolder, source: Asked, index: int = 0) -> Response:
    with folder.recording(source.recording, source.identity) as recording:
        if source.part == "answer":
            body = bodies.answer_pictures(recording, source.id).get(index)
        else:
            body = bodies.read_body(recording, source)
    if not body or body.media_type not in PICTURE_TYPES:
        raise UserError("This body is not a picture.", "Download it instead.")
    return Response(body.data, media_type=body.media_type)


@router.get("/download")
def download(folder: InFolder, source: Asked) -> Response:
    with folder.recording(source.recording, source.identity) as recording:
        body = bodies.read_body(recording, source)
    ending = mimetypes.guess_extension(body.media_type or "text/plain") or ".bin"
    headers = attachment(f"{source.part}-{source.id}{ending}")
    return Response(body.data, media_type="application/octet-stream", headers=headers)
