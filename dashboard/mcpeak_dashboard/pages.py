"""Rendering templates, and what every route and template can use."""

import json
from typing import Annotated, Any
from urllib.parse import quote, urlencode

import jinja2
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from markupsafe import Markup
from pydantic import Field

from mcpeak.problems import preview
from mcpeak.terminal import shell_join
from mcpeak_dashboard import wording
from mcpeak_dashboard.answers import blocks_of
from mcpeak_dashboard.assets import STATIC, TEMPLATES
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.marks import brief_url, marked, readable_url
from mcpeak_dashboard.servers import listed_servers
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import format_path
from mcpeak_recorder.base.plural import plural

_ICONS = json.loads((STATIC / "vendor" / "lucide.json").read_bytes())


class Refused(Exception):
    """Ends a request early, with the answer that says why."""

    def __init__(self, response: Response) -> None:
        self.response = response


async def _folder_of(request: Request) -> Folder:
    folder: Folder = request.app.state.folder
    return folder


InFolder = Annotated[Folder, Depends(_folder_of)]
RowId = Annotated[int, Field(ge=0, lt=1 << 62)]


def render(request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
    base = base_of(request)
    screen = request.url.path.removeprefix(base).partition("/")[0]
    shared = {
        "request": request,
        "folder": request.app.state.folder,
        "base": base,
        "screen": screen,
    }
    html = templates.get_template(template).render(shared | context)
    return HTMLResponse(jsontext.to_bytes(html), status)


def redirect(request: Request, address: str) -> Response:
    """Load another page, whether a plain form or htmx sent the request."""
    if is_htmx(request):
        return Response(headers={"HX-Redirect": address})
    return RedirectResponse(base_of(request) + address, 303)


def base_of(request: Request) -> str:
    """What each address in a page is relative to."""
    return f"{request.scope.get('root_path', '')}/"


def attachment(name: str) -> dict[str, str]:
    """The headers that make a response a download."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def is_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def url(path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, doseq=True, errors='replace')}" if given else path


def icon(name: str) -> Markup:
    return Markup(f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">{_ICONS[name]}</svg>')


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
templates.globals.update(url=url, icon=icon, listed_servers=listed_servers)
templates.filters.update(
    ago=wording.ago,
    blocks=blocks_of,
    brief_url=brief_url,
    clipped=wording.clipped,
    compact=jsontext.compact,
    duration=wording.duration,
    json_path=format_path,
    marked=marked,
    plural=plural,
    pretty=jsontext.pretty,
    preview=preview,
    shell_join=shell_join,
    size=wording.size,
    stem=stem_of,
    readable_url=readable_url,
)
