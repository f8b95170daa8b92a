"""One `mcpeak test` of a suite, and what its events have said so far."""

import logging
import os
import time
from collections.abc import Sequence

from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.folder import Folder
from mcpeak_dashboard.jobs import Job
from mcpeak_dashboard.suites.cards import CaseCard
from mcpeak_dashboard.suites.results import CaseResult, LastRun, ResultStore
from mcpeak_dashboard.suites.setup import RunSetup
from mcpeak_recorder.base.errors import UserError


class Run:
    """It writes into `report` and `results`. Cases finish in the order in which they are given."""

    def __init__(
        self,
        folder: Folder,
        setup: RunSetup,
        cases: Sequence[CaseCard],
        report: LastRun,
        results: dict[str, CaseResult],
    ) -> None:
        self.id = os.urandom(4).hex()
        self._folder, self._setup, self._report, self._results = folder, setup, report, results
        self._cases = cases
        self._positions = {card["id"].plain: position for position, card in enumerate(cases)}
        self._done = 0
        self._new: list[CaseResult] = []
        self._recording = "" if setup.mode == "live" else setup.recording
        # Recording into a file that exists numbers its calls afresh.
        writes = setup.mode == "record" or setup.record_missing
        self._keeps_ids = not (writes and (folder.root / setup.recording).exists())
        test, *arguments = setup.arguments(folder)
        self.job = Job(folder, [test, "--events", *arguments], self._take, self._end)

    def state_of(self, case_id: str) -> str:
        """Empty for a case that has finished, or is no part of this run."""
        position = self._positions.get(case_id, -1)
        if not self.job.running or position < self._done:
            return ""
        return "running" if position == self._done else "waiting"

    def _take(self, event: Json) -> None:
        match event["event"]:
            case "caseFinished" if self._done < len(self._cases):
                self._finish_case(self._cases[self._done], event)
            case "notice":
                self._report.notices.append(event)
            case "runFinished":
                self._report.end = event

    def _finish_case(self, card: CaseCard, event: Json) -> None:
        result = CaseResult(
            digest=card.digest,
            event=event,
            at=time.time(),
            mode=self._setup.mode,
            recording=self._recording,
        )
        self._results[card["id"].plain] = result
        self._new.append(result)
        self._report.counts[result.status] = self._report.counts.get(result.status, 0) + 1
        self._done += 1

    def _end(self, job: Job) -> None:
        report, identity = self._report, self._identity()
        for result in self._new:
            result.identity = identity
        if report.end.get("status") in ("passed", "failed"):
            report.state, report.error = report.end["status"], job.error
        elif job.cancelled:
            report.state = "cancelled"
        else:
            report.state, report.error = "stopped", job.error
        ResultStore(self._folder, self._setup.suite).save(report, dict(self._results))

    def _identity(self) -> str:
        if not self._recording or not self._keeps_ids:
            return ""
        try:
            with self._folder.recording(self._recording) as recording:
                return recording.identity
        except UserError as error:
            logging.getLogger(__name__).debug("The run left no recording: %s", error)
            return ""
