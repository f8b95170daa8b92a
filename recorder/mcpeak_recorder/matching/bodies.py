"""A request body as named fields, without the order and spacing that carry no meaning."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.text import is_json_like, to_text
from mcpeak_recorder.urls import query_pairs

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Fields = dict[str, str]

MAX_DEPTH = 128
_MAX_PARSED_BYTES = 8 << 20
_BOUNDARY = lazy(r'(?i)boundary=(?:"([^"]+)"|([^\s;]+))')
_PART_NAME = lazy(r'(?i)\bname="?([^";\r\n]*)')
_PLAIN_KEY = lazy(r"[^.\[\]\"]+")


def add_body(fields: Fields, name: str, body: bytes, content_type: str) -> None:
    parsed: Fields = {}
    try:
        _parse(parsed, name, body, content_type)
    except (ValueError, SyntaxError, RecursionError, LookupError):
        parsed = {name: to_text(body)}
    fields.update(parsed)


def add_pairs(fields: Fields, prefix: str, pairs: Iterable[tuple[str, str]]) -> None:
    seen: dict[str, int] = {}
    for name, value in pairs:
        fields[_numbered(f"{prefix}.{name}", seen)] = value


def _parse(fields: Fields, name: str, body: bytes, content_type: str) -> None:
    kind = content_type.lower()
    if "multipart/" in kind and (boundary := _BOUNDARY.search(content_type)):
        _add_parts(fields, name, body, (boundary[1] or boundary[2]).encode())
    elif len(body) > _MAX_PARSED_BYTES:
        fields[name] = to_text(body)
    elif "ndjson" in kind or "jsonl" in kind:
        _add_json(fields, name, [json.loads(line) for line in body.splitlines() if line], 0)
    elif is_json_like(body) or "json" in kind:
        _add_json(fields, name, json.loads(body), 0)
    elif "x-www-form-urlencoded" in kind:
        add_pairs(fields, name, query_pairs(to_text(body)))
    elif "xml" in kind and b"<!ENTITY" not in body:
        from xml.etree.ElementTree import fromstring

        root = fromstring(body)
        _add_element(fields, f"{name}.{_local(root.tag)}", root, 0)
    else:
        fields[name] = to_text(body)


def _add_json(fields: Fields, name: str, value: Any, depth: int) -> None:
    if type(value) is str:
        fields[name] = f'"{value}"'
    elif type(value) is int or (type(value) is float and value.is_integer()):
        fields[name] = str(int(value))
    elif not value or depth >= MAX_DEPTH or type(value) not in (dict, list):
        fields[name] = json.dumps(value)
    elif type(value) is list:
        for index, item in enumerate(value):
            _add_json(fields, f"{name}[{index}]", item, depth + 1)
    else:
        for key, item in value.items():
            is_plain = key.isidentifier() or _PLAIN_KEY.fullmatch(key)
            member = f"{name}.{key}" if is_plain else f"{name}[{json.dumps(key)}]"
            _add_json(fields, member, item, depth + 1)


def _add_parts(fields: Fields, prefix: str, body: bytes, boundary: bytes) -> None:
    _, first, *others = (b"\r\n" + body).split(b"\r\n--" + boundary)
    seen: dict[str, int] = {}
    for part in (part for part in (first, *others) if not part.startswith(b"--")):
        head, _, content = part.partition(b"\r\n\r\n")
        lines = [line.partition(":") for line in to_text(head).split("\r\n") if line.strip()]
        headers = {key.lower(): value.strip() for key, _, value in lines}
        given = _PART_NAME.search(headers.get("content-disposition", ""))
        name = _numbered(f"{prefix}.{given[1] if given else 'part'}", seen)
        content_type = headers.get("content-type", "")
        if "filename" in headers.get("content-disposition", ""):
            fields[f"{name}.disposition"] = headers["content-disposition"]
            content_type = ""
        add_body(fields, name, content, content_type)


def _add_element(fields: Fields, name: str, element: "Element", depth: int) -> None:
    if depth >= MAX_DEPTH:
        raise ValueError("too deep")
    texts = [element.text or "", *(child.tail or "" for child in element)]
    text = "\n".join(texts) if not len(element) or any(map(str.strip, texts)) else ""
    fields[name] = text
    fields[f"{name}.#tags"] = " ".join([element.tag, *(child.tag for child in element)])
    add_pairs(fields, name, ((f"@{key}", value) for key, value in element.items()))
    seen: dict[str, int] = {}
    for child in element:
        _add_element(fields, _numbered(f"{name}.{_local(child.tag)}", seen), child, depth + 1)


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _numbered(name: str, seen: dict[str, int]) -> str:
    """The order of values counts only among those of one name."""
    seen[name] = seen.get(name, -1) + 1
    return f"{name}[{seen[name]}]" if seen[name] else name
