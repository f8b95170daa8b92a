"""What the Run panel holds, and the `mcpeak test` command line that it stands for."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from mcpeak.config import load_config
from mcpeak.model.target import Target
from mcpeak.runner.setup import configured_setup, entry_for, no_entry_for
from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import shell_join
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.servers import ServerChoice, describe, file_argument, recording_argument
from mcpeak_recorder.base.errors import UserError

FIELDS = (*ServerChoice._fields, "mode", "recording", "record_missing", "allow_network")
FROM_SETTINGS = "settings"
"""The server of the suite's entry in `mcpeak.toml`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class RunSetup:
    suite: str
    choice: ServerChoice
    mode: str = "live"
    recording: str = ""
    record_missing: bool = False
    allow_network: bool = False
    cases: Sequence[str] = ()
    """The ids of the cases to run, where that is not all."""
    replaces: bool = False

    @classmethod
    def of(cls, suite: str, fields: Mapping[str, str]) -> Self:
        choice, mode = ServerChoice.of(fields), fields.get("mode")
        return cls(
            suite=suite,
            choice=choice,
            mode=mode if mode in ("record", "replay") and not choice.is_mock else "live",
            recording=fields.get("recording", "").strip(),
            record_missing=bool(fields.get("record_missing")),
            allow_network=bool(fields.get("allow_network")),
        )

    def arguments(self, folder: Folder) -> list[str]:
        words = ["test", file_argument(folder, self.suite)]
        for id in self.cases:
            words += [f"--case={id}"] if id.startswith("-") else ["--case", id]
        words += self._recording_flags(folder)
        return words if self._is_from_settings else words + self.choice.arguments(folder)

    def preview(self, folder: Folder) -> dict[str, str]:
        """The command line without secrets and the server behind a name, or else the problem."""
        try:
            target = self._target(folder)
            redactor = redactor_for(target, folder.settings())
            command = shell_join(redactor.command(["mcpeak", *self.arguments(folder)]))
        except UserError as error:
            return {"problem": str(error)}
        is_named = self.choice.server != "typed" and not self.choice.is_mock
        return {"command": command, "server": describe(folder, target) if is_named else ""}

    @property
    def _is_from_settings(self) -> bool:
        return self.choice.server == FROM_SETTINGS

    def _target(self, folder: Folder) -> Target:
        if not self._is_from_settings:
            return self.choice.target(folder)
        config, path = load_config(folder.root), str(folder.path(self.suite))
        if (entry := entry_for(path, config)) is None:
            raise no_entry_for(path)
        return configured_setup(entry, config).target

    def _recording_flags(self, folder: Folder) -> list[str]:
        if self.mode == "live":
            return ["--live"] if self._is_from_settings else []
        if self.mode == "record":
            flags = ["--record-session", recording_argument(folder, self.recording)]
            return [*flags, "--force"] if self.replaces else flags
        if not self.recording or not (folder.path(self.recording).exists() or self.record_missing):
            raise UserError("There is no recording to replay.", "Choose one, or record first.")
        flags = ["--session", file_argument(folder, self.recording)]
        if self.record_missing:
            flags.append("--record-missing")
        if self.allow_network:
            flags.append("--allow-network")
        return flags


def settings_entry(folder: Folder, suite: str) -> dict[str, str]:
    """The fields that `mcpeak.toml` gives this suite, if it has an entry."""
    try:
        config = load_config(folder.root)
    except UserError as error:
        logging.getLogger(__name__).debug("The panel will show this: %s", error)
        return {}
    if (entry := entry_for(str(folder.root / suite), config)) is None:
        return {}
    if "session" not in entry:
        return {"server": FROM_SETTINGS}
    recording = os.path.relpath(os.path.join(config.folder, entry["session"]), folder.root)
    return {"server": FROM_SETTINGS, "recording": recording}


def likely_fields(folder: Folder, suite: str, known: Mapping[str, str]) -> dict[str, str]:
    """Fill in what is left open, from a recording of the suite's name and that one's origin."""
    fields = settings_entry(folder, suite) | dict(known)
    if "recording" not in fields:
        names = [stem_of(suite) + ending for ending in (".session.db", ".session")]
        fields["recording"] = next((n for n in names if (folder.root / n).exists()), names[0])
    if "server" not in fields:
        fields |= ServerChoice.likely(folder, fields["recording"])._asdict()
    return {
        "mode": "replay" if os.path.exists(folder.root / fields["recording"]) else "live"
    } | fields
