"""`--update`: writing what came into the `bodyEquals` assertions that failed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mcpeak.files import FilePath, update_json
from mcpeak.model.suite import Assertion, load_suite_json
from mcpeak.output_redaction import OutputRedactor
from mcpeak.runner.events import Update
from mcpeak_recorder import holds_placeholder
from mcpeak_recorder.base.jsondiff import ABSENT, differences
from mcpeak_recorder.base.jsonpath import JsonPath, covers, leaves, members, parse_pattern, value_at

Spell = Callable[[Any, JsonPath], Any]
"""Gives a string or number of an answer as it is written in the suite."""


class Acceptance:
    """An assertion's `expected`, changed only where the body differs from it.

    References and ignored paths stay as they are written. A credential or a placeholder is never
    taken: `withheld` names its path, where the assertion still fails.
    """

    def __init__(
        self, written: Assertion, filled: Assertion, body: Any, spell: Spell, output: OutputRedactor
    ) -> None:
        self.taken: list[Any] = []
        self.withheld: list[JsonPath] = []
        self._ignored = [parse_pattern(text) for text in written.ignore or ()]
        self._spell, self._output = spell, output
        self._in_clear = dict(leaves(output.value(body)))
        self.expected = self._merge(written.expected, filled.expected, body, ())

    def _merge(self, written: Any, filled: Any, actual: Any, path: JsonPath) -> Any:
        if any(covers(pattern, path) for pattern in self._ignored):
            return written
        if actual is ABSENT:
            return ABSENT
        if not isinstance(written, dict | list) and not differences(filled, actual, limit=1):
            return written
        if not isinstance(actual, dict | list):
            return self._take(written, actual, path)
        if type(written) is not type(actual):
            written = filled = type(actual)()
        merged = self._merge_members(written, filled, actual, path)
        if isinstance(actual, dict):
            return {key: value for key, value in merged if value is not ABSENT}
        # An item that is left out holds the place of those after it.
        items = [value for _, value in merged]
        items = items[: len(actual)] + [item for item in items[len(actual) :] if item is not ABSENT]
        return [None if item is ABSENT else item for item in items]

    def _merge_members(
        self, written: Any, filled: Any, actual: Any, path: JsonPath
    ) -> list[tuple[Any, Any]]:
        new = dict(members(actual))
        merged = []
        for (key, old), (step, old_filled) in zip(members(written), members(filled), strict=False):
            merged.append((key, self._merge(old, old_filled, new.pop(step, ABSENT), (*path, step))))
        for step, member in new.items():
            if isinstance(step, str) and self._is_secret(step, self._output.text(step)):
                self.withheld.append((*path, step))
            else:
                self.taken.append(step)
                value = self._merge(ABSENT, ABSENT, member, (*path, step))
                merged.append((self._spell(step, ()), value))
        return merged

    def _take(self, written: Any, actual: Any, path: JsonPath) -> Any:
        if self._is_secret(actual, self._in_clear.get(path, ABSENT)):
            self.withheld.append(path)
            return written
        self.taken.append(actual)
        return self._spell(actual, path)

    @staticmethod
    def _is_secret(value: Any, redacted: Any) -> bool:
        return value != redacted or holds_placeholder(value)


def write_updates(
    path: FilePath, updates: Mapping[str, Sequence[Update]], output: OutputRedactor
) -> int:
    """Apply the updates of each case id, and give their number. No other byte changes.

    An assertion that someone has edited since the run began is left alone. So is one that would
    take a value which a later case showed to be a credential.
    """
    document = load_suite_json(path)
    count = 0
    for case in document["cases"]:
        for update in updates.get(case["id"], ()):
            if _is_as_before(case, update) and output.scrub(update.taken) == update.taken:
                value_at(case, update.path[:-1])["expected"] = update.after
                count += 1
    if count:
        update_json(path, document)
    return count


def _is_as_before(case: Any, update: Update) -> bool:
    try:
        return not differences(update.before, value_at(case, update.path), limit=1)
    except LookupError:
        return False
