"""What a person needs to see before committing a recording."""

import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import STARTUP, Headers
from mcpeak_recorder.redaction.sightings import Kind, Sighting, sightings
from mcpeak_recorder.redaction.text import to_bytes
from mcpeak_recorder.redaction.vocabulary import describes, is_carrier, words_of
from mcpeak_recorder.store.files import FilePath
from mcpeak_recorder.store.models import HiddenTotal
from mcpeak_recorder.store.opening import opening
from mcpeak_recorder.store.reader import Recording
from mcpeak_recorder.store.redacting import RedactedView
from mcpeak_recorder.store.tables import Tables

_REMINDER_BYTES = 8 << 20
_CONTENTS = """SELECT CAST(arguments || answer AS BLOB) FROM tool_calls
    UNION ALL SELECT CAST(substr(url, instr(url, '?')) AS BLOB) FROM http_calls
        WHERE instr(url, '?')
    UNION ALL SELECT CAST(body AS BLOB) FROM messages WHERE length(body)"""


@dataclass(kw_only=True, slots=True)
class Remaining:
    """The values of one kind that stayed under one field; for URLs, on one host."""

    name: str
    """Empty for running text."""
    times: int = 0
    values: list[str] = field(default_factory=list)
    """Each distinct one, in the order in which they were met."""
    can_hide_by_name: bool
    http_call: int | None
    """Where the first stands: in this HTTP call, or else in the interaction or the description."""
    interaction: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Review:
    hidden: list[HiddenTotal]
    generated: list[Remaining]
    """Those whose name does not call them an id or a digest come first."""
    emails: list[Remaining]
    urls: list[Remaining]
    still_in_file: list[HiddenTotal]
    """What is hidden only in this view of the file, until `mcpeak session redact` is run."""


class _Text(NamedTuple):
    data: bytes
    interaction: int = STARTUP
    http_call: int | None = None


def review_of(recording: Recording) -> Review:
    groups: dict[Kind, dict[str, Remaining]] = {"generated": {}, "email": {}, "url": {}}
    seen: set[Sighting] = set()
    for text in _texts(recording):
        for each in sightings(text.data):
            if not (group := groups[each.kind].get(each.name)):
                group = groups[each.kind][each.name] = Remaining(
                    name=each.name,
                    can_hide_by_name=each.kind != "url" and _is_specific(each.name),
                    http_call=text.http_call,
                    interaction=text.interaction,
                )
            group.times += 1
            if each not in seen:
                seen.add(each)
                group.values.append(each.value)
    return Review(
        hidden=recording.hidden_totals(-1),
        generated=sorted(groups["generated"].values(), key=lambda each: _is_explained(each.name)),
        emails=list(groups["email"].values()),
        urls=list(groups["url"].values()),
        still_in_file=recording.still_in_file if isinstance(recording, RedactedView) else [],
    )


def reminder(path: FilePath) -> str | None:
    """One line for the end of a run, when the recording holds something that is worth a look."""
    with opening(path) as tables, closing(tables.database):
        what = _first_concern(_contents(tables))
    command = shlex.join(["mcpeak", "session", "show", str(path)])
    return what and f"The recording holds {what}. Before you commit it, run: {command}"


def _contents(tables: Tables) -> Iterator[bytes]:
    rows = tables.database.execute(_CONTENTS)
    while batch := rows.fetchmany(100):
        yield b",\n".join(text for (text,) in batch if b"\0" not in text[:1000])


def _first_concern(texts: Iterator[bytes]) -> str | None:
    """Reads only so much that a long run does not wait for it."""
    size = 0
    for text in texts:
        for each in sightings(text[:_REMINDER_BYTES]):
            if each.kind == "email":
                return "an e-mail address"
            if each.kind == "generated" and not _is_explained(each.name):
                return "a value that looks generated" + (
                    f", under {each.name}" if each.name else ""
                )
            if each.kind == "url" and _has_generated_path(each.value):
                return f"a URL on {each.name} that may be a private link"
        if (size := size + len(text)) > _REMINDER_BYTES:
            return "more than a quick look can cover"
    return None


def _has_generated_path(url: str) -> bool:
    return any(sightings(to_bytes(split_url(url).path.replace("/", " "))))


def _is_explained(name: str) -> bool:
    return describes(name) or not {"next", "page", "cursor"}.isdisjoint(words_of(name))


def _is_specific(name: str) -> bool:
    """Hiding every `value` would take much else along."""
    return bool(words_of(name)) and not is_carrier(name)


def _texts(recording: Recording) -> Iterator[_Text]:
    origin = [recording.origin.command, recording.stand_ins, asdict(recording.server)]
    yield _Text(jsontext.encode(origin))
    for each in recording.all_interactions():
        operation = each.operation
        parts = [operation.name, operation.params, each.result, each.error]
        yield _Text(jsontext.encode([*parts, *map(asdict, each.exchanges)]), each.id)
    for call, exchange in recording.all_exchanges():
        url = split_url(call.url)
        texts = [to_bytes(f"{url.path.replace('/', ' ')} {url.rest}")]
        texts += _header_lines(exchange.request.headers), exchange.request.body
        if response := exchange.response:
            texts += _header_lines(response.headers), response.body
        yield from (_Text(text, call.interaction, call.id) for text in texts if text)


def _header_lines(headers: Headers) -> bytes:
    return to_bytes("".join(f"{name}: {value},\n" for name, value in headers))
