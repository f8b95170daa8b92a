"""How a tool's input or output schema changed, in words."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from mcpeak.diff.changes import Change, Severity, reworded, went
from mcpeak.diff.expansion import Expansion
from mcpeak.diff.inclusion import Gap, Inclusion
from mcpeak.generate.budget import TooComplex
from mcpeak.problems import preview
from mcpeak.schema import InvalidSchema
from mcpeak_recorder.base.jsondiff import ABSENT, differences
from mcpeak_recorder.base.jsonpath import Pattern, format_path

Side = Literal["input", "output"]

_WORDS = ("title", "description", "examples", "deprecated")
_MAX_TRIES = 200
_AN_OBJECT = {"type": "object"}


def schema_changes(old: Any, new: Any, side: Side) -> list[Change]:
    """An input breaks clients by taking less, and an output by allowing more."""
    if not differences(old, new, limit=1):
        return []
    found: list[Change] = []
    try:
        for change in _Comparison(Expansion(old), Expansion(new), side).changes():
            found.append(change)
    except InvalidSchema as error:
        message = f"changed, and one of the schemas is not valid ({error})"
        found.append(Change(severity="undecided", path=side, message=message))
    except TooComplex, RecursionError:
        message = "changed, and is too complex to compare whole"
        found.append(Change(severity="undecided", path=side, message=message))
    message = "is written differently, and allows the same values"
    return found or [Change(severity="compatible", path=side, message=message)]


class _Comparison:
    def __init__(self, old: Expansion, new: Expansion, side: Side) -> None:
        self._old, self._new, self._side = old, new, side
        self._narrow, self._wide = (old, new) if side == "input" else (new, old)
        self._reported: set[Pattern] = set()

    def changes(self) -> Iterator[Change]:
        yield from self._harmful()
        breaking, self._reported = self._reported, set()
        fields = list(self._declarations())
        for gap, message in self._gaps(self._wide, self._narrow):
            is_told = any(gap.path[:n] in self._reported for n in range(len(gap.path) + 1))
            if not is_told and not (gap.path in breaking and gap.keyword in _RESTATED):
                yield self._change("compatible", gap.path, message)
        yield from (change for path, change in fields if path not in breaking)

    def _harmful(self) -> Iterator[Change]:
        found: dict[tuple[Pattern, str], Change] = {}
        for gap, message in self._gaps(self._narrow, self._wide, repeats=True):
            earlier = found.get((gap.path, message))
            if not (earlier and earlier.severity == "breaking"):
                found[gap.path, message] = self._judged(gap, message)
                self._reported.add(gap.path)
        return iter(found.values())

    def _gaps(
        self, narrow: Expansion, wide: Expansion, repeats: bool = False
    ) -> list[tuple[Gap, str]]:
        """Several alternatives of a union may have the same gap."""
        wide_is_newer = wide is self._new
        root = [narrow.schema, _AN_OBJECT] if self._side == "input" else [narrow.schema]
        gaps = Inclusion(narrow, wide, wide_is_newer=wide_is_newer).gaps(root, wide.schema)
        described = [(gap, _describe(gap, wide_is_newer)) for gap in gaps]
        distinct = {(gap.path, message): (gap, message) for gap, message in described}
        return described if repeats else list(distinct.values())

    def _judged(self, gap: Gap, message: str) -> Change:
        disputed = ABSENT
        for value in islice(gap.values(), _MAX_TRIES):
            if self._narrow.document.verdict(value):
                verdict = self._wide.document.verdict(value)
                if verdict is False:
                    return self._change("breaking", gap.path, message, value)
                if verdict is None and disputed is ABSENT:
                    disputed = value
        if disputed is not ABSENT:
            message += ", which breaks clients if formats are checked"
        else:
            message += "; no value was found that this breaks, and no proof that there is none"
        return self._change("undecided", gap.path, message, disputed)

    def _declarations(self) -> Iterator[tuple[Pattern | None, Change]]:
        """Fields that came or went, with their paths, and the words and defaults of the others."""
        pending: list[tuple[Pattern, list[Any], list[Any]]]
        pending, seen = [((), [self._old.schema], [self._new.schema])], set()
        for path, old_schemas, new_schemas in pending:
            old, new = self._old.reachable(old_schemas), self._new.reachable(new_schemas)
            self._old.document.budget.spend(len(old) + len(new))
            yield from ((None, change) for change in self._annotations(path, old, new))
            old_members, new_members = _members(old), _members(new)
            for step in old_members | new_members:
                key = (*map(id, old_members.get(step, ())), *map(id, new_members.get(step, ())))
                if key in seen:
                    continue
                seen.add(key)
                if step in old_members and step in new_members:
                    pending.append(((*path, step), old_members[step], new_members[step]))
                elif step is not None and all(map(_has_fields, (old, new))):
                    self._reported.add((*path, step))
                    yield (*path, step), self._field_change((*path, step), step in new_members)

    def _field_change(self, path: Pattern, is_new: bool) -> Change:
        if is_new:
            return self._change("compatible", path, "is a new field")
        harm = "be ignored" if self._side == "input" else "be missed"
        return self._change("undecided", path, f"is no longer declared, and may {harm}")

    def _annotations(self, path: Pattern, old: list[Any], new: list[Any]) -> Iterator[Change]:
        for keyword in (*_WORDS, "default"):
            before, after = (_said(parts, keyword) for parts in (old, new))
            if not differences(before, after, limit=1):
                continue
            if keyword == "default":
                yield self._change("compatible", path, f"the default {went(before, after)}")
            else:
                yield reworded(f"{format_path((self._side, *path))} {keyword}", before, after)

    def _change(
        self, severity: Severity, path: Pattern, message: str, witness: Any = ABSENT
    ) -> Change:
        place = format_path((self._side, *path))
        return Change(severity=severity, path=place, message=message, witness=witness)


_RESTATED = ("pattern", "format", "multipleOf", "not", "if", "oneOf", "contains", "required")
"""Gaps that read the same in both directions."""


def _members(parts: list[Any]) -> dict[str | None, list[Any]]:
    """The schemas of each field, and under None those of items and of a map's values."""
    members: dict[str | None, list[Any]] = {}
    for part in parts:
        for name, schema in part.get("properties", {}).items():
            members.setdefault(name, []).append(schema)
        for keyword in ("items", "additionalProperties"):
            if isinstance(part.get(keyword), dict):
                members.setdefault(None, []).append(part[keyword])
    return members


def _has_fields(parts: list[Any]) -> bool:
    """Where an object came or went as a whole, its fields need no lines of their own."""
    return any("properties" in part or part.get("type") == "object" for part in parts)


def _said(parts: list[Any], keyword: str) -> Any:
    values = [part[keyword] for part in parts if keyword in part]
    if values and keyword in ("title", "description"):
        return "\n".join(dict.fromkeys(map(str, values)))
    return values[0] if values else ABSENT


def _describe(gap: Gap, wide_is_newer: bool) -> str:
    old, new = (gap.narrow, gap.wide) if wide_is_newer else (gap.wide, gap.narrow)
    can = "can no longer" if wide_is_newer else "can now"
    match gap.keyword:
        case "value":
            return f"{can} be {preview(gap.narrow)}"
        case "kind":
            return f"{can} be any {gap.narrow}"
        case "field":
            return f"{can} be present"
        case "others":
            return f"{can} have undeclared {'fields' if isinstance(gap.narrow, str) else 'items'}"
        case "required":
            return "is now required" if wide_is_newer else "is no longer required"
        case "enum":
            return f"is {'now' if wide_is_newer else 'no longer'} limited to {preview(gap.wide)}"
    if old is ABSENT and new is ABSENT:
        return f"changed under {gap.keyword}"
    return f"{gap.keyword} {went(old, new)}"
