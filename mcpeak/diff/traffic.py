"""Aligns the operations of two recordings, and compares their HTTP calls and answers."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace

from mcpeak.diff.answers import answer_changes, masked
from mcpeak.diff.apis import STARTING, Apis
from mcpeak.diff.changes import Change
from mcpeak.problems import preview
from mcpeak_recorder import STARTUP, Interaction, Recording, Routes
from mcpeak_recorder.base.canonical import canonical


class Traffic:
    """Results and bodies are read a pair at a time, so memory does not grow with them."""

    def __init__(self, old: Recording, new: Recording) -> None:
        self._old, self._new = old, new
        self._apis = Apis(Routes(old), Routes(new))
        self._uniques = [
            {(case.suite, case.id): case.unique for case in each.cases()} for each in (old, new)
        ]
        suites = [{suite for suite, _ in uniques} for uniques in self._uniques]
        # Version 1 names no suite, and a suite may have been renamed.
        self._by_suite = bool(suites[0] & suites[1])
        self.only_old: list[str] = []
        self.only_new: list[str] = []
        """After `changes`: the cases and calls that the other recording lacks."""

    def changes(self) -> Iterator[Change]:
        self._apis.add_pair(
            STARTING, self._old.exchanges_of(STARTUP), self._new.exchanges_of(STARTUP)
        )
        waiting = {key: each.id for key, each in self._keyed(self._new, results=False)}
        for key, old in self._keyed(self._old, results=True):
            calls = self._old.exchanges_of(old.id)
            if key not in waiting:
                self._apis.add_alone(_tool(old), calls, [])
                self.only_old.append(_subject(old))
                continue
            new = self._new.interaction(waiting.pop(key), http=True)
            self._apis.add_pair(_tool(old), calls, new.http_calls)
            yield from self._answer_changes(old, new)
        for id in waiting.values():
            new = self._new.interaction(id, results=False, http=True)
            self._apis.add_alone(_tool(new), [], new.http_calls)
            self.only_new.append(_subject(new))
        yield from self._apis.changes()

    def _keyed(self, recording: Recording, results: bool) -> Iterator[tuple[Hashable, Interaction]]:
        """In a case, arguments may hold what an earlier step saved, and so differ in each run."""
        seen: Counter[Hashable] = Counter()
        for each in recording.all_interactions(results=results):
            operation = each.operation
            key: Hashable
            if each.case is None:
                key = (operation.method, canonical(masked([operation.name, operation.params])))
            else:
                key = (self._by_suite and each.suite, each.case, operation.method, _tool(each))
            seen[key] += 1
            yield (key, seen[key]), each

    def _answer_changes(self, old: Interaction, new: Interaction) -> Iterator[Change]:
        # What a server lists is compared as its declarations.
        if old.operation.method.endswith("/list"):
            return
        was, now = (
            uniques.get((each.suite, each.case or ""), "")
            for uniques, each in zip(self._uniques, (old, new), strict=True)
        )
        for change in answer_changes(old, new, (was, now)):
            yield replace(change, area="answer", subject=_subject(old), tools=[_tool(old)])


def _tool(interaction: Interaction) -> str:
    """A resource goes by the method, since its URI may hold an id."""
    operation = interaction.operation
    is_named = operation.name and operation.method != "resources/read"
    return operation.name if is_named else operation.method


def _subject(interaction: Interaction) -> str:
    if interaction.case is not None:
        return interaction.case
    operation = interaction.operation
    return f"{operation.name or operation.method} {preview(operation.params, 60)}"
