"""The last run of a suite and the last result of each case, kept in the user's state folder."""

import hashlib
import logging
import os
from dataclasses import asdict, dataclass, field

from mcpeak.files import write_atomic
from mcpeak.protocol.revisions import Json
from mcpeak_dashboard.folder import Folder
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

FAILURES = ("failed", "timedOut")
log = logging.getLogger(__name__)


@dataclass(kw_only=True, slots=True)
class CaseResult:
    """`digest` is that of the case as it ran, and `event` its `caseFinished`."""

    digest: str
    event: Json
    at: float
    mode: str
    recording: str
    identity: str = ""
    """Set when the event's HTTP calls have their ids in the recording of this identity."""

    @property
    def status(self) -> str:
        return str(self.event["status"])


@dataclass(kw_only=True, slots=True)
class LastRun:
    fields: dict[str, str]
    """What the Run panel held."""
    command: str
    at: float
    planned: int
    is_whole: bool
    state: str = "running"
    counts: dict[str, int] = field(default_factory=dict)
    notices: list[Json] = field(default_factory=list)
    end: Json = field(default_factory=dict)
    """Its `runFinished`."""
    error: str = ""


class ResultStore:
    """The run has a file of its own, so that a list of suites need not read their results."""

    def __init__(self, folder: Folder, suite: str) -> None:
        name = hashlib.sha256(os.fsencode(suite)).hexdigest()[:16]
        self._run_path = folder.state_folder("results") / f"{name}.json"
        self._cases_path = self._run_path.with_suffix(".cases.json")

    def last_run(self) -> LastRun | None:
        try:
            return LastRun(**jsontext.parse(self._run_path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            log.debug("No last run: %r", error)
            return None

    def results(self) -> dict[str, CaseResult]:
        try:
            kept = jsontext.parse(self._cases_path.read_bytes())
            return {id: CaseResult(**result) for id, result in kept.items()}
        except (OSError, ValueError, TypeError) as error:
            log.debug("No last results: %r", error)
            return {}

    def save(self, run: LastRun, results: dict[str, CaseResult]) -> None:
        # Unlike asdict, this leaves the events uncopied.
        cases = {id: {key: getattr(r, key) for key in r.__slots__} for id, r in results.items()}
        try:
            self._run_path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomic(self._cases_path, jsontext.encode(cases))
            write_atomic(self._run_path, jsontext.encode(asdict(run)))
        except (OSError, UserError) as error:
            log.warning("These results will not outlast the dashboard: %s", error)
