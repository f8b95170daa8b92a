"""Recorded bodies, and how much of each a page shows."""

import base64
import codecs
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import batched, islice
from typing import Any, Literal, NamedTuple

from mcpeak.protocol.sse import events_in
from mcpeak_dashboard.answers import PICTURE_TYPES
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.marks import rules_by_placeholder
from mcpeak_dashboard.recordings.tree import Node, tree_of
from mcpeak_recorder import Headers, Recording, header
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.charsets import charset_of
from mcpeak_recorder.base.errors import UserError

PREVIEW_BYTES = 256 << 10
PARSED_ANSWER_BYTES = 8 << 20
SHOWN_CHARACTERS = 20_000
SHOWN_EVENTS = 100
DUMPED_BYTES = 4096

Part = Literal["request", "response", "arguments", "answer", "result"]
"""An `answer` is the one text of a result, or else the whole `result`."""


class Source(NamedTuple):
    """`id` is an HTTP call's for a request or a response, and otherwise an interaction's.

    `identity` is that of the recording in which the id was seen.
    """

    recording: str
    part: Part
    id: int
    identity: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class StoredBody:
    """`data` may be only the start of its `size` bytes."""

    data: bytes
    size: int
    media_type: str = ""
    charset: str = "utf-8"
    not_kept: str = ""

    @property
    def is_whole(self) -> bool:
        return len(self.data) == self.size

    def text(self) -> str | None:
        """None for binary data. A character cut in half by the preview's end is dropped."""
        decoder = codecs.getincrementaldecoder(self.charset)()
        try:
            text = decoder.decode(self.data, final=self.is_whole)
        except UnicodeError:
            return None
        return None if "\0" in text else text.removeprefix("\ufeff")

    def hex_dump(self) -> str:
        lines = []
        for number, row in enumerate(batched(self.data[:DUMPED_BYTES], 16, strict=False)):
            letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
            lines.append(f"{number * 16:04x}  {bytes(row).hex(' '):47}  {letters}")
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True, slots=True)
class Preview:
    source: Source
    body: StoredBody
    rules: dict[str, str]
    pick: bool
    tree: Node | None = None
    text: str | None = None
    events: tuple[dict[str, str], ...] = ()
    clipped: bool = False
    pictures: tuple[int, ...] = ()
    remark: str = ""


def preview_of(recording: Recording, source: Source, pick: bool = False) -> Preview:
    """It costs the same however large the body is."""
    body = read_body(recording, source, PREVIEW_BYTES)
    preview = Preview(source=source, body=body, rules=rules_of(recording, source), pick=pick)
    if source.part == "answer" and not has_large_answer(recording, source.id):
        preview = replace(preview, pictures=tuple(answer_pictures(recording, source.id)))
    if (text := body.text()) is not None:
        return _with_text(preview, text)
    return replace(preview, pictures=(0,)) if body.media_type in PICTURE_TYPES else preview


def load_value(folder: Folder, source: Source) -> Any:
    """The whole body: its JSON value, or else its text. Callers must not change it."""
    return _value_at(folder, source, folder.revision(source.recording))


def read_body(recording: Recording, source: Source, limit: int | None = None) -> StoredBody:
    if source.part == "arguments":
        return _json_body(recording.interaction(source.id, results=False).operation.params, limit)
    if source.part in ("answer", "result"):
        if limit and has_large_answer(recording, source.id):
            data, size = recording.answer_start(source.id, limit)
            return StoredBody(data=data, size=size)
        result = recording.interaction(source.id).result or {}
        text = only_text(result) if source.part == "answer" else None
        return _json_body(result if text is None else text, limit)
    summary, exchange = recording.http_call(source.id), recording.exchange(source.id, limit)
    if source.part == "request":
        sent = exchange.request
        return _http_body(sent.headers, sent.body, summary.request_size, exchange.request_not_kept)
    if not (got := exchange.response):
        return StoredBody(data=b"", size=0)
    return _http_body(got.headers, got.body, summary.response_size, exchange.response_not_kept)


def rules_of(recording: Recording, source: Source) -> dict[str, str]:
    if source.part in ("request", "response"):
        return rules_by_placeholder(recording.hidden(source.id))
    return rules_by_placeholder(recording.hidden_in_tool_call(source.id))


def only_text(result: dict[str, Any]) -> str | None:
    match result:
        case {"content": [{"type": "text", "text": str(text)}]}:
            return text
        case {"contents": [{"text": str(text)}]}:
            return text
    return None


def answer_pictures(recording: Recording, interaction: int) -> dict[int, StoredBody]:
    """The image blocks of a tool's answer, by position."""
    pictures = {}
    blocks = (recording.interaction(interaction).result or {}).get("content")
    for index, block in enumerate(blocks if isinstance(blocks, list) else ()):
        match block:
            case {"type": "image", "mimeType": kind, "data": str(data)} if kind in PICTURE_TYPES:
                # What is not base64 still shows in the answer's tree.
                with suppress(ValueError):
                    raw = base64.b64decode(data)
                    pictures[index] = StoredBody(data=raw, size=len(raw), media_type=kind)
    return pictures


def _with_text(preview: Preview, text: str) -> Preview:
    is_whole = preview.body.is_whole
    is_stream = preview.body.media_type == "text/event-stream"
    if is_stream and (events := tuple(islice(events_in(text), SHOWN_EVENTS + 1))):
        clipped = not is_whole or len(events) > SHOWN_EVENTS
        return replace(preview, text=text, events=events[:SHOWN_EVENTS], clipped=clipped)
    if is_whole:
        try:
            return replace(preview, tree=tree_of(jsontext.parse(text, unique_keys=True)), text=text)
        except ValueError as error:
            if text.lstrip().startswith("{") or "json" in preview.body.media_type:
                preview = replace(preview, remark=f"Shown as it came. As JSON: {error}.")
    clipped = not is_whole or len(text) > SHOWN_CHARACTERS
    return replace(preview, text=text[:SHOWN_CHARACTERS], clipped=clipped)


# Unfolding a large tree asks for the same body again and again.
@lru_cache(1)
def _value_at(folder: Folder, source: Source, _revision: str) -> Any:
    with folder.recording(source.recording, source.identity) as recording:
        body = read_body(recording, source)
    if body.not_kept or (text := body.text()) is None:
        cause = f"was not kept: {body.not_kept}" if body.not_kept else "is binary"
        raise UserError(f"This body {cause}.", "Choose a call that holds JSON or text.")
    try:
        return jsontext.parse(text, unique_keys=True)
    except ValueError:
        return text


def has_large_answer(recording: Recording, interaction: int) -> bool:
    return recording.answer_start(interaction, 0)[1] > PARSED_ANSWER_BYTES


def _json_body(value: Any, limit: int | None) -> StoredBody:
    if isinstance(value, str):
        data = jsontext.to_bytes(value)
        return StoredBody(data=data[:limit], size=len(data))
    data = jsontext.encode(value)
    return StoredBody(data=data[:limit], size=len(data), media_type="application/json")


def _http_body(headers: Headers, data: bytes, size: int, not_kept: str) -> StoredBody:
    declared = header(headers, "content-type")
    return StoredBody(
        data=data,
        size=size,
        media_type=declared.partition(";")[0].strip().lower(),
        charset=charset_of(declared, data),
        not_kept=not_kept,
    )
