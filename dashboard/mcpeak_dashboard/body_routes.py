"""The parts of a body that load on demand: branches of its tree, pictures and the download."""

import mimetypes

from fastapi import APIRouter, Request, Response

from mcpeak_dashboard import bodies
from mcpeak_dashboard.bodies import Part, Source
from mcpeak_dashboard.pages import InFolder, RowId, attachment, render
from mcpeak_dashboard.tree import tree_of
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

router = APIRouter(prefix="/bodies/{part}/{id}")


@router.get("/tree")
def branch(
    request: Request,
    folder: InFolder,
    recording: str,
    part: Part,
    id: RowId,
    at: str = "",
    offset: int = 0,
    pick: bool = False,
) -> Response:
    """The rows under the path `at`; without one, the whole tree."""
    source = Source(recording, part, id)
    document = bodies.load_value(folder, source)
    if isinstance(document, str):
        raise UserError("This body is not valid JSON.", "Download it to read it whole.")
    try:
        node = tree_of(document, tuple(jsontext.parse(at or "[]")), offset)
    except LookupError, TypeError, ValueError:
        raise UserError("This body has no such part.", "Reload the page.") from None
    with folder.recording(recording) as opened:
        view = {"source": source, "rules": bodies.rules_of(opened, source), "pick": pick}
    return render(request, "body_branch.html", view=view, node=node, whole=not at)


@router.get("/picture")
def picture(folder: InFolder, recording: str, part: Part, id: RowId, index: int = 0) -> Response:
    with folder.recording(recording) as opened:
        if part == "answer":
            body = bodies.answer_pictures(opened, id).get(index)
        else:
            body = bodies.read_body(opened, Source(recording, part, id))
    if not body or body.media_type not in bodies.PICTURE_TYPES:
        raise UserError("This body is not a picture.", "Download it instead.")
    return Response(body.data, media_type=body.media_type)


@router.get("/download")
def download(folder: InFolder, recording: str, part: Part, id: RowId) -> Response:
    with folder.recording(recording) as opened:
        body = bodies.read_body(opened, Source(recording, part, id))
    ending = mimetypes.guess_extension(body.media_type or "text/plain") or ".bin"
    headers = attachment(f"{part}-{id}{ending}")
    return Response(body.data, media_type="application/octet-stream", headers=headers)
