"""What the pane beside the timeline shows: a tool call, an HTTP call, or the whole recording."""

from typing import Any
from urllib.parse import parse_qsl

from mcpeak_dashboard import bodies
from mcpeak_dashboard.bodies import Source
from mcpeak_dashboard.marks import rules_by_placeholder
from mcpeak_dashboard.recordings.timeline import without_answer
from mcpeak_recorder.store.reader import Recording

SHOWN_HOSTS = 10


def detail_of(
    recording: Recording, file: str, call: int | None, http: int | None
) -> dict[str, Any]:
    if http is not None:
        return _http_call(recording, file, http)
    if call is not None:
        return _tool_call(recording, file, call)
    urls = recording.remaining_urls(SHOWN_HOSTS + 1)
    return {
        "kind": "summary",
        "hidden": recording.hidden_totals(),
        "urls": urls[:SHOWN_HOSTS],
        "more_urls": len(urls) > SHOWN_HOSTS,
    }


def _http_call(recording: Recording, file: str, call_id: int) -> dict[str, Any]:
    exchange, hidden = recording.exchange(call_id, body_limit=0), recording.hidden(call_id)
    return {
        "kind": "http",
        "call": recording.http_call(call_id),
        "exchange": exchange,
        "query": parse_qsl(exchange.request.url.partition("?")[2], keep_blank_values=True),
        "hidden": hidden,
        "rules": rules_by_placeholder(hidden),
        "request": bodies.view(recording, Source(file, "request", call_id)),
        "response": bodies.view(recording, Source(file, "response", call_id)),
    }


def _tool_call(recording: Recording, file: str, call_id: int) -> dict[str, Any]:
    return {
        "kind": "call",
        "call": without_answer(recording, call_id),
        "arguments": bodies.view(recording, Source(file, "arguments", call_id)),
        "answer": bodies.view(recording, Source(file, "answer", call_id)),
    }
