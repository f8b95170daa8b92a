"""A recording as lines of text."""

import time
from collections.abc import Iterator

from mcpeak.terminal import shell_join, shorten
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.model import STARTUP, Request, Response
from mcpeak_recorder.store.models import HttpCall, ToolCall
from mcpeak_recorder.store.reader import Recording

_WIDTH = 200
_SHOWN_BODY_BYTES = 1 << 20


def recording_lines(recording: Recording) -> Iterator[str]:
    yield from _heading(recording)
    if startup := recording.http_calls(tool_call=STARTUP):
        yield "HTTP calls" if recording.origin.typescript else "Outside any tool call"
        yield from map(_http_line, startup)
    for call, http_calls in recording.timeline():
        yield _tool_line(call)
        yield from map(_http_line, http_calls)
    if hidden := recording.hidden_totals():
        yield "\nHidden"
        for total in hidden:
            yield f"  {total.times:>6,}  {_hidden(total.place, total.name, total.rule)}"
    if remaining := recording.remaining_urls():
        yield "\nURLs that remain in bodies and answers (check them before you share the file)"
        for urls in remaining:
            yield f"  {urls.times:>6,}  {urls.host}"
            yield from (f"          {shorten(url, _WIDTH)}" for url in urls.examples[:3])


def call_lines(recording: Recording, id: int) -> Iterator[str]:
    call, exchange = recording.http_call(id), recording.exchange(id, _SHOWN_BODY_BYTES)
    if call.tool:
        yield _tool_line(recording.tool_call(call.tool_call)) + "\n"
    yield f"{call.method} {call.url}"
    yield from _message(exchange.request, call.request_size, exchange.request_not_kept)
    if response := exchange.response:
        yield f"\n{exchange.http_version} {response.status} {response.reason}"
        yield from _message(response, call.response_size, exchange.response_not_kept)
    if call.state != "answered":
        yield f"\n{_outcome(call)}"
    if notes := recording.hidden(id):
        yield "\nHidden"
        yield from dict.fromkeys(f"  {_hidden(*note[:3])}" for note in notes)


def _heading(recording: Recording) -> Iterator[str]:
    origin, counts = recording.origin, recording.counts()
    state = "finished" if origin.finished else "unfinished"
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(origin.started_at))
    calls = f"{plural(counts.tool_calls, 'tool call')}, {plural(counts.http_calls, 'HTTP call')}"
    yield f"{recording.path}: {calls}, {when}, {'in progress' if recording.in_progress else state}"
    if origin.typescript:
        yield "Recorded by MCPeak for TypeScript. To replay it, record it again."
    if origin.command:
        yield f"Server: {shell_join(origin.command)}"
    if origin.environment:
        yield f"Variables: {shorten(', '.join(origin.environment), _WIDTH)}"
    yield ""


def _tool_line(call: ToolCall) -> str:
    outcome = "error result" if call.is_error else call.error or ""
    if call.duration is None:
        outcome = "unfinished"
    line = f"{call.tool} {shorten(jsontext.compact(call.arguments), _WIDTH)}"
    line = f"{call.case}: {line}" if call.case else line
    return " ".join((f"{line}  ({shorten(outcome, _WIDTH)})" if outcome else line).splitlines())


def _http_line(call: HttpCall) -> str:
    cost = f"{call.response_size:,} B, {call.duration * 1000:,.0f} ms"
    return f"  #{call.id} {call.method} {shorten(call.url, _WIDTH)} -> {_outcome(call)} ({cost})"


def _outcome(call: HttpCall) -> str:
    if call.state == "answered":
        return str(call.status)
    return f"{call.state}: {call.failure}" if call.failure else call.state


def _hidden(place: str, name: str, rule: str) -> str:
    return f"{place}{' ' + name if name else ''} ({rule} rule)"


def _message(message: Request | Response, size: int, not_kept: str) -> Iterator[str]:
    yield from (f"{name}: {value}" for name, value in message.headers)
    text = message.body.decode(errors="replace").replace("\r\n", "\n")
    if not_kept:
        yield f"\n(body not kept: {not_kept})"
    elif "\0" in text:
        yield f"\n(binary body, {plural(size, 'byte')})"
    elif text:
        rest = size - len(message.body)
        yield f"\n{text}" + (f"… ({plural(rest, 'more byte')})" if rest else "")
