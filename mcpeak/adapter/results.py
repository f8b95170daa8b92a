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

from mcpeak.adapter.credentials import Credentials
from mcpeak.adapter.failure import Failure
from mcpeak.adapter.state import State
from mcpeak.files import write_atomic
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

MAX_ITEMS = 50
MAX_RESULT_BYTES = 32 * 1024
PREVIEW_LENGTH = 500

_TEXT_TYPE = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|javascript|urlencoded)")


class Verbatim(NamedTuple):
    """A value that is passed on as it is, even a list. `media_type` is that of `bytes`."""

    value: Any
    media_type: str = ""


class JsonText(NamedTuple):
    """A field that is valid JSON already, which is quicker than writing it again."""

    text: bytes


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
        # An `ok` of the action's own that is not true must not be lost under ours.
        is_flat = isinstance(value, dict) and value.get("ok", True) is True
        fields = {"ok": True, **value} if is_flat else {"ok": True, "result": value}
        texts = self._within_limit({name: self._field(item) for name, item in fields.items()})
        members = (self._encode(_key(name)) + b":" + text for name, text in texts.items())
        document = b"{%s}" % b",".join(members)
        if len(document) > 2 * MAX_RESULT_BYTES:
            return b'{"ok":true,"result":%s}' % self._set_aside(document)
        return document

    def _field(self, value: Any) -> bytes:
        if isinstance(value, JsonText):
            return self._credentials.hide_in_json(value.text)
        is_list = isinstance(value, (list, tuple)) and not isinstance(value, Verbatim)
        plain = self._as_json(listing(value) if is_list else value)
        try:
            return self._encode(plain)
        except ValueError:
            raise _lost("its result holds NaN or infinity, which JSON cannot carry.") from None

    def _encode(self, value: Any) -> bytes:
        return self._credentials.hide_in_json(jsontext.encode(value))

    def _as_json(self, value: Any, media_type: str = "") -> Any:
        if isinstance(value, (str, int)) or value is None:
            return value
        if isinstance(value, dict):
            return {_key(name): self._as_json(item) for name, item in value.items()}
        if isinstance(value, Verbatim):
            return self._as_json(*value)
        if isinstance(value, (list, tuple)):
            return [self._as_json(item) for item in value]
        if isinstance(value, (bytes, bytearray)):
            return self._file(self._credentials.hide(bytes(value)), media_type)
        return _scalar(value)

    def _within_limit(self, texts: dict[Any, bytes]) -> dict[Any, bytes]:
        """The largest fields become files, where that makes them smaller."""
        size = sum(map(len, texts.values()))
        for name, text in sorted(texts.items(), key=lambda field: -len(field[1])):
            if size <= MAX_RESULT_BYTES or len(text) < 2 * PREVIEW_LENGTH:
                break
            size -= len(text)
            texts[name] = self._set_aside(text)
        return texts

    def _set_aside(self, text: bytes) -> bytes:
        if text.startswith(b'"'):
            reference = self._file(jsontext.to_bytes(jsontext.parse(text)), "text/plain")
        else:
            reference = self._file(text, "application/json")
        return jsontext.encode(reference)

    def _file(self, data: bytes, media_type: str) -> dict[str, Any]:
        media_type = media_type or "application/octet-stream"
        # Named by content, so that equal calls give equal results.
        name = hashlib.sha256(data).hexdigest()[:20] + (mimetypes.guess_extension(media_type) or "")
        try:
            path = self._state.make("files").absolute() / name
            if not path.exists():
                write_atomic(path, data, private=True)
        except (OSError, UserError) as error:
            raise _lost(f"its output could not be saved: {error}") from None
        reference = {"file": str(path), "bytes": len(data), "media_type": media_type}
        if is_text(media_type):
            reference["preview"] = data[:PREVIEW_LENGTH].decode(errors="ignore")
        return reference


def _key(name: Any) -> str:
    return name if isinstance(name, str) else str(name)


def _scalar(value: Any) -> float | str:
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, (Decimal, UUID, PurePath)):
        return str(value)
    if isinstance(value, float):
        return value
    raise _lost(f"its result holds the type {type(value).__name__}, which JSON cannot carry.")


def _lost(reason: str) -> Failure:
    return Failure("OUTPUT_LOST", f"The action ran, but {reason}")
