"""The draft of a suite, with its run and its last results."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Annotated, Any, ClassVar, cast

from mcpeak.model.suite import Case
from mcpeak.model.suite_format import check_suite
from mcpeak.problems import Problem
from mcpeak_dashboard.editing.card import Card, Edits
from mcpeak_dashboard.editing.draft import Draft, insert
from mcpeak_dashboard.editing.editor import Editor
from mcpeak_dashboard.editing.visit import Visit, visiting
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.suites.cards import SUITE, CaseCard, OperationCard
from mcpeak_dashboard.suites.results import FAILURES, CaseResult, LastRun, ResultStore
from mcpeak_dashboard.suites.run import Run
from mcpeak_dashboard.suites.setup import FIELDS, RunSetup, likely_fields, settings_entry
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural


class SuiteEditor(Editor):
    format = SUITE
    screen = "suites"
    ending = ".suite.json"
    page_sizes: ClassVar = {"cases": 25}

    def __init__(self, folder: Folder, draft: Draft) -> None:
        super().__init__(folder, draft)
        self.run: Run | None = None
        self.last_run: LastRun | None = None
        self.results: dict[str, CaseResult] = {}
        self.files: dict[str, list[str]] = {"mock": [], "recording": []}
        """What the Run panel offers, as of the last time that a page was loaded."""
        self._id_counts: tuple[int, Counter[str]] = -1, Counter()

    @classmethod
    def empty_document(cls, name: str) -> dict[str, Any]:
        stem = stem_of(name).rpartition("/")[2]
        return {"schemaVersion": 1, "id": stem, "name": stem, "cases": []}

    @property
    def cases(self) -> list[CaseCard]:
        return cast("list[CaseCard]", list(self.draft.cards["cases"].values()))

    @property
    def is_running(self) -> bool:
        return bool(self.run and self.run.job.running)

    @property
    def activity(self) -> object:
        run = self.last_run
        return run and (run.at, sum(run.counts.values()), len(run.notices), self.is_running)

    @property
    def failed(self) -> set[int]:
        ids = {id for id, result in list(self.results.items()) if result.status in FAILURES}
        return {card.id for card in self.cases if card["id"] in ids} if ids else set()

    @property
    def has_settings_entry(self) -> bool:
        return bool(settings_entry(self.folder, self.draft.file))

    def setup(self, fields: Mapping[str, str]) -> RunSetup:
        return RunSetup.of(self.draft.file, fields)

    def prepare(self, fields: dict[str, str]) -> None:
        """For a page that is being loaded. What its address left open is as it was last time."""
        found = [f for f in self.folder.find("mock", "recording") if ".partial" not in f.name]
        self.files = {kind: [f.name for f in found if f.kind == kind] for kind in self.files}
        if self.draft.digest and not self.run:
            store = ResultStore(self.folder, self.draft.file)
            self.last_run, self.results = store.last_run(), store.results()
        last = dict(self.last_run.fields) if self.last_run else {}
        if last.get("mode") == "record":
            # Recording again is never one click away.
            del last["mode"]
        fields |= likely_fields(self.folder, self.draft.file, last | fields)

    def start(self, setup: RunSetup, cases: Sequence[CaseCard], fields: Mapping[str, str]) -> None:
        """Without `cases`, all of them run. The draft must be saved."""
        setup = replace(setup, suite=self.draft.file, cases=[card["id"].plain for card in cases])
        report = LastRun(
            fields={name: fields[name] for name in FIELDS if name in fields},
            command=setup.preview(self.folder).get("command", ""),
            at=time.time(),
            planned=len(cases or self.cases),
            is_whole=not cases,
        )
        self.run = Run(self.folder, setup, cases or self.cases, report, self.results)
        self.last_run = report

    def add_cases(self, cases: Sequence[Case], notes: Sequence[str] = ()) -> str:
        """Say what was added."""
        if not cases:
            raise UserError("These calls give no case.", "\n".join(notes))
        cards = self.draft.new_cards("cases", (case.to_json() for case in cases))
        self.draft.change("import", insert("cases", len(self.cases), cards))
        self.notes = list(notes)
        return f"Added {plural(len(cards), 'case')}."

    def result_of(self, card: CaseCard) -> CaseResult | None:
        return self.results.get(card["id"])

    def state_of(self, card: CaseCard) -> str:
        """A status, `edited` for a result that is no longer this case's, or nothing."""
        if self.run and (state := self.run.state_of(card["id"])):
            return state
        if card["skip"]:
            return "skipped"
        if not (result := self.result_of(card)):
            return ""
        return result.status if result.digest == card.digest else "edited"

    def narrowed(self, fields: Mapping[str, str]) -> set[int] | None:
        return self.failed if fields.get("failures") else None

    def close(self) -> None:
        if self.run:
            self.run.job.close()

    def check(self, card: Card) -> Iterable[Problem]:
        if isinstance(card, CaseCard):
            return [*card.problems, *self._id_problems(card)]
        return [problem for problem in check_suite(card.value) if problem.path[:1] != ("cases",)]

    def check_document(self, document: Any) -> list[Problem]:
        return check_suite(document)

    def first_fields(self, kind: str) -> tuple[Edits, str]:
        value = {
            "id": self._unused_id("case"),
            "name": "",
            "operation": OperationCard.first_value,
            "assertions": [{"type": "isError", "expected": False}],
        }
        return CaseCard.read(0, value).fields, "name"

    def copy_fields(self, card: Card) -> tuple[Edits, str]:
        return {"id": self._unused_id(card["id"])}, "name"

    @property
    def _ids(self) -> Counter[str]:
        if self._id_counts[0] != self.draft.version:
            self._id_counts = self.draft.version, Counter(card["id"] for card in self.cases)
        return self._id_counts[1]

    def _id_problems(self, card: CaseCard) -> Iterator[Problem]:
        if card["id"] and self._ids[card["id"]] > 1:
            yield Problem(("id",), "another case has this id. Change one.")

    def _unused_id(self, stem: str) -> str:
        return next(id for number in count(2) if (id := f"{stem}-{number}") not in self._ids)


SuiteVisit = Annotated[Visit[SuiteEditor], visiting(SuiteEditor)]
