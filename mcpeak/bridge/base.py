"""The base URL, which every collection gets so that one setting can move its requests."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.model import BASE, BASE_NAMES, Collection, Request
from mcpeak.bridge.variables import Layer, Scope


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
    return collection._replace(requests=tuple(requests), values=values)


def _rebased(request: Request, base: str) -> Request:
    root, path = urls.split_root(request.url)
    return request._replace(url=BASE + path) if root == base else request


def base_of(layers: Sequence[Layer]) -> str:
    """As written where a credential, or a variable without a value, is part of it."""
    scope = Scope(layers)
    written = next((at["baseUrl"].value or "" for at in layers if "baseUrl" in at), "")
    with suppress(Failure):
        filled = scope.fill(written)
        return filled if scope.origins is None else written
    return written
