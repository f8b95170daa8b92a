"""Changing the value of a JSON text while its layout stays as its author wrote it."""

import json
import re
from collections import defaultdict, deque
from typing import Any, NamedTuple

from mcpeak_recorder.base import jsontext

_SPACE = re.compile(r"[ \t\r\n]*")
_SKIPPER = json.JSONDecoder()


class _Member(NamedTuple):
    """A field or item as it is written."""

    before: str
    """From the bracket or the previous value up to it, so with any comma."""
    label: str
    """A field's key with its colon and the space around that; empty for an item."""
    source: str


def edited(text: str, value: Any) -> str:
    """Valid JSON `text`, changed to hold `value`. What is new is laid out like its neighbours."""
    source = text.strip(" \t\r\n")
    start = text.index(source)
    rewritten = _Layout(source).rewrite(source, jsontext.parse(source), value, "", True)
    return text[:start] + rewritten + text[start + len(source) :]


class _Layout:
    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"\n([ \t]+)", text)
        self._unit = indented[1] if indented else "  "
        self._space = "" if '":' in text and '": ' not in text else " "

    def rewrite(self, source: str, old: Any, new: Any, indent: str, is_spread: bool) -> str:
        """`is_spread` says whether the surroundings have a member on each line."""
        if jsontext.compact(old) == jsontext.compact(new):
            return source
        if not (old and isinstance(old, dict | list)):
            return self._write(new, indent, is_spread)
        if not new or isinstance(old, dict) != isinstance(new, dict):
            return self._write(new, indent, "\n" in source)
        if not isinstance(new, dict | list):
            return jsontext.compact(new)
        return self._rewrite_members(source, old, new, indent)

    def _rewrite_members(self, source: str, old: Any, new: Any, indent: str) -> str:
        members, closing = _split(source)
        opening = members[0].before
        is_spread = "\n" in opening
        if is_spread:
            indent = opening.rpartition("\n")[2]
        comma = "," + (opening or self._space) if len(members) == 1 else members[-1].before
        old_keys, old_values = _keys_and_values(old)
        new_keys, new_values = _keys_and_values(new)
        origins = _origins(old_keys, old_values, new_keys, new_values)
        # An item that is added to a list of one-line items gets one line too.
        spreads_new = is_spread and (isinstance(old, dict) or not _is_one_line(members[-1].source))
        pieces = []
        for position, (origin, value) in enumerate(zip(origins, new_values, strict=True)):
            label = f"{jsontext.compact(new_keys[position])}:{self._space}" if new_keys else ""
            if origin is None:
                written = self._write(value, indent, spreads_new)
            else:
                member = members[origin]
                written = self.rewrite(member.source, old_values[origin], value, indent, is_spread)
                if new_keys and old_keys[origin] == new_keys[position]:
                    label = member.label
            before = members[origin].before if origin else comma
            pieces.append((before if position else opening) + label + written)
        return source[0] + "".join(pieces) + closing

    def _write(self, value: Any, indent: str, is_spread: bool) -> str:
        if not is_spread:
            return jsontext.laid_out(value, None, self._space)
        text = jsontext.laid_out(value, self._unit, self._space)
        return text.replace("\n", self._newline + indent)


def _is_one_line(source: str) -> bool:
    return source[0] in "[{" and len(source) > 2 and "\n" not in source


def _keys_and_values(container: Any) -> tuple[list[str], list[Any]]:
    if isinstance(container, dict):
        return list(container), list(container.values())
    return [], container


def _origins(
    old_keys: list[str], old_values: list[Any], new_keys: list[str], new_values: list[Any]
) -> list[int | None]:
    """For each new member, the position of the old one that it came from, if any."""
    names = old_keys or map(jsontext.compact, old_values)
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for position, name in enumerate(names):
        waiting[name].append(position)
    origins = [
        waiting[name].popleft() if waiting[name] else None
        for name in new_keys or map(jsontext.compact, new_values)
    ]
    # One that changed, or was renamed, stands where an old one has gone.
    gone = {position for positions in waiting.values() for position in positions}
    previous = -1
    for position, origin in enumerate(origins):
        if origin is None and previous + 1 in gone:
            origin = origins[position] = previous + 1
            gone.remove(origin)
        if origin is not None:
            previous = origin
    return origins


def _split(source: str) -> tuple[list[_Member], str]:
    """The members of an object or list that has some, and what follows the last."""
    members = []
    end = position = 1
    while source[position - 1] in ",[{":
        start = value_start = _after_space(source, position)
        if source[0] == "{":
            colon = _after_space(source, _SKIPPER.raw_decode(source, start)[1])
            value_start = _after_space(source, colon + 1)
        before, end = source[end:start], _SKIPPER.raw_decode(source, value_start)[1]
        members.append(_Member(before, source[start:value_start], source[value_start:end]))
        position = _after_space(source, end) + 1
    return members, source[end:]


def _after_space(source: str, position: int) -> int:
    match = _SPACE.match(source, position)
    assert match
    return match.end()
