"""Finds the recorded interaction that a live operation repeats."""

from collections import defaultdict
from functools import cached_property

from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.matching.index import CaseKey, Index, RecordedInteraction
from mcpeak_recorder.matching.pairs import Pairs
from mcpeak_recorder.matching.progress import Progress
from mcpeak_recorder.model import Operation
from mcpeak_recorder.redaction import Redactor, placeholders


class Counterparts:
    def __init__(self, index: Index, progress: Progress, pairs: Pairs, redactor: Redactor) -> None:
        self._index, self._progress = index, progress
        self._pairs, self._redactor = pairs, redactor
        self._of_case: dict[CaseKey | None, list[RecordedInteraction]] = defaultdict(list)
        for interaction in index.interactions.values():
            self._of_case[interaction.case].append(interaction)
        self._suites = {suite for suite, _ in index.cases}
        self._by_id = {case: (suite, case) for suite, case in reversed(index.cases)}

    def case_key(self, case: str, suite: str) -> CaseKey | None:
        """A case is found by its id alone when the recording does not know its suite."""
        # Format 1 kept no suites, and put the suite before an id that another had used.
        for key in ((suite, case), ("", f"{suite}/{case}"), ("", case)):
            if key in self._index.cases:
                return key
        return None if suite in self._suites else self._by_id.get(case)

    def steps_of(self, case: CaseKey) -> list[RecordedInteraction]:
        return list(self._of_case.get(case, ()))

    def among_steps(
        self, operation: Operation, steps: list[RecordedInteraction]
    ) -> RecordedInteraction | None:
        """The first with equal arguments, or else the first of the same tool."""
        first, wanted = None, None
        for step in steps:
            assert step.operation
            if not is_same_tool(step.operation, operation):
                continue
            if step.operation.params == operation.params:
                return step
            wanted = wanted or self._live_key(operation)
            if _key(step.operation) == wanted:
                return step
            first = first or step
        return first

    def without_case(
        self, operation: Operation, *, is_new_case: bool
    ) -> RecordedInteraction | None:
        """An equal operation, from where this run's writes have brought the API if possible."""
        equal = self._by_operation.get(self._live_key(operation), [])
        begun, position = self._progress.begun, self._progress.position()
        if is_new_case:
            # Another case's writes may be taken over only in their turn, as after a renaming.
            equal = [each for each in equal if each.case is None or self._is_next_write(each)]
        free = [each for each in equal if each not in begun]
        for each in free:
            if self._is_current(each):
                return each
        for each in reversed(equal):
            if self._is_current(each) and not self._has_write(each):
                return each
        ahead = (each for each in free if each.position >= position)
        return next(ahead, None) or next(filter(self._has_write, free), None)

    def is_equal(self, interaction: RecordedInteraction, operation: Operation) -> bool:
        recorded = interaction.operation
        return recorded is not None and _key(recorded) == self._live_key(operation)

    def _is_current(self, interaction: RecordedInteraction) -> bool:
        return not any(
            self._progress.writes_between(interaction.position, self._progress.position())
        )

    def _has_write(self, interaction: RecordedInteraction) -> bool:
        return any(map(self._index.is_write, interaction.calls))

    def _is_next_write(self, interaction: RecordedInteraction) -> bool:
        return self._has_write(interaction) and self._is_current(interaction)

    def _live_key(self, operation: Operation) -> str:
        name, params = self._redactor.value([operation.name, operation.params])
        redacted = Operation(method=operation.method, name=name, params=params)
        return self._pairs.as_recorded(_key(redacted))

    @cached_property
    def _by_operation(self) -> dict[str, list[RecordedInteraction]]:
        found = defaultdict(list)
        for interaction in self._index.interactions.values():
            assert interaction.operation
            found[_key(interaction.operation)].append(interaction)
        return found


def is_same_tool(one: Operation, other: Operation) -> bool:
    """A resource's name is its URI, which may hold an id that is new in each run."""
    return one.method == other.method and (one.name == other.name or "://" in one.name)


def _key(operation: Operation) -> str:
    spelt = canonical([operation.method, operation.name, operation.params or {}])
    return placeholders.SECRET.sub("*", spelt)
