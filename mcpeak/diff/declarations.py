"""How the tools, resources and prompts that a server declares have changed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from mcpeak.diff.changes import Area, Change, Severity, reworded, went
from mcpeak.diff.schemas import schema_changes
from mcpeak_recorder import ServerDescription
from mcpeak_recorder.base.jsondiff import ABSENT, differences
from mcpeak_recorder.base.jsonpath import format_path

Card = dict[str, Any]

_WORDS = ("name", "title", "description")
_SAFE_HINTS = {"readOnlyHint": False, "idempotentHint": False, "destructiveHint": True}
"""The default of each, which is also the value that promises less."""


def declaration_changes(old: ServerDescription, new: ServerDescription) -> Iterator[Change]:
    if old.instructions != new.instructions and None not in (old.instructions, new.instructions):
        yield reworded("instructions", old.instructions or ABSENT, new.instructions or ABSENT)
    yield from _listed("tool", "name", old.tools, new.tools, _tool)
    yield from _listed("resource", "uri", old.resources, new.resources, _resource)
    templates = old.resource_templates, new.resource_templates
    yield from _listed("resource", "uriTemplate", *templates, _resource)
    yield from _listed("prompt", "name", old.prompts, new.prompts, _prompt)


def _listed(
    area: Area,
    key: str,
    old: list[Card] | None,
    new: list[Card] | None,
    compare: Callable[[Card, Card], Iterator[Change]],
) -> Iterator[Change]:
    if old is None or new is None:
        return
    before, after = _by(key, old), _by(key, new)
    for name in before | after:
        if name not in after:
            changes = [Change(severity="breaking", message="is gone")]
        elif name not in before:
            changes = [Change(severity="compatible", message="is new")]
        else:
            changes = list(compare(before[name], after[name]))
        yield from (replace(change, area=area, subject=name) for change in changes)


def _by(key: str, cards: Any) -> dict[str, Card]:
    listed = cards if isinstance(cards, list) else ()
    return {str(card[key]): card for card in listed if isinstance(card, dict) and key in card}


def _tool(old: Card, new: Card) -> Iterator[Change]:
    yield from schema_changes(old.get("inputSchema", {}), new.get("inputSchema", {}), "input")
    before, after = old.get("outputSchema"), new.get("outputSchema")
    if before is not None and after is not None:
        yield from schema_changes(before, after, "output")
    elif before is not None:
        yield Change(severity="breaking", path="output", message="no longer has a schema")
    elif after is not None:
        yield Change(severity="compatible", path="output", message="now has a schema")
    yield from _annotations(old.get("annotations"), new.get("annotations"))
    compared = {"inputSchema", "outputSchema", "annotations"}
    yield from _other_keys(_without_own_meta(old), _without_own_meta(new), compared)


def _without_own_meta(tool: Card) -> Card:
    """A mock adds what it answers to, which its definition does not declare."""
    if not isinstance(meta := tool.get("_meta"), dict):
        return tool
    return tool | {"_meta": {k: v for k, v in meta.items() if not k.startswith("mcpeak/")} or None}


def _annotations(old: Any, new: Any) -> Iterator[Change]:
    """Clients decide by these hints which calls need a person's approval."""
    before, after = (side if isinstance(side, dict) else {} for side in (old, new))
    for (key, *_), was, now in differences(before, after):
        path = f"annotations.{key}"
        if key == "title":
            yield reworded(path, was, now)
            continue
        unsafe = _SAFE_HINTS.get(str(key))
        promises_less = isinstance(was, bool) and unsafe == (not was) and now is not was
        severity: Severity = "undecided" if promises_less else "compatible"
        yield Change(severity=severity, path=path, message=went(was, now))


def _resource(old: Card, new: Card) -> Iterator[Change]:
    before, after = old.get("mimeType", ABSENT), new.get("mimeType", ABSENT)
    if before != after:
        severity: Severity = "compatible" if ABSENT in (before, after) else "breaking"
        yield Change(severity=severity, path="mimeType", message=went(before, after))
    yield from _other_keys(old, new, {"mimeType", "size", "annotations"})


def _prompt(old: Card, new: Card) -> Iterator[Change]:
    before, after = _by("name", old.get("arguments")), _by("name", new.get("arguments"))
    for name in before | after:
        path = format_path(("arguments", name))
        was, now = (bool(side.get(name, {}).get("required")) for side in (before, after))
        if now and not was:
            yield Change(severity="breaking", path=path, message="is now required")
        elif name not in after:
            message = "is no longer declared, and may be ignored"
            yield Change(severity="undecided", path=path, message=message)
        elif name not in before:
            yield Change(severity="compatible", path=path, message="is a new argument")
        elif was and not now:
            yield Change(severity="compatible", path=path, message="is no longer required")
        if name in before and name in after:
            for change in _other_keys(before[name], after[name], {"required"}):
                yield replace(change, path=f"{path} {change.path}")
    yield from _other_keys(old, new, {"arguments"})


def _other_keys(old: Card, new: Card, compared: set[str]) -> Iterator[Change]:
    for key in old | new:
        before, after = (ABSENT if side.get(key) is None else side[key] for side in (old, new))
        if key in compared or not differences(before, after, limit=1):
            continue
        if key in _WORDS:
            yield reworded(key, before, after)
        else:
            yield Change(severity="compatible", path=key, message=went(before, after))
