"""YAML read as JSON values, the way OpenAPI asks, within limits of size and nesting."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from mcpeak_recorder.base import jsontext

MAX_NODES = 5_000_000

# YAML 1.1 would also turn `no`, `on`, `2024-01-31` and `12:30` into other types.
_WORDS: dict[str, bool | None] = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?[0-9][0-9.eE+-]*")
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse(text: str) -> Any:
    """Raise ValueError with a message for users, which quotes nothing from the text."""
    try:
        return _Builder(iter(_Loader(text).get_event, None)).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"{error.problem} (line {line})") from None
    except yaml.YAMLError:
        raise ValueError("it holds control characters") from None


class _Anchored(NamedTuple):
    value: Any
    nodes: int
    height: int


class _Builder:
    """Works on events, since PyYAML's own composer bounds neither nesting nor aliases."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str, _Anchored] = {}
        self._nodes = 0
        self._deepest = 0

    def document(self) -> Any:
        first = next((e for e in self._events if isinstance(e, yaml.NodeEvent)), None)
        return self._node(first, 1) if first else None

    def _node(self, event: Any, depth: int) -> Any:
        if not event.anchor:
            return self._content(event, depth)
        if isinstance(event, yaml.AliasEvent):
            if not (anchored := self._anchors.get(event.anchor)):
                raise ValueError("an alias has no anchor before it, or holds itself")
            self._count(anchored.nodes, depth + anchored.height)
            return anchored.value
        nodes_before, deepest_before, self._deepest = self._nodes, self._deepest, depth
        value = self._content(event, depth)
        nodes, height = self._nodes - nodes_before, self._deepest - depth
        self._anchors[event.anchor] = _Anchored(value, nodes, height)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _content(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._count(1 + len(event.value) // 64, depth)
            return _plain_scalar(event.value) if event.implicit[0] else event.value
        self._count(1, depth)
        children = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
        return children if isinstance(event, yaml.SequenceStartEvent) else _mapping(children)

    def _count(self, nodes: int, depth: int) -> None:
        self._nodes += nodes
        if depth > self._deepest:
            self._deepest = depth
        if depth > jsontext.MAX_DEPTH:
            raise ValueError(f"it is nested more than {jsontext.MAX_DEPTH} levels deep")
        if self._nodes > MAX_NODES:
            raise ValueError(f"it holds more than {MAX_NODES:,} values, with its aliases expanded")


@lru_cache(maxsize=1024)
def _plain_scalar(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        with suppress(ValueError):
            return jsontext.parse(text)
    return _WORDS.get(text, text)


def _mapping(children: list[Any]) -> dict[str, Any]:
    keys = [key if isinstance(key, str) else jsontext.compact(key) for key in children[::2]]
    mapping = dict(zip(keys, children[1::2], strict=True))
    merged = mapping.pop("<<", [])
    for inherited in merged if isinstance(merged, list) else [merged]:
        mapping = inherited | mapping if isinstance(inherited, dict) else mapping
    return mapping
