"""The server that a form names: one from `.mcp.json`, a mock, or a typed command."""

import os
import shlex
import sys
from typing import NamedTuple

from mcpeak.model.server_list import configured_server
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


def listed_servers(folder: Folder) -> tuple[dict[str, str], str]:
    """The description of each configured server, or else what is wrong with their file."""
    try:
        return {name: describe(folder, target) for name, target in folder.servers().items()}, ""
    except UserError as error:
        return {}, str(error)


def file_argument(folder: Folder, name: str) -> str:
    """A file of the folder, spelled so that no command takes it for an option."""
    name = folder.name(folder.path(name))
    return os.path.join(".", name) if name.startswith("-") else name
