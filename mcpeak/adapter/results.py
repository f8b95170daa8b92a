"""Keeping results small: lists are counted and cut, and bulk goes into files."""

import hashlib
import mimetypes
import re
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from mcpeak import jsontext
from mcpeak.adapter.credentials import Credentials
from mcpeak.adapter.failure import Failure
from mcpeak.adapter.state import State
from mcpeak.files import write_atomic
from mcpeak_recorder.errors import UserError

MAX_ITEMS = 50
MAX_RESULT_BYTES = 32 * 1024
PREVIEW_LENGTH = 500

_TEXT_TYPE = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|javascript|urlencoded)")


class Verbatim(NamedTuple):
    """A field that is passed on as it is, even a list. `media_type` describes its file.

    `text` is the value as JSON, for those who have it: writing it again takes longer than a call.
    """

    value: Any
    media_type: str = ""
    text: bytes = b""


def listing(items: Sequence[Any], offset: int = 0, limit: int = MAX_ITEMS) -> dict[str, Any]:
    """One page of a list. `count` is that of the whole list."""
    end = int(offset + limit)
    page = list(items[int(offset) : end])
    return {"items": page, "count": len(items), "truncated": end < len(items)}


def is_text(media_type: str) -> bool:
    return bool(_TEXT_TYPE.fullmatch(media_type))


class Results:
    def __init__(self, state: State, credentials: Credentials) -> None:
        self._state = state
        self._credentials = credentials

    def success(self, value: Any) -> bytes:
        """Raises ValueError for a value that has no JSON form."""
        # An `ok` of the action's own that is not true must not be lost under ours.
        is_flat = isinstance(value, dict) and value.get("ok", True) is True
        fields = value if is_flat else {"result": value}
        texts = {name: self._field(item) for name, item in fields.items() if name != "ok"}
        size = sum(map(len, texts.values()))
        for name in sorted(texts, key=lambda name: -len(texts[name])):
            if size <= MAX_RESULT_BYTES or len(texts[name]) < 2 * PREVIEW_LENGTH:
                break
            size -= len(texts[name])
            texts[name] = self._set_aside(texts[name])
        members = [b"%s:%s" % (self._json(str(name)), text) for name, text in texts.items()]
        document = b"{%s}" % b",".join([b'"ok":true', *members])
        if len(document) > 2 * MAX_RESULT_BYTES:
            return b'{"ok":true,"result":%s}' % self._set_aside(document)
        return document

    def _field(self, value: Any) -> bytes:
        media_type = ""
        if isinstance(value, Verbatim):
            value, media_type, text = value
            if text and self._credentials.hide(text) == text:
                return text
        elif isinstance(value, (list, tuple)):
            value = listing(value)
        try:
            return self._json(value)
        except ValueError:
            return self._json(self._as_json(value, media_type))

    def _json(self, value: Any) -> bytes:
        return self._credentials.hide_in_json(value)

    def _as_json(self, value: Any, media_type: str) -> Any:
        if isinstance(value, dict):
            return {name: self._as_json(item, "") for name, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._as_json(item, "") for item in value]
        if isinstance(value, (bytes, bytearray)):
            data = self._credentials.hide(bytes(value))
            return self._file(data, media_type or "application/octet-stream")
        if isinstance(value, (date, time)):
            return value.isoformat()
        return str(value) if isinstance(value, (Decimal, UUID, PurePath)) else value

    def _set_aside(self, text: bytes) -> bytes:
        is_string = text.startswith(b'"')
        data = jsontext.to_bytes(jsontext.parse(text)) if is_string else text
        return jsontext.encode(self._file(data, "text/plain" if is_string else "application/json"))

    def _file(self, data: bytes, media_type: str) -> dict[str, Any]:
        # Named by content, so that equal calls give equal results.
        name = hashlib.sha256(data).hexdigest()[:20] + (mimetypes.guess_extension(media_type) or "")
        try:
            path = self._state.make("files").absolute() / name
            if not path.exists():
                write_atomic(path, data, private=True)
        except (OSError, UserError) as error:
            cause = f"The action ran, but its output could not be saved: {error}"
            raise Failure("OUTPUT_LOST", cause) from None
        reference = {"file": str(path), "bytes": len(data), "media_type": media_type}
        if is_text(media_type):
            reference["preview"] = data[:PREVIEW_LENGTH].decode(errors="ignore")
        return reference
