"""The servers that a project lists for its MCP clients, in `.mcp.json` or `.vscode/mcp.json`."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcpeak.files import FilePath, parse_json, read_text
from mcpeak.model.target import Endpoint, Launch, Target
from mcpeak.problems import preview, suggest
from mcpeak.validation import SECRET, STRING, TEXT, Shape, list_of, mapping_of, one_of, record
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

SERVERS_FILE = ".mcp.json"
SERVERS_FILES = (SERVERS_FILE, os.path.join(".vscode", "mcp.json"))

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENTS = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMAS = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_REFERENCE = re.compile(
    r"""\$\{(?:
        (?P<name>\w+|/) (?: :- (?P<default>[^}]*) )?    # ${HOME}, ${PORT:-80}, ${workspaceFolder}
      | (?P<source>\w+) : (?P<key>[^}]+)                # ${env:HOME}, ${input:api-key}
    )\}""",
    re.VERBOSE,
)
_VALUE = Shape(
    "a string or a number", lambda value: not isinstance(value, dict | list), may_be_secret=True
)
_ENTRY = record(
    optional={
        "type": one_of(["stdio", "http", "streamable-http"]),
        "command": TEXT,
        "args": list_of(SECRET, "a list of strings"),
        "env": mapping_of(_VALUE),
        "cwd": STRING,
        "url": SECRET,
        "headers": mapping_of(SECRET),
    },
    other_keys=True,
)
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class _Entry:
    name: str
    settings: Any
    path: str
    folder: str
    inputs: Any
    """What VS Code would ask its user for."""

    def refusal(self, problem: str, hint: str = "Fix it and try again.") -> UserError:
        return UserError(f"The server {preview(self.name)} in {self.path} {problem}", hint)


def configured_servers(folder: FilePath) -> dict[str, Target]:
    """Those that we can talk to."""
    servers: dict[str, Target] = {}
    for entry in _entries(folder):
        try:
            servers.setdefault(entry.name, _target(entry))
        except UserError as error:
            log.debug("%s", error.message)
    return servers


def server_names(folder: FilePath) -> list[str]:
    """Also those for which `configured_server` says why they cannot be used."""
    return list(dict.fromkeys(entry.name for entry in _entries(folder)))


def configured_server(folder: FilePath, name: str) -> Target:
    names = []
    for entry in _entries(folder):
        if entry.name == name:
            return _target(entry)
        names.append(entry.name)
    places = " or ".join(_paths(folder)) or os.path.join(folder, SERVERS_FILE)
    raise UserError(
        f"There is no server {preview(name)} in {places}.{suggest(name, names)}",
        f"It has: {', '.join(names)}." if names else 'Add it under "mcpServers".',
    )


def _paths(folder: FilePath) -> list[str]:
    return [path for name in SERVERS_FILES if os.path.exists(path := os.path.join(folder, name))]


def _entries(folder: FilePath) -> Iterator[_Entry]:
    for path in _paths(folder):
        document = _document(path)
        servers = document.get("mcpServers", document.get("servers"))
        if not isinstance(servers, dict):
            raise UserError(
                f'The server list {path} has no "mcpServers" or "servers" object.',
                'Write it as {"mcpServers": {"NAME": {"command": "node", "args": ["a.mjs"]}}}.',
            )
        root, inputs = os.path.abspath(folder), document.get("inputs")
        for name, settings in servers.items():
            yield _Entry(name=name, settings=settings, path=path, folder=root, inputs=inputs)


def _document(path: str) -> dict[str, Any]:
    text = _plain_json(read_text(path, "server list"))
    try:
        document = parse_json(text, f"The server list {path}")
    except UserError as error:
        # The usual hint forbids comments, which this file may have.
        raise UserError(error.message, "Fix it and try again.") from None
    return document if isinstance(document, dict) else {}


def _plain_json(text: str) -> str:
    """Comments and trailing commas become spaces, so that errors still name the right line."""
    for pattern in (_COMMENTS, _TRAILING_COMMAS):
        text = pattern.sub(lambda match: match[1] or re.sub(r".", " ", match[0]), text)
    return text


def _target(entry: _Entry) -> Target:
    settings = _checked(entry)
    variables = _Variables(entry)
    expand = variables.expand
    if "command" not in settings:
        headers = {name: expand(value) for name, value in settings.get("headers", {}).items()}
        endpoint = Endpoint(url=expand(settings["url"]), headers=headers)
        return Target(endpoint=endpoint, unset=tuple(variables.unset))
    forwarded = {}
    for name, value in settings.get("env", {}).items():
        text = value if isinstance(value, str) else jsontext.compact(value)
        # Left out when it came to nothing, so that a replay gives it a stand-in.
        if value is not None and (expand(text) or not text):
            forwarded[name] = expand(text)
    launch = Launch(
        command=[expand(word) for word in (settings["command"], *settings.get("args", ()))],
        forwarded=forwarded,
        cwd=os.path.normpath(os.path.join(entry.folder, expand(settings.get("cwd", "")))),
        expanded=variables.used,
    )
    return Target(launch=launch, unset=tuple(variables.unset))


def _checked(entry: _Entry) -> dict[str, Any]:
    settings: dict[str, Any] = entry.settings
    if isinstance(settings, dict) and settings.get("type") == "sse":
        raise entry.refusal(
            'has the type "sse", the HTTP+SSE transport that MCP has replaced.',
            'Give its Streamable HTTP endpoint, often /mcp, with the type "http".',
        )
    _ENTRY.require(settings, f"The server {preview(entry.name)} in {entry.path}")
    if "command" not in settings and "url" not in settings:
        raise entry.refusal('needs a "command" or a "url".')
    if "envFile" in settings:
        raise entry.refusal(
            'has an "envFile", which MCPeak does not read.',
            'Name its variables under "env", as in "API_KEY": "${env:API_KEY}", and export them.',
        )
    return settings


class _Variables:
    """Fills in `${…}`, and remembers which of our variables that took."""

    def __init__(self, entry: _Entry) -> None:
        self._entry = entry
        self.used: dict[str, str] = {}
        self.unset: dict[str, None] = {}

    def expand(self, text: str) -> str:
        return _REFERENCE.sub(self._value_of, text)

    def _value_of(self, reference: re.Match[str]) -> str:
        name, key = reference["name"], reference["key"]
        match reference["source"]:
            case None:
                return self._predefined(name) or self._variable(name, reference["default"])
            case "env":
                return self._variable(key, None)
            case "input":
                return self._variable(re.sub(r"\W", "_", key).upper(), self._input_default(key))
        raise self._entry.refusal(
            f"uses {reference[0]}, which only its editor can fill in.",
            "Write the value, or ${env:NAME}.",
        )

    def _predefined(self, name: str) -> str | None:
        return {
            "workspaceFolder": self._entry.folder,
            "workspaceFolderBasename": os.path.basename(self._entry.folder),
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }.get(name)

    def _variable(self, name: str, default: str | None) -> str:
        """As in Claude Code, and unlike a shell, an empty value beats the default."""
        if name in os.environ:
            self.used[name] = os.environ[name]
        elif default is None:
            self.unset[name] = None
        return os.environ.get(name, default or "")

    def _input_default(self, key: str) -> str | None:
        inputs = self._entry.inputs if isinstance(self._entry.inputs, list) else ()
        for asked in inputs:
            if isinstance(asked, dict) and asked.get("id") == key and "default" in asked:
                return str(asked["default"])
        return None
