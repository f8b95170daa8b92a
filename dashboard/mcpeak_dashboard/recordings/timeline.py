"""A page of a recording's timeline: interactions, each with the HTTP calls that it caused."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from mcpeak_recorder import STARTUP, HttpCall, Interaction, Recording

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
    """Without a `call`, these are HTTP calls that began outside any interaction."""

    call: Interaction | None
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

    @property
    def is_settled(self) -> bool:
        """Whether it stays as it is while the recording grows."""
        return all(group.call and group.call.duration is not None for group in self.groups)


def page_of(recording: Recording, filters: Filters, after: int = 0) -> Page:
    if _goes_by_http_call(recording, filters):
        return _page_of_http_calls(recording, filters, after)
    calls, following = paged(recording.interactions, PAGE, search=filters.search, after=after)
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
        chosen = recording.http_call(http).interaction if http else call or 0
    first = page_of(recording, filters)
    return page_of(recording, filters, chosen - 1) if first.next and chosen > first.next else first


def group_of(recording: Recording, call: Interaction | None, search: str, after: int = 0) -> Group:
    limit = 2 * PAGE if after else HTTP_CALLS_PER_GROUP
    cause = call.id if call else STARTUP
    calls, following = paged(
        recording.http_calls, limit, interaction=cause, search=search, after=after
    )
    return Group(call, calls, following)


def paged[Listed: (Interaction, HttpCall)](
    list_calls: Callable[..., list[Listed]], size: int, **filters: Any
) -> tuple[list[Listed], int | None]:
    """A page of calls and, if another follows, the id after which that starts."""
    calls = list_calls(**filters, limit=size + 1)
    return calls[:size], calls[size - 1].id if len(calls) > size else None


def cause_of(recording: Recording, interaction: int) -> Interaction | None:
    """Without its result, which may be large."""
    return None if interaction == STARTUP else recording.interaction(interaction, results=False)


def _goes_by_http_call(recording: Recording, filters: Filters) -> bool:
    return bool(filters.host or filters.method or filters.status or recording.origin.typescript)


def _page_of_http_calls(recording: Recording, filters: Filters, after: int) -> Page:
    calls, following = paged(recording.http_calls, PAGE, **filters.given(), after=after)
    groups = [
        Group(cause_of(recording, interaction), list(caused))
        for interaction, caused in groupby(calls, lambda call: call.interaction)
    ]
    return Page(groups, after, following)
