"""Redaction works on bytes. These take any text there and back, lone surrogates included."""

import json
import sys
from typing import Any

from mcpeak_recorder.redaction.patterns import lazy

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str)
_DECODER = json.JSONDecoder(
    parse_constant=lambda name: sys.float_info.max * (-1 if name.startswith("-") else 1)
)
# Not TOML's `[section]`, Python's docstring or printed dict, or YAML that begins with `id:`.
_JSON_START = lazy(
    rb'(?s)(?:\xef\xbb\xbf)?\s{0,999}+(?:[\[\s]{0,999}+(?:"(?!"")|\{\s{0,999}+["}]|\Z)'
    rb"|\[[\[\s]{0,999}+(?:[\[\]]|(?:[-0-9.eE+]{1,99}+|true|false|null)\s{0,999}+[,\]])"
    rb'|(?=data:|event:|id:).{0,4096}?data: ?[{\["])'
)
_INSIDE_STRING = lazy(rb'(?s)(?>[^"\\]++|\\.)*+')


def to_bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def json_bytes(value: object) -> bytes:
    return _ENCODER.encode(value).encode(errors="backslashreplace")


def parse_json(text: str) -> Any:
    """A number too large for a float, such as `1e400`, comes back as the largest one."""
    return _DECODER.decode(text)


def string_end(data: bytes, start: int, end: int) -> int:
    """Where the JSON string that `start` lies in closes, or `end` if it goes on beyond that."""
    inside = _INSIDE_STRING.match(data, start, end)
    return inside.end() if inside else end


def is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except ValueError, RecursionError:
        return False
    return True


def is_json_like(data: bytes) -> bool:
    """JSON, NDJSON or an event stream, whatever the content type says."""
    return bool(_JSON_START.match(data))
