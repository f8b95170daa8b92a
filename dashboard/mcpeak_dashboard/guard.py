"""Only the person who started the dashboard may use it, and only from its own pages."""

import secrets
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcpeak_dashboard.pages import render

COOKIE = "mcpeak"
LOOPBACK_NAMES = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; media-src data:; connect-src 'self'; form-action 'self'; "
    "base-uri 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Access(NamedTuple):
    """The secrets of one start of the dashboard."""

    token: str
    single_use_token: str
    base: str
    """The path that every page lies under. Browsers send a cookie to each port of a host, but
    only with its own path, which other servers on loopback cannot guess."""


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access
        self._single_use_token = access.single_use_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers["Cache-Control"] = "no-cache" if is_static else "no-store"
            await send(message)

        request = Request(scope)
        is_static = scope["path"].startswith("/static/")
        handler: ASGIApp | None = _refuse_strangers(request)
        if handler is None and not is_static:
            handler = self._ask_for_token(request)
            scope = {**scope, "root_path": self._access.base.removesuffix("/")}
        return await (handler or self._app)(scope, receive, send_with_headers)

    def _ask_for_token(self, request: Request) -> Response | None:
        """None for a request that is signed in."""
        token, base = self._access.token, self._access.base
        offered = request.query_params.get("token")
        if self._single_use_token and _is_same(offered, self._single_use_token):
            offered, self._single_use_token = token, ""
        if _is_same(offered, token):
            return self._sign_in(request)
        is_inside = _is_same(request.scope["path"][: len(base)], base)
        if is_inside and _is_same(request.cookies.get(COOKIE), token):
            return None
        return render(request, "locked.html", status=401)

    def _sign_in(self, request: Request) -> Response:
        base = self._access.base
        page = request.url.path.removeprefix(base).removeprefix("/")
        address = request.url.remove_query_params("token").replace(path=base + page)
        response = RedirectResponse(address, 303)
        response.set_cookie(COOKIE, self._access.token, path=base, httponly=True, samesite="lax")
        return response


def _refuse_strangers(request: Request) -> Response | None:
    # A forwarded port differs from the one we listen on, so only the name is checked.
    if request.headers.get("host", "").partition(":")[0] not in LOOPBACK_NAMES:
        return PlainTextResponse("Open the dashboard at 127.0.0.1 or localhost.", 403)
    if _is_foreign(request):
        return PlainTextResponse("The dashboard answers only its own pages.", 403)
    return None


def _is_same(offered: str | None, secret: str) -> bool:
    return secrets.compare_digest((offered or "").encode(), secret.encode())


def _is_foreign(request: Request) -> bool:
    """Another site may link here. Anything else from it is refused, from another port too."""
    own = f"http://{request.headers['host']}"
    follows_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
    from_outside = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
    return request.headers.get("origin", own) != own or (from_outside and not follows_link)
