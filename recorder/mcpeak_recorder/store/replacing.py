"""The end of a run that recorded over an earlier recording."""

import logging
import os
import shlex
from typing import NamedTuple

from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.store import files
from mcpeak_recorder.store.merging import Merge, Outage, Suites, Unchanged
from mcpeak_recorder.store.reader import is_recording
from mcpeak_recorder.store.saving import save, scratch_tables
from mcpeak_recorder.store.scrub import scrub_all
from mcpeak_recorder.store.tables import Tables

_log = logging.getLogger(__name__)

_MOST_NAMED = 5


class Saved(NamedTuple):
    """What became of a run's calls."""

    lines: tuple[str, ...] = ()
    set_aside: str = ""
    """Where they are kept, when the recording was left as it was, as after an outage."""


def record_over(
    path: str, new: Tables, redactor: Redactor, suites: Suites, unchanged: Unchanged | None
) -> Saved:
    """For the holder of the lock."""
    aside = path + files.SET_ASIDE
    with scratch_tables(path) as old, scratch_tables() as merged:
        # What the run has shown to be secret may stand in clear in a case that is kept.
        if redactor.generation:
            scrub_all(old, redactor)
            new.set_meta({"numbered": redactor.numbered})
        merge = Merge(old, new, suites)
        outages = merge.outages()
        _log.debug("%d parts of %s stay; %d met an outage", len(merge.kept), path, len(outages))
        target = aside if outages else path
        if merge.kept or unchanged:
            merge.write(merged, unchanged)
            save(merged, target)
        else:
            save(new, target)
    if outages:
        return Saved(_outage_lines(outages, path, aside), aside)
    if os.path.isfile(aside) and is_recording(aside):
        files.remove(aside)
    return Saved(_merge_lines(merge))


def _merge_lines(merge: Merge) -> tuple[str, ...]:
    lines = []
    if merge.unchanged:
        lines.append(f"Left {plural(merge.unchanged, 'unchanged case')} alone.")
    if cases := sum(bool(outline.case) for outline in merge.kept):
        lines.append(f"Kept {plural(cases, 'other case')}.")
    if calls := sum(len(each.interactions) for each in merge.kept if not each.case):
        lines.append(f"Kept {plural(calls, 'earlier call')} from outside any case.")
    if merge.dropped:
        names = _listed([case.id for case in merge.dropped])
        lines.append(f"Dropped {plural(len(merge.dropped), 'case')} that no suite has: {names}.")
    return tuple(lines)


def _outage_lines(outages: list[Outage], path: str, aside: str) -> tuple[str, ...]:
    example = "an error before any call"
    if call := outages[0].call:
        ending = call.failure or (call.response.status if call.response else "no answer")
        example = f"{call.request.method} to {split_url(call.request.url).host}: {ending}"
    places = _listed([outage.case or "the server's own calls" for outage in outages])
    command = shlex.join(["mcpeak", "session", "convert", aside, path, "--force"])
    return (
        f"{path} was not replaced: calls that were answered now fail ({example}), in {places}.",
        f"This run is kept in {aside}. To take it all the same: {command}",
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
