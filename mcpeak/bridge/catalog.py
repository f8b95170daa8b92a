"""Finding requests: by name, index, `METHOD /path` or a search."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.model import Request
from mcpeak.problems import preview, suggest

MAX_CANDIDATES = 20


class Catalog:
    def __init__(self, requests: Sequence[Request]) -> None:
        self.requests = requests
        self._exact = _indexes(map(_names, requests))

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return _indexes({*map(_loosely, (*_names(r), endpoint(r)))} for r in self.requests)

    def search(self, folder: str, method: str, text: str) -> list[int]:
        """The indexes of the requests that pass each filter which is not empty."""
        found = list(enumerate(self.requests))
        if folder:
            wanted = f"/{folder.strip('/')}/".casefold()
            found = [(i, r) for i, r in found if wanted in f"/{'/'.join(r.folder)}/".casefold()]
        if method:
            found = [(i, r) for i, r in found if r.method == method.upper()]
        if text := text.casefold():
            found = [(i, r) for i, r in found if text in _searched_text(r)]
        return [index for index, _ in found]

    def choose(self, name: str | None, index: int | None) -> int:
        if index is not None:
            return self._by_index(int(index), name)
        if name is None:
            raise Failure("INVALID_REQUEST", "Choose a request by `name` or by `index`.")
        found = self._named(name)
        if not found and name.isdecimal() and len(name) < 10:
            return self._by_index(int(name), None)
        if not found:
            nearest = suggest(name, {*self._exact, *map(endpoint, self.requests)})
            cause = f"No request is called {preview(name)}.{nearest}"
            hint = "The list_requests tool shows them all. A path's values go in `path_params`."
            raise Failure("REQUEST_NOT_FOUND", cause, hint)
        if len(found) > 1:
            candidates = "; ".join(self._label(index) for index in found[:MAX_CANDIDATES])
            cause = f"{len(found)} requests fit {preview(name)}: {candidates}."
            raise Failure("AMBIGUOUS_REQUEST", cause, "Choose one by its `index`.")
        return found[0]

    def summary(self, index: int) -> dict[str, Any]:
        request = self.requests[index]
        return {
            "index": index,
            "name": request.name,
            "folder": "/".join(request.folder),
            "method": request.method,
            "path": _path(request),
        }

    def _named(self, name: str) -> list[int]:
        return self._exact.get(name) or self._loose.get(_loosely(name), [])

    def _by_index(self, index: int, name: str | None) -> int:
        if index >= len(self.requests):
            cause = f"There are {len(self.requests)} requests, counted from 0, and no {index}."
            raise Failure("REQUEST_NOT_FOUND", cause)
        if name is not None and index not in self._named(name):
            cause = f"`name` and `index` disagree: that is {self._label(index)}."
            raise Failure("AMBIGUOUS_REQUEST", cause, "Give only one of them.")
        return index

    def _label(self, index: int) -> str:
        request = self.requests[index]
        return f"index {index}, {_full_name(request)} ({endpoint(request)})"


def endpoint(request: Request) -> str:
    return f"{request.method} {_path(request)}"


def _full_name(request: Request) -> str:
    return "/".join((*request.folder, request.name))


def _names(request: Request) -> set[str]:
    return {request.name, _full_name(request)}


def _searched_text(request: Request) -> str:
    return f"{request.name} {endpoint(request)} {request.description}".casefold()


def _indexes(keys_of_each: Iterable[set[str]]) -> dict[str, list[int]]:
    indexes: dict[str, list[int]] = {}
    for index, keys in enumerate(keys_of_each):
        for key in keys:
            indexes.setdefault(key, []).append(index)
    return indexes


def _path(request: Request) -> str:
    return "/" + urls.split_root(request.url)[1].removeprefix("/")


def _loosely(name: str) -> str:
    method, space, path = name.strip().casefold().partition(" /")
    return method.strip() + space + urls.path_shape(f"/{path}")
