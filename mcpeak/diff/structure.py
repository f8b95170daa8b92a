"""The structure that a set of JSON values shows, and how it changed apart from the values."""

import re
from collections.abc import Iterator
from typing import Any

from mcpeak.diff.changes import Change, Severity
from mcpeak.generate.shapes import type_of
from mcpeak_recorder.base.jsonpath import Pattern, format_path

_DATA_KEY = re.compile(
    r"""(?x)
      ^\d                 # 2027-01-08, 41
    | (?:\d\D*+){4}       # U024BE7LH1, a UUID
    | -\d+$               # PROJ-7
    | [@/]|redacted-      # an address, a path, a hidden value
    """
)


class Structure:
    """What was seen at one place. Items, and values under ids, are at the step None."""

    def __init__(self) -> None:
        self.types: set[str] = set()
        self.times = 0
        self.objects = 0
        self.members: dict[str | None, Structure] = {}
        self.sample: Any = None

    def add(self, value: Any) -> None:
        self.times += 1
        self.types.add(type_of(value))
        if isinstance(value, dict):
            self.objects += 1
            for key, member in value.items():
                is_field = key in self.members or not _DATA_KEY.search(key)
                self._member(key if is_field else None).add(member)
        elif isinstance(value, list):
            for item in value:
                self._member(None).add(item)
        elif self.sample is None:
            self.sample = value

    def _member(self, step: str | None) -> Structure:
        if step not in self.members:
            self.members[step] = Structure()
        return self.members[step]


def structure_changes(old: Structure, new: Structure, path: Pattern) -> Iterator[Change]:
    """A null says nothing of a field's type, and an empty list nothing of its items."""
    before, after = old.types - {"null"}, new.types - {"null"}
    if before and after - before:
        message = f"went from {' or '.join(sorted(before))} to {' or '.join(sorted(after))}"
        yield _change("breaking", path, message)
    elif before and new.types == {"null"} and "null" not in old.types:
        yield _change("undecided", path, "is now null")
    if old.objects and new.objects:
        yield from _field_changes(old, new, path)
    for step, member in old.members.items():
        if step in new.members:
            yield from structure_changes(member, new.members[step], (*path, step))


def _field_changes(old: Structure, new: Structure, path: Pattern) -> Iterator[Change]:
    gone = {key: each for key, each in old.members.items() if key and key not in new.members}
    added = {key: each for key, each in new.members.items() if key and key not in old.members}
    by_value = {(repr(each.sample), *each.types): key for key, each in added.items()}
    is_one_swap = len(gone) == len(added) == 1
    for key, field in gone.items():
        if field.times < old.objects:
            yield _change("undecided", (*path, key), "was in some answers, and is now in none")
            continue
        successor = by_value.get((repr(field.sample), *field.types))
        if is_one_swap and field.types == next(iter(added.values())).types:
            successor = next(iter(added))
        if successor in added:
            del added[successor]
            yield _change("breaking", (*path, key), f"is gone, and seems renamed to {successor}")
        else:
            yield _change("breaking", (*path, key), "is gone")
    for key in added:
        yield _change("compatible", (*path, key), "is a new field")


def _change(severity: Severity, path: Pattern, message: str) -> Change:
    return Change(severity=severity, path=format_path(path), message=message)
