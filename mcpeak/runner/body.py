"""The part of a tool's result that assertions look at."""

from contextlib import suppress
from typing import Any

from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base import jsontext


class NoBody(ValueError):
    """The result is not a single text block."""


def body_of(result: Json) -> Any:
    """The single text block: parsed when it is a JSON object or array, else the text itself."""
    kinds = [block.get("type") for block in result.get("content", ())]
    if kinds != ["text"]:
        raise NoBody(", ".join(map(str, kinds)) or "no content")
    text = result["content"][0]["text"]
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return jsontext.parse(text)
    return text


def text_of(result: Json) -> str:
    """All of a result's content, with other blocks than text named by their type."""
    return "\n".join(
        block["text"] if block["type"] == "text" else f"[{block['type']}]"
        for block in result.get("content", ())
    )
