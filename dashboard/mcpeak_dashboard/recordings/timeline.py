"""A page of a recording's timeline: tool calls, each with the HTTP calls that it caused."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from mcpeak_recorder.model import STARTUP
from mcpeak_recorder.store.models import HttpCall, ToolCall
from mcpeak_recorder.store.reader import Recording

PAGE = 15
HTTP_CALLS_PER_GROUP = 3


class Filters(NamedTuple):
    search: str = ""
    host: str = ""
    method: str = ""
    status: str = ""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value}


class Group(NamedTuple):
    """Without a `call`, these are HTTP calls that began outside any tool call."""

    call: ToolCall | None
    http_calls: list[HttpCall]
    next: int | None = None


class Page(NamedTuple):
    """`after` and `next` are the ids after which this page and the following one start."""

    groups: list[Group]
    after: int
    next: int | None

    @property
    def longest(self) -> float:
        calls = (call for group in self.groups for call in (group.call, *group.http_calls) if call)
        return max((call.duration or 0 for call in calls), default=0)


def page_of(recording: Recording, filters: Filters, after: int = 0) -> Page:
    if _goes_by_http_call(recording, filters):
        return _page_of_http_calls(recording, filters, after)
    calls, following = paged(recording.tool_calls, PAGE, search=filters.search, after=after)
    groups = [group_of(recording, call, filters.search) for call in calls]
    if not after and (outside := group_of(recording, None, filters.search)).http_calls:
        groups.insert(0, outside)
    return Page(groups, after, following)


def page_showing(
    recording: Recording, filters: Filters, call: int | None, http: int | None
) -> Page:
    """The first page, or one that starts at the chosen call if that comes later."""
    if _goes_by_http_call(recording, filters):
        chosen = http or 0
    else:
        chosen = recording.http_call(http).tool_call if http else call or 0
    first = page_of(recording, filters)
    return page_of(recording, filters, chosen - 1) if first.next and chosen > first.next else first


def group_of(recording: Recording, call: ToolCall | None, search: str, after: int = 0) -> Group:
    limit = 2 * PAGE if after else HTTP_CALLS_PER_GROUP
    cause = call.id if call else STARTUP
    return Group(
        call, *paged(recording.http_calls, limit, tool_call=cause, search=search, after=after)
    )


def paged[Call: (ToolCall, HttpCall)](
    list_calls: Callable[..., list[Call]], size: int, **filters: Any
) -> tuple[list[Call], int | None]:
    """A page of calls and, if another follows, the id after which that starts."""
    calls = list_calls(**filters, limit=size + 1)
    return calls[:size], calls[size - 1].id if len(calls) > size else None


def without_answer(recording: Recording, call_id: int) -> ToolCall:
    """Spares reading an answer, which may be large. An unknown id gets the reader's error."""
    found = recording.tool_calls(after=call_id - 1, before=call_id + 1)
    return found[0] if found else recording.tool_call(call_id)


def _goes_by_http_call(recording: Recording, filters: Filters) -> bool:
    return bool(filters.host or filters.method or filters.status or recording.origin.typescript)


def _page_of_http_calls(recording: Recording, filters: Filters, after: int) -> Page:
    calls, following = paged(recording.http_calls, PAGE, **filters.given(), after=after)
    groups = [
        Group(without_answer(recording, call_id) if call_id else None, list(caused))
        for call_id, caused in groupby(calls, lambda call: call.tool_call)
    ]
    return Page(groups, after, following)
