"""Results of tool calls."""

from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base import jsontext


def text_result(value: object, is_error: bool = False) -> Json:
    """One text block: a string as the sentence it is, anything else as compact JSON."""
    text = value if isinstance(value, str) else jsontext.compact(value)
    result: Json = {"content": [{"type": "text", "text": text}]}
    if is_error:
        result["isError"] = True
    return result
