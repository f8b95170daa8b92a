"""An adapter's tools: declaring, allowing and serving them."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from mcpeak.adapter.credentials import Credentials
from mcpeak.adapter.declaration import Policy, Tool, Writes
from mcpeak.adapter.routing import Router
from mcpeak.adapter.state import State, default_folder
from mcpeak.files import FilePath
from mcpeak.problems import suggest
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.methods import tool_methods
from mcpeak.protocol.server.stdio import serve_stdio
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak.protocol.server.http import HttpServer

TOKEN_VARIABLE = "MCPEAK_HTTP_TOKEN"


class Toolset:
    """`credentials` names the environment variables that hold them."""

    def __init__(
        self,
        name: str,
        version: str = "0.0.0",
        *,
        credentials: Iterable[str] = (),
        state: FilePath | None = None,
    ) -> None:
        self.name = name
        self.state = State(Path(state) if state else default_folder(name))
        self.credentials = Credentials(credentials)
        self.router = Router(self.state, self.credentials)
        self._server = Server(name, version, tool_methods(self.list_tools, self.call))

    def tool[Action: Callable[..., Any]](
        self,
        input_schema: Mapping[str, Any] = {},
        *,
        name: str | None = None,
        writes: Writes = False,
        retries: int = 0,
        timeout: float = 30,
        tasks: bool = True,
        lint_exceptions: Mapping[str, str] = {},
    ) -> Callable[[Action], Action]:
        """Declare `function(call, **arguments)` as a tool. Its docstring describes it."""
        policy = Policy(writes, retries, timeout, tasks, lint_exceptions)

        def declare(function: Action) -> Action:
            description = inspect.cleandoc(function.__doc__ or "")
            self._add(Tool(name or function.__name__, description, input_schema, function, policy))
            return function

        return declare

    def allow_writes(self, *names: str) -> None:
        """Enable the named writing tools in this process, or all that are declared."""
        for name in names:
            self.check_writer(name)
        self.router.writers.update(names or self.router.tools)

    def check_writer(self, name: str) -> None:
        writers = [tool.name for tool in self.router.tools.values() if tool.policy.writes]
        if name not in writers:
            raise UserError(
                f"{self.name} has no writing tool named {name}.{suggest(name, writers)}",
                f"Its writing tools are: {', '.join(writers) or 'none'}.",
            )

    def list_tools(self) -> list[dict[str, Any]]:
        return [tool.listing for tool in self.router.tools.values()]

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The MCP result that a client would get."""
        return self.router.route(name, arguments)

    def serve_stdio(self) -> None:
        self.credentials.guard_output()
        serve_stdio(self._server)

    def serve_http(self, port: int = 0, *, needs_token: bool = True) -> HttpServer:
        """Serves on loopback in the background, until the returned server is closed.

        Its `url` holds the token, without which any local user could spend the credentials.
        """
        if not needs_token:
            return HttpServer(self._server, port)
        token = os.environ.get(TOKEN_VARIABLE) or self.state.http_token()
        if not re.fullmatch(r"[\w.~-]+", token, re.ASCII):
            raise UserError(
                f"{TOKEN_VARIABLE} cannot stand in a URL.", "Use letters, digits, - and _ only."
            )
        return HttpServer(self._server, port, token=token)

    def _add(self, tool: Tool) -> None:
        if tool.name in self.router.tools:
            raise UserError(f"The tool {tool.name} is declared twice.", "Rename one of them.")
        if self.credentials.hide_in(tool.listing) != tool.listing:
            raise UserError(
                f"The declaration of {tool.name} holds a credential.",
                "Take it out, and read it with `call.credential(NAME)`.",
            )
        self.router.tools[tool.name] = tool
