"""A request body as named fields, without the order and spacing that carry no meaning."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
lazy from decimal import Decimal
lazy from xml.etree.ElementTree import Element, fromstring

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath, members
from mcpeak_recorder.base.urls import query_pairs
from mcpeak_recorder.redaction.text import is_json_like, to_text

Fields = dict[JsonPath, str]

_MAX_DEPTH = 128
_MAX_PARSED_BYTES = 8 << 20
# Many short fields take far more memory than their body.
_MAX_GROWTH_BYTES = 128 << 20
_BYTES_PER_FIELD = 150
_BYTES_PER_STEP = 8
_LONGEST_PLAIN_EXPONENT = 40
_BOUNDARY = re.compile(r'(?i)boundary=(?:"([^"]+)"|([^\s;]+))')
_PART_NAME = re.compile(r'(?i)\bname="?([^";\r\n]*)')
_XML_THAT_MULTIPLIES = rb"""(?x)
    <!ENTITY | <!ATTLIST
  | xmlns [^\s=<]{0,200}+ (?: [^\s=<] | \s*+=\s*+ (?: "[^"]{200} | '[^']{200} ) )  # a long name
"""


class _TooLargeError(Exception):
    pass


def body_fields(body: bytes, content_type: str) -> Fields:
    """A body that cannot be parsed is one field."""
    parser = _Parser(len(body) * 2 + _MAX_GROWTH_BYTES)
    try:
        parser.add_body(("body",), body, content_type)
    except _TooLargeError:
        return {("body",): to_text(body)}
    return parser.fields


def named[T](parent: JsonPath, pairs: Sequence[tuple[str, T]]) -> list[tuple[JsonPath, T]]:
    """Order counts only among the values of one name, which are numbered."""
    if len(dict(pairs)) == len(pairs):
        return [((*parent, name), value) for name, value in pairs]
    totals = Counter(name for name, _ in pairs)
    seen = Counter[str]()
    paths: list[tuple[JsonPath, T]] = []
    for name, value in pairs:
        paths.append(((*parent, name, seen[name]) if totals[name] > 1 else (*parent, name), value))
        seen[name] += 1
    return paths


class _Parser:
    def __init__(self, room: int) -> None:
        self.fields: Fields = {}
        self._room = room

    def add_body(self, path: JsonPath, body: bytes, content_type: str) -> None:
        known = len(self.fields)
        try:
            self._parse(path, body, content_type)
        except ValueError, SyntaxError, RecursionError, LookupError:
            while len(self.fields) > known:
                self.fields.popitem()
            self._put(path, to_text(body))

    def _take(self, size: int) -> None:
        self._room -= size + _BYTES_PER_FIELD
        if self._room < 0:
            raise _TooLargeError

    def _put(self, path: JsonPath, value: str) -> None:
        self._take(len(path) * _BYTES_PER_STEP + len(value))
        self.fields[path] = value

    def _parse(self, path: JsonPath, body: bytes, content_type: str) -> None:
        kind = content_type.lower()
        if "multipart/" in kind and (boundary := _BOUNDARY.search(content_type)):
            self._add_parts(path, body, (boundary[1] or boundary[2]).encode())
        elif len(body) > _MAX_PARSED_BYTES:
            self._put(path, to_text(body))
        elif "ndjson" in kind or "jsonl" in kind:
            self._add_json(path, [jsontext.parse(line) for line in body.splitlines() if line])
        elif is_json_like(body) or "json" in kind:
            self._add_json(path, jsontext.parse(body))
        elif "x-www-form-urlencoded" in kind:
            self._take(body.count(b"&") * _BYTES_PER_FIELD)
            for field, value in named(path, query_pairs(to_text(body))):
                self._put(field, value)
        elif "xml" in kind and not re.search(_XML_THAT_MULTIPLIES, body.replace(b"\0", b"")):
            self._take(body.count(b"<") * _BYTES_PER_FIELD)
            root = fromstring(body)
            self._add_element((*path, _local(root.tag)), root, 0)
        else:
            self._put(path, to_text(body))

    def _add_json(self, path: JsonPath, value: Any) -> None:
        if isinstance(value, str):
            self._put(path, f'"{value}"')
        elif type(value) is int:
            self._put(path, str(value))
        elif isinstance(value, int | float) and not isinstance(value, bool):
            self._put(path, _exact(value))
        elif value and isinstance(value, dict | list):
            for step, member in members(value):
                self._add_json((*path, step), member)
        else:
            self._put(path, jsontext.compact(value))

    def _add_parts(self, parent: JsonPath, body: bytes, boundary: bytes) -> None:
        self._take(len(body))
        _, first, *others = (b"\r\n" + body).split(b"\r\n--" + boundary)
        parts = [_read_part(part) for part in (first, *others) if not part.startswith(b"--")]
        for path, (headers, content) in named(parent, parts):
            content_type = headers.get("content-type", "")
            if "filename" in headers.get("content-disposition", ""):
                self._put((*path, "disposition"), headers["content-disposition"])
                self._put((*path, "content-type"), content_type)
                content_type = ""
            self.add_body(path, content, content_type)

    def _add_element(self, path: JsonPath, element: Element, depth: int) -> None:
        if depth >= _MAX_DEPTH:
            raise ValueError("too deep")
        texts = [element.text or "", *(child.tail or "" for child in element)]
        self._put(path, "\n".join(texts) if not len(element) or any(map(str.strip, texts)) else "")
        self._put((*path, "#tags"), " ".join([element.tag, *(child.tag for child in element)]))
        for key, value in element.items():
            self._put((*path, f"@{key}"), value)
        children = [(_child_name(element, child), child) for child in element]
        for child_path, child in named(path, children):
            self._add_element(child_path, child, depth + 1)


def _read_part(part: bytes) -> tuple[str, tuple[dict[str, str], bytes]]:
    head, _, content = part.partition(b"\r\n\r\n")
    lines = (line.partition(":") for line in to_text(head).split("\r\n") if line.strip())
    headers = {key.lower(): value.strip() for key, _, value in lines}
    name = _PART_NAME.search(headers.get("content-disposition", ""))
    return name[1] if name else "part", (headers, content)


def _child_name(parent: Element, child: Element) -> str:
    """The members of an XML-RPC struct have names, and no order."""
    if parent.tag == "struct" and child.tag == "member":
        return child.findtext("name", "member")
    return _local(child.tag)


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _exact(number: float) -> str:
    normal = jsontext.normal_number(number)
    exponent = int(normal.partition("e")[2] or 0)
    return format(Decimal(normal), "f") if abs(exponent) <= _LONGEST_PLAIN_EXPONENT else normal
