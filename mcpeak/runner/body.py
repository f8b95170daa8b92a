"""The parts of a result that assertions look at."""

from contextlib import suppress
from typing import Any

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import leaves

Json = dict[str, Any]

_HOLD_CONTENT = {"content", "structuredContent", "contents", "messages"}


class NoBody(ValueError):
    """The result is not a single text."""


def body_of(result: Json) -> Any:
    """The single text: parsed when it is a JSON object or array, else the text itself.

    A list of tools, resources, prompts or completions is its own body.
    """
    if not result.keys() & _HOLD_CONTENT:
        return result
    blocks = _blocks_of(result)
    kinds = [block["type"] for block in blocks]
    if kinds != ["text"]:
        raise NoBody(", ".join(kinds) or "no content")
    text = blocks[0]["text"]
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return jsontext.parse(text)
    return text


def texts_of(result: Json) -> list[str]:
    """The text of each block and embedded resource. Without blocks, each string of the result."""
    if not (blocks := _blocks_of(result)):
        data = result.get("structuredContent", result)
        return [leaf for _, leaf in leaves(data) if isinstance(leaf, str)]
    holders = (block["resource"] if block["type"] == "resource" else block for block in blocks)
    return [holder["text"] for holder in holders if isinstance(holder.get("text"), str)]


def text_of(result: Json) -> str:
    """All of a result's content, with other blocks than text named by their type."""
    return "\n".join(
        block["text"] if block["type"] == "text" else f"[{block['type']}]"
        for block in _blocks_of(result)
    )


def _blocks_of(result: Json) -> list[Json]:
    """The content of a tool's result, a resource or a prompt, in the form of a tool's."""
    if "content" in result:
        return list(result["content"])
    if "contents" in result:
        return [
            part | {"type": "text" if "text" in part else "blob"} for part in result["contents"]
        ]
    return [message["content"] for message in result.get("messages", ())]
