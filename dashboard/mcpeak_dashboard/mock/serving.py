"""Serving a draft over HTTP, and telling clients how to start the saved file."""

import re
import shutil
import sysconfig
from collections import deque
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from mcpeak.mock.server import Call, MockServer
from mcpeak.protocol.revisions import Json
from mcpeak.protocol.server.core import Send
from mcpeak.protocol.server.http import HttpServer
from mcpeak.terminal import shell_join
from mcpeak_dashboard.folder import stem_of
from mcpeak_dashboard.mock.draft import Draft
from mcpeak_dashboard.mock.review import Review, SoundMock
from mcpeak_dashboard.mock.trial import Outcome
from mcpeak_recorder.base import jsontext

MAX_LOGGED = 50


class LiveMock(MockServer):
    """Catches up with the draft when a client asks, so that typing never waits for it."""

    mock: SoundMock

    def __init__(self, draft: Draft, port: int) -> None:
        super().__init__(SoundMock(Review(draft)), on_call=self._note)
        self.log: deque[tuple[int, Outcome]] = deque(maxlen=MAX_LOGGED)
        self._draft = draft
        self._numbers = count(1)
        self.http = HttpServer(self, port)

    @property
    def calls(self) -> int:
        return self.log[0][0] if self.log else 0

    def handle(self, message: Any, send: Send | None = None) -> Json | None:
        if self.mock.revision != self._draft.revision:
            self.mock = SoundMock(Review(self._draft))
        return super().handle(message, send)

    def _note(self, call: Call) -> None:
        outcome = Outcome.of(call, self.mock)
        self.log.appendleft((next(self._numbers), outcome))


class Setup(NamedTuple):
    client: str
    place: str
    text: str


def client_setups(path: Path) -> list[Setup]:
    """Clients start in another folder and with another PATH, so both paths are absolute."""
    program = shutil.which("mcpeak-mock", path=sysconfig.get_path("scripts"))
    command = [program or shutil.which("mcpeak-mock") or "mcpeak-mock", str(path), "--watch"]
    name = "-".join([*re.findall("[A-Za-z0-9_]+", stem_of(path.name)), "mock"])
    server = {"command": command[0], "args": command[1:]}
    servers = jsontext.pretty({"mcpServers": {name: server}})
    return [
        Setup("Claude Desktop", "Add it to claude_desktop_config.json.", servers),
        Setup(
            "Claude Code",
            "Run it in your project.",
            shell_join(["claude", "mcp", "add", name, "--", *command]),
        ),
        Setup("Cursor", "Add it to .cursor/mcp.json.", servers),
        Setup(
            "VS Code",
            "Add it to .vscode/mcp.json.",
            jsontext.pretty({"servers": {name: {"type": "stdio", **server}}}),
        ),
    ]
