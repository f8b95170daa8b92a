"""Recorded bodies, and how much of each a page shows."""

import base64
import codecs
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

from mcpeak.protocol.sse import events_in
from mcpeak_dashboard.folder import Folder, stamp
from mcpeak_dashboard.marks import rules_by_placeholder
from mcpeak_dashboard.recordings.timeline import without_answer
from mcpeak_dashboard.tree import Node, tree_of
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import Headers, header
from mcpeak_recorder.store.reader import Recording

PREVIEW_BYTES = 256 << 10
PARSED_ANSWER_BYTES = 8 << 20
SHOWN_CHARACTERS = 20_000
SHOWN_EVENTS = 100
# SVG can carry script, so it is shown as the text that it is.
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")

Part = Literal["request", "response", "arguments", "answer"]


class Source(NamedTuple):
    """`id` is an HTTP call's for a request or a response, and otherwise a tool call's."""

    recording: str
    part: Part
    id: int


class Body(NamedTuple):
    data: bytes
    size: int
    media_type: str = ""
    charset: str = "utf-8"
    not_kept: str = ""

    def text(self) -> str | None:
        """None for binary data. A character cut in half by the preview's end is dropped."""
        decoder = codecs.getincrementaldecoder(self.charset)()
        try:
            text = decoder.decode(self.data, final=len(self.data) == self.size)
        except UnicodeError:
            return None
        return None if "\0" in text else text.removeprefix("\ufeff")


class View(NamedTuple):
    source: Source
    body: Body
    rules: dict[str, str]
    pick: bool
    tree: Node | None = None
    text: str | None = None
    events: tuple[dict[str, str], ...] = ()
    clipped: bool = False
    pictures: tuple[int, ...] = ()


def view(recording: Recording, source: Source, pick: bool = False) -> View:
    """A preview, which costs the same however large the body is."""
    body = read_body(recording, source, PREVIEW_BYTES)
    shown = View(source, body, rules_of(recording, source), pick)
    if source.part == "answer" and not _has_large_answer(recording, source.id):
        shown = shown._replace(pictures=tuple(answer_pictures(recording, source.id)))
    if body.media_type in PICTURE_TYPES:
        return shown._replace(pictures=(0,))
    if (text := body.text()) is None:
        return shown
    whole = len(body.data) == body.size
    is_stream = body.media_type == "text/event-stream"
    if is_stream and (events := tuple(islice(events_in(text), SHOWN_EVENTS + 1))):
        clipped = not whole or len(events) > SHOWN_EVENTS
        return shown._replace(text=text, events=events[:SHOWN_EVENTS], clipped=clipped)
    if whole:
        with suppress(ValueError):
            return shown._replace(tree=tree_of(jsontext.parse(text)), text=text)
    clipped = not whole or len(text) > SHOWN_CHARACTERS
    return shown._replace(text=text[:SHOWN_CHARACTERS], clipped=clipped)


def load_value(folder: Folder, source: Source) -> Any:
    """The whole body: its JSON value, or else its text. Callers must not change it."""
    with folder.recording(source.recording) as recording:
        # A recording in progress may yet hide more, and its file does not show that it has.
        version = stamp(recording.path) if recording.origin.finished else object()
    return _value_at(folder, source, version)


def read_body(recording: Recording, source: Source, limit: int | None = None) -> Body:
    if source.part == "arguments":
        return _json_body(without_answer(recording, source.id).arguments, limit)
    if source.part == "answer":
        if limit and _has_large_answer(recording, source.id):
            return Body(*recording.answer_start(source.id, limit))
        return _json_body(_answer_value(recording.tool_call(source.id).answer or {}), limit)
    summary, exchange = recording.http_call(source.id), recording.exchange(source.id, limit)
    if source.part == "request":
        sent = exchange.request
        return _http_body(sent.headers, sent.body, summary.request_size, exchange.request_not_kept)
    if not (got := exchange.response):
        return Body(b"", 0)
    return _http_body(got.headers, got.body, summary.response_size, exchange.response_not_kept)


def rules_of(recording: Recording, source: Source) -> dict[str, str]:
    of_tool = source.part in ("arguments", "answer")
    notes = recording.hidden_in_tool_call(source.id) if of_tool else recording.hidden(source.id)
    return rules_by_placeholder(notes)


def answer_pictures(recording: Recording, call_id: int) -> dict[int, Body]:
    """The image blocks of a tool's answer, by position."""
    pictures = {}
    blocks = (recording.tool_call(call_id).answer or {}).get("content")
    for index, block in enumerate(blocks if isinstance(blocks, list) else ()):
        match block:
            case {"type": "image", "mimeType": kind, "data": str(data)} if kind in PICTURE_TYPES:
                with suppress(ValueError):
                    pictures[index] = Body(raw := base64.b64decode(data), len(raw), kind)
    return pictures


# Unfolding a large tree asks for the same body again and again.
@lru_cache(1)
def _value_at(folder: Folder, source: Source, _version: object) -> Any:
    with folder.recording(source.recording) as recording:
        body = read_body(recording, source)
    if body.not_kept or (text := body.text()) is None:
        cause = f"was not kept: {body.not_kept}" if body.not_kept else "is binary"
        raise UserError(f"This body {cause}.", "Choose a call that holds JSON or text.")
    try:
        return jsontext.parse(text)
    except ValueError:
        return text


def _has_large_answer(recording: Recording, call_id: int) -> bool:
    return recording.answer_start(call_id, 0)[1] > PARSED_ANSWER_BYTES


def _json_body(value: Any, limit: int | None) -> Body:
    data = jsontext.to_bytes(value) if isinstance(value, str) else jsontext.encode(value)
    return Body(data[:limit], len(data))


def _answer_value(answer: dict[str, Any]) -> Any:
    match answer.get("content"):
        case [{"type": "text", "text": str(text)}]:
            return text
    return answer


def _http_body(headers: Headers, data: bytes, size: int, not_kept: str) -> Body:
    parsed = Message()
    parsed["Content-Type"] = declared = header(headers, "content-type")
    media_type = parsed.get_content_type() if declared else ""
    try:
        "a".encode(charset := parsed.get_content_charset("utf-8"))
    except LookupError, ValueError:
        charset = "utf-8"
    return Body(data, size, media_type, charset, not_kept)
