"""Writing a value as OpenAPI's `style`, `explode`, `allowReserved` and `content` say."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from mcpeak.adapter import Failure
from mcpeak.bridge.model import Style, as_text
from mcpeak.problems import preview
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import leaves

Escape = Callable[[str], str]
Pair = tuple[str, str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
# The other reserved characters would end the value, or are not allowed in a query.
_RESERVED = ":/?@!$'()*,;=%"
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_JSON_TYPE = re.compile(r"[^;]*[/+-]json\s*(;.*)?")
_LINE_STARTS = {"application/jsonl": "", "application/x-ndjson": "", "application/json-seq": "\x1e"}


def in_query(name: str, value: Any, style: Style) -> list[Pair]:
    """Percent-encoded, as for a query or a form."""
    escape = _escape_unreserved if style.allow_reserved else partial(quote, safe="")
    return [(quote(key, ""), text) for key, text in _spread(name, value, style, escape)]


def in_multipart(name: str, value: Any, style: Style) -> list[Pair]:
    return _spread(name, value, style, str)


def in_cookie(name: str, value: Any, style: Style) -> list[Pair]:
    return _spread(name, value, style, str if style.name == "cookie" else partial(quote, safe=""))


def in_header(name: str, value: Any, style: Style) -> str:
    return _joined(name, _unnamed(name, value, style, str), ",")


def in_path(name: str, value: Any, style: Style) -> str:
    """Always one segment, so that a value cannot lead to another endpoint."""
    escape = partial(quote, safe="@:")
    if style.name == "matrix":
        pairs = _spread(name, value, style, escape)
        return "".join(f";{escape(key)}{text and '='}{text}" for key, text in pairs)
    texts = _unnamed(name, value, style, escape)
    if style.name == "label" and texts:
        return "." + _joined(name, texts, ".")
    return ",".join(texts)


def as_media(name: str, value: Any, media_type: str) -> str:
    """A string that is a JSON object or list already is not quoted again."""
    start = _LINE_STARTS.get(media_type.partition(";")[0])
    if start is not None and not isinstance(value, str):
        return "".join(f"{start}{jsontext.compact(item)}\n" for item in items_of(value))
    if _JSON_TYPE.fullmatch(media_type):
        return value if is_json_text(value) else jsontext.compact(value)
    if media_type and isinstance(value, dict | list):
        raise _unwritable(name, f"it is sent as {media_type}")
    return as_text(value)


def is_json_text(value: Any) -> bool:
    with suppress(ValueError):
        return isinstance(value, str) and isinstance(jsontext.parse(value), dict | list)
    return False


def items_of(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _spread(name: str, value: Any, style: Style, escape: Escape) -> list[Pair]:
    """The names are left for the caller to escape."""
    if value is None:
        return []
    if style.media_type is not None:
        return [(name, escape(as_media(name, value, style.media_type)))]
    if style.name == "deepObject":
        return [(key, escape(text)) for key, text in _bracketed(name, value)]
    if style.explode:
        members = value.items() if isinstance(value, dict) else [(name, value)]
        return [
            (key, escape(_scalar(name, item, style)))
            for key, member in members
            for item in items_of(member)
        ]
    if isinstance(value, dict):
        value = [part for member in value.items() if member[1] is not None for part in member]
    texts = [escape(_scalar(name, item, style)) for item in items_of(value)]
    delimiter = escape(_DELIMITERS[style.name]) if style.name in _DELIMITERS else ","
    if not isinstance(value, list):
        # The caller has joined the items already.
        return [(name, texts[0].replace(escape(","), ","))]
    return [(name, _joined(name, texts, delimiter))] if texts else []


def _unnamed(name: str, value: Any, style: Style, escape: Escape) -> list[str]:
    pairs = _spread(name, value, style, escape)
    if style.explode and style.media_type is None and isinstance(value, dict):
        return [f"{escape(key)}={text}" for key, text in pairs]
    return [text for _, text in pairs]


def _bracketed(name: str, value: Any) -> Iterator[Pair]:
    """OpenAPI defines one level. Deeper ones go on as in Stripe's API and in PHP: `a[0][b]`."""
    for path, leaf in leaves(value):
        if not isinstance(leaf, dict | list | None):
            yield name + "".join(f"[{step}]" for step in path), as_text(leaf)


def _scalar(name: str, value: Any, style: Style) -> str:
    if isinstance(value, dict | list):
        raise _unwritable(name, f"its style, {style.name}, has no way to write nested values")
    return as_text(value)


def _joined(name: str, texts: list[str], delimiter: str) -> str:
    if len(texts) > 1 and any(delimiter in text for text in texts):
        raise _unwritable(name, f"an item holds {preview(delimiter)}, which separates its items")
    return delimiter.join(texts)


def _escape_unreserved(text: str) -> str:
    return _LONE_PERCENT.sub("%25", quote(text, _RESERVED))


def _unwritable(name: str, reason: str) -> Failure:
    return Failure(
        "INVALID_REQUEST",
        f"Cannot send {preview(name)}: {reason}.",
        "Give it as one string, written as the API expects it.",
    )
