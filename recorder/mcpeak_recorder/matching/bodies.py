"""A request body as named fields, without the order and spacing that carry no meaning."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from mcpeak_recorder.base.urls import query_pairs
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.text import is_json_like, to_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Fields = dict[str, str]

_MAX_DEPTH = 128
_MAX_PARSED_BYTES = 8 << 20
# Each field repeats the names above it, so fields can take far more memory than their body.
_MAX_GROWTH_BYTES = 128 << 20
_BYTES_PER_FIELD = 150
_BOUNDARY = lazy(r'(?i)boundary=(?:"([^"]+)"|([^\s;]+))')
_PART_NAME = lazy(r'(?i)\bname="?([^";\r\n]*)')
_PLAIN_KEY = lazy(r"[^.\[\]\"]+")
_XML_THAT_MULTIPLIES = lazy(
    rb"""<!ENTITY|<!ATTLIST|xmlns[^\s=<]{0,200}+(?:[^\s=<]|\s*+=\s*+(?:"[^"]{200}|'[^']{200}))"""
)


class _TooLargeError(Exception):
    pass


def body_fields(body: bytes, content_type: str) -> Fields:
    """A body that cannot be parsed is one field."""
    parser = _Parser(len(body) * 2 + _MAX_GROWTH_BYTES)
    try:
        parser.add_body("body", body, content_type)
    except _TooLargeError:
        return {"body": to_text(body)}
    return parser.fields


def pair_fields(prefix: str, pairs: Iterable[tuple[str, str]]) -> Fields:
    seen: dict[str, int] = {}
    return {_numbered(f"{prefix}.{name}", seen): value for name, value in pairs}


class _Parser:
    def __init__(self, room: int) -> None:
        self.fields: Fields = {}
        self._room = room

    def add_body(self, name: str, body: bytes, content_type: str) -> None:
        known = len(self.fields)
        try:
            self._parse(name, body, content_type)
        except ValueError, SyntaxError, RecursionError, LookupError:
            while len(self.fields) > known:
                self.fields.popitem()
            self._put(name, to_text(body))

    def _take(self, size: int) -> None:
        self._room -= size + _BYTES_PER_FIELD
        if self._room < 0:
            raise _TooLargeError

    def _put(self, name: str, value: str) -> None:
        self._take(len(name) + len(value))
        self.fields[name] = value

    def _parse(self, name: str, body: bytes, content_type: str) -> None:
        kind = content_type.lower()
        if "multipart/" in kind and (boundary := _BOUNDARY.search(content_type)):
            self._add_parts(name, body, (boundary[1] or boundary[2]).encode())
        elif len(body) > _MAX_PARSED_BYTES:
            self._put(name, to_text(body))
        elif "ndjson" in kind or "jsonl" in kind:
            self._add_json(name, [json.loads(line) for line in body.splitlines() if line], 0)
        elif is_json_like(body) or "json" in kind:
            self._add_json(name, json.loads(body), 0)
        elif "x-www-form-urlencoded" in kind:
            self._take(body.count(b"&") * _BYTES_PER_FIELD)
            self._add_pairs(name, query_pairs(to_text(body)))
        elif "xml" in kind and not _XML_THAT_MULTIPLIES.search(body.replace(b"\0", b"")):
            from xml.etree.ElementTree import fromstring

            self._take(body.count(b"<") * _BYTES_PER_FIELD)
            root = fromstring(body)
            self._add_element(f"{name}.{_local(root.tag)}", root, 0)
        else:
            self._put(name, to_text(body))

    def _add_pairs(self, prefix: str, pairs: Iterable[tuple[str, str]]) -> None:
        seen: dict[str, int] = {}
        for name, value in pairs:
            self._put(_numbered(f"{prefix}.{name}", seen), value)

    def _add_json(self, name: str, value: Any, depth: int) -> None:
        if type(value) is str:
            self._put(name, f'"{value}"')
        elif type(value) is int or (type(value) is float and value.is_integer()):
            self._put(name, str(int(value)))
        elif not value or depth >= _MAX_DEPTH or type(value) not in (dict, list):
            self._put(name, json.dumps(value))
        elif type(value) is list:
            self._take(len(name))
            for index, item in enumerate(value):
                self._add_json(f"{name}[{index}]", item, depth + 1)
        else:
            self._take(len(name))
            for key, item in value.items():
                is_plain = key.isidentifier() or _PLAIN_KEY.fullmatch(key)
                member = f"{name}.{key}" if is_plain else f"{name}[{json.dumps(key)}]"
                self._add_json(member, item, depth + 1)

    def _add_parts(self, prefix: str, body: bytes, boundary: bytes) -> None:
        self._take(len(body))
        _, first, *others = (b"\r\n" + body).split(b"\r\n--" + boundary)
        seen: dict[str, int] = {}
        for part in (part for part in (first, *others) if not part.startswith(b"--")):
            head, _, content = part.partition(b"\r\n\r\n")
            lines = (line.partition(":") for line in to_text(head).split("\r\n") if line.strip())
            headers = {key.lower(): value.strip() for key, _, value in lines}
            disposition = headers.get("content-disposition", "")
            given = _PART_NAME.search(disposition)
            name = _numbered(f"{prefix}.{given[1] if given else 'part'}", seen)
            if is_file := "filename" in disposition:
                self._put(f"{name}.disposition", disposition)
            self.add_body(name, content, "" if is_file else headers.get("content-type", ""))

    def _add_element(self, name: str, element: Element, depth: int) -> None:
        if depth >= _MAX_DEPTH:
            raise ValueError("too deep")
        texts = [element.text or "", *(child.tail or "" for child in element)]
        self._put(name, "\n".join(texts) if not len(element) or any(map(str.strip, texts)) else "")
        self._put(f"{name}.#tags", " ".join([element.tag, *(child.tag for child in element)]))
        self._add_pairs(name, ((f"@{key}", value) for key, value in element.items()))
        seen: dict[str, int] = {}
        for child in element:
            self._add_element(_numbered(f"{name}.{_local(child.tag)}", seen), child, depth + 1)


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _numbered(name: str, seen: dict[str, int]) -> str:
    """The order of values counts only among those of one name."""
    seen[name] = seen.get(name, -1) + 1
    return f"{name}[{seen[name]}]" if seen[name] else name
