"""What the form for connecting holds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mcpeak.model.target import Target, require_variables
from mcpeak.protocol.revisions import Json
from mcpeak.runner.server_under_test import open_harness
from mcpeak.target_secrets import learn_endpoint
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.servers import ServerChoice, describe, recording_argument
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak_recorder import Harness

_RUNNERS = {"node", "npx", "uv", "uvx", "run", "python", "python3", "bun", "deno", "docker"}


@dataclass(frozen=True, kw_only=True, slots=True)
class ConnectionOptions:
    choice: ServerChoice
    recording: str
    replays: bool
    roots: str = ""
    """The folders that the client offers, one a line."""

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> Self:
        choice = ServerChoice.of(fields)
        return cls(
            choice=choice,
            recording=fields.get("recording", "").strip() or f"{_name_of(choice)}.session.db",
            replays=fields.get("mode") == "replay",
            roots=fields.get("roots", ""),
        )

    @property
    def stem(self) -> str:
        return stem_of(self.recording)

    def listed_roots(self, folder: Folder) -> list[Json]:
        lines = filter(None, map(str.strip, self.roots.splitlines()))
        return [{"uri": line if "://" in line else (folder.root / line).as_uri()} for line in lines]

    def target(self, folder: Folder) -> Target:
        """Raises UserError for whatever can be known to be wrong before starting."""
        target = self.choice.target(folder)
        recording_argument(folder, self.recording)
        if not self.replays:
            require_variables(target)
        elif not folder.path(self.recording).exists():
            raise UserError(f"There is no {self.recording}.", "Choose another, or go live first.")
        return target

    def preview(self, folder: Folder) -> dict[str, str]:
        try:
            return {"server": describe(folder, self.target(folder))}
        except UserError as error:
            return {"problem": str(error)}

    def open_harness(self, folder: Folder, target: Target) -> Harness:
        path, settings = str(folder.path(self.recording)), folder.settings()
        if target.launch or self.replays:
            return open_harness(target, path, "replay" if self.replays else "append", settings)
        # The HTTP calls of a server that is already running cannot be seen, but its answers can.
        harness = Harness(path, "append", command=(), forwarded={}, settings=settings)
        learn_endpoint(harness.redactor, target.endpoint)
        harness.start()
        return harness


def _name_of(choice: ServerChoice) -> str:
    """Such as `weather` for `node ./weather.mjs`."""
    name = choice.server.partition(":")[2]
    if not name:
        words = (word for word in choice.command.split() if word[0] != "-" and "://" not in word)
        names = (Path(word.rpartition("@")[0] or word).stem for word in words)
        name = next((name for name in names if name not in _RUNNERS), "")
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "server"
