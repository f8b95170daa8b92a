"""How the APIs behind a server have changed, by route."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
lazy from xml.etree import ElementTree

from mcpeak.diff.changes import Change, Severity
from mcpeak.diff.structure import Structure, structure_changes
from mcpeak_recorder import Exchange, Routes, header
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.urls import split_url

STARTING = "(start-up)"
"""Stands for a tool, for the calls outside any operation."""

_READS = ("GET", "HEAD", "OPTIONS")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FEW_CALLS = 3
_MAX_XML_DEPTH = 64


class Route(NamedTuple):
    method: str
    host: str
    path: str

    def __str__(self) -> str:
        return f"{self.method} {self.host}{self.path}"


@dataclass(kw_only=True, slots=True)
class _Answers:
    """What one route gave for the same requests, then and now."""

    old: Structure = field(default_factory=Structure)
    new: Structure = field(default_factory=Structure)


class Apis:
    """Gathers the HTTP calls of the same operations in two recordings."""

    def __init__(self, old: Routes, new: Routes) -> None:
        self._routes = old, new
        self._old_users: dict[Route, set[str]] = defaultdict(set)
        self._new_users: dict[Route, set[str]] = defaultdict(set)
        self._added: dict[Route, set[str]] = defaultdict(set)
        self._dropped: dict[Route, set[str]] = defaultdict(set)
        self._answers: dict[tuple[Route, str, int], _Answers] = defaultdict(_Answers)
        self._endings: dict[tuple[Route, Change], None] = {}

    def add_pair(self, tool: str, old: Sequence[Exchange], new: Sequence[Exchange]) -> None:
        before, after = self.add_alone(tool, old, new)
        for route in after.keys() - before.keys():
            self._added[route].add(tool)
        for route in before.keys() - after.keys():
            self._dropped[route].add(tool)
        for route, calls in before.items():
            for place, (was, now) in enumerate(_aligned(calls, after.get(route, []))):
                # A few calls to `/v1/*` may be to different things; many are to one kind of thing.
                answers = self._answers[route, tool, place if len(calls) <= _FEW_CALLS else -1]
                self._compare(route, was, now, answers)

    def add_alone(
        self, tool: str, old: Sequence[Exchange], new: Sequence[Exchange]
    ) -> tuple[dict[Route, list[Exchange]], dict[Route, list[Exchange]]]:
        """Calls that only show what a tool depends on. Gives them by route."""
        before, after = _by_route(old, self._routes[0]), _by_route(new, self._routes[1])
        for routes, users in ((before, self._old_users), (after, self._new_users)):
            for route in routes:
                users[route].add(tool)
        return before, after

    def changes(self) -> Iterator[Change]:
        yield from self._new_hosts()
        yield from self._new_and_dropped_routes()
        found = dict(self._endings)
        for (route, *_), answers in self._answers.items():
            for change in structure_changes(answers.old, answers.new, ("body",)):
                found[route, change] = None
        for route, change in found:
            yield _about(route, self._old_users[route] | self._new_users[route], change)

    def _compare(self, route: Route, old: Exchange, new: Exchange, answers: _Answers) -> None:
        was, now = _ending(old), _ending(new)
        if was != now:
            severity: Severity = "undecided" if was[0] == now[0] else "breaking"
            message = f"went from {was} to {now}"
            self._endings[route, Change(severity=severity, path="status", message=message)] = None
        if was[0] != now[0] or old.response_not_kept or new.response_not_kept:
            return
        (was, before), (now, after) = _body(old), _body(new)
        if was != now:
            message = f"went from {was} to {now}"
            self._endings[route, Change(severity="breaking", path="body", message=message)] = None
        elif before is not None:
            # An error has other fields than a success, which must not make those look optional.
            if not _ending(old).startswith("2"):
                answers = self._answers[route, _ending(old), 0]
            answers.old.add(before)
            answers.new.add(after)

    def _new_hosts(self) -> Iterator[Change]:
        known = {route.host for route in self._old_users}
        users: dict[str, set[str]] = defaultdict(set)
        for route, tools in self._new_users.items():
            if route.host not in known:
                users[route.host] |= tools
        of_old_operations = {route.host for route in self._added}
        for host, tools in users.items():
            severity: Severity = "breaking" if host in of_old_operations else "undecided"
            yield _about(host, tools, Change(severity=severity, message="is a new host"))

    def _new_and_dropped_routes(self) -> Iterator[Change]:
        for route in sorted(self._added):
            tools = self._added[route]
            if route.method in _READS:
                yield _about(route, tools, Change(severity="compatible", message="is now called"))
            else:
                change = Change(severity="breaking", message="is a write where there was none")
                yield _about(route, tools, change)
        for route in sorted(self._dropped):
            severity: Severity = "compatible" if route.method in _READS else "undecided"
            change = Change(severity=severity, message="is no longer called")
            yield _about(route, self._dropped[route], change)


def _about(subject: object, tools: set[str], change: Change) -> Change:
    return replace(change, area="api", subject=str(subject), tools=sorted(tools))


def _by_route(calls: Sequence[Exchange], routes: Routes) -> dict[Route, list[Exchange]]:
    found = defaultdict(list)
    for call in calls:
        url = split_url(call.request.url)
        # A local API gets another port in each run.
        host = "localhost" if url.hostname in _LOOPBACK else url.host
        found[Route(call.request.method, host, routes.route(call))].append(call)
    return found


def _aligned(old: list[Exchange], new: list[Exchange]) -> Iterator[tuple[Exchange, Exchange]]:
    """Calls made in parallel come in any order, so equal requests find each other first."""
    if len(old) == 1 or not new:
        # After a retry, the last attempt is the one that counted.
        yield from zip(old, new[-1:], strict=False)
        return
    waiting: dict[object, deque[int]] = defaultdict(deque)
    for index, call in enumerate(new):
        waiting[call.request.url, call.request.body].append(index)
    partners: dict[int, int] = {}
    for index, call in enumerate(old):
        if equal := waiting.get((call.request.url, call.request.body)):
            partners[index] = equal.popleft()
    rest = deque(sorted(index for indexes in waiting.values() for index in indexes))
    for index, call in enumerate(old):
        if index in partners:
            yield call, new[partners[index]]
        elif rest:
            yield call, new[rest.popleft()]


def _ending(call: Exchange) -> str:
    return str(call.response.status) if call.response and call.state == "answered" else "no answer"


def _body(call: Exchange) -> tuple[str, Any]:
    """The kind of the answer's body, and its value where it has a structure."""
    if not (call.response and call.state == "answered" and call.response.body):
        return "nothing", None
    body = call.response.body
    media_type = header(call.response.headers, "content-type").partition(";")[0].strip().lower()
    try:
        if body.lstrip()[:1] in (b"{", b"["):
            return "JSON", jsontext.parse(body)
        if media_type.endswith(("/xml", "+xml")):
            return "XML", _xml_value(ElementTree.fromstring(body))
    except ValueError, SyntaxError:
        return media_type or "text", None
    return media_type or "text", None


def _xml_value(element: ElementTree.Element, depth: int = 0) -> Any:
    """Children are lists whether they repeat or not, and text has no type."""
    value: dict[str, Any] = {name.rpartition("}")[2]: "" for name in element.attrib}
    for child in element if depth < _MAX_XML_DEPTH else ():
        tag = child.tag.rpartition("}")[2]
        if not isinstance(value.get(tag), list):
            value[tag] = []
        value[tag].append(_xml_value(child, depth + 1))
    return value
