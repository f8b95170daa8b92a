"""What the pane beside the timeline shows: an interaction, an HTTP call, or the whole recording."""

from typing import Any
from urllib.parse import parse_qsl

from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.marks import rules_by_placeholder
from mcpeak_dashboard.recordings import bodies
from mcpeak_dashboard.recordings.bodies import Part, Preview, Source
from mcpeak_dashboard.recordings.review_routes import current_review
from mcpeak_recorder import Recording, size_of

# The review of a larger one follows the page.
REVIEWED_AT_ONCE_BYTES = 512 << 10
_PLAIN_KEYS = {"content", "isError", "resultType"}


def detail_of(
    folder: Folder, recording: Recording, file: str, call: int | None, http: int | None
) -> dict[str, Any]:
    if http is not None:
        return _http_call(recording, file, http)
    if call is not None:
        return _interaction(recording, file, call)
    is_small = not recording.in_progress and size_of(recording.path) <= REVIEWED_AT_ONCE_BYTES
    review = current_review(folder, file, recording.identity) if is_small else None
    return {"kind": "summary", "review": review}


def _http_call(recording: Recording, file: str, call_id: int) -> dict[str, Any]:
    exchange, hidden = recording.exchange(call_id, body_limit=0), recording.hidden(call_id)
    return {
        "kind": "http",
        "call": recording.http_call(call_id),
        "exchange": exchange,
        "query": parse_qsl(exchange.request.url.partition("?")[2], keep_blank_values=True),
        "hidden": hidden,
        "rules": rules_by_placeholder(hidden),
        "request": _preview(recording, file, "request", call_id),
        "response": _preview(recording, file, "response", call_id),
    }


def _interaction(recording: Recording, file: str, id: int) -> dict[str, Any]:
    call = recording.interaction(id, results=False)
    if not bodies.has_large_answer(recording, id):
        call = recording.interaction(id)
    result = call.result or {}
    has_more = bodies.only_text(result) is not None and bool(result.keys() - _PLAIN_KEYS)
    return {
        "kind": "call",
        "call": call,
        "arguments": _preview(recording, file, "arguments", id),
        "answer": _preview(recording, file, "answer", id),
        "result": _preview(recording, file, "result", id) if has_more else None,
    }


def _preview(recording: Recording, file: str, part: Part, id: int) -> Preview:
    return bodies.preview_of(recording, Source(file, part, id, recording.identity))
