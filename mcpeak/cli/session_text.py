"""A recording as lines of text: first its review, then its calls."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mcpeak.terminal import shell_join, shorten
from mcpeak_recorder import (
    CALL_TOOL,
    STARTUP,
    HiddenTotal,
    HttpCall,
    Interaction,
    Recording,
    Remaining,
    Request,
    Response,
    Review,
    Routes,
    review_of,
)
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.plural import plural

_WIDTH = 200
_SAMPLE_WIDTH = 60
_SHOWN_URLS = 3
_SHOWN_EMAILS = 5
_SHOWN_BODY_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True, slots=True)
class CallFilter:
    case: str | None = None
    tool: str | None = None
    status: str | None = None
    """A code, a class such as `4xx`, `failed` or `unfinished`."""

    def takes(self, call: HttpCall) -> bool:
        outcome = str(call.status) if call.state == "answered" else call.state
        return self.status in (None, outcome, f"{outcome[0]}xx")


class RecordingText:
    """With `whole`, nothing is shortened. Without, the last line says when something was."""

    def __init__(self, recording: Recording, *, whole: bool = False) -> None:
        self._recording = recording
        self._routes = Routes(recording)
        self._whole = whole
        self._was_cut = False

    def overview(self, chosen: CallFilter) -> Iterator[str]:
        yield from self._heading()
        if chosen == CallFilter():
            yield from self._review(review_of(self._recording))
        yield "\nCalls"
        is_empty = True
        for line in self._calls(chosen):
            is_empty = False
            yield line
        if is_empty:
            yield "  None." if chosen == CallFilter() else "  None match. Leave out a filter."
        yield from self._how_to_see_all()

    def http_call(self, id: int) -> Iterator[str]:
        recording = self._recording
        call = recording.http_call(id)
        exchange = recording.exchange(id, None if self._whole else _SHOWN_BODY_BYTES)
        if call.interaction != STARTUP:
            yield self._operation(recording.interaction(call.interaction, results=False)) + "\n"
        yield f"{call.method} {self._routes.url(call)}"
        yield from self._message(exchange.request, call.request_size, exchange.request_not_kept)
        if response := exchange.response:
            yield f"\n{exchange.http_version} {response.status} {response.reason}"
            yield from self._message(response, call.response_size, exchange.response_not_kept)
        if call.state != "answered":
            yield f"\n{_outcome(call)}"
        if notes := recording.hidden(id):
            yield "\nHidden"
            yield from dict.fromkeys(f"  {_hidden(n.place, n.name, n.rule)}" for n in notes)
        yield from self._how_to_see_all()

    def _heading(self) -> Iterator[str]:
        recording = self._recording
        origin, counts = recording.origin, recording.counts()
        state = "finished" if origin.finished else "unfinished"
        if recording.in_progress:
            state = "in progress"
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(origin.started_at))
        calls = (
            f"{plural(counts.tool_calls, 'tool call')}, {plural(counts.http_calls, 'HTTP call')}"
        )
        yield f"{recording.path}: {calls}, {when}, {state}"
        if origin.typescript:
            yield "Recorded by MCPeak for TypeScript. To replay it, record it again."
        if origin.command:
            yield f"Server: {shell_join(origin.command)}"
        if origin.environment:
            yield f"Variables: {', '.join(origin.environment)}"

    def _review(self, found: Review) -> Iterator[str]:
        redact = shell_join(["mcpeak", "session", "redact", self._recording.path])
        if found.still_in_file:
            yield f"\nStill in the file, and hidden only here. Rotate these, and run: {redact}"
            yield from total_lines(found.still_in_file)
        yield "\nHidden" if found.hidden else "\nNothing was hidden."
        yield from total_lines(found.hidden)
        sections = (
            ("Values that look generated, and stayed", self._fields(found.generated, 1)),
            ("E-mail addresses", self._fields(found.emails, _SHOWN_EMAILS)),
            ("URLs that remain", self._urls(found.urls)),
        )
        for title, lines in sections:
            yield f"\n{title}"
            yield from list(lines) or ["  None."]
        if found.generated or found.emails or found.urls:
            yield f"\nTo hide any of these: {redact} --name FIELD (or --value TEXT)"

    def _fields(self, groups: Sequence[Remaining], shown: int) -> Iterator[str]:
        for group in groups:
            values = [self._short(value, _SAMPLE_WIDTH) for value in self._first(group, shown)]
            where = f"  (#{group.http_call})" if group.http_call else ""
            more = _more(len(group.values) - len(values))
            name = group.name or "(in text)"
            yield f"  {group.times:>6,}  {name}: {', '.join(values)}{more and ' ' + more}{where}"

    def _urls(self, groups: Sequence[Remaining]) -> Iterator[str]:
        for group in groups:
            yield f"  {group.times:>6,}  {group.name}"
            urls = self._first(group, _SHOWN_URLS)
            yield from (f"          {self._short(url, _WIDTH)}" for url in urls)
            if more := _more(len(group.values) - len(urls)):
                yield f"          {more}"

    def _calls(self, chosen: CallFilter) -> Iterator[str]:
        recording = self._recording
        startup = list(filter(chosen.takes, recording.http_calls(interaction=STARTUP)))
        if startup and not (chosen.case or chosen.tool):
            yield "HTTP calls" if recording.origin.typescript else "Outside any tool call"
            yield from map(self._http_line, startup)
        for interaction, caused in recording.outline(case=chosen.case, name=chosen.tool):
            if (calls := list(filter(chosen.takes, caused))) or not chosen.status:
                yield self._operation(interaction)
                yield from map(self._http_line, calls)

    def _operation(self, interaction: Interaction) -> str:
        operation = interaction.operation
        outcome = "error result" if interaction.is_error else interaction.error or ""
        if interaction.duration is None:
            outcome = "unfinished"
        words = [
            f"{interaction.case}:" if interaction.case else "",
            "" if operation.method == CALL_TOOL else operation.method,
            operation.name,
            self._short(jsontext.compact(operation.params), _WIDTH),
            f" ({self._short(outcome, _WIDTH)})" if outcome else "",
        ]
        return " ".join(" ".join(filter(None, words)).splitlines())

    def _http_line(self, call: HttpCall) -> str:
        url = self._short(self._routes.url(call), _WIDTH)
        cost = f"{call.response_size:,} B, {call.duration * 1000:,.0f} ms"
        doubt = ", may belong to another call" if call.link_uncertain else ""
        return f"  #{call.id} {call.method} {url} -> {_outcome(call)} ({cost}{doubt})"

    def _message(self, message: Request | Response, size: int, not_kept: str) -> Iterator[str]:
        yield from (f"{name}: {value}" for name, value in message.headers)
        text = message.body.decode(errors="replace").replace("\r\n", "\n")
        if not_kept:
            yield f"\n(body not kept: {not_kept})"
        elif "\0" in text:
            yield f"\n(binary body, {plural(size, 'byte')})"
        elif (rest := size - len(message.body)) > 0:
            self._was_cut = True
            yield f"\n{text}… ({plural(rest, 'more byte')})"
        elif text:
            yield f"\n{text}"

    def _first(self, group: Remaining, count: int) -> list[str]:
        if self._whole or len(group.values) <= count:
            return group.values
        self._was_cut = True
        return group.values[:count]

    def _short(self, text: str, width: int) -> str:
        shown = text if self._whole else shorten(text, width)
        self._was_cut |= shown != text
        return shown

    def _how_to_see_all(self) -> Iterator[str]:
        if self._was_cut:
            yield "\nSome of this is shortened. Add --all to see it whole."


def total_lines(totals: Iterable[HiddenTotal]) -> Iterator[str]:
    return (f"  {each.times:>6,}  {_hidden(each.place, each.name, each.rule)}" for each in totals)


def _more(count: int) -> str:
    return f"and {count:,} more" if count else ""


def _outcome(call: HttpCall) -> str:
    if call.state == "answered":
        return str(call.status)
    return f"{call.state}: {call.failure}" if call.failure else call.state


def _hidden(place: str, name: str, rule: str) -> str:
    return f"{place}{' ' + name if name else ''} ({rule} rule)"
