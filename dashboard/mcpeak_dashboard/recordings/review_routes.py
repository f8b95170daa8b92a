"""The review before a commit: what was hidden, what stayed, and hiding more for good."""

from functools import lru_cache
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.pages import InFolder, RowId, redirect, render, url
from mcpeak_recorder import Review, Settings, redact_recording, review_of
from mcpeak_recorder.base.errors import UserError

router = APIRouter(prefix="/recordings")


def current_review(folder: Folder, file: str, identity: str) -> Review:
    return _review(folder, file, identity, folder.revision(file), folder.settings())


@router.get("/review")
def show(
    request: Request,
    folder: InFolder,
    file: str,
    identity: str = "",
    part: Literal["", "hidden", "generated", "emails", "urls"] = "",
    group: RowId | None = None,
    offset: RowId = 0,
) -> Response:
    """All of it, or more of one list: of a part's groups, or of one group's values."""
    found = current_review(folder, file, identity)
    asked = {"part": part, "group": group, "offset": offset}
    if part and group is not None and group >= len(getattr(found, part)):
        raise UserError("The recording has changed.", "Reload the page.")
    template = "recordings/review_more.html" if part else "recordings/review.html"
    return render(request, template, 200, review=found, file=file, identity=identity, **asked)


@router.post("/hide")
def hide(
    request: Request,
    folder: InFolder,
    file: Annotated[str, Form()],
    kind: Annotated[Literal["name", "value", "found"], Form()],
    text: Annotated[str, Form()] = "",
) -> Response:
    """`found` is what today's rules find by themselves."""
    folder.release([file])
    names, values = ([text.strip()] if kind == each else [] for each in ("name", "value"))
    hidden = redact_recording(folder.path(file), folder.settings(), names, (), values)
    count = sum(total.times for total in hidden)
    return redirect(request, url("recordings/view", file=file, newly_hidden=count))


# It reads the whole recording.
@lru_cache(4)
def _review(folder: Folder, file: str, identity: str, _revision: str, _rules: Settings) -> Review:
    with folder.recording(file, identity) as recording:
        return review_of(recording)
