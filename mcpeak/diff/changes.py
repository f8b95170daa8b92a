"""The result of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcpeak.problems import preview
from mcpeak_recorder.base.jsondiff import ABSENT

Severity = Literal["breaking", "undecided", "compatible", "wording", "value"]
Area = Literal["server", "tool", "resource", "prompt", "api", "answer"]

HEADINGS: dict[Severity, str] = {
    "breaking": "Breaking",
    "undecided": "Cannot be decided",
    "compatible": "Compatible",
    "wording": "Words that an agent reads",
    "value": "Other values",
}
"""In the order of a report."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Change:
    severity: Severity
    message: str
    area: Area = "server"
    subject: str = ""
    """A name, a URI, a route, a host or a case."""
    path: str = ""
    """Where in the subject, such as `input.filter.limit`."""
    old: str | None = None
    """With `new`, the whole texts of a change of wording."""
    new: str | None = None
    witness: Any = ABSENT
    """An input that only the old schema takes, or an output that only the new one allows."""
    tools: Sequence[str] = ()
    """Those that depend on a route or host."""

    @property
    def has_witness(self) -> bool:
        return self.witness is not ABSENT


@dataclass(frozen=True, kw_only=True, slots=True)
class Diff:
    old: str
    new: str
    changes: Sequence[Change]
    """Breaking ones first."""
    notes: Sequence[str] = ()
    """What could not be compared, and why."""

    @property
    def is_breaking(self) -> bool:
        return any(change.severity == "breaking" for change in self.changes)

    def by_severity(self) -> dict[Severity, list[Change]]:
        """Those that have a change."""
        groups: dict[Severity, list[Change]] = {}
        for change in self.changes:
            groups.setdefault(change.severity, []).append(change)
        return groups


def went(old: Any, new: Any) -> str:
    """`went from 1 to 2`, where a side may be `ABSENT`."""
    if old is ABSENT:
        return f"is now {preview(new)}"
    if new is ABSENT:
        return f"was {preview(old)}, and is gone"
    return f"went from {preview(old)} to {preview(new)}"


def reworded(path: str, old: Any, new: Any) -> Change:
    if not all(isinstance(side, str) or side is ABSENT for side in (old, new)):
        return Change(severity="wording", path=path, message=went(old, new))
    message = "added" if old is ABSENT else "removed" if new is ABSENT else "reworded"
    old, new = ("" if side is ABSENT else side for side in (old, new))
    return Change(severity="wording", path=path, message=message, old=old, new=new)
