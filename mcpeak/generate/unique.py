"""A new name in each case for what a tool creates, since a server refuses a name twice."""

import re
from typing import Any

from mcpeak.generate.cases import hints_of
from mcpeak.generate.document import Document
from mcpeak.generate.probes import Probe
from mcpeak.generate.strings import words_of
from mcpeak.model.references import UNIQUE, reference, replace_text
from mcpeak_recorder.base.jsonpath import leaves

# It takes the place of `{{unique}}` while inputs are checked, and has the same form.
STAND_IN = "u0a1b2c3d4"

_CREATES = {"create", "new", "register"}
# What these add may have to exist already, as a label on an issue does.
_MAY_CREATE = {"add", "insert", "make"}
_NAMES = {"name", "title", "slug", "key", "username", "login", "email", "path", "filename"}
_ENDING = re.compile(r"@.*|\.[A-Za-z][A-Za-z0-9]{0,4}$|$")


class UniqueNames:
    def __init__(self, tool: dict[str, Any], document: Document) -> None:
        self._document, self._words = document, words_of(tool["name"])
        hints = hints_of(tool)
        may_conflict = not hints.get("readOnlyHint") and not hints.get("idempotentHint")
        self._verbs = set(self._words) & (_CREATES | _MAY_CREATE) if may_conflict else set()

    def apply(self, probe: Probe) -> None:
        """Also where an error is expected, since a conflict would pass for a rejection."""
        if not self._verbs or not probe.input:
            return
        for field, value in probe.input.items():
            is_free = isinstance(value, str) and STAND_IN not in value
            is_tested = probe.path == (field,)
            if not is_free or not self._is_new_name(field, (field,) in probe.made_up_paths):
                continue
            if is_tested and probe.rule == "bound":
                self._try(probe, field, value[: -len(STAND_IN)] + STAND_IN, len(value))
            elif probe.is_valid or not is_tested:
                self._try(probe, field, _ENDING.sub(rf"{STAND_IN}\g<0>", value, count=1))

    def _is_new_name(self, field: str, is_made_up: bool) -> bool:
        """For `create_branch`: `name`, `branch_name` and `branch`, but not `repo_name`."""
        *qualifiers, last = words_of(field)
        thing = self._words[-1] if self._words[-1] not in self._verbs else self._words[0]
        is_own = (last in _NAMES or last == thing) and set(qualifiers) <= {thing, "new"}
        if is_made_up:
            return is_own or last in _NAMES
        return is_own and bool(self._verbs & _CREATES)

    def _try(self, probe: Probe, field: str, value: str, length: int | None = None) -> None:
        assert probe.input
        if length not in (None, len(value)):
            return
        document, changed = self._document, probe.input | {field: value}
        rules = [shape.field(field).schemas for shape in document.root.shapes]
        fits = all(document.fits(r, value) for r in rules if document.fits(r, probe.input[field]))
        if fits and document.verdict(changed) is probe.is_valid:
            probe.input = changed


def with_stand_in(value: Any) -> Any:
    return replace_text(value, reference(UNIQUE), STAND_IN)


def has_stand_in(value: Any) -> bool:
    return any(isinstance(leaf, str) and STAND_IN in leaf for _, leaf in leaves(value))


def with_reference(value: Any) -> Any:
    return replace_text(value, STAND_IN, reference(UNIQUE))
