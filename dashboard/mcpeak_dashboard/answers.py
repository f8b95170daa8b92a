"""An MCP result as the blocks that a page shows, whether a tool, a resource or a prompt gave it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mcpeak_dashboard.forms.text import Text
from mcpeak_dashboard.wording import clipped
from mcpeak_recorder.base import jsontext

SHOWN_CHARACTERS = 20_000
MAX_MEDIA_CHARACTERS = 8 << 20
# SVG can carry script, so it is shown as the text that it is.
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")
_BASE64 = re.compile(r"[\w+/=\s]*", re.ASCII)
_AUDIO_TYPE = re.compile(r"audio/[\w.+-]+", re.ASCII)


class Block(NamedTuple):
    """It has a text, or else the `data:` address of a picture or a sound."""

    label: str = ""
    text: str = ""
    is_json: bool = False
    picture: str = ""
    sound: str = ""


def blocks_of(result: Any) -> list[Block]:
    if not isinstance(result, dict):
        return [_json_block(result)]
    blocks = list(_content_blocks(result))
    if "structuredContent" in result:
        blocks.append(_json_block(result["structuredContent"], "structuredContent"))
    return blocks or [_json_block(result)]


def _content_blocks(result: dict[str, Any]) -> Iterator[Block]:
    for key in ("content", "contents", "messages"):
        for item in result[key] if isinstance(result.get(key), list) else ():
            match item:
                case {"role": str(role), "content": content}:
                    yield _block(content)._replace(label=role)
                case _:
                    yield _block(item)


def _block(item: Any) -> Block:
    match item:
        case {"type": "resource", "resource": dict(resource)}:
            return _block(resource)
        case {"text": str(text)}:
            return _text_block(text, str(item.get("uri", "")))
        case {"mimeType": str(kind), "data": str(data)} | {
            "mimeType": str(kind),
            "blob": str(data),
        }:
            if len(data) <= MAX_MEDIA_CHARACTERS and _BASE64.fullmatch(data):
                address = f"data:{kind};base64,{data}"
                if kind in PICTURE_TYPES:
                    return Block(kind, picture=address)
                if _AUDIO_TYPE.fullmatch(kind):
                    return Block(kind, sound=address)
    return _json_block(item)


def _text_block(text: str, label: str) -> Block:
    value = Text(text).parsed[0] if len(text) <= SHOWN_CHARACTERS else None
    if isinstance(value, dict | list):
        return _json_block(value, label)
    return Block(label, clipped(text, SHOWN_CHARACTERS))


def _json_block(value: Any, label: str = "") -> Block:
    return Block(label, clipped(jsontext.pretty(value), SHOWN_CHARACTERS), is_json=True)
