"""Serving a draft over HTTP, and telling clients how to start the saved file."""

import re
import shutil
import sysconfig
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from mcpeak.mock.server import RESET_PATH, Call, MockServer
from mcpeak.protocol.revisions import Json
from mcpeak.protocol.server.http import HttpServer
from mcpeak.protocol.server.peer import Channel
from mcpeak.terminal import shell_join
from mcpeak_dashboard.editing.draft import Draft
from mcpeak_dashboard.folder import stem_of
from mcpeak_dashboard.mock.review import SoundMock
from mcpeak_dashboard.mock.trial import Outcome
from mcpeak_recorder import Operation
from mcpeak_recorder.base import jsontext

MAX_LOGGED = 50


class LiveMock(MockServer):
    """Catches up with the draft when a client asks, so that typing never waits for it."""

    mock: SoundMock

    def __init__(self, draft: Draft, build: Callable[[], SoundMock], port: int) -> None:
        super().__init__(build(), on_call=self._note, changing=True)
        self.log: deque[Outcome] = deque(maxlen=MAX_LOGGED)
        self.calls = 0
        self._draft = draft
        self._build = build
        self.http = HttpServer(self, port, actions={RESET_PATH: self.reset})

    def handle(self, message: Any, channel: Channel | None = None) -> Json | None:
        if self.mock.version != self._draft.version:
            self.replace(self._build())
        return super().handle(message, channel)

    def _note(self, call: Call) -> None:
        operation = Operation(method=call.method, name=call.tool, params=call.arguments)
        self.log.appendleft(Outcome.of(operation, call.answer, self.mock, {}))
        self.calls += 1


class ClientSetup(NamedTuple):
    client: str
    place: str
    text: str


def client_setups(path: Path) -> list[ClientSetup]:
    """Clients start in another folder and with another PATH, so both paths are absolute."""
    program = shutil.which("mcpeak-mock", path=sysconfig.get_path("scripts"))
    command = [program or shutil.which("mcpeak-mock") or "mcpeak-mock", str(path), "--watch"]
    name = "-".join([*re.findall("[A-Za-z0-9_]+", stem_of(path.name)), "mock"])
    server = {"command": command[0], "args": command[1:]}
    servers = jsontext.pretty({"mcpServers": {name: server}})
    return [
        ClientSetup("Claude Desktop", "Add it to claude_desktop_config.json.", servers),
        ClientSetup(
            "Claude Code",
            "Run it in your project.",
            shell_join(["claude", "mcp", "add", name, "--", *command]),
        ),
        ClientSetup("Cursor", "Add it to .cursor/mcp.json.", servers),
        ClientSetup(
            "VS Code",
            "Add it to .vscode/mcp.json.",
            jsontext.pretty({"servers": {name: {"type": "stdio", **server}}}),
        ),
    ]
