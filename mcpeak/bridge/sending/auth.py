"""A request's auth as headers, query parameters and cookies."""

from mcpeak.adapter import Failure
from mcpeak.bridge.model import Auth, Overrides, Request
from mcpeak.bridge.variables import Scope
from mcpeak.problems import preview
from mcpeak_recorder.base.urls import Login, basic_authorization

Credential = tuple[str, str, str]
"""Its place ("header", "query" or "cookie"), name and value."""


def credentials_for(
    request: Request, overrides: Overrides, scope: Scope, login: Login | None
) -> list[Credential]:
    """The URL's login, then the first alternative that can be met. What a call names is its own."""
    given = {
        name.lower() for name in (*overrides.headers, *overrides.query_params, *overrides.cookies)
    }
    found = []
    if login and "authorization" not in given:
        found.append(("header", "Authorization", login.authorization))
    for alternative in request.auth or ():
        wanted = [auth for auth in alternative if auth.target.lower() not in given]
        if "cookie" in given:
            wanted = [auth for auth in wanted if auth.place != "cookie"]
        try:
            return found + [filled for auth in wanted if (filled := _filled(auth, scope))]
        except Failure:
            if not request.auth_is_optional:
                raise
    return found


def _filled(auth: Auth, scope: Scope) -> Credential | None:
    if auth.place == "unsupported":
        raise Failure(
            "AUTH_UNSUPPORTED",
            f"This request uses {preview(auth.name)} auth, which the bridge cannot produce.",
            "Pass an Authorization header of your own, or null to send none.",
        )
    name, secret = scope.fill(auth.name), scope.fill(auth.secret)
    if auth.place == "basic":
        return "header", "Authorization", basic_authorization(name, secret)
    return (auth.place, name, auth.prefix + secret) if name and secret else None
