"""A diff for a terminal, as JSON, and as Markdown."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from mcpeak.diff.changes import HEADINGS, Change, Diff, Severity
from mcpeak.problems import preview
from mcpeak.terminal import paint, printable, shorten

_COLOURS: dict[Severity, str] = {"breaking": "red", "undecided": "yellow", "compatible": "green"}
_COUNTED: dict[Severity, str] = {"wording": "in wording", "value": "in values"}
_AREAS = {"api": "API", "answer": "answer of"}
_FOLDED_FROM = 3
_CONTEXT = 30
_WIDTH = 400
_MAX_WORDS = 2000


def summary(diff: Diff) -> str:
    groups = diff.by_severity()
    counts = [f"{len(found):,} {_COUNTED.get(key, key)}" for key, found in groups.items()]
    return f"Changes: {', '.join(counts)}." if counts else "No changes."


def as_json(diff: Diff) -> dict[str, Any]:
    groups = diff.by_severity()
    return {
        "old": diff.old,
        "new": diff.new,
        "changes": list(map(_change_json, diff.changes)),
        "notes": list(diff.notes),
        "summary": {severity: len(groups.get(severity, ())) for severity in HEADINGS},
    }


def terminal_lines(diff: Diff) -> Iterator[str]:
    for severity, changes in diff.by_severity().items():
        yield paint(HEADINGS[severity], _COLOURS.get(severity, "bold"), sys.stdout)
        for heading, group in grouped(changes):
            yield f"  {_one_line(heading)}"
            for change in group:
                line = f"{change.path}: {change.message}" if change.path else change.message
                yield f"    {_one_line(line)}"
                yield from (f"      {label} {_one_line(text)}" for label, text in details(change))
        yield ""
    yield from map(_one_line, diff.notes)
    yield summary(diff)


def markdown_lines(diff: Diff) -> Iterator[str]:
    yield f"### {_code(diff.old)} → {_code(diff.new)}\n\n{summary(diff)}"
    for severity, changes in diff.by_severity().items():
        is_folded = severity not in ("breaking", "undecided")
        title = HEADINGS[severity]
        yield f"\n<details><summary>{title}</summary>\n" if is_folded else f"\n#### {title}\n"
        for heading, group in grouped(changes):
            yield f"- {_code(heading)}"
            for change in group:
                place = f"{_code(change.path)}: " if change.path else ""
                yield f"  - {place}{_prose(change.message)}"
                yield from (
                    f"    - {_prose(label)} {_code(text)}" for label, text in details(change)
                )
        if is_folded:
            yield "\n</details>"
    yield from (f"\n{_prose(note)}" for note in diff.notes)


def grouped(changes: Sequence[Change]) -> list[tuple[str, list[Change]]]:
    """Under headings. What an upgrade does to many tools alike is said once, of them all."""
    alike: dict[Change, list[str]] = defaultdict(list)
    for change in filter(_may_be_shared, changes):
        alike[replace(change, subject="")].append(change.subject)
    groups: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        tools = alike[replace(change, subject="")] if _may_be_shared(change) else []
        if len(tools) < _FOLDED_FROM:
            groups[_heading(change)].append(change)
        elif change.subject == tools[0]:
            groups[f"tools {', '.join(tools)}"].append(change)
    return list(groups.items())


def _may_be_shared(change: Change) -> bool:
    return change.area == "tool" and not change.has_witness


def details(change: Change) -> Iterator[tuple[str, str]]:
    """The witness, or the passages of a text that differ; each after a label."""
    if change.has_witness:
        label = "now refused:" if change.path.startswith("input") else "now allowed:"
        yield label, preview(change.witness, _WIDTH)
    if change.old is not None and change.new is not None:
        for label, text in zip(("was:", "now:"), _excerpts(change.old, change.new), strict=True):
            if text:
                yield label, shorten(text, _WIDTH)


def _excerpts(old: str, new: str) -> tuple[str, str]:
    """Both texts, with the long passages that they share left out."""
    before, after = (re.findall(r"\s*\S+|\s+", text) for text in (old, new))
    if max(len(before), len(after)) > _MAX_WORDS:
        return old, new
    was = now = ""
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        text = "".join(before[start:end])
        if kind == "equal" and len(text) > 3 * _CONTEXT:
            head = text[:_CONTEXT] if start or new_start else ""
            tail = text[-_CONTEXT:] if end < len(before) or new_end < len(after) else ""
            text = f"{head}…{tail}"
        was += text
        now += text if kind == "equal" else "".join(after[new_start:new_end])
    return was, now


def _heading(change: Change) -> str:
    heading = f"{_AREAS.get(change.area, change.area)} {change.subject}".rstrip()
    if change.area == "api":
        return f"{heading} (used by {', '.join(change.tools)})"
    return f"{heading} ({change.tools[0]})" if change.tools else heading


def _change_json(change: Change) -> dict[str, Any]:
    fields: dict[str, Any] = {
        key: getattr(change, key) for key in ("severity", "area", "subject", "path", "message")
    }
    if change.tools:
        fields["tools"] = list(change.tools)
    if change.old is not None:
        fields |= {"old": change.old, "new": change.new}
    if change.has_witness:
        fields["witness"] = change.witness
    return fields


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _code(text: str) -> str:
    """A server's text is never markup, nor a mention that notifies someone."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{_one_line(text)}{padding}{fence}"


def _prose(text: str) -> str:
    return text if re.fullmatch(r"(?:[a-zA-Z0-9 ,;]|[.:](?: |$))*", text) else _code(text)
