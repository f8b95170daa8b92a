"""Where the one token of `setup` or `set_config` goes in a collection."""

import re
from collections.abc import Sequence

from mcpeak.bridge import urls
from mcpeak.bridge.model import TOKEN, Collection, Request, bearer, header_values
from mcpeak.bridge.variables import REFERENCE, Layer

_BEARER = re.compile(rf"(?i:bearer) {REFERENCE.pattern}")


def with_token(collection: Collection) -> Collection:
    """It is offered where auth has no value, and under the base where nothing is said."""
    return collection._replace(requests=tuple(map(_with_token, collection.requests)))


def _with_token(request: Request) -> Request:
    if request.auth is None:
        is_under_base = urls.BASE_REFERENCE.match(request.url)
        if is_under_base and not header_values(request.headers, "authorization"):
            return request._replace(auth=((bearer(TOKEN),),), auth_is_optional=True)
    elif len(request.auths) == 1:
        [auth] = request.auths
        if auth.place in ("header", "query", "cookie") and not auth.secret:
            return request._replace(auth=((auth._replace(secret=TOKEN),),), auth_is_optional=True)
    return request


def token_variables(collection: Collection, layers: Sequence[Layer]) -> set[str]:
    """It stands for bearer tokens, and for an API key that is alone or has no value."""
    auths = {auth for request in collection.requests for auth in request.auths}
    texts = {auth.prefix + auth.secret for auth in auths}
    for request in collection.requests:
        texts.update(header_values(request.headers, "authorization"))
    bearers = {match[1] for match in map(_BEARER.fullmatch, texts) if match}
    secrets = (auth.secret for auth in auths if auth.place != "basic")
    keys = {match[1] for match in map(REFERENCE.fullmatch, secrets) if match}
    if len(keys - {"token"}) != 1:
        keys = {key for key in keys if not any(key in at and at[key].value for at in layers)}
    return {"token"} | bearers | keys
