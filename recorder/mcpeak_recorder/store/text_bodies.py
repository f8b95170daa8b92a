"""A body as a reviewer can read it, with all that it takes to get the same bytes back."""

import json
import re
from typing import Any

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.store import quick_json
from mcpeak_recorder.store.text_json import OneLine, Slip, Spread, checked, list_of

_KEYS = {"json": object, "layout": dict, "text": list}
_LAYOUT_KEYS = {"indent": str, "spaces": bool, "ascii": bool, "escapes": list, "end": str}
_MAX_DEPTH = 100
_MAX_ESCAPES = 16
_ESCAPE = r"\\u[0-9a-fA-F]{4}|\\/"
_LINE = r"[^\n]*\n|[^\n]+"
_FORM_FIELD = r"[^&]*&|[^&]+"
_JSON_FIELD = r'(?s)(?:"(?:[^"\\]++|\\.)*+"?|[^",{\n])*+[,{\n]?'


def readable(body: bytes) -> str | None:
    """None for a body that is not text in UTF-8."""
    if re.search(rb"[\0-\x08\x0e-\x1a]", body):
        return None
    try:
        return body.decode()
    except UnicodeDecodeError:
        return None


def text_document(text: str) -> dict[str, Any]:
    """JSON as a value, where its spelling can be restored; else pieces that join to the text."""
    if not text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        is_form = re.fullmatch(r"[\w%.\[\]-]+=\S*", text)
        return {"text": re.findall(_FORM_FIELD if is_form else _LINE, text)}
    try:
        value, layout = jsontext.parse(text, max_depth=_MAX_DEPTH), _layout_of(text)
    except ValueError:
        value, layout = None, None
    if layout is not None and _spelled(value, layout) == text:
        return {"json": Spread(value)} | ({"layout": OneLine(layout)} if layout else {})
    is_spread = "\n" in text.strip()
    return {"text": list(filter(None, re.findall(_LINE if is_spread else _JSON_FIELD, text)))}


def text_from(document: Any, at: JsonPath) -> str:
    checked(document, at, _KEYS)
    if ("json" in document) == ("text" in document):
        raise Slip(at, 'one of "json" and "text" belongs here')
    if "text" in document:
        return "".join(list_of(str, document["text"], (*at, "text")))
    if "layout" not in document:
        return _spelled(document["json"], {})
    layout = checked(document["layout"], (*at, "layout"), _LAYOUT_KEYS)
    for escape in layout.get("escapes", ()):
        if not (isinstance(escape, str) and re.fullmatch(_ESCAPE, escape)):
            raise Slip((*at, "layout"), '"escapes" must hold escapes of JSON, such as "\\\\u003c"')
    if len(layout.get("indent", "")) > 8 or len(layout.get("escapes", ())) > _MAX_ESCAPES:
        raise Slip((*at, "layout"), '"indent" or "escapes" is too long')
    return _spelled(document["json"], layout)


def _layout_of(text: str) -> dict[str, Any]:
    """A guess at how the sender's library writes JSON. Empty for the compact spelling."""
    indent = re.match(r"[\[{]\n([ \t]{1,8})", text)
    first_separator = re.match(r'(?s)(?:"(?:[^"\\]++|\\.)*+"|[^",:])*+[,:]( ?)', text)
    escapes = set(filter(None, re.findall(rf"\\\\|({_ESCAPE})", text)))
    beyond_ascii = {escape for escape in escapes if not _unescaped(escape).isascii()}
    is_ascii = bool(beyond_ascii) and text.isascii()
    own = escapes - beyond_ascii if is_ascii else escapes
    layout = {
        "indent": indent[1] if indent else "",
        "spaces": bool(indent or (first_separator and first_separator[1])),
        "ascii": is_ascii,
        "escapes": sorted(each for each in own if _unescaped(each) >= " ")[:_MAX_ESCAPES],
        "end": text[len(text.rstrip()) :],
    }
    return {key: value for key, value in layout.items() if value}


def _spelled(value: Any, layout: dict[str, Any]) -> str:
    text = quick_json.laid_out(value, layout.get("indent", ""), " " if layout.get("spaces") else "")
    for escape in layout.get("escapes", ()):
        text = text.replace(_unescaped(escape), escape)
    if layout.get("ascii") and not text.isascii():
        text = re.sub(r"[^\0-\x7f]+", lambda run: json.dumps(run[0])[1:-1], text)
    return text + str(layout.get("end", ""))


def _unescaped(escape: str) -> str:
    return "/" if escape == "\\/" else chr(int(escape[2:], 16))
