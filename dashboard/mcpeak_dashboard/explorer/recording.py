"""The recording behind a connection, as others would read it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from mcpeak_dashboard.explorer.calls import ManualCall
from mcpeak_dashboard.folder import Folder, stamp
from mcpeak_recorder import SAFE_METHODS, RecordedCase, Routes, assign_to_cases, is_write
from mcpeak_recorder.base.errors import UserError

log = logging.getLogger(__name__)


class RecordingInUse:
    def __init__(self, folder: Folder, name: str, *, is_written: bool) -> None:
        self._folder, self._name, self._is_written = folder, name, is_written
        self._path = folder.path(name)
        self._file: int | None = None
        self._saved: list[tuple[RecordedCase, Sequence[ManualCall]]] = []

    def opened(self) -> None:
        self._file = self._file_now()

    @property
    def was_taken_away(self) -> bool:
        """Whether the file that is being written was deleted or replaced."""
        return self._is_written and self._file is not None and self._file != self._file_now()

    def described(self, call: ManualCall) -> ManualCall:
        """The call with readable routes, and what only the stored requests can tell."""
        try:
            with self._folder.recording(self._name) as recording:
                routes = Routes(recording)
                # The text form numbers its calls only as it is read.
                if self._is_written and not self._path.is_file():
                    lines = [each._replace(url=routes.reveal(each.url)) for each in call.http_calls]
                    wrote = any(line.method not in SAFE_METHODS for line in lines)
                    return replace(call, http_calls=lines, wrote=wrote)
                lines = [
                    line._replace(url=routes.url(recording.http_call(line.id))) if line.id else line
                    for line in call.http_calls
                ]
                unsafe = (line.id for line in lines if line.id and line.method not in SAFE_METHODS)
                wrote = any(is_write(recording.exchange(id), recording.salt) for id in unsafe)
                return replace(call, http_calls=lines, wrote=wrote, identity=recording.identity)
        except UserError as error:
            log.debug("The call is shown without its recording: %s", error)
            return call

    def saved_as(self, case: RecordedCase, calls: Sequence[ManualCall]) -> None:
        """Note which calls became a case, since the recording may hold equal ones."""
        if self._is_written and all(call.identity for call in calls):
            self._saved.append((case, calls))

    def assign_saved(self) -> dict[str, str]:
        """Put those notes into the finished recording. Gives its new identity by its old one."""
        saved, self._saved = self._saved, []
        if not saved or not self._path.is_file():
            return {}
        before = self._identity()
        cases = [
            (case, [call.interaction.id for call in calls])
            for case, calls in saved
            if all(call.identity == before for call in calls)
        ]
        assign_to_cases(self._path, cases)
        return {before: self._identity()}

    def _identity(self) -> str:
        with self._folder.recording(self._name) as recording:
            return recording.identity

    def _file_now(self) -> int | None:
        found = stamp(self._path)
        return found[0] if found and self._path.is_file() else None
