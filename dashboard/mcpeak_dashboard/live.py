"""What the screens share that are drawn anew as people type: the Python side of `screen.js`.

A page holds the fields of its own view, and sends them back with each request, so tabs do not
disturb each other and a restart loses none. A control named `screen/FIELD` sets one.
"""

from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.datastructures import FormData

from mcpeak.files import MAX_FILE_BYTES, parse_json
from mcpeak_dashboard.pages import render
from mcpeak_recorder.base.errors import UserError

MAX_FORM_FIELDS = 200_000


async def _form(request: Request) -> FormData:
    return await request.form(max_fields=MAX_FORM_FIELDS, max_part_size=MAX_FILE_BYTES)


Posted = Annotated[FormData, Depends(_form)]


def held_fields(form: FormData) -> dict[str, str]:
    """The fields as the page was last given them."""
    fields = parse_json(str(form.get("fields") or "{}"), "The page's state")
    if not isinstance(fields, dict) or not all(isinstance(text, str) for text in fields.values()):
        raise UserError("This page cannot be read.", "Reload it.")
    return fields


def entered_fields(form: FormData) -> dict[str, str]:
    """Those that were set since."""
    entries = ((name.partition("/"), str(text)) for name, text in form.multi_items())
    return {field: text for (owner, _, field), text in entries if owner == "screen"}


def redraw(request: Request, screen: str, **context: Any) -> Response:
    """`focus` and `reveal` are selectors. `dialog` is a template to open; "" closes it."""
    response = render(request, "redraw.html", screen_template=f"{screen}/screen.html", **context)
    response.headers["Entries"] = "refused" if context.get("clashes") else "taken"
    return response
