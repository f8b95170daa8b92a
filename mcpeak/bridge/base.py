"""Giving every collection a base URL and a place for the token, and finding its origins."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.model import BASE, BASE_NAMES, TOKEN, Collection, Request, bearer
from mcpeak.bridge.variables import REFERENCE, Layer, Scope

_BEARER = re.compile(rf"(?i:bearer) {REFERENCE.pattern}")


def with_base(collection: Collection) -> Collection:
    """Where no request uses the base variable, the commonest host becomes its value."""
    requests = [
        request._replace(url=BASE + request.url) if request.url.startswith("/") else request
        for request in collection.requests
    ]
    roots = Counter(urls.split_root(request.url)[0] for request in requests if request.url)
    variables = dict(collection.values.variables)
    if roots and not any(name in variables or name in "".join(roots) for name in BASE_NAMES):
        variables["baseUrl"] = roots.most_common(1)[0][0]
        requests = [_rebased(request, variables["baseUrl"]) for request in requests]
    values = collection.values._replace(variables=variables)
    return collection._replace(requests=tuple(map(_with_token, requests)), values=values)


def _rebased(request: Request, base: str) -> Request:
    root, path = urls.split_root(request.url)
    return request._replace(url=BASE + path) if root == base else request


def _with_token(request: Request) -> Request:
    """A token, if there is one, goes where auth has no value, or under the base says nothing."""
    if request.auth is None:
        has_own = any(name.lower() == "authorization" for name, _ in request.headers)
        if has_own or not urls.BASE_REFERENCE.match(request.url):
            return request
        return request._replace(auth=((bearer(TOKEN),),), auth_is_optional=True)
    auths = [auth for alternative in request.auth for auth in alternative]
    if len(auths) == 1 and auths[0].place in ("header", "query") and not auths[0].secret:
        return request._replace(auth=((auths[0]._replace(secret=TOKEN),),), auth_is_optional=True)
    return request


def token_variables(collection: Collection, layers: Sequence[Layer]) -> set[str]:
    """A token stands for bearer tokens, and for an API key that is alone or has no value."""
    bearers, keys = set(), set()
    for request in collection.requests:
        texts = [value or "" for name, value in request.headers if name.lower() == "authorization"]
        for auth in (auth for alternative in request.auth or () for auth in alternative):
            texts.append(auth.prefix + auth.secret)
            if auth.place != "basic" and (match := REFERENCE.fullmatch(auth.secret)):
                keys.add(match[1])
        bearers |= {match[1] for match in map(_BEARER.fullmatch, texts) if match}
    unset = {name for name in keys if not any(name in at and at[name].value for at in layers)}
    return {"token"} | bearers | (keys if len(keys - {"token"}) == 1 else unset)


def base_of(layers: Sequence[Layer]) -> str:
    """As written where a credential, or a variable without a value, is part of it."""
    scope = Scope(layers)
    written = next((at["baseUrl"].value or "" for at in layers if "baseUrl" in at), "")
    with suppress(Failure):
        filled = scope.fill(written)
        return filled if scope.origins is None else written
    return written


def origins_of(collection: Collection | None, layers: Sequence[Layer]) -> frozenset[str]:
    """Where the requests go with these variables alone."""
    targets: set[tuple[str, ...]] = {(BASE,)}
    for request in collection.requests if collection else ():
        hosts = [value or "" for name, value in request.headers if name.lower() == "host"]
        targets.add((urls.split_root(request.url)[0], *hosts))
    origins: set[str] = set()
    scope = Scope(layers)
    for target in targets:
        with suppress(Failure):
            root, *hosts = (scope.fill(text).strip() for text in target)
            if origin := urls.origin_of(urls.with_scheme(root)):
                origins |= urls.destinations(origin, hosts)
    return frozenset(origins)
