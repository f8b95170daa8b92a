"""The visible part of a JSON value, as rows. The rest loads when it is unfolded."""

from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath, value_at
from mcpeak_recorder.base.plural import plural

PAGE_ROWS = 50
UNFOLDED_ROWS = 40
SHOWN_CHARACTERS = 2_000


@dataclass
class Node:
    path: JsonPath
    value: Any
    children: list[Node] = field(default_factory=list)
    next_offset: int | None = None

    @property
    def foldable(self) -> bool:
        return isinstance(self.value, dict | list) and bool(self.value)

    @property
    def style(self) -> str:
        if isinstance(self.value, dict | list):
            return "muted"
        if self.value is None or isinstance(self.value, bool):
            return "literal"
        return "string" if isinstance(self.value, str) else "number"

    @property
    def text(self) -> str:
        if not self.foldable:
            is_text = isinstance(self.value, str)
            return jsontext.compact(self.value[:SHOWN_CHARACTERS] if is_text else self.value)
        if isinstance(self.value, dict):
            return f"{{{plural(len(self.value), 'field')}}}"
        return f"[{plural(len(self.value), 'item')}]"

    @property
    def characters_left_out(self) -> int:
        return max(len(self.value) - SHOWN_CHARACTERS, 0) if isinstance(self.value, str) else 0

    def unfold(self, offset: int = 0) -> None:
        members = self.value.items() if isinstance(self.value, dict) else enumerate(self.value)
        end = offset + PAGE_ROWS
        self.children = [Node((*self.path, k), v) for k, v in islice(members, offset, end)]
        self.next_offset = end if end < len(self.value) else None


def tree_of(document: Any, path: JsonPath = (), offset: int = 0) -> Node:
    """Unfold the value at `path`, and as many levels below it as stay easy to take in."""
    root = Node(path, value_at(document, path))
    if root.foldable:
        root.unfold(offset)
    room, waiting = UNFOLDED_ROWS - len(root.children), deque(root.children)
    while waiting:
        node = waiting.popleft()
        if node.foldable and len(node.value) <= room:
            node.unfold()
            room -= len(node.children)
            waiting.extend(node.children)
    return root
