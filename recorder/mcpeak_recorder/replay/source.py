"""The recording that a run replays, and what the server needs from it in order to start."""

from collections.abc import Mapping

from mcpeak_recorder.redaction.stand_ins import usable
from mcpeak_recorder.store.reader import open_recording
from mcpeak_recorder.store.schema import STAND_IN
from mcpeak_recorder.summary import Notes


class Source:
    def __init__(self, path: str, forwarded: Mapping[str, str], notes: Notes) -> None:
        self.recording = open_recording(path)
        self.recording.require_ours("replayed")
        origin = self.recording.origin
        facts = (*(case.facts for case in self.recording.cases()), self.recording.facts)
        self.zone = next((str(each["timeZone"]) for each in facts if "timeZone" in each), "")
        """The time zone in which the server was recorded. Format 1 did not keep it."""
        self.stand_ins = {
            name: usable(self.recording.stand_ins.get(name, f"{STAND_IN}{number:019d}"))
            for number, name in enumerate(origin.credentials, 1)
            if not forwarded.get(name)
        }
        notes.stand_ins.update(self.stand_ins)
        notes.missing_settings.update({*origin.environment} - {*forwarded, *self.stand_ins})
        if not origin.finished:
            notes.problems.add("The recording is unfinished: the run that made it was cut short.")
