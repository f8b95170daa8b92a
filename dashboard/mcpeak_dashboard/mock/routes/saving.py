"""Saving, downloading and discarding a draft."""

import hashlib
from pathlib import PurePath

from fastapi import APIRouter, Response

from mcpeak.files import MAX_FILE_BYTES, json_bytes, parse_json, write_atomic
from mcpeak.mock.definition import Table
from mcpeak_dashboard.folder import stem_of
from mcpeak_dashboard.mock.draft import Draft
from mcpeak_dashboard.mock.editors import digest_of
from mcpeak_dashboard.mock.routes.visit import Visiting
from mcpeak_dashboard.pages import attachment, redirect, url
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsontext import MAX_DEPTH

router = APIRouter()


@router.post("/save")
def save(visit: Visiting, replacing: str = "", as_copy: bool = False) -> Response:
    """`replacing` is the digest of the file that the user agreed to overwrite."""
    if refusal := visit.refuse_problems("Not saved"):
        return refusal
    draft, data = visit.draft, _file_bytes(visit.draft)
    name = visit.folder.unused_name(stem_of(draft.file), ".mock.json") if as_copy else _name(draft)
    path = visit.folder.path(name)
    name = visit.folder.name(path)
    digest = hashlib.sha256(data).hexdigest()
    if (on_disk := digest_of(path)) not in ("", draft.digest, digest, replacing):
        return visit.draw(dialog="conflict.html", name=name, on_disk=on_disk)
    write_atomic(path, data)
    draft.mark_saved(name, digest)
    if not visit.editor.fields.get("q"):
        visit.editor.found = None
    return visit.draw(toast=f"Saved {name}.")


@router.post("/download")
def prepare_download(visit: Visiting) -> Response:
    return visit.refuse_problems("Not downloaded") or visit.draw(download=True)


@router.get("/download")
def download(visit: Visiting) -> Response:
    headers = attachment(PurePath(_name(visit.draft)).name)
    return Response(_file_bytes(visit.draft), headers=headers, media_type="application/json")


@router.post("/discard")
def discard(visit: Visiting, reopen: bool = False) -> Response:
    visit.editors.discard(visit.editor)
    reopen = reopen and bool(visit.draft.digest) and visit.folder.path(visit.draft.file).exists()
    return redirect(visit.request, url("mock/edit", file=visit.draft.file) if reopen else "mock")


def _name(draft: Draft) -> str:
    name = draft.file.strip()
    if not name:
        raise UserError("The mock has no file name.", "Type one at the top, as in shop.mock.json.")
    if draft.digest or name.endswith(".json"):
        return name
    return f"{name.removesuffix('.mock')}.mock.json"


def _file_bytes(draft: Draft) -> bytes:
    """Only what `mcpeak-mock` can load is written."""
    document = draft.document()
    Table(document).require_valid("The mock")
    data = json_bytes(document)
    if len(data) > MAX_FILE_BYTES:
        message = f"The mock would be over the limit of {MAX_FILE_BYTES >> 20} MB."
        raise UserError(message, "Shorten its largest results.")
    # A result may be within the nesting limit by itself, and past it inside the definition.
    if b"\n" + b"  " * MAX_DEPTH in data:
        parse_json(data.decode(), "The mock")
    return data
