"""Only the person who started the dashboard may use it, and only from its own pages."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcpeak_dashboard.pages import render

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, single_use_token: str) -> None:
        self.app = app
        self.token = token
        self.single_use_token = single_use_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers["Cache-Control"] = "no-cache" if _is_static(scope) else "no-store"
            await send(message)

        handler = self._intercept(Request(scope)) or self.app
        return await handler(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        # A forwarded port differs from the one we listen on, so only the name is checked.
        if request.headers.get("host", "").partition(":")[0] not in LOOPBACK_NAMES:
            return PlainTextResponse("Open the dashboard at 127.0.0.1 or localhost.", 403)
        if _is_foreign(request):
            return PlainTextResponse("The dashboard answers only its own pages.", 403)
        offered = request.query_params.get("token")
        if self.single_use_token and _is_same(offered, self.single_use_token):
            offered, self.single_use_token = self.token, ""
        if _is_same(offered, self.token):
            return self._sign_in(request)
        cookie = request.cookies.get(_cookie_name(request))
        if _is_same(cookie, self.token) or _is_static(request.scope):
            return None
        locked = render(request, "locked.html", status=401)
        locked.headers["HX-Refresh"] = "true"
        return locked

    def _sign_in(self, request: Request) -> Response:
        response = RedirectResponse(request.url.remove_query_params("token"), 303)
        response.set_cookie(_cookie_name(request), self.token, httponly=True, samesite="lax")
        return response


def _is_same(offered: str | None, token: str) -> bool:
    return secrets.compare_digest((offered or "").encode(), token.encode())


def _is_foreign(request: Request) -> bool:
    """Another site may link here. Anything else from it is refused, from another port too."""
    own = f"http://{request.headers['host']}"
    follows_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
    from_outside = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
    return request.headers.get("origin", own) != own or (from_outside and not follows_link)


def _is_static(scope: Scope) -> bool:
    return bool(scope["path"].startswith("/static/"))


def _cookie_name(request: Request) -> str:
    # Browsers share cookies between ports, and two dashboards may be open at once.
    return f"mcpeak-{request.scope['server'][1]}"
