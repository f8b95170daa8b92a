"""The server that a form names: one from `.mcp.json`, a mock, or a typed command."""

import logging
import os
import shlex
import sys
from collections.abc import Mapping
from typing import NamedTuple, Self

from mcpeak.model.server_list import configured_server, server_names
from mcpeak.model.target import Target
from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import shell_join
from mcpeak_dashboard.folder import Folder
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import is_web_url


class ServerChoice(NamedTuple):
    """`server` is `configured:NAME`, `mock:FILE` or `typed`. `env` lists variable names."""

    server: str = "typed"
    command: str = ""
    env: str = ""

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> Self:
        return cls(**{name: fields[name] for name in cls._fields if name in fields})

    @classmethod
    def likely(cls, folder: Folder, recording: str) -> Self:
        """The server that made this recording, or else the first that is configured."""
        typed = cls()
        try:
            with folder.recording(recording) as opened:
                origin = opened.origin
                typed = cls("typed", shell_join(origin.command), " ".join(origin.environment))
        except UserError as error:
            logging.getLogger(__name__).debug("No recording names a server: %s", error)
        servers = listed_servers(folder)[0]
        fitting = (name for name, command in servers.items() if typed.command in ("", command))
        return next((cls(f"configured:{name}") for name in fitting), typed)

    @property
    def is_mock(self) -> bool:
        return self.server.startswith("mock:")

    def arguments(self, folder: Folder) -> list[str]:
        """The words that name this server on a command line."""
        kind, _, name = self.server.partition(":")
        if kind == "configured":
            return [f"--server={name}"] if name.startswith("-") else ["--server", name]
        target = self.target(folder)
        names = self._variables() if target.launch and kind != "mock" else []
        flags = [word for variable in names for word in ("--env", variable)]
        return [*flags, *target.words()]

    def target(self, folder: Folder) -> Target:
        kind, _, name = self.server.partition(":")
        if kind == "configured":
            return folder.servers().get(name) or configured_server(folder.root, name)
        if kind == "mock":
            return Target.of(["mcpeak-mock", file_argument(folder, name)], cwd=str(folder.root))
        words = self._words()
        if is_web_url(words[0]):
            return Target.of(url=words[0])
        return Target.of(words, cwd=str(folder.root)).forwarding(self._variables())

    def _words(self) -> list[str]:
        # A backslash in a Windows path escapes nothing.
        line = self.command.replace("\\", "\\\\") if sys.platform == "win32" else self.command
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise UserError(f"The command is not complete: {str(error).lower()}.") from None
        if not words:
            raise UserError("Type the command that starts your server, or its URL.")
        return words

    def _variables(self) -> list[str]:
        names = self.env.replace(",", " ").split()
        if not all(name.isidentifier() for name in names):
            raise UserError(
                "Give only the names of variables.",
                "Their values come from the shell that started the dashboard.",
            )
        return names


def describe(folder: Folder, target: Target) -> str:
    """What would be started or called, with secrets hidden."""
    words = target.words()[1:]
    return shell_join(redactor_for(target, folder.settings()).command(words))


def listed_servers(folder: Folder) -> tuple[dict[str, str], list[str]]:
    """The description of each configured server, and why any cannot be used."""
    try:
        usable = {name: describe(folder, target) for name, target in folder.servers().items()}
        names = server_names(folder.root)
    except UserError as error:
        return {}, [str(error)]
    problems = []
    for name in (name for name in names if name not in usable):
        try:
            configured_server(folder.root, name)
        except UserError as error:
            problems.append(str(error).replace(f"{folder.root}{os.sep}", ""))
    return usable, problems


def recording_argument(folder: Folder, name: str) -> str:
    """One to write. Its ending keeps a slip from naming some other file."""
    if not name.endswith((".db", ".session")):
        raise UserError("Give the recording a name that ends in .db, such as my.session.db.")
    return file_argument(folder, name)


def file_argument(folder: Folder, name: str) -> str:
    """A file of the folder, spelled so that no command takes it for an option."""
    name = folder.name(folder.path(name))
    return os.path.join(".", name) if name.startswith("-") else name
