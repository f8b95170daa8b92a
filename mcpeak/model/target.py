"""Which server to talk to, and what it may see of our environment."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from mcpeak.config import is_of_strings
from mcpeak.files import FilePath, load_json
from mcpeak.problems import preview, suggest
from mcpeak.protocol.revisions import member
from mcpeak_recorder.base.errors import UserError

SERVERS_FILE = ".mcp.json"

_INHERITED = re.compile(
    r"HOME|PATH|SHELL|TERM|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TMP|TEMP"
    r"|SSL_CERT_FILE|SSL_CERT_DIR|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|(?i:(?:HTTPS?|ALL|NO)_PROXY)"
    r"|APPDATA|LOCALAPPDATA|COMSPEC|HOMEDRIVE|HOMEPATH|PATHEXT|PROCESSOR_ARCHITECTURE"
    r"|PROGRAMFILES|SYSTEMDRIVE|SYSTEMROOT|USERNAME|USERPROFILE|WINDIR"
)
_VARIABLE = r"\$\{(\w+)(?::-([^}]*))?\}"


class StdioTarget(NamedTuple):
    command: list[str]
    forwarded: dict[str, str] = {}  # noqa: RUF012
    cwd: str | None = None
    unset: tuple[str, ...] = ()
    """Variables that were asked for and have no value. A replay can do without them."""
    expanded: dict[str, str] = {}  # noqa: RUF012
    """Variables whose values went into the command or into `forwarded`."""

    def environment(self) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in os.environ if _INHERITED.fullmatch(name)}
        return inherited | self.forwarded

    def forwarding(self, names: Iterable[str]) -> StdioTarget:
        """The same server, given these variables of ours as well."""
        found = {name: os.environ[name] for name in names if name in os.environ}
        unset = tuple(name for name in (*self.unset, *names) if name not in found)
        return self._replace(forwarded=self.forwarded | found, unset=unset)


class HttpTarget(NamedTuple):
    url: str
    headers: dict[str, str] = {}  # noqa: RUF012
    unset: tuple[str, ...] = ()

    def sending(self, variables: Mapping[str, str]) -> HttpTarget:
        """The same server, sent headers whose values are in these variables of ours."""
        found = {header: os.environ.get(name, "") for header, name in variables.items()}
        unset = tuple(name for name in variables.values() if name not in os.environ)
        return self._replace(headers=self.headers | found, unset=self.unset + unset)


Target = StdioTarget | HttpTarget


def require_variables(target: Target) -> None:
    if target.unset:
        raise UserError(
            f"The server needs variables that are not set: {', '.join(target.unset)}.",
            "Export them in this shell and try again.",
        )


def configured_servers(folder: FilePath) -> dict[str, Target]:
    """The servers in the folder's `.mcp.json` that we can talk to."""
    entries = _entries(folder).items()
    return {name: _target(entry, folder) for name, entry in entries if not _entry_problem(entry)}


def configured_server(folder: FilePath, name: str) -> Target:
    path, entries = os.path.join(folder, SERVERS_FILE), _entries(folder)
    if name not in entries:
        raise UserError(
            f"There is no server {preview(name)} in {path}.{suggest(name, entries)}",
            f"It has: {', '.join(entries)}." if entries else 'Add it under "mcpServers".',
        )
    if problem := _entry_problem(entries[name]):
        raise UserError(f"The server {preview(name)} in {path} {problem}.", "Fix it and try again.")
    return _target(entries[name], folder)


def _entries(folder: FilePath) -> dict[str, Any]:
    path = os.path.join(folder, SERVERS_FILE)
    if not os.path.exists(path):
        return {}
    document = load_json(path, "server list")
    entries = member(document, "mcpServers")
    if not isinstance(entries, dict):
        raise UserError(
            f'The server list {path} has no "mcpServers" object.',
            'Write it as {"mcpServers": {"NAME": {"command": "node", "args": ["server.mjs"]}}}.',
        )
    return entries


def _entry_problem(entry: Any) -> str | None:
    if not isinstance(entry, dict) or not isinstance(entry.get("command", entry.get("url")), str):
        return 'needs a "command" or a "url"'
    if entry.get("type", "http") not in ("stdio", "http", "streamable-http"):
        return f'has the type {preview(entry["type"])}; we speak "stdio" and "http"'
    for key, kind in (("args", list), ("env", dict), ("headers", dict)):
        if not is_of_strings(entry.get(key, kind()), kind):
            return f'needs "{key}" to be {"a list" if kind is list else "an object"} of strings'
    return None


def _target(entry: dict[str, Any], folder: FilePath) -> Target:
    unset: dict[str, None] = {}
    expanded: dict[str, str] = {}

    def lookup(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name in os.environ:
            expanded[name] = os.environ[name]
        elif default is None:
            unset[name] = None
        return os.environ.get(name) or default or ""

    def expand(text: str) -> str:
        return re.sub(_VARIABLE, lookup, text)

    if "command" not in entry:
        headers = {name: expand(value) for name, value in entry.get("headers", {}).items()}
        return HttpTarget(expand(entry["url"]), headers, tuple(unset))
    command = [expand(word) for word in (entry["command"], *entry.get("args", ()))]
    # Left out when it came to nothing, so that a replay gives it a stand-in.
    env = {n: v for n, text in entry.get("env", {}).items() if (v := expand(text)) or not text}
    return StdioTarget(command, env, os.path.abspath(folder), tuple(unset), expanded)
